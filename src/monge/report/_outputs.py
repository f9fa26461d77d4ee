"""The tables, generated clouds and model that an analysis leaves in its folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.analysis._run import Results
from monge.io import save_model, write_cloud
from monge.io.output._images import invert_image
from monge.io.output._write import write_json, write_table, write_text, write_tps
from monge.report._page import render_report
from monge.report._sections import sections_of
from monge.report._shapes.generated import named_shapes
from monge.transport import Cloud

_SUFFIXES = {"mesh": ".ply", "points": ".xyz", "fcs": ".fcs", "image": ".png", "array": ".npy"}
_MOST_EVENTS = 10_000


def write_outputs(
    results: Results,
    summary: dict[str, Any],
    folder: Path,
    spell: Callable[[str], str],
    command: str,
) -> None:
    study = results.study
    write_table(embedding_table(results), folder / "embedding.csv")
    write_table(results.predictions, folder / "predictions.csv")
    write_table(_map(results), folder / "map.csv")
    if results.variance:
        write_table(pd.DataFrame(results.variance), folder / "variance.csv")
    save_model(results.model, folder / "model.safetensors")
    for stem, points in _generated(results):
        _write_generated(results, points, folder / "generated", stem)
    if (study.reading.preset == "scan" or study.preparing.align) and study.dim in (2, 3):
        _write_morphometrics(results, folder)
    for section in sections_of(results).values():
        section.write(results, folder)
    write_json(folder / "summary.json", summary)
    write_text(folder / "report.html", render_report(results, summary, spell, command))


def embedding_table(results: Results) -> pd.DataFrame:
    lot = results.views["lot"]
    columns = list(lot.view.embedding.get_feature_names_out())
    return _by_file(results.study.names, lot.vectors, columns)


def _by_file(names: list[str] | np.ndarray, values: Floats, columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(values, columns=columns, copy=False)
    table.insert(0, "file", names)
    return table


def _map(results: Results) -> pd.DataFrame:
    blocks = {
        "pc": results.structure.components.scores[:, :10],
        "ld": results.structure.discriminants,
    }
    present = {prefix: block for prefix, block in blocks.items() if block is not None}
    columns = [f"{prefix}{i + 1}" for prefix, b in present.items() for i in range(b.shape[1])]
    return _by_file(results.study.names, np.hstack(list(present.values())), columns)


def _generated(results: Results) -> Iterable[tuple[str, Floats]]:
    if "warp" in results.views:  # which writes whole meshes under the same names
        return ()
    shapes, names = results.shapes, results.partition.names
    return named_shapes(names, shapes.mean, shapes.barycenters, shapes.farthest_pair, shapes.modes)


def _write_generated(results: Results, points: Floats, folder: Path, stem: str) -> None:
    study, weights = results.study, results.shapes.weights
    first = study.specimens[0]
    suffix = _SUFFIXES.get(first.kind, ".csv")
    if suffix == ".xyz" and first.cloud.dim == 1:
        suffix = ".csv"
    points = results.preparation.restore(points, results.placements)
    if suffix not in (".csv", ".png") and np.ptp(weights) > 1e-9 * weights.max():
        # These formats hold no weights, so a point is repeated in proportion to its own.
        total = max(len(points), min(study.reading.points or 0, _MOST_EVENTS))
        repeats = np.diff(np.rint(np.cumsum(weights) * total), prepend=0).astype(int)
        cloud = Cloud(np.repeat(points, repeats, axis=0), feature_names=study.channels)
    else:
        cloud = Cloud(points, weights, feature_names=study.channels)
    shape = None
    if suffix == ".png" and not study.preparing.align:
        height, width = np.median([one.image_shape or (1, 1) for one in study.specimens], axis=0)
        shape = (int(height), int(width))
    path = folder / (stem + suffix)
    write_cloud(cloud, path, shape=shape)
    if suffix == ".png" and study.reading.invert:
        invert_image(path)


def _write_morphometrics(results: Results, folder: Path) -> None:
    names, placements, corresponding = (
        results.study.names,
        results.placements,
        results.shapes.corresponding,
    )
    n, m, dim = corresponding.shape
    axes = "xyz"[:dim]
    motions = [results.preparation.motion(placement) for placement in placements]
    poses = _by_file(
        names,
        np.array([[*rotation.ravel(), *shift, divisor] for rotation, shift, divisor in motions]),
        [*(f"r_{i}{j}" for i in axes for j in axes), *(f"t_{i}" for i in axes), "divisor"],
    )
    poses.insert(1, "size", [placement.size for placement in placements])
    if found := [one.pose for one in placements if one.pose is not None]:
        poses.insert(2, "mirrored", [pose.mirrored for pose in found])
        poses.insert(3, "cost", [pose.cost for pose in found])
        poses.insert(4, "runner_up_cost", [pose.runner_up_cost for pose in found])
    write_table(poses, folder / "poses.csv")

    # Morphometrics programs take size from the coordinates, so each cloud gets its own back.
    sized = corresponding * poses["divisor"].to_numpy()[:, None, None]
    table = _by_file(np.array(names, object).repeat(m), sized.reshape(-1, dim), list(axes))
    table.insert(1, "point", np.tile(np.arange(1, m + 1), n))
    write_table(table, folder / "corresponding_points.csv")
    write_tps(folder / "corresponding_points.tps", names, sized)

"""The tables, generated clouds and model that an analysis leaves in its folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from monge._base.checks import Floats
from monge.analysis._workflow import Analysis
from monge.io import save_model, write_cloud
from monge.io.output._write import safe_filename, write_table, write_tps
from monge.transport import Cloud

_MODE_DEVIATIONS = 2
_N_MODES_WRITTEN = 3
_SUFFIXES = {"mesh": ".ply", "points": ".xyz", "fcs": ".fcs", "image": ".png", "array": ".npy"}
_MOST_EVENTS = 10_000


def write_outputs(analysis: Analysis, folder: Path) -> None:
    names = analysis.study.names
    write_table(_by_file(names, analysis.vectors, analysis.feature_names), folder / "embedding.csv")
    write_table(analysis.predictions, folder / "predictions.csv")
    write_table(_map(analysis), folder / "map.csv")
    save_model(analysis.model, folder / "model.safetensors")
    for stem, points in _generated(analysis):
        _write_generated(analysis, points, folder / "generated", stem)
    options = analysis.study.options
    if (options.preset == "scan" or options.align) and analysis.corresponding.shape[2] in (2, 3):
        _write_morphometrics(analysis, folder)


def _by_file(names: list[str] | np.ndarray, values: Floats, columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(values, columns=columns, copy=False)
    table.insert(0, "file", names)
    return table


def _map(analysis: Analysis) -> pd.DataFrame:
    blocks = {"pc": analysis.components.scores[:, :10], "ld": analysis.discriminants}
    present = {prefix: block for prefix, block in blocks.items() if block is not None}
    columns = [f"{prefix}{i + 1}" for prefix, b in present.items() for i in range(b.shape[1])]
    return _by_file(analysis.study.names, np.hstack(list(present.values())), columns)


def _generated(analysis: Analysis) -> Iterator[tuple[str, Floats]]:
    shapes, names = analysis.shapes, analysis.partition.names
    yield "mean", shapes.mean
    # The number keeps apart names that differ only in what a file name cannot hold.
    for number, (name, points) in enumerate(zip(names, shapes.barycenters, strict=True), 1):
        yield f"barycenter_{number}_{safe_filename(name)}", points
    first, second = shapes.farthest_pair
    yield f"halfway_{first + 1}_{second + 1}", shapes.barycenters[[first, second]].mean(axis=0)
    for number, mode in enumerate(shapes.modes[:_N_MODES_WRITTEN], 1):
        yield f"mode_{number}_minus", shapes.mean - _MODE_DEVIATIONS * mode
        yield f"mode_{number}_plus", shapes.mean + _MODE_DEVIATIONS * mode


def _write_generated(analysis: Analysis, points: Floats, folder: Path, stem: str) -> None:
    study, weights = analysis.study, analysis.shapes.weights
    first = study.specimens[0]
    suffix = _SUFFIXES.get(first.kind, ".csv")
    if suffix == ".xyz" and first.cloud.dim == 1:
        suffix = ".csv"
    points = analysis.preparation.restore(points, analysis.placements)
    if suffix not in (".csv", ".png") and np.ptp(weights) > 1e-9 * weights.max():
        # These formats hold no weights, so a point is repeated in proportion to its own.
        total = max(len(points), min(study.options.points or 0, _MOST_EVENTS))
        repeats = np.diff(np.rint(np.cumsum(weights) * total), prepend=0).astype(int)
        cloud = Cloud(np.repeat(points, repeats, axis=0), feature_names=study.channels)
    else:
        cloud = Cloud(points, weights, feature_names=study.channels)
    shape = None
    if suffix == ".png" and not study.options.align:
        height, width = np.median([one.image_shape or (1, 1) for one in study.specimens], axis=0)
        shape = (int(height), int(width))
    path = folder / (stem + suffix)
    write_cloud(cloud, path, shape=shape)
    if suffix == ".png" and study.options.invert:
        with Image.open(path) as image:
            ImageOps.invert(image).save(path)


def _write_morphometrics(analysis: Analysis, folder: Path) -> None:
    names, placements, corresponding = (
        analysis.study.names,
        analysis.placements,
        analysis.corresponding,
    )
    n, m, dim = corresponding.shape
    axes = "xyz"[:dim]
    motions = [analysis.preparation.motion(placements, row) for row in range(n)]
    poses = _by_file(
        names,
        np.array([[*rotation.ravel(), *shift, divisor] for rotation, shift, divisor in motions]),
        [*(f"r_{i}{j}" for i in axes for j in axes), *(f"t_{i}" for i in axes), "divisor"],
    )
    poses.insert(1, "size", placements.sizes)
    if placements.poses is not None:
        poses.insert(2, "mirrored", [pose.mirrored for pose in placements.poses])
        poses.insert(3, "cost", [pose.cost for pose in placements.poses])
        poses.insert(4, "runner_up_cost", [pose.runner_up_cost for pose in placements.poses])
    write_table(poses, folder / "poses.csv")

    # Morphometrics programs take size from the coordinates, so each cloud gets its own back.
    sized = corresponding * poses["divisor"].to_numpy()[:, None, None]
    table = _by_file(np.array(names, object).repeat(m), sized.reshape(-1, dim), list(axes))
    table.insert(1, "point", np.tile(np.arange(1, m + 1), n))
    write_table(table, folder / "corresponding_points.csv")
    write_tps(folder / "corresponding_points.tps", names, sized)

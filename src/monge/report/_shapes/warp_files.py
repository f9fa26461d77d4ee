"""The files that the warp adds to an analysis's folder."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge._base.progress import track
from monge.analysis._run import Results
from monge.analysis.findings._differences import LEVEL
from monge.analysis.findings._warp import N_SEMILANDMARKS, WarpFindings
from monge.io import write_cloud
from monge.io.clouds._painted import write_painted
from monge.io.landmarks._files import point_table, write_landmarks
from monge.io.output._names import distinct_stems
from monge.io.output._write import write_table, write_tps
from monge.report._shapes.generated import named_shapes
from monge.report._shapes.warp_surfaces import Mould, distances_from_mean, interpolated, posed
from monge.study._reader import Whole
from monge.transport import Cloud

_MOST_SEMILANDMARKS_WRITTEN = 5_000_000
_DIGITS = 7


def write_warp_files(results: Results, folder: Path) -> None:
    found: WarpFindings = results.findings["warp"]
    described, names, mould = results.views["warp"], results.study.names, Mould.of(results)
    suffix = ".ply" if results.study.dim == 3 else ".csv"
    shapes = found.mean, found.set_means, found.farthest_pair, found.modes
    stems, vectors = zip(*named_shapes(results.partition.names, *shapes), strict=True)
    for stem, cloud in zip(stems, mould.clouds(vectors), strict=True):
        if suffix == ".csv":
            cloud.feature_names = ("x", "y")
        write_cloud(cloud, folder / "generated" / (stem + suffix))
    write_table(_specimen_table(results), folder / "warps.csv")
    if len(names) * N_SEMILANDMARKS <= _MOST_SEMILANDMARKS_WRITTEN:
        write_tps(folder / "semilandmarks.tps", names, _semilandmarks(results))
    if found.differences is not None:
        _write_differences(results, mould, folder)
    if described.view.marked:
        points = described.records["landmarks"]
        write_landmarks(folder / "landmarks", names, described.view.labels, points)
        if (errors := _error_table(results)) is not None:
            write_table(errors, folder / "landmark_errors.csv")
    if described.settings.write_meshes:
        _write_specimens(results, mould, folder / "meshes", suffix)


def _specimen_table(results: Results) -> pd.DataFrame:
    described = results.views["warp"]
    records, axes = described.records, "xyz"[: results.study.dim]
    rotations = records["rotations"][:, 0]
    columns = {
        "file": results.study.names,
        "size": records["size"],
        "distance": np.linalg.norm(described.vectors - results.findings["warp"].mean, axis=1),
        "misfit": records["misfit"],
        "missing": records["missing"].mean(axis=1),
        "mirrored": np.linalg.det(rotations) < 0,
    }
    names = [*(f"r_{i}{j}" for i in axes for j in axes), *(f"t_{i}" for i in axes)]
    motions = np.c_[rotations.reshape(len(rotations), -1), records["translation"]]
    return pd.DataFrame(columns | dict(zip(names, motions.T, strict=True)))


def _semilandmarks(results: Results) -> Floats:
    """Morphometrics programs take size from the coordinates, so each specimen gets its own back."""
    described = results.views["warp"]
    points, sizes = (
        described.view.points(described.vectors, N_SEMILANDMARKS),
        described.records["size"],
    )
    if described.view.warp.scale:
        points = points * sizes[:, None, None]
    return points.round(_DIGITS - int(np.log10(sizes.min())))


def _write_differences(results: Results, mould: Mould, folder: Path) -> None:
    found = results.findings["warp"]
    tested, count = found.differences, len(found.differences.p_values)
    sites = mould.unit * mould.view.points(found.mean[None], count)
    table = point_table([""], range(1, count + 1), sites, "point").drop(columns="file")
    table = table.assign(explained=tested.explained, p_value=tested.p_values)
    write_table(table, folder / "differences.csv")
    if results.study.dim == 3:
        (mean,) = mould.clouds([found.mean])
        explained = interpolated(tested.explained, sites[0], mean.points)
        explained[tested.p_values[mould.nearest_points(count)] > LEVEL] = 0
        path = folder / "generated" / "differences.ply"
        write_painted(mean, "explained", explained, tested.explained.max(), path)


def _error_table(results: Results) -> pd.DataFrame | None:
    described = results.views["warp"]
    errors = described.records["landmark_errors"]
    rows, landmarks = np.nonzero(np.isfinite(errors))
    columns = {
        "file": np.array(results.study.names, object)[rows],
        "landmark": np.array(described.view.labels, object)[landmarks],
        "error": errors[rows, landmarks],
    }
    return pd.DataFrame(columns) if len(rows) else None


def _write_specimens(results: Results, mould: Mould, folder: Path, suffix: str) -> None:
    """All on one scale of colours, which ends at three times the usual distance."""
    study, described = results.study, results.views["warp"]
    usual = np.median(np.linalg.norm(described.vectors - results.findings["warp"].mean, axis=1))
    stems = distinct_stems(study.names)
    for row, entry in enumerate(track(study.entries, description="Writing meshes")):
        size = described.records["size"][row] if described.view.warp.scale else 1.0
        if study.dim == 3 and entry.path.is_file():
            whole = Whole.of(entry.source(study.reader), study.reader, study.channels)
            cloud = posed(results, row, whole.cloud)
        else:  # not a file to read again, so the fitted template stands in
            points = mould.shapes(described.vectors[row])[0] * size / mould.unit
            cloud = Cloud(points, faces=mould.faces)
        distances = size * distances_from_mean(results, row, cloud.points)
        path = folder / (stems[row] + suffix)
        write_painted(cloud, "distance", distances, 3 * usual * size, path)

"""What the script of the warp's section draws."""

from __future__ import annotations

from base64 import b64encode
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from monge._base.checks import Floats, Integers
from monge.analysis._run import Results
from monge.analysis.findings._differences import LEVEL
from monge.analysis.findings._warp import N_SEMILANDMARKS, WarpFindings, are_doubtful
from monge.clouds._warp.vectors import in_space
from monge.report._warp_shapes import Mould, interpolated, posed
from monge.transport import Cloud

_MOST_SETS = 60
# Vertices over all the shapes, and points over all the specimens, which bound the page's size.
_VERTICES_IN_ALL, _VERTICES = 250_000, (2_500, 14_000)
_POINTS_IN_ALL = 120_000


def warp_data(results: Results) -> dict[str, Any]:
    found: WarpFindings = results.findings["warp"]
    largest = np.argsort(-results.partition.sizes, kind="stable")[:_MOST_SETS]
    sets = sorted({*largest.tolist(), *found.farthest_pair})
    most = int(np.clip(_VERTICES_IN_ALL / (len(sets) + len(found.modes)), *_VERTICES))
    mould = Mould.of(results, most)
    mean, near = mould.shape(found.mean), mould.nearest_points(N_SEMILANDMARKS)
    records = results.views["warp"].records
    return {
        "dim": results.study.dim,
        "axes": _viewing_axes(mould),
        "faces": None if mould.faces is None else _bytes(mould.faces, "<u2"),
        "mean": _packed(in_space(mean)),
        "normals": _packed(_template_normals(mould), 1) if mould.faces is None else None,
        "near": _bytes(near, "<u2"),
        "sets": sets,
        "pair": [sets.index(code) for code in found.farthest_pair],
        "setMoves": [_moves(mould, found.set_means[code] - found.mean) for code in sets],
        "modes": [_moves(mould, mode) for mode in found.modes],
        "differences": _differences(results, mould, near),
        "landmarks": _mean_landmarks(results, mould),
        "usualDistance": mould.unit * np.median(_distances(results)),
        "specimens": [
            _specimen(results, mould, row, cloud) | {"doubtful": bool(doubtful)}
            for (row, cloud), doubtful in zip(
                found.shown.items(), are_doubtful(records)[list(found.shown)], strict=True
            )
        ],
    }


def _specimen(results: Results, mould: Mould, row: int, cloud: Cloud) -> dict[str, Any]:
    """Its own points at the mean's size. They borrow their normals from the fitted template."""
    described, found = results.views["warp"], results.findings["warp"]
    records, view = described.records, described.view
    scale = mould.unit / (records["size"][row] if view.warp.scale else 1)
    count = len(cloud) if cloud.dim == 2 else _POINTS_IN_ALL // len(found.shown)
    points = in_space(scale * posed(results, row, Cloud(cloud.points[:count])).points)
    shape = described.vectors[row].reshape(-1, cloud.dim)
    own, normals = view.template.bent(in_space(shape))
    mean = in_space(view.points(found.mean[None])[0])
    _, near = KDTree(mould.unit * own).query(points)
    chosen, second = records["rotations"][row]
    specimen = {
        "name": results.study.names[row],
        "label": results.study.labels.text[row],
        "points": _packed(points, 1),
        "normals": _packed(normals[near], 1) if cloud.dim == 3 else None,
        "distances": _packed(mould.unit * np.linalg.norm(own - mean, axis=1)[near], 1),
        "mirrored": bool(np.linalg.det(chosen) < 0),
        "missing": np.flatnonzero(records["missing"][row, :N_SEMILANDMARKS]),
        "missingShare": records["missing"][row].mean(),
    }
    if np.isfinite(records["costs"][row, 1]):
        cost, other = records["costs"][row]
        specimen["second"] = {"turn": second @ chosen.T, "excess": other / max(cost, 1e-12) - 1}
    if view.marked:
        landmarks = posed(results, row, Cloud(records["landmarks"][row])).points
        specimen["landmarks"] = _packed(in_space(scale * landmarks))
    return specimen


def _differences(results: Results, mould: Mould, near: Integers) -> dict[str, Any] | None:
    tested = results.findings["warp"].differences
    if tested is None:
        return None
    sites = mould.view.template.surface.points[: len(tested.explained)]
    explained = interpolated(tested.explained, sites, in_space(mould.vertices))
    return {
        "explained": _packed(explained),
        "differs": _bytes(tested.p_values[near] <= LEVEL, "u1"),
    }


def _mean_landmarks(results: Results, mould: Mould) -> dict[str, Any] | None:
    if not (marks := [one.marks for one in mould.view.marked]):
        return None
    weights = np.array([one.weights for one in marks])[:, :, None].repeat(3, axis=2)
    points = np.average([one.points for one in marks], axis=0, weights=weights)
    mean = in_space(results.findings["warp"].mean.reshape(-1, results.study.dim))
    return _packed(mould.unit * mould.view.template.spline.move(points, mean))


def _viewing_axes(mould: Mould) -> Floats:
    """Right, up and towards the eye. An open surface shows its front, all else its broad side."""
    surface = mould.view.template.surface
    if mould.view.template.dim == 2:
        return np.eye(3)
    toward = surface.normals.mean(axis=0)
    thinnest, _, longest = np.linalg.eigh(np.cov(surface.points.T))[1].T
    if not surface.oriented or np.linalg.norm(toward) < 0.2:
        toward = thinnest
    up = np.cross(
        toward, longest if abs(toward @ longest) < 0.9 * np.linalg.norm(toward) else thinnest
    )
    axes = np.array([np.cross(up, toward), up, toward])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _template_normals(mould: Mould) -> Floats:
    template = mould.view.template
    return template.surface.normals[mould.nearest_points(len(template))]


def _distances(results: Results) -> Floats:
    return np.linalg.norm(results.views["warp"].vectors - results.findings["warp"].mean, axis=1)


def _moves(mould: Mould, change: Floats) -> dict[str, Any]:
    return _packed(in_space(mould.shape(change)))


def _packed(values: Floats, width: int = 2) -> dict[str, Any]:
    """As whole multiples of a step, in `width` bytes each."""
    step = float(np.abs(values).max()) / (2 ** (8 * width - 1) - 1) or 1.0
    return {"step": step, "width": width, "bytes": _bytes(np.rint(values / step), f"<i{width}")}


def _bytes(values: np.ndarray, kind: str) -> str:
    return b64encode(values.astype(kind).tobytes()).decode()

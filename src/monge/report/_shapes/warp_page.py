"""What the script of the warp's section draws."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge.analysis._run import Results
from monge.analysis.findings._warp import N_SEMILANDMARKS, WarpFindings
from monge.clouds._warp.vectors import in_space
from monge.report._packing import encoded, packed
from monge.report._shapes.forms import largest_sets, warp_forms
from monge.report._shapes.page import forms_data, second_pose
from monge.report._shapes.warp_surfaces import Mould, posed, tested_vertices
from monge.transport import Cloud

# Vertices over all the shapes, and points over all the specimens, which bound the page's size.
_VERTICES_IN_ALL, _VERTICES = 250_000, (2_500, 14_000)
_POINTS_IN_ALL = 120_000


def warp_data(results: Results) -> dict[str, Any]:
    found: WarpFindings = results.findings["warp"]
    sets = largest_sets(results, found.farthest_pair)
    most = int(np.clip(_VERTICES_IN_ALL / (len(sets) + len(found.modes)), *_VERTICES))
    mould = Mould.of(results, most)
    mean = in_space(mould.view.points(found.mean[None])[0])
    return {
        "forms": forms_data(warp_forms(results, mould, sets)),
        "normals": packed(_template_normals(mould), 1) if _is_loose(mould) else None,
        "near": encoded(mould.nearest_points(N_SEMILANDMARKS), "<u2"),
        "pair": found.farthest_pair,
        "differences": found.differences and _differences(results, mould),
        "landmarks": _mean_landmarks(results, mould),
        "usualDistance": mould.unit * np.median(_distances(results)),
        "specimens": [_specimen(results, mould, mean, *one) for one in found.shown.items()],
    }


def _is_loose(mould: Mould) -> bool:
    """Whether the template is points in space, and so neither a mesh nor an outline."""
    return mould.faces is None and mould.view.template.dim == 3


def _specimen(
    results: Results, mould: Mould, mean: Floats, row: int, cloud: Cloud
) -> dict[str, Any]:
    """Its own points at the mean's size. They borrow their normals from the fitted template."""
    described, found = results.views["warp"], results.findings["warp"]
    records, view = described.records, described.view
    scale = mould.unit / (records["size"][row] if view.warp.scale else 1)
    count = len(cloud) if cloud.dim == 2 else _POINTS_IN_ALL // len(found.shown)
    points = in_space(scale * posed(results, row, Cloud(cloud.points[:count])).points)
    shape = described.vectors[row].reshape(-1, cloud.dim)
    bent = view.template.bent(in_space(shape))
    index = _core.SurfaceIndex(bent, 0, True)
    near = index.nearest_rows(np.hstack([points / mould.unit, np.zeros_like(points)]))
    own, normals = bent[:, :3], bent[:, 3:]
    specimen = {
        "name": results.study.names[row],
        "points": packed(points, 1),
        "normals": packed(normals[near], 1) if cloud.dim == 3 else None,
        "distances": packed(mould.unit * np.linalg.norm(own - mean, axis=1)[near], 1),
        "mirrored": bool(np.linalg.det(records["rotations"][row, 0]) < 0),
        "missing": np.flatnonzero(records["missing"][row, :N_SEMILANDMARKS]),
        "missingShare": records["missing"][row].mean(),
    }
    if np.isfinite(records["costs"][row, 1]):
        specimen["second"] = second_pose(records["rotations"][row], records["costs"][row])
    if view.marked:
        landmarks = posed(results, row, Cloud(records["landmarks"][row])).points
        specimen["landmarks"] = packed(in_space(scale * landmarks))
    return specimen


def _differences(results: Results, mould: Mould) -> dict[str, Any]:
    explained, differs = tested_vertices(results, mould)
    return {"explained": packed(explained), "differs": encoded(differs, "u1")}


def _mean_landmarks(results: Results, mould: Mould) -> dict[str, Any] | None:
    if not (marks := [one.marks for one in mould.view.marked]):
        return None
    weights = np.array([one.weights for one in marks])[:, :, None].repeat(3, axis=2)
    points = np.average([one.points for one in marks], axis=0, weights=weights)
    mean = in_space(results.findings["warp"].mean.reshape(-1, results.study.dim))
    return packed(mould.unit * mould.view.template.spline.move(points, mean))


def _template_normals(mould: Mould) -> Floats:
    template = mould.view.template
    return template.surface.normals[mould.nearest_points(len(template))]


def _distances(results: Results) -> Floats:
    return np.linalg.norm(results.views["warp"].vectors - results.findings["warp"].mean, axis=1)

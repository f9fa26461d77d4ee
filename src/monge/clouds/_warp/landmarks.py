"""Carry landmarks through the template, from the specimens that have them to any other.

The warp brings a landmark close. A patch of the surface around it then slides to where it fits
best, which follows detail finer than the warp does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from monge import _core
from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds._warp.result import Warp
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template
from monge.clouds._warp.vectors import directions, dots, in_space, lengths, turns_in_space

_PATCH_POINTS, _PATCH_ROUNDS, _NORMAL_WEIGHT = 40, 3, 0.06
# In radii: a patch's point counts half if it misses the surface by this much.
_TOLERANCE = 0.015
# Holds a patch that could slide along a plain surface.
_ANCHORING = 0.03
_MOST_SOURCES = 8
_INVERSE_STEPS, _INVERSE_DAMPING = 8, 1e-2


@saved("clouds.Marks")
@dataclass(frozen=True)
class Marks:
    """One specimen's landmarks and their patches, taken back to the template.

    A landmark that was not placed has a weight of 0. `shape` is the specimen's own warp.
    """

    points: Floats
    weights: Floats
    offsets: Floats
    normals: Floats
    oriented: bool
    shape: Floats

    @classmethod
    def of(cls, template: Template, surface: Surface, warp: Warp, landmarks: Floats) -> Marks:
        """`landmarks` are in the specimen's own coordinates, with NaN where not placed."""
        shape = template.coefficients_for(in_space(warp.points))
        placed = np.isfinite(landmarks.sum(axis=1))
        marked = in_space(np.where(placed[:, None], warp._from_specimen(landmarks), 0))
        points = _unbent(template, shape, marked)
        surface = common_frame(surface, warp, template)
        _, patches = KDTree(surface.points).query(marked, min(_PATCH_POINTS, len(surface.points)))
        jacobians = template.spline.jacobians(points, shape)
        offsets = (surface.points[patches] - marked[:, None]) @ np.linalg.pinv(jacobians)
        normals = directions(surface.normals[patches] @ jacobians.mT)
        return cls(points, placed.astype(np.float64), offsets, normals, surface.oriented, shape)


def carried(template: Template, marks: Sequence[Marks], surface: Surface, warp: Warp) -> Floats:
    """The mean of the estimates from the most similar specimens, in the specimen's coordinates.

    A landmark that none of the `marks` has is NaN.
    """
    shape = template.coefficients_for(in_space(warp.points))
    surface = common_frame(surface, warp, template)
    marks = sorted(marks, key=lambda one: float(np.square(one.shape - shape).sum()))
    weights = np.array([one.weights for one in marks])
    weights[weights.cumsum(axis=0) > _MOST_SOURCES] = 0
    oriented = surface.oriented and all(one.oriented for one in marks)
    index = _core.SurfaceIndex(surface.rows, _NORMAL_WEIGHT, oriented)
    total = np.zeros_like(marks[0].points)
    for one, shares in zip(marks, weights, strict=True):
        if shares.any():
            total += shares[:, None] * _estimate(template, one, shape, index)
    counts = weights.sum(axis=0)[:, None]
    return warp._to_specimen(total[:, : template.dim] / np.where(counts > 0, counts, np.nan))


def common_frame(surface: Surface, warp: Warp, template: Template) -> Surface:
    """The specimen as it lies on `warp.points`."""
    own = surface.center + surface.radius * surface.points
    normals = surface.posed(turns_in_space(warp.pose.rotation), template.surface).normals
    points = in_space(warp._from_specimen(own[:, : template.dim]))
    return Surface(points, normals, surface.oriented, surface.area, np.zeros(3), 1.0)


def _unbent(template: Template, shape: Floats, targets: Floats) -> Floats:
    """The points that the warp takes to the targets, by damped Newton steps."""
    spline = template.spline
    points = template.surface.points[KDTree(template.bent(shape)[:, :3]).query(targets)[1]]
    for _ in range(_INVERSE_STEPS):
        jacobians = spline.jacobians(points, shape)
        misses = (targets - spline.move(points, shape))[:, :, None]
        damped = jacobians @ jacobians.mT + _INVERSE_DAMPING * np.eye(3)
        points = points + np.linalg.solve(damped, jacobians @ misses)[:, :, 0]
    return points


def _estimate(template: Template, marks: Marks, shape: Floats, index: _core.SurfaceIndex) -> Floats:
    start = points = template.spline.move(marks.points, shape)
    jacobians = template.spline.jacobians(marks.points, shape)
    offsets = marks.offsets @ jacobians
    normals = directions(marks.normals @ np.linalg.pinv(jacobians).mT)
    for _ in range(_PATCH_ROUNDS):
        patches = points[:, None] + offsets
        queries = np.concatenate([patches, normals], axis=2)
        found = index.nearest(queries.reshape(-1, 6)).reshape(queries.shape)
        gaps, across = found[..., :3] - patches, directions(found[..., 3:] + normals)
        heights = dots(gaps, across)
        # Where the specimen has nothing near, the gap is long even if it runs along the surface.
        misses = heights**2 + (lengths(gaps) / 5) ** 2
        weighted = across / (offsets.shape[1] * (1 + misses / _TOLERANCE**2))[:, :, None]
        stiffness = weighted.mT @ across + _ANCHORING * np.eye(3)
        pulls = (weighted * heights[:, :, None]).sum(axis=1) + _ANCHORING * (start - points)
        points = points + np.linalg.solve(stiffness, pulls[:, :, None])[:, :, 0]
    return points

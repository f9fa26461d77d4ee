"""A few weighted points that stand for a cloud's shape while its pose is sought."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge.clouds._geometry import covariance, standardized, support
from monge.clouds._subsample import farthest_points
from monge.transport import Cloud

_OUTLINE_POINTS = (32, 64)
# Outlines leave out points that are this much lighter than is typical, such as a dim background.
_FAINT = 0.2


class Outline(NamedTuple):
    points: Floats
    weights: Floats


class Sketch(NamedTuple):
    """A centred shape of unit size, two rougher outlines of it, and its principal axes."""

    shape: Cloud
    outlines: tuple[Outline, ...]
    axes: Floats

    @classmethod
    def of(cls, cloud: Cloud, n_points: int, *, outermost: bool = True) -> Sketch:
        cloud = support(cloud)
        points = np.ascontiguousarray(cloud.points, np.float64)
        sites = points[farthest_points(cloud, n_points, outermost=outermost)]
        return cls.around(standardized(Cloud(*_core.gather_mass(points, cloud.weights, sites))))

    @classmethod
    def around(cls, shape: Cloud) -> Sketch:
        """Outline a shape whose points are in farthest-point order, so the first few span it."""
        solid = shape.weights >= _FAINT * (shape.weights @ shape.weights)
        points, weights = shape.points[solid], shape.weights[solid] / shape.weights[solid].sum()
        outlines = (_core.gather_mass(points, weights, points[:n]) for n in _OUTLINE_POINTS)
        return cls(shape, tuple(map(Outline._make, outlines)), np.linalg.eigh(covariance(shape))[1])

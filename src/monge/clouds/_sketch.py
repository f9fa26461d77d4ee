"""A few weighted points that stand for a cloud's shape while its pose is sought."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monge._base.checks import Floats
from monge.clouds._geometry import mean, standardized, subset, support
from monge.clouds._subsample import farthest_points
from monge.transport import Cloud

_OUTLINE_POINTS = (32, 64)
# Outlines leave out points that are this much lighter than is typical, such as a dim background.
_FAINT = 0.2


class Sketch(NamedTuple):
    """A centred shape of unit size, and two rougher outlines of it."""

    shape: Cloud
    outlines: tuple[Cloud, ...]

    @classmethod
    def of(cls, cloud: Cloud, n_points: int, *, outermost: bool = True) -> Sketch:
        cloud = support(cloud)
        sites = cloud.points[farthest_points(cloud, n_points, outermost=outermost)]
        return cls.around(standardized(_gathered(cloud, sites)))

    @classmethod
    def around(cls, shape: Cloud) -> Sketch:
        """Outline a shape whose points are in farthest-point order, so the first few span it."""
        solid = shape.weights >= _FAINT * (shape.weights @ shape.weights)
        body = subset(shape, solid, shape.weights[solid])
        return cls(shape, tuple(_gathered(body, body.points[:n]) for n in _OUTLINE_POINTS))


def _gathered(cloud: Cloud, sites: Floats) -> Cloud:
    """The mass nearest to each site, put at its own centre of mass."""
    _, cells = KDTree(sites).query(cloud.points)
    center = mean(cloud)
    masses = np.bincount(cells, cloud.weights)
    moments = np.array([np.bincount(cells, cloud.weights * x) for x in (cloud.points - center).T])
    filled = masses > 0
    return Cloud(center + (moments[:, filled] / masses[filled]).T, masses[filled])

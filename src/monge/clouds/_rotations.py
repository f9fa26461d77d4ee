"""Search for the rotation of one sketch that costs least to transport to another.

Many starts race on the outlines, matching nearest points, which is cheap. Transport, which also
sees how the mass is shared out, refines the best few and decides between them.
"""

from __future__ import annotations

from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge.clouds._sketch import Sketch
from monge.transport import Cloud

_PLANAR_STARTS = 12
# For each outline: the steps taken on it, and how many poses go on.
_HEATS = ((3, 16), (4, 4))


class Candidates(NamedTuple):
    """Clearly different orthogonal matrices and their costs, cheapest first."""

    rotations: Floats
    costs: Floats


def promising_rotations(sketch: Sketch, template: Sketch, *, mirrors: bool) -> Candidates:
    """The few best poses by the distances between nearest points."""
    rotations = _starts(sketch, template, mirrors)
    for outline, target, (steps, count) in zip(
        sketch.outlines, template.outlines, _HEATS, strict=True
    ):
        rotations, costs = _core.match_closest_points(
            outline.points, target.points, outline.weights, target.weights, rotations, steps
        )
        kept = _core.best_distinct(rotations, costs, count)
        rotations, costs = rotations[kept], costs[kept]
    return Candidates(rotations, costs)


def best_rotations(sketch: Sketch, template: Sketch, *, mirrors: bool) -> Candidates:
    """The best pose by transport cost, and its runner-up."""
    rotations, _ = promising_rotations(sketch, template, mirrors=mirrors)
    return refined_rotations(sketch.shape, template.shape, rotations)


def refined_rotations(cloud: Cloud, target: Cloud, rotations: Floats) -> Candidates:
    """Alternate transport and turning from each of the rotations, and keep the best two."""
    return Candidates(
        *_core.refine_poses(cloud.points, target.points, cloud.weights, target.weights, rotations)
    )


def _starts(sketch: Sketch, template: Sketch, mirrors: bool) -> Floats:
    """Ways to lay the cloud's principal axes on the template's.

    Axes of like length come in no reliable order, so every order is tried, with every sign.
    """
    starts = template.axes @ _axis_matchings(sketch.shape.dim) @ sketch.axes.T
    return starts if mirrors else starts[np.linalg.det(starts) > 0]


@cache
def _axis_matchings(dim: int) -> Floats:
    if dim == 2:
        angles = np.linspace(0, 2 * np.pi, _PLANAR_STARTS, endpoint=False)
        cos, sin = np.cos(angles), np.sin(angles)
        turns = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        return np.concatenate([turns, turns * [1, -1]])
    orders, signs = permutations(np.eye(dim)), product((1, -1), repeat=dim)
    return np.array([np.multiply(order, sign) for order, sign in product(orders, signs)])

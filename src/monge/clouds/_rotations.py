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
from monge.clouds._geometry import covariance
from monge.clouds._sketch import Sketch
from monge.transport import Cloud, Problem, Solution, solve_batch

_PLANAR_STARTS = 12
# For each outline: the steps taken on it, and how many poses go on.
_HEATS = ((3, 16), (4, 4))
# Transport stops once a turn gains less than this share of the cost.
_SETTLED = 0.01
_MOST_STEPS = 20
# Two orthogonal matrices are this far apart when 30° lie between them, and farther when they are
# of different hands.
_CLEARLY_DIFFERENT = np.sqrt(8) * np.sin(np.radians(30) / 2)


class Candidates(NamedTuple):
    """Clearly different orthogonal matrices and their costs, cheapest first."""

    rotations: Floats
    costs: Floats


def promising_rotations(sketch: Sketch, template: Sketch, *, mirrors: bool) -> Candidates:
    """The few best poses by the distances between nearest points."""
    rotations = _starts(sketch.shape, template.shape, mirrors)
    for outline, target, (steps, count) in zip(
        sketch.outlines, template.outlines, _HEATS, strict=True
    ):
        rotations, costs = _core.match_closest_points(
            outline.points, target.points, outline.weights, target.weights, rotations, steps
        )
        kept = best_distinct(rotations, costs, count)
        rotations, costs = rotations[kept], costs[kept]
    return Candidates(rotations, costs)


def best_rotations(sketch: Sketch, template: Sketch, *, mirrors: bool) -> Candidates:
    """The best pose by transport cost, and its runner-up."""
    rotations, _ = promising_rotations(sketch, template, mirrors=mirrors)
    return refined_rotations(sketch.shape, template.shape, rotations)


def refined_rotations(cloud: Cloud, target: Cloud, rotations: Floats) -> Candidates:
    """Alternate transport and turning from each of the rotations, and keep the best two."""
    squared_norms = sum(c.weights @ np.square(c.points).sum(axis=1) for c in (cloud, target))
    previous: list[Solution] | None = None
    for _ in range(_MOST_STEPS):
        problems = [
            Problem.from_points(target, points, b=cloud.weights)
            for points in cloud.points @ rotations.mT
        ]
        solutions = solve_batch(problems, init=previous, threads=1)
        overlaps = target.points.T @ np.array([plan.apply(cloud.points) for plan in solutions])
        rotations = _core.procrustes(overlaps, rotations)
        costs = squared_norms - 2 * (rotations * overlaps).sum(axis=(1, 2))
        kept = best_distinct(rotations, costs, 2)
        rotations, costs, previous = rotations[kept], costs[kept], [solutions[k] for k in kept]
        gains = [plan.cost for plan in previous] - costs
        if (gains <= _SETTLED * costs + 1e-12).all():
            break
    return Candidates(rotations, costs.clip(min=0))


def _starts(cloud: Cloud, template: Cloud, mirrors: bool) -> Floats:
    """Ways to lay the cloud's principal axes on the template's.

    Axes of like length come in no reliable order, so every order is tried, with every sign.
    """
    cloud_axes, template_axes = (np.linalg.eigh(covariance(c))[1] for c in (cloud, template))
    starts = template_axes @ _axis_matchings(cloud.dim) @ cloud_axes.T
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


def best_distinct(rotations: Floats, costs: Floats, count: int) -> list[int]:
    """Indices of the cheapest `count` rotations that differ clearly from one another."""
    flat = rotations.reshape(len(rotations), -1)
    alike = 2 * (rotations.shape[-1] - flat @ flat.T) < _CLEARLY_DIFFERENT**2
    kept: list[int] = []
    remaining = costs.argsort(kind="stable")
    while len(remaining) and len(kept) < count:
        kept.append(int(remaining[0]))
        remaining = remaining[~alike[kept[-1], remaining]]
    return kept

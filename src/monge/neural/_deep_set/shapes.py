"""A cloud as its mean, its size and the shape that remains."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from monge._base.checks import Floats
from monge.clouds._geometry import mean, variance
from monge.transport import Cloud


def channel_spreads(clouds: Sequence[Cloud]) -> Floats:
    """Each channel's pooled standard deviation, or 1 if it is constant. Clouds weigh the same."""
    center = mean(Cloud([mean(cloud) for cloud in clouds]))
    squares = [cloud.weights @ np.square(cloud.points - center) for cloud in clouds]
    spread = np.sqrt(np.mean(squares, axis=0))
    return np.where(spread > 0, spread, 1)


def decompose(cloud: Cloud, units: Floats) -> tuple[Cloud, Floats, Floats]:
    """A shape whose coordinates have mean 0 and on average variance 1, and a mean and a scale.

    The cloud is mean + scale × shape, and the scale is a multiple of `units`.
    """
    # Sorted rows make all that follows independent of the order of the points.
    order = np.lexsort((cloud.weights, *cloud.points.T[::-1]))
    ordered = Cloud(cloud.points[order], cloud.weights[order])
    center = mean(ordered)
    offsets = (ordered.points - center) / units
    size = math.sqrt(variance(Cloud(offsets, ordered.weights)) / cloud.dim)
    return Cloud(offsets / (size or 1), ordered.weights), center, size * units


def draw_points(shapes: Sequence[Cloud], count: int, rng: np.random.Generator) -> Floats:
    """A stratified sample of each shape, all from the same random numbers."""
    levels = (np.arange(count) + rng.random(count)) / count
    return np.array([s.points[s.weights.cumsum()[:-1].searchsorted(levels)] for s in shapes])

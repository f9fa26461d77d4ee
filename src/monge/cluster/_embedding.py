"""From points to a Gaussian for each, in a frame that the points themselves fix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from monge._base.checks import Floats

GRID = 2.0**-26
_LEAST_EIGENVALUE = 1e-4
_BATCH = 20_000
_MANY_REPEATS = 0.2


class Gaussians(NamedTuple):
    means: Floats
    covariances: Floats
    precisions: Floats
    logarithms: Floats


def canonical(points: Floats) -> tuple[Floats, NDArray[np.intp], float]:
    """The points in their own frame and order, the rows that they came from, and the unit.

    Each axis points at the point that is farthest from the axes before it. Rounding to a grid
    makes the result the same to the last bit after a shuffle, a turn or a change of unit, so
    ties break alike. Points in one plane lose their third coordinate.
    """
    rest = points - points.mean(axis=0)
    largest = np.abs(rest).max() or 1
    rest /= largest
    radius = np.linalg.norm(rest, axis=1).max() or 1
    rest /= radius
    frame = np.zeros_like(rest)
    for axis in frame.T:
        lengths = np.linalg.norm(rest, axis=1)
        if lengths.max() < GRID:
            break
        direction = rest[lengths.argmax()] / lengths.max()
        axis[:] = rest @ direction
        rest -= np.outer(axis, direction)
    frame = np.round(frame[:, : 2 + frame[:, 2:].any()] / GRID) * GRID + 0.0
    order = np.lexsort(frame.T[::-1])
    return frame[order], order, float(largest * radius)


def first_of_repeats(points: Floats) -> NDArray[np.bool_]:
    """In canonical order, the repeats of a point follow it."""
    return np.r_[True, np.diff(points, axis=0).any(axis=1)]


def dithered(points: Floats) -> Floats:
    """Coarsely rounded points, spread over the gaps between their spots.

    Neighbourhoods of a few spots would be needles along the grid, which also slow the search.
    """
    is_new = first_of_repeats(points)
    spots = points[is_new]
    if not 1 < len(spots) < (1 - _MANY_REPEATS) * len(points):
        return points
    step = np.median(KDTree(spots).query(points[~is_new], [2])[0])
    return points + np.random.default_rng(0).normal(0, step / np.sqrt(12), points.shape)


def typical_radius(points: Floats, n_neighbors: int) -> float:
    """The median radius of a neighbourhood that is more than one spot."""
    some = points[:: len(points) // _BATCH + 1]
    radii, _ = KDTree(points).query(some, [min(n_neighbors, len(points))])
    return float(np.median(radii[radii > 0])) if radii.any() else 1.0


def local_gaussians(points: Floats, n_neighbors: int) -> Gaussians:
    tree, parts = KDTree(points), []
    for start in range(0, len(points), _BATCH):
        _, members = tree.query(points[start : start + _BATCH], min(n_neighbors, len(points)))
        neighbors = points[np.sort(members, axis=1)]  # equal sets then give equal Gaussians
        means = neighbors.mean(axis=1)
        neighbors -= means[:, None]
        parts.append(gaussians(means, neighbors.swapaxes(1, 2) @ neighbors))
    return Gaussians(*map(np.concatenate, zip(*parts, strict=True)))


def gaussians(means: Floats, scatters: Floats) -> Gaussians:
    """With the largest eigenvalue scaled to 1. A single spot counts as round."""
    values, axes = np.linalg.eigh(scatters)
    values[values[:, -1] <= 0] = 1
    values = np.maximum(values / values[:, -1:], _LEAST_EIGENVALUE)[:, None]
    parts = (axes * part @ axes.swapaxes(1, 2) for part in (values, 1 / values, np.log(values)))
    return Gaussians(means, *parts)

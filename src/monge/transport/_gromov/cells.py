"""Coarse copies of a problem, in which neighbouring points move together as a cell."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from monge._base.checks import Floats, Integers
from monge.transport._gromov.energies import Energy
from monge.transport._gromov.spaces import Space

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_CELLS, _GROWTH, _MOST_CELLS = 48, 4, 4000
_FEWEST_POINTS = 400  # below this, the search over cells would take longer than the solve
_LEAST_KEPT = 0.6  # of the variation in the costs, for the cells to stand for the points


class Level(NamedTuple):
    """A row of `shares` holds the part that each point has in a cell's weight."""

    energy: Energy
    shares: tuple[csr_array, csr_array]


def coarse_levels(energy: Energy, least_points_a_cell: int) -> list[Level]:
    """From coarse to fine. Small problems have none, nor have costs unlike distances."""
    if max(energy.shape) < _FEWEST_POINTS:
        return []
    sizes = [min(max(energy.shape) // least_points_a_cell, _MOST_CELLS)]
    while sizes[0] >= 2 * _FEWEST_CELLS:
        sizes.insert(0, max(sizes[0] // _GROWTH, _FEWEST_CELLS))
    levels: list[Level] = []
    for cells in zip(_divisions(energy.x, sizes), _divisions(energy.y, sizes), strict=True):
        (x_shares, a), (y_shares, b) = map(_shares, (energy.x.weights, energy.y.weights), cells)
        coarse = energy.pooled((x_shares, y_shares), (a, b))
        pairs = (coarse.x, energy.x), (coarse.y, energy.y)
        if levels or all(few.variation >= _LEAST_KEPT * many.variation for few, many in pairs):
            levels.append(Level(coarse, (x_shares, y_shares)))
    return levels


def _divisions(side: Space, sizes: list[int]) -> Iterator[Integers]:
    """Each point's cell, about ever more centres, each the farthest point from those before.

    That does not depend on the order of the points, or on how they are turned.
    """
    nearest = np.where(side.weights > 0, np.inf, -np.inf)
    cells = np.zeros(len(nearest), np.intp)
    centre = int(np.where(side.weights > 0, side.eccentricity, -np.inf).argmax())
    for index in range(sizes[-1]):
        costs = side.row(centre)
        nearer = np.flatnonzero(costs < nearest)
        nearest[nearer], cells[nearer] = costs[nearer], index
        centre = int(nearest.argmax())
        if index + 1 in sizes:
            yield cells.copy()


def _shares(weights: Floats, cells: Integers) -> tuple[csr_array, Floats]:
    from scipy.sparse import csr_array

    members = np.flatnonzero(weights)
    places = np.unique(cells[members], return_inverse=True)[1]
    totals = np.bincount(places, weights[members]).astype(np.float64)
    parts = weights[members] / totals[places]
    return csr_array((parts, (places, members)), shape=(len(totals), len(weights))), totals

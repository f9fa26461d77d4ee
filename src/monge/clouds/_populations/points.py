"""Place reference points among pooled cells, with some set aside for rare populations.

K-means spends its points where the mass is, and so passes over a population of one cell in a
thousand. Such cells stand out from the others at their point in a few markers, so the cells that
stand out most are clustered again, and the most distinct of those clusters get points of their own.

A cell then goes to the point with the least sum of squared distance and toll. This is the optimal
transport of the pooled cells onto the points, with the tolls as its dual potentials. A light
point has a high toll, which keeps the fringe of a common neighbour from swamping it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monge import _core
from monge._base.checks import Floats, Integers, draw_seed
from monge._base.saving import saved

_SEEDED_FROM, _CELLS_TO_SETTLE = 4000, 40_000
_STEPS, _STEPS_ON_ALL = 12, 4
_OUTLYING_SHARE = 0.03
_CANDIDATES_FOR_EACH = 3
_FEWEST_IN_RARE = 12
# In variances. Departures up to here are ordinary, and would drown the few markers that are not.
_ORDINARY = 3
# Of the mean variance: a channel that is all zero near one point must not make any value odd.
_LEAST_VARIANCE = 0.1


@saved("clouds.PopulationPoints")
@dataclass(frozen=True)
class Points:
    """`unit` is about the spread of the cells, and keeps single precision within its range."""

    centers: Floats
    tolls: Floats
    unit: float

    def assign(
        self, cells: Floats, threads: int, columns: Integers | None = None
    ) -> NDArray[np.int32]:
        """Each cell's point. `columns` are those of the cells that the points have, if not all."""
        used = np.asarray(np.arange(cells.shape[1]) if columns is None else columns, np.int32)
        return _core.assign_cells(cells, used, self.centers, self.tolls, self.unit, threads)


def place_points(
    cells: Floats, weights: Floats, n_common: int, n_rare: int, seed: int, threads: int
) -> Points:
    """For cells in random order. Every point that is returned gets at least one of them."""
    unit = float(np.sqrt(cells[:_CELLS_TO_SETTLE].var(axis=0, dtype=np.float64).sum())) or 1.0
    search = _Search(unit, np.random.default_rng(seed), threads)
    points = search.kmeans(cells[:_CELLS_TO_SETTLE], weights[:_CELLS_TO_SETTLE], n_common)
    points = search.settle(points, cells, weights, 1)
    if n_rare:
        points = search.with_rare(points, cells, weights, n_rare)
    used = np.unique(points.assign(cells, threads))
    return Points(points.centers[used], points.tolls[used], unit)


@dataclass(frozen=True)
class _Search:
    unit: float
    rng: np.random.Generator
    threads: int

    def kmeans(self, cells: Floats, weights: Floats, count: int) -> Points:
        from sklearn.cluster import kmeans_plusplus  # slow to load, and for cells alone

        few = slice(max(_SEEDED_FROM, 4 * count))
        scaled = (cells[few] - cells[few].mean(axis=0)) / self.unit
        _, rows = kmeans_plusplus(
            scaled,
            min(count, len(scaled)),
            sample_weight=weights[few] / weights[few].mean(),
            random_state=draw_seed(self.rng),
            n_local_trials=2,
        )
        seeds = Points(cells[rows].astype(np.float64), np.zeros(len(rows)), self.unit)
        return self.settle(seeds, cells, weights, _STEPS)

    def settle(
        self, points: Points, cells: Floats, weights: Floats, steps: int, variance: float = 0
    ) -> Points:
        """Lloyd's steps. With a variance, tolls follow the masses as in a mixture of Gaussians."""
        for _ in range(steps):
            labels = points.assign(cells, self.threads)
            sums = _core.sum_cells(cells, labels, weights, len(points.centers))
            sums = sums[sums[:, -1] > 0]
            masses = sums[:, -1]
            points = Points(sums[:, :-1] / masses[:, None], _tolls(masses, variance), self.unit)
        return points

    def with_rare(self, common: Points, cells: Floats, weights: Floats, count: int) -> Points:
        labels = common.assign(cells, self.threads)
        squares = self._squared_offsets(cells, common, labels)
        sums = _core.sum_cells(squares, labels, weights, len(common.centers))
        masses, usual = sums[:, -1], float(sums[:, :-1].mean(axis=1).sum() / weights.sum())
        if usual < 1e-12:
            return common
        variances = sums[:, :-1] / masses[:, None].clip(min=1e-300) + _LEAST_VARIANCE * usual
        squares /= variances.astype(np.float32)[labels]
        oddness = np.maximum(squares, _ORDINARY, out=squares).sum(axis=1)
        outlying = oddness > np.quantile(oddness, 1 - _OUTLYING_SHARE)
        wanted = min(_CANDIDATES_FOR_EACH * count, int(outlying.sum()) // _FEWEST_IN_RARE)
        if not wanted:
            return common

        far, far_weights = cells[outlying], weights[outlying]
        candidates = self.kmeans(far, far_weights, wanted)
        members = candidates.assign(far, self.threads)
        sizes = np.bincount(members, minlength=len(candidates.centers))
        near = common.assign(candidates.centers, 1)
        gaps = self._squared_offsets(candidates.centers, common, near) / variances[near]
        # The mean of a few cells lies far out by chance alone.
        beyond_chance = gaps.mean(axis=1) - 1 / np.maximum(sizes, 1)
        large = np.flatnonzero(sizes >= _FEWEST_IN_RARE)
        kept = large[np.argsort(-beyond_chance[large], kind="stable")[:count]]

        masses = np.append(masses, np.bincount(members, far_weights, len(sizes))[kept])
        centers = np.vstack([common.centers, candidates.centers[kept]])
        variance = usual * self.unit**2
        joined = Points(centers, _tolls(masses, variance), self.unit)
        return self.settle(joined, cells, weights, _STEPS_ON_ALL, variance)

    def _squared_offsets(self, cells: Floats, points: Points, labels: Integers) -> Floats:
        offsets = points.centers.astype(cells.dtype)[labels]
        offsets -= cells
        offsets /= self.unit
        return np.square(offsets, dtype=np.float32)


def _tolls(masses: Floats, variance: float) -> Floats:
    """None for a point of at least the mean mass, so that heavy points do not grow heavier."""
    return -2 * variance * np.log(np.clip(masses / masses.mean(), 1e-12, 1))

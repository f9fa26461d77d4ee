"""The clusters on which searches of many random parts of the points agree."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from monge._base.checks import Floats, Integers
from monge.cluster._segments import Rows

_LEAST_VOTES = 1 / 3  # of the runs
_LEAST_OVERLAP = 0.2  # for a run's cluster to count as the same one
_ROUNDS = 3


class Runs:
    """The clusters of all runs. Each row of `labels` is a run, with -1 for noise."""

    def __init__(self, labels: Integers) -> None:
        self._bounds = np.r_[0, (labels.max(axis=1) + 1).cumsum()]
        runs, points = np.nonzero(labels >= 0)
        places = self._bounds[runs] + labels[runs, points], points
        shape = self._bounds[-1], labels.shape[1]
        self._members = sparse.csr_array((np.ones(len(runs)), places), shape)
        self._by_point, self._sizes = self._members.T.tocsr(), self._members.sum(axis=1)
        self._count = len(labels)

    def stability(self, rows: Rows) -> float:
        """The mean overlap (Jaccard) of a cluster with the likest in each run, after Hennig."""
        return float(self._likest(rows)[1].sum() / self._count)

    def consensus(self) -> list[Rows]:
        """The most typical clusters gather their likes, and a point joins the likeliest of them."""
        shared = (self._members @ self._by_point).tocoo()
        overlaps = shared.data / (self._sizes[shared.row] + self._sizes[shared.col] - shared.data)
        free, n_points = np.ones(len(self._sizes), bool), self._members.shape[1]
        owners, most = np.full(n_points, -1), np.full(n_points, _LEAST_VOTES * self._count - 0.5)
        for seed in np.argsort(-np.bincount(shared.row, overlaps), kind="stable"):
            if not free[seed]:
                continue
            alike, rows, votes = self._gather(seed, free)
            if len(alike) >= _LEAST_VOTES * self._count:
                free[alike], won = False, votes > most[rows]
                owners[rows[won]], most[rows[won]] = seed, votes[won]
        return [np.flatnonzero(owners == seed) for seed in np.unique(owners[owners >= 0])]

    def _gather(self, seed: int, free: np.ndarray) -> tuple[Rows, Rows, Rows]:
        """At most one free cluster of each run, their points, and how many of them hold each."""
        core = self._members[[seed]].indices
        for _ in range(_ROUNDS):
            alike, overlaps = self._likest(core)
            alike = alike[(overlaps > _LEAST_OVERLAP) & free[alike]]
            rows, votes = np.unique(self._members[alike].indices, return_counts=True)
            core = rows[2 * votes >= len(alike)]
        return alike, rows, votes

    def _likest(self, rows: Rows) -> tuple[Rows, Floats]:
        touched, shared = np.unique(self._by_point[rows].indices, return_counts=True)
        overlaps = shared / (self._sizes[touched] + len(rows) - shared)
        order = np.argsort(-overlaps, kind="stable")
        runs = self._bounds.searchsorted(touched[order], "right")
        best = order[np.unique(runs, return_index=True)[1]]
        return touched[best], overlaps[best]

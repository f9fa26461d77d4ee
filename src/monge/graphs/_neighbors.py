"""A graph of nearest neighbours from features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array

from monge._base.checks import Floats, Integers, as_count
from monge._base.machine import thread_count
from monge._base.progress import track
from monge._base.saving import saved

_ROWS_IN_FEW_DIMENSIONS, _WORK_AT_ONCE = 10_000, 10**9


def neighbor_graph(X: Any, n_neighbors: int = 10) -> sparse.csr_array:
    """The graph that the classifiers build from features, dense or sparse.

    Each point has weight exp(-4 d² / r²) to its `n_neighbors` nearest, where r is the distance to
    the farthest of them, and the matrix is averaged with its transpose. Of identical points the
    first alone takes part, and the others hang from it by an edge of weight 1.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
    n_neighbors : int

    Returns
    -------
    sparse array of shape (n, n)
    """
    points = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    return Neighborhoods.build(points, n_neighbors)[1]


@saved("graphs.Neighborhoods")
@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """The distinct points, in a frame where the squares of their distances keep their digits."""

    points: Any
    rows: Integers
    centre: Floats | None  # so spelled in saved models
    unit: float
    n_neighbors: int

    @classmethod
    def build(cls, points: Any, n_neighbors: int) -> tuple[Neighborhoods, sparse.csr_array]:
        n, n_neighbors = points.shape[0], as_count(n_neighbors, "n_neighbors")
        originals = _first_occurrences(points)
        is_original = originals == np.arange(n)
        rows, copies = np.flatnonzero(is_original), np.flatnonzero(~is_original)
        points, centre = points[rows], None
        if sparse.issparse(points):
            points = sparse.csr_array(points)
        else:
            centre = np.median(points[:: 1 + len(points) // 1000], axis=0)
            points -= centre
        unit = float(abs(points).max()) or 1.0
        own = cls(points / unit, rows, centre, unit, n_neighbors)
        weights = sparse.csr_array((np.full(len(copies), 2.0), (copies, originals[copies])), (n, n))
        if len(rows) > 1:
            near, affinities = own._search(None, min(n_neighbors, len(rows) - 1))
            ends = np.repeat(rows, near.shape[1]), near.ravel()
            weights += sparse.csr_array((affinities.ravel(), ends), shape=(n, n))
        return own, (weights + weights.T) / 2

    def average(self, values: Floats, points: Any) -> Floats:
        """For each new point, the weighted sum of the rows of `values` at its neighbours."""
        if self.centre is not None:
            points = (points.toarray() if sparse.issparse(points) else points) - self.centre
        near, affinities = self._search(points / self.unit, min(self.n_neighbors, len(self.rows)))
        return np.einsum("ij,ijk->ik", affinities, values[near])

    def _search(self, points: Any, count: int) -> tuple[Integers, Floats]:
        search = NearestNeighbors(n_neighbors=count, n_jobs=thread_count(None)).fit(self.points)
        queries, (n, dim) = self.points if points is None else points, self.points.shape
        # In blocks, since Ctrl-C waits for each search to end.
        height = _ROWS_IN_FEW_DIMENSIONS if dim <= 4 else max(_WORK_AT_ONCE // (n * dim), 200)
        blocks = track(range(0, queries.shape[0], height), description="Finding neighbours")
        found = [
            search.kneighbors(queries[k : k + height], count + (points is None)) for k in blocks
        ]
        distances, near = map(np.concatenate, zip(*found, strict=True))
        if points is None:  # each is its own nearest, unless round-off has put others first
            others = near != np.arange(n)[:, None]
            others[others.all(axis=1), 0] = False
            distances, near = distances[others].reshape(n, count), near[others].reshape(n, count)
        radii = distances[:, -1:]
        return self.rows[near], np.exp(-4 * (distances / np.where(radii > 0, radii, 1)) ** 2)


def _first_occurrences(points: Any) -> Integers:
    """For each row, the first that equals it."""
    if sparse.issparse(points):
        rows = sparse.lil_array(points)
        seen: dict[Any, int] = {}
        keys = (
            tuple((column, value) for column, value in zip(*row, strict=True) if value)
            for row in zip(rows.rows, rows.data, strict=True)
        )
        return np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])
    # Adding zero gives -0.0 the bytes of 0.0.
    packed = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}").ravel()
    _, first, inverse = np.unique(packed, return_index=True, return_inverse=True)
    return first[inverse]

"""Histograms on a graph as vectors whose Euclidean distances are 2-Beckmann distances."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import spsolve_triangular
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import normalize as normalize_rows
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from monge._base.checks import Floats, as_count, as_generator
from monge._base.machine import require_memory
from monge._base.progress import track
from monge._base.saving import saved
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._graph import Graph, as_affinities, unequal_masses

_COLUMNS_AT_ONCE = 48
_MOST_EXACT_NODES = 100_000
_ENTRIES_AT_ONCE = 2**22
_FILLED_IN = 0.03  # a factor with this share of its entries is solved faster as a dense matrix


@saved(
    "graphs.BeckmannEmbedding",
    "mean_ _pieces _masses _projection _n_features_out",
    optional="_lower _pivots _order",
)
class BeckmannEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A linear map under which the 2-Beckmann distance is Euclidean (Robertson, Wan, Cloninger).

    Each row of X, dense or sparse, is a histogram on the graph's nodes. All rows need the same mass
    on each connected piece, since the distance between them is otherwise infinite.

    Parameters
    ----------
    graph : sparse matrix, array or NetworkX graph
    n_components : int, optional
        By default the map is exact, with a coordinate for each node. A number gives a random
        sketch, whose distances are off by about 1 / sqrt(2 n_components) of themselves.
    edge_values : "affinity" or "length", as in `beckmann`
    normalize : bool
        Whether to scale each row to total 1.
    unit_length : bool
        Whether to scale each row to total 1, and its vector, taken from the fitted mean, to
        length 1. Distances are then no longer Beckmann's, but short and long texts become
        comparable. Rows may be empty, which gives zeros, and may differ on the connected pieces.
    random_state : int, Generator or RandomState, optional
        For the sketch.

    Attributes
    ----------
    mean_ : array of shape (nodes,)
        The mean histogram, which becomes the origin.

    Examples
    --------
    >>> path = np.eye(5, k=1) + np.eye(5, k=-1)
    >>> float(BeckmannEmbedding(path).fit(np.eye(5)).pairwise(np.eye(5))[0, 4].round(9))
    2.0
    """

    def __init__(
        self,
        graph: Any,
        *,
        n_components: int | None = None,
        edge_values: str = "affinity",
        normalize: bool = False,
        unit_length: bool = False,
        random_state: Any = None,
    ) -> None:
        self.graph = graph
        self.n_components = n_components
        self.edge_values = edge_values
        self.normalize = normalize
        self.unit_length = unit_length
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> BeckmannEmbedding:
        """Factor or sketch the graph. X sets only the origin and the mass of each piece."""
        graph = as_affinities(self.graph, self.edge_values)
        X = self._histograms(X, reset=True)
        if X.shape[1] != len(graph):
            raise ValueError(f"X has {X.shape[1]} columns, but the graph has {len(graph)} nodes")
        self._pieces = graph.pieces
        self._masses = self._piece_masses(X[:1])[0]
        self._check_masses(X)
        counted = np.count_nonzero(X.sum(axis=1)) if self.unit_length else X.shape[0]
        self.mean_ = X.sum(axis=0) / max(counted, 1)
        if self.n_components is None:
            self._factorize(graph)
        else:
            self._sketch(graph, as_count(self.n_components, "n_components"))
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._histograms(X, reset=False)
        self._check_masses(X)
        shape = X.shape[0], self._n_features_out
        require_memory(9.0 * shape[0] * shape[1], "this embedding", "give n_components")
        embed, vectors = self._linear_map(), np.empty(shape)
        height = max(_ENTRIES_AT_ONCE // X.shape[1], 64)
        for first in track(range(0, X.shape[0], height), description="Embedding"):
            vectors[first : first + height] = embed(X[first : first + height])
        if not self.unit_length:
            return vectors
        vectors[X.sum(axis=1) == 0] = 0
        return np.asarray(normalize_rows(vectors, copy=False))

    def pairwise(self, X: Any, Y: Any = None) -> Floats:
        """The distances between the rows of X and those of Y, or X itself.

        They come from differences, and so keep their digits for nearly equal histograms.
        """
        vectors = np.asarray(self.transform(X))
        others = vectors if Y is None else np.asarray(self.transform(Y))
        require_memory(12.0 * len(vectors) * len(others), "the distances", "search the embedding")
        return squareform(pdist(vectors)) if Y is None else cdist(vectors, others)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _linear_map(self) -> Callable[[Any], Floats]:
        """From some rows to their vectors. Only those rows are ever made dense."""
        projection = self._projection

        def centered(rows: Any) -> Floats:
            return np.asarray((rows.toarray() if sparse.issparse(rows) else rows) - self.mean_)

        if projection is not None:
            origin = self.mean_ @ projection
            return lambda rows: (
                rows @ projection - origin if sparse.issparse(rows) else centered(rows) @ projection
            )
        solve = partial(spsolve_triangular, self._lower, unit_diagonal=True)
        if self._lower.nnz > len(self.mean_) ** 2 * _FILLED_IN:
            dense = self._lower.toarray(order="F")
            solve = partial(solve_triangular, dense, lower=True, check_finite=False)
        return lambda rows: solve(centered(rows).T[self._order]).T / np.sqrt(self._pivots)

    def _factorize(self, graph: Graph) -> None:
        if len(graph) > _MOST_EXACT_NODES:
            raise ValueError(
                f"the exact embedding takes up to {_MOST_EXACT_NODES:,} nodes; give n_components"
            )
        factor = LaplacianSolver(graph).factor
        self._lower, self._pivots = sparse.csr_array(factor.L), factor.U.diagonal()
        self._order = np.argsort(factor.perm_c)
        self._projection: Floats | None = None
        self._n_features_out = len(graph)

    def _sketch(self, graph: Graph, width: int) -> None:
        require_memory(8.0 * len(graph) * width, "this sketch", "lower n_components")
        generator, solver = as_generator(self.random_state), LaplacianSolver(graph)
        spread = graph.incidence.T * np.sqrt(graph.edges.data / width)
        self._projection = np.empty((len(graph), width))
        for first in range(0, width, _COLUMNS_AT_ONCE):
            block = self._projection[:, first : first + _COLUMNS_AT_ONCE]
            for column in block.T:
                column[:] = spread @ generator.choice([-1.0, 1.0], graph.edges.nnz)
            block[:] = graph.centered(solver.solve(block, 1e-6))
        self._n_features_out = width

    def _histograms(self, X: Any, *, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        check_non_negative(X, "BeckmannEmbedding")
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        if not (self.normalize or self.unit_length):
            return X
        totals = X.sum(axis=1)
        if not (totals.all() or self.unit_length):
            raise ValueError(f"row {int(totals.argmin())} of X has no mass")
        return sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ X

    def _piece_masses(self, X: Any) -> Floats:
        n = len(self._pieces)
        masses = X @ sparse.csr_array((np.ones(n), self._pieces, np.arange(n + 1)))
        return masses.toarray() if sparse.issparse(masses) else masses

    def _check_masses(self, X: Any) -> None:
        if self.unit_length:
            return
        masses = self._piece_masses(X)
        for row, piece in np.argwhere(unequal_masses(masses, self._masses))[:1]:
            place = f" on the connected piece of column {int(np.argmax(self._pieces == piece))}"
            whole = len(self._masses) == 1
            raise ValueError(
                f"row {row} of X has mass {masses[row, piece]:.9g}{'' if whole else place}, but "
                f"the first fitted row has {self._masses[piece]:.9g}, so they are infinitely far; "
                + ("give normalize=True" if whole else "embed one piece at a time")
                + ", or unit_length=True"
            )

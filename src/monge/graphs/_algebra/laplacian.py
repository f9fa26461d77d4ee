"""The one solver of Laplacian systems."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

from monge import _core
from monge._base.checks import Floats, Integers
from monge._base.machine import thread_count
from monge.graphs._graph import Graph
from monge.transport._errors import ConvergenceError

_MOST_FACTORED_EDGES = 15_000  # of a graph whose factor may fill in completely
_MOST_RESCUED_NODES = 300_000
_MOST_ITERATIONS = 2_000
_WORK_AT_ONCE = 50_000_000


class LaplacianSolver:
    """Solves (L + diag(ground)) x = b: by one factorisation, or on large graphs by CG.

    Without `ground`, one node of each piece is grounded. For b of sum zero on every piece, x is
    then L⁺b plus a constant on each.
    """

    def __init__(self, graph: Graph, ground: Floats | None = None) -> None:
        if ground is None:
            ground = np.zeros(len(graph))
            degrees = graph.degrees[graph.roots]
            ground[graph.roots] = np.where(degrees > 0, degrees, 1)
        self.graph, self._ground = graph, ground
        self.diagonal = graph.degrees + ground
        self._direct = graph.weights.nnz // 2 <= max(_MOST_FACTORED_EDGES, len(graph))

    @classmethod
    def held_at_zero(cls, graph: Graph, free: Integers) -> LaplacianSolver:
        """For the rows and columns `free` of L. Every piece must have another node."""
        held = np.ones(len(graph))
        held[free] = 0
        return cls(graph.part(free), (graph.weights @ held)[free])

    def multiply(self, x: Floats) -> Floats:
        product, weights = (self.diagonal * x.T).T, self.graph.weights
        if x.ndim == 1:
            return product - weights @ x
        width = max(_WORK_AT_ONCE // max(weights.nnz, 1), 4)
        for first in range(0, x.shape[1], width):  # Ctrl-C waits for each product to end
            product[:, first : first + width] -= weights @ x[:, first : first + width]
        return product

    def solve(self, b: Floats, tolerance: float = 1e-12) -> Floats:
        """`tolerance` is about the relative error that CG may leave, in energy."""
        if self._direct:
            return self.factor.solve(b)
        size = np.abs(b).max(axis=0)
        size = np.where(size > 0, size, 1)
        x = np.ascontiguousarray((b / size).reshape(len(b), -1))
        system = *self.graph.native(), self.diagonal, self._scales
        if _core.conjugate_gradients(*system, x, tolerance, _MOST_ITERATIONS, thread_count(None)):
            return x.reshape(b.shape) * size
        if len(b) > _MOST_RESCUED_NODES:
            raise ConvergenceError("conjugate gradients stalled on the graph's Laplacian", None)
        # CG crawls on long thin graphs, and those have sparse factors.
        self._direct = True
        return self.solve(b)

    @cached_property
    def factor(self) -> SuperLU:
        matrix = sparse.diags_array(self.diagonal) - self.graph.weights
        options = {"SymmetricMode": True}
        try:
            factor = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
        except RuntimeError:
            factor = None
        # A pivot is a difference, and one this far below its terms has lost its digits.
        if factor is None or (factor.U.diagonal()[factor.perm_c] < 1e-14 * self.diagonal).any():
            raise ConvergenceError(
                "part of the graph hangs by edges too weak to tell from none; remove the weights "
                "that are under 1e-12 of their neighbours'",
                None,
            )
        return factor

    @cached_property
    def _scales(self) -> list[tuple[Floats, Integers]]:
        """Inverse diagonals and groups of ever coarser graphs, down to a node for each piece."""
        weights, ground, inverse = self.graph.weights, self._ground, 1 / self.diagonal
        generator = np.random.default_rng(0)
        scales = []
        while weights.nnz:
            groups = _join_strongest(weights, generator)
            scales.append((inverse, groups))
            sizes = np.bincount(groups)
            merge = sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
            tails = np.repeat(groups, np.diff(weights.indptr))
            heads = groups[weights.indices]
            crossing = np.where(tails != heads, weights.data, 0)
            shape = len(groups), len(sizes)
            weights = merge.tocsr() @ sparse.csr_array((crossing, heads, weights.indptr), shape)
            ground = merge @ ground
            inverse = (sizes > 1) / (weights.sum(axis=1) + ground)
        return [*scales, (inverse, np.empty(0, np.int32))]


def _join_strongest(weights: sparse.csr_array, generator: np.random.Generator) -> Integers:
    """Groups in which each node is with one of its strongest neighbours."""
    # The noise breaks ties, and cuts chains of slowly rising weights into short groups.
    strengths = weights.data * generator.uniform(1, 2, weights.nnz)
    n, counts = weights.shape[0], np.diff(weights.indptr)
    linked = np.flatnonzero(counts)
    strongest = np.maximum.reduceat(strengths, weights.indptr[linked])
    chosen = np.flatnonzero(strengths == np.repeat(strongest, counts[linked]))
    starts = np.searchsorted(chosen, weights.indptr)
    links = sparse.csr_array((strengths[chosen], weights.indices[chosen], starts), shape=(n, n))
    return connected_components(links, directed=False)[1]

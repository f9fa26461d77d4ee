"""A spanning forest, on which a flow follows from its supplies in linear time."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.sparse.linalg import spsolve_triangular

from monge._base.checks import Floats, Integers
from monge.graphs._graph import Graph


class Forest:
    """The spanning forest of the greatest `strengths`, or the graph itself if it has no cycle."""

    def __init__(self, graph: Graph, strengths: Floats) -> None:
        n, ends = len(graph), graph.edges.coords
        if not is_forest(graph):
            ranks = np.argsort(np.argsort(-strengths)) + 1.0
            ends = minimum_spanning_tree(sparse.csr_array((ranks, ends), (n, n))).tocoo().coords
        # One more node joins the roots, so that a single search orders all pieces.
        tails = np.r_[ends[0], graph.roots].astype(np.int32)
        heads = np.r_[ends[1], np.full(len(graph.roots), n)].astype(np.int32)
        joined = sparse.csr_array((np.ones(n), (tails, heads)), shape=(n + 1, n + 1))
        order, parents = breadth_first_order(joined, n, directed=False)
        self._graph, self._order = graph, order[1:]
        self._places = np.empty(n, np.int32)
        self._places[self._order] = np.arange(n)
        self._children = np.flatnonzero(parents[:n] < n)
        parents = parents[self._children]
        self._edges, self._signs = find_edges(graph, self._children, parents)
        links = self._places[self._children], self._places[parents]
        upward = sparse.csr_array((np.ones(len(parents)), links), shape=(n, n))
        self._differences = sparse.eye_array(n, format="csr") - upward

    def flow(self, supplies: Floats) -> Floats:
        """The flow on the forest's edges that takes the supplies away."""
        below = spsolve_triangular(
            self._differences.T, supplies[self._order], lower=False, unit_diagonal=True
        )
        flow = np.zeros(self._graph.edges.nnz)
        flow[self._edges] = self._signs * below[self._places[self._children]]
        return flow

    def potential(self, drops: Floats) -> Floats:
        """The potential that falls by `drops` along the forest's edges."""
        rises = np.zeros(len(self._graph))
        rises[self._places[self._children]] = self._signs * drops[self._edges]
        return spsolve_triangular(self._differences, rises, unit_diagonal=True)[self._places]

    def mended(self, flow: Floats, supplies: Floats) -> Floats:
        """The flow, with what it leaves undelivered sent along the forest."""
        return flow + self.flow(supplies - self._graph.incidence.T @ flow)


def is_forest(graph: Graph) -> bool:
    return bool(graph.weights.nnz // 2 + len(graph.roots) == len(graph))


def find_edges(graph: Graph, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """The edges between these nodes, and 1 or -1 as they run from start to end or back."""
    tails, heads = graph.edges.coords
    keys = tails.astype(np.int64) * len(graph) + heads
    wanted = np.minimum(starts, ends).astype(np.int64) * len(graph) + np.maximum(starts, ends)
    return np.searchsorted(keys, wanted), np.sign(ends - starts)

"""Which nodes to label next."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge._base.checks import as_count
from monge._base.progress import track
from monge.graphs._graph import Graph, as_graph
from monge.graphs._labels import as_labels
from monge.graphs._laplacian import LaplacianSolver
from monge.graphs._spectral import lowest_eigenpairs


def suggest_labels(graph: Any, y: Any, n_queries: int) -> NDArray[Any]:
    """The unlabelled nodes whose labels would help most, by number or by name, the best first.

    Each is the well connected node from which a random walk takes longest to meet a label or an
    earlier suggestion (Holtz, Chen, Cloninger, Cheng and Mishne). A connected piece with no label
    comes first if it has more nodes than a label serves on average elsewhere.

    Only the places of the labels count, so this suits any classifier. For features, pass
    `neighbor_graph(X)` or a fitted classifier's `graph_`.
    """
    checked, n_queries = as_graph(graph), as_count(n_queries, "n_queries")
    labelled = np.zeros(len(checked), dtype=bool)
    labelled[as_labels(checked, y).nodes] = True
    if n_queries > (left := np.count_nonzero(~labelled)):
        raise ValueError(f"n_queries is {n_queries}, but only {left} nodes have no label")
    chosen = []
    for _ in track(range(n_queries), description="Suggestions"):
        chosen.append(_next_node(checked, labelled))
        labelled[chosen[-1]] = True
    return checked.nodes()[chosen]


def _next_node(graph: Graph, labelled: NDArray[np.bool_]) -> int:
    reached = graph.totals(labelled) > 0
    free = np.flatnonzero(reached[graph.pieces] & ~labelled)
    sizes = np.bincount(graph.pieces) * ~reached
    if sizes.max() * (np.count_nonzero(labelled) + 1) > len(free):
        return int(graph.roots[sizes.argmax()])
    solver = LaplacianSolver.held_at_zero(graph, free)
    lowest = lowest_eigenpairs(solver, np.ones((len(free), 1)), 1, centered=False)[1][:, 0]
    worth = solver.graph.degrees * lowest**2
    # The eigenvector may sit on a node whose neighbours are all labelled.
    return int(free[np.argmax(worth if worth.any() else lowest**2)])

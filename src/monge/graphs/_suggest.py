"""Which nodes to label next."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge._base.checks import as_count
from monge._base.progress import track
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._graph import Graph, as_graph
from monge.graphs._labels import as_labels


def suggest_labels(graph: Any, y: Any, n_queries: int) -> NDArray[Any]:
    """The unlabelled nodes whose labels would help most, by number or by name, the best first.

    Each is a well connected node from which a random walk takes long to meet a label or an earlier
    suggestion, after Holtz, Chen, Cloninger, Cheng and Mishne. Unlike theirs, the walk is cut off
    at about the time that it would need among evenly spread labels, so that small remote corners do
    not draw the suggestions away from large regions. A connected piece with no label comes first if
    it has more nodes than a label serves on average elsewhere.

    Parameters
    ----------
    graph : matrix or NetworkX graph
        For features, pass `neighbor_graph(X)` or a fitted classifier's `graph_`.
    y : array of shape (n,), or a mapping from nodes to labels
        Only the places of the labels count, so this suits any classifier.
    n_queries : int

    Returns
    -------
    array of shape (n_queries,)
    """
    checked, n_queries = as_graph(graph), as_count(n_queries, "n_queries")
    labelled = np.zeros(len(checked), dtype=bool)
    labelled[as_labels(checked, y).nodes] = True
    if n_queries > (left := np.count_nonzero(~labelled)):
        raise ValueError(f"n_queries is {n_queries}, but only {left} nodes have no label")
    chosen, stopping = [], (np.count_nonzero(labelled) + n_queries) / len(checked)
    for _ in track(range(n_queries), description="Suggestions"):
        chosen.append(_next_node(checked, labelled, stopping))
        labelled[chosen[-1]] = True
    return checked.nodes()[chosen]


def _next_node(graph: Graph, labelled: NDArray[np.bool_], stopping: float) -> int:
    """`stopping` is the rate at which a walk ends without a label."""
    reached = graph.totals(labelled) > 0
    free = np.flatnonzero(reached[graph.pieces] & ~labelled)
    sizes = np.bincount(graph.pieces) * ~reached
    if sizes.max() * (np.count_nonzero(labelled) + 1) > len(free):
        return int(graph.roots[sizes.argmax()])
    degrees = graph.degrees[free]
    ground = (graph.weights @ labelled)[free] + stopping * degrees
    times = LaplacianSolver(graph.part(free), ground).solve(degrees, 1e-6)
    # About the total time that a label there would save all walks.
    return int(free[np.argmax(degrees * times**2)])

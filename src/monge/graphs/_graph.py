"""A user's graph as a checked symmetric matrix, and measures on its nodes."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from monge._base.checks import Floats, Integers, as_floats, as_weights, check_choice
from monge.transport._errors import InfeasibleError

_MASS_ROUNDING = 1e-6  # masses often pass through float32


@dataclass(frozen=True, eq=False)
class Graph:
    """Positive symmetric weights with sorted rows and no diagonal. Unnamed nodes are numbered.

    `points` holds the nodes' features, dense or sparse, if the graph was built from such.
    """

    weights: sparse.csr_array
    names: list[Hashable] | None = None
    points: Any = None

    def __len__(self) -> int:
        return int(self.weights.shape[0])

    @cached_property
    def degrees(self) -> Floats:
        return self.weights.sum(axis=1)

    @cached_property
    def pieces(self) -> Integers:
        """The connected piece of each node."""
        # On a symmetric matrix this finds the same pieces without transposing it.
        return connected_components(self.weights, connection="strong")[1]

    @cached_property
    def roots(self) -> Integers:
        """The node of highest degree in each piece."""
        order = np.argsort(-self.degrees, kind="stable")
        return order[np.unique(self.pieces[order], return_index=True)[1]]

    @cached_property
    def edges(self) -> sparse.coo_array:
        """Each edge once, from the lower node to the higher, in the order of the rows."""
        return sparse.coo_array(sparse.triu(self.weights))

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """Edges by nodes, with 1 at the tail and -1 at the head."""
        ends = np.column_stack(self.edges.coords).ravel()
        signs = np.tile([1.0, -1.0], self.edges.nnz)
        starts = np.arange(0, len(ends) + 1, 2)
        return sparse.csr_array((signs, ends, starts), shape=(self.edges.nnz, len(self)))

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.nodes().tolist())}

    @cached_property
    def _membership(self) -> sparse.csc_array:
        starts = np.arange(len(self) + 1)
        return sparse.csc_array((np.ones(len(self)), self.pieces, starts))

    def nodes(self) -> NDArray[Any]:
        return np.arange(len(self)) if self.names is None else np.fromiter(self.names, object)

    def position(self, node: Any, name: str) -> int:
        if node not in self._positions:
            raise ValueError(f"{name} names the node {node!r}, which is not in the graph")
        return self._positions[node]

    def totals(self, values: NDArray[Any]) -> Floats:
        """The sum of the rows of `values` over each piece."""
        return self._membership @ values

    def centered(self, values: Floats, weights: Floats | None = None) -> Floats:
        """The columns less their mean over each piece."""
        weights = np.ones(len(self)) if weights is None else weights
        totals = self.totals(weights)
        shares = weights / np.where(totals > 0, totals, 1)[self.pieces]
        return values - self.totals((values.T * shares).T)[self.pieces]

    def members(self, pieces: Integers) -> list[Integers]:
        """The nodes of each of these pieces."""
        rows = self._membership.tocsr()
        return [rows.indices[rows.indptr[piece] : rows.indptr[piece + 1]] for piece in pieces]

    def part(self, nodes: Integers) -> Graph:
        """The graph among some nodes, given in rising order. A true part has edges only."""
        return self if len(nodes) == len(self) else Graph(self.weights[nodes][:, nodes])

    def reweighted(self, values: Floats) -> Graph:
        """The same edges with other positive weights."""
        upper = sparse.csr_array((values, self.edges.coords), shape=self.weights.shape)
        return Graph(upper + upper.T, self.names)

    def native(self) -> tuple[Integers, Integers, Floats]:
        rows = self.weights
        return rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data


def as_graph(graph: Any, name: str = "graph", *, lengths: bool = False) -> Graph:
    """Self-loops are dropped, and repeated edges merge: affinities add, and the shortest counts."""
    listed, names = _listed_edges(graph, name)
    tails, heads = listed.coords
    values = as_floats(listed.data, name).astype(np.float64, copy=False)
    bad = ~np.isfinite(values) | ((values <= 0) & (tails != heads) if lengths else values < 0)
    if bad.any():
        at = int(bad.argmax())
        tail, head = (int(end[at]) if names is None else names[end[at]] for end in listed.coords)
        rule = "lengths must be positive" if lengths else "weights must be non-negative"
        raise ValueError(
            f"{name} has {values[at]} on the edge from {tail!r} to {head!r}; {rule} and finite"
        )
    kept = np.flatnonzero((tails != heads) & (values > 0))
    if lengths:
        kept = kept[np.argsort(values[kept])]
        keys = tails[kept].astype(np.int64) * listed.shape[0] + heads[kept]
        kept = kept[np.unique(keys, return_index=True)[1]]
    ends = tails[kept].astype(np.int32), heads[kept].astype(np.int32)
    weights = sparse.csr_array((values[kept], ends), shape=listed.shape)
    if weights.nnz and not 1e-100 < weights.data.max() < 1e100:
        raise ValueError(f"the largest weight of {name} must lie between 1e-100 and 1e100")
    return Graph(_symmetric(weights, name), names)


def as_affinities(graph: Any, edge_values: str) -> Graph:
    """The graph whose weights are the inverses of the edges' costs."""
    check_choice(edge_values, "edge_values", ("affinity", "length"))
    checked = as_graph(graph, lengths=edge_values == "length")
    return checked if edge_values == "affinity" else checked.reweighted(1 / checked.edges.data)


def as_measure(graph: Graph, masses: Any, name: str) -> Floats:
    """An array over the nodes, from one or from a mapping of nodes to masses."""
    if masses is None:
        raise TypeError(f"{name} must be an array of masses or a mapping from nodes to masses")
    if isinstance(masses, Mapping):
        given, masses = masses, np.zeros(len(graph))
        masses[[graph.position(node, name) for node in given]] = as_floats([*given.values()], name)
    return as_weights(masses, len(graph), name)


def surplus(graph: Graph, a: Floats, b: Floats) -> Floats:
    """a - b, where b is first rescaled on each piece if rounding alone sets their masses apart."""
    if unequal_masses(a.sum(), b.sum()):
        raise ValueError(
            f"a and b must have equal totals, but have {a.sum():.9g} and {b.sum():.9g}"
        )
    own, other = graph.totals(a), graph.totals(b)
    if (unequal := unequal_masses(own, other)).any():
        piece = int(unequal.argmax())
        raise InfeasibleError(
            f"the piece of the graph around node {graph.nodes().tolist()[graph.roots[piece]]!r} "
            f"holds {own[piece]:.9g} of a and {other[piece]:.9g} of b, and no edge leaves it"
        )
    # Correcting the difference, and not b, keeps the digits of nearly equal measures.
    difference = a - b
    excess = graph.totals(difference) / np.where(other > 0, other, 1)
    return difference - b * excess[graph.pieces]


def unequal_masses(first: Any, second: Any) -> NDArray[np.bool_]:
    return np.abs(first - second) > _MASS_ROUNDING * np.maximum(first, second)


def _listed_edges(graph: Any, name: str) -> tuple[sparse.coo_array, list[Hashable] | None]:
    # A NetworkX graph implies that NetworkX is loaded.
    networkx, names = sys.modules.get("networkx"), None
    if networkx is not None and isinstance(graph, networkx.Graph):
        names = list(graph)
        positions = {node: position for position, node in enumerate(names)}
        edges = list(graph.edges(data="weight", default=1))
        if not graph.is_directed():
            edges += [(head, tail, weight) for tail, head, weight in edges]
        ends = [np.array([positions[edge[end]] for edge in edges], np.int32) for end in (0, 1)]
        values = as_floats([edge[2] for edge in edges], f"the weights of {name}")
        graph = sparse.coo_array((values, tuple(ends)), shape=(len(names), len(names)))
    elif not sparse.issparse(graph):
        graph = as_floats(graph, name)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1] or not graph.shape[0]:
        raise ValueError(f"{name} must be a non-empty square matrix, not of shape {graph.shape}")
    return sparse.coo_array(graph), names


def _symmetric(weights: sparse.csr_array, name: str) -> sparse.csr_array:
    """An edge given one way keeps its weight, and one given both ways gets the mean."""
    mirror = weights.T.tocsr()
    same_edges = np.array_equal(weights.indptr, mirror.indptr) and np.array_equal(
        weights.indices, mirror.indices
    )
    if not same_edges or not np.allclose(weights.data, mirror.data, rtol=1e-6, atol=0):
        warnings.warn(
            f"{name} was made symmetric: one-way edges now run both ways, and an edge whose two "
            "directions differ has their mean",
            stacklevel=4,
        )
    if same_edges:
        mirror.data = (weights.data + mirror.data) / 2
        return mirror
    total = weights + mirror
    total.data /= (weights.sign() + mirror.sign()).data
    return total

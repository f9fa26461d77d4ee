"""What one Laplacian solve tells about two measures: resistance, random walks, bounds, a path."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from monge._base.checks import Floats, as_count
from monge._base.saving import saved
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._distances import least_flow
from monge.graphs._graph import as_affinities, as_measure, surplus
from monge.graphs._programs.program import as_order

_PAIRS_AT_ONCE = 48


@saved("graphs.BenamouBrenierPath")
@dataclass(frozen=True, eq=False)
class BenamouBrenierPath:
    """The way of least effort from one histogram on a graph to another.

    Attributes
    ----------
    times : array
        From 0 to 1.
    measures : array
        The histogram at each time, as a row.
    flow : sparse array
        The constant flow along the edges that drives the change.
    action : float
        The effort, which is the squared 2-Beckmann distance.
    """

    times: Floats = field(repr=False)
    measures: Floats = field(repr=False)
    flow: sparse.csr_array = field(repr=False)
    action: float


def effective_resistance(graph: Any, pairs: Any, *, edge_values: str = "affinity") -> Floats:
    """The resistance between each pair of nodes, which is infinite across connected pieces.

    Weights are conductances, or resistances with `edge_values="length"`.

    Parameters
    ----------
    graph, edge_values : as in `beckmann`
    pairs : list of pairs of nodes

    Returns
    -------
    array with an entry for each pair
    """
    checked = as_affinities(graph, edge_values)
    try:
        ends = [(checked.position(i, "pairs"), checked.position(j, "pairs")) for i, j in pairs]
    except TypeError:
        raise TypeError("pairs must be a list of pairs of nodes, such as [(0, 1)]") from None
    starts, stops = np.array(ends, dtype=int).reshape(-1, 2).T
    solver, resistances = LaplacianSolver(checked), np.full(len(starts), np.inf)
    joined = np.flatnonzero(checked.pieces[starts] == checked.pieces[stops])
    for first in range(0, len(joined), _PAIRS_AT_ONCE):
        chosen = joined[first : first + _PAIRS_AT_ONCE]
        currents, columns = np.zeros((len(checked), len(chosen))), np.arange(len(chosen))
        currents[starts[chosen], columns] += 1
        currents[stops[chosen], columns] -= 1
        resistances[chosen] = np.einsum("ij,ij->j", currents, solver.solve(currents))
    return resistances


def access_times(
    graph: Any, a: Any, b: Any, *, edge_values: str = "affinity"
) -> tuple[float, float]:
    """The least mean number of steps in which a stopped random walk turns a into b, and b into a.

    The walk takes edges in proportion to their affinities. Between two nodes these are the mean
    hitting times.

    Parameters
    ----------
    graph, a, b, edge_values : as in `beckmann`

    Returns
    -------
    pair of floats
    """
    checked = as_affinities(graph, edge_values)
    a, b = as_measure(checked, a, "a"), as_measure(checked, b, "b")
    potential = LaplacianSolver(checked).solve(surplus(checked, a, b) / a.sum())

    def steps(potential: Floats) -> float:
        lowest = np.full(len(checked.roots), np.inf)
        np.minimum.at(lowest, checked.pieces, potential)
        return float(checked.degrees @ (potential - lowest[checked.pieces]))

    return steps(potential), steps(-potential)


def wasserstein_bounds(
    graph: Any, a: Any, b: Any, *, p: float = 2, edge_values: str = "affinity"
) -> tuple[float, float]:
    """A lower and an upper bound on W1 from the p-Beckmann distance B, for a finite p.

    With edge costs c they are (min c)^(1 - 1/p) B and (Σ c)^(1 - 1/p) B.

    Parameters
    ----------
    graph, a, b, edge_values : as in `beckmann`
    p : float of at least 1

    Returns
    -------
    pair of floats
    """
    checked, p = as_affinities(graph, edge_values), as_order(p)
    if p == math.inf:
        raise ValueError("p must be finite for these bounds")
    supplies = surplus(checked, as_measure(checked, a, "a"), as_measure(checked, b, "b"))
    if not supplies.any():
        return 0.0, 0.0
    costs, distance = 1 / checked.edges.data, least_flow(checked, supplies, p).value
    lower, upper = (float(cost ** (1 - 1 / p) * distance) for cost in (costs.min(), costs.sum()))
    return lower, upper


def benamou_brenier_path(
    graph: Any, a: Any, b: Any, *, n_steps: int = 10, edge_values: str = "affinity"
) -> BenamouBrenierPath:
    """The path from a to b of least action ∫ μ'ᵀ L⁺ μ' dt, in `n_steps` equal steps.

    It is the straight line: mass fades out and in, and does not travel as in Wasserstein space.

    Parameters
    ----------
    graph, a, b, edge_values : as in `beckmann`
    n_steps : int

    Returns
    -------
    BenamouBrenierPath
    """
    checked = as_affinities(graph, edge_values)
    a, b = as_measure(checked, a, "a"), as_measure(checked, b, "b")
    times = np.linspace(0, 1, as_count(n_steps, "n_steps") + 1)
    solution = least_flow(checked, surplus(checked, a, b), 2)
    measures = np.outer(1 - times, a) + np.outer(times, b)
    return BenamouBrenierPath(times, measures, solution.flow, solution.value**2)

"""The p-conductance and the p-Beckmann distance between two measures on a graph."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from monge._base.checks import Floats, as_number, check_choice
from monge._base.saving import saved
from monge.graphs._graph import Graph, as_affinities, as_graph, as_measure, surplus
from monge.graphs._programs.exact_flows import by_cuts, by_simplex, electrical, on_forest
from monge.graphs._programs.forest import is_forest
from monge.graphs._programs.newton import by_newton
from monge.graphs._programs.program import Bracket, Program, as_order, conjugate, root_of
from monge.graphs._programs.semismooth import by_semismooth_newton
from monge.transport._errors import ConvergenceError, InfeasibleError


@saved("graphs.FlowSolution")
@dataclass(frozen=True, eq=False)
class FlowSolution:
    """An optimal value, with the potential and the flow that prove it.

    Attributes
    ----------
    value : float
    gap : float
        The potential bounds the optimum from one side and the flow from the other. This is the
        distance between the two bounds, over the larger. `value` is one of them.
    potential : array of shape (n,)
        Of mean zero on each connected piece.
    flow : sparse array of shape (n, n)
        The mass that goes from the row's node to the column's. It turns a into b.
    n_iter : int
        Newton steps, rounds of the augmented Lagrangian or maximum flows; otherwise 0.
    """

    value: float
    gap: float
    potential: Floats = field(repr=False)
    flow: sparse.csr_array = field(repr=False)
    n_iter: int


def conductance(
    graph: Any, a: Any, b: Any, *, p: float = 2, solver: str = "auto", tol: float = 1e-8
) -> FlowSolution:
    """The least (Σ w |φ_i - φ_j|^p)^(1/p) over the edges, among potentials with φ · (a - b) = 1.

    At p = infinity the sum is max w |φ_i - φ_j|. Between two nodes the value is their minimum cut
    at p = 1, their effective resistance to the power -1/2 at p = 2, and one over their distance at
    p = infinity. It is 0 if a connected piece holds more of a than of b.

    Parameters
    ----------
    graph : sparse matrix, array or NetworkX graph, whose weights w are affinities
    a, b : arrays of shape (n,), or mappings from nodes to masses, of equal totals
    p : float from 1 to infinity
    solver : "auto" or "semismooth"
        The second is the paper's semismooth Newton-CG method. It gives the same value, later.
    tol : float
        The bound on the result's `gap`. A miss raises `ConvergenceError`.

    Returns
    -------
    FlowSolution
    """
    checked, p = as_graph(graph), as_order(p)
    solver, tol = as_solver(solver), as_number(tol, "tol")
    a, b = as_measure(checked, a, "a"), as_measure(checked, b, "b")
    try:
        supplies = surplus(checked, a, b)
    except InfeasibleError:
        steps = np.sign(checked.totals(a - b))[checked.pieces]
        potential = (steps - steps.mean()) / (steps @ (a - b))
        return FlowSolution(0.0, 0.0, potential, sparse.csr_array(checked.weights.shape), 0)
    if not supplies.any():
        raise InfeasibleError("a equals b, so no potential tells them apart")
    program = Program(checked, root_of(checked.edges.data, p), supplies, p)
    solution = solve_program(program, tol, solver)
    potential = solution.potential / (supplies @ solution.potential)
    return replace(solution, value=program.energy(potential), potential=potential)


def beckmann(
    graph: Any, a: Any, b: Any, *, p: float = 2, edge_values: str = "affinity", tol: float = 1e-8
) -> FlowSolution:
    """The least (Σ c |J|^p)^(1/p) over the edges, among flows J that turn a into b.

    At p = infinity the sum is max c |J|. At p = 1 the value is the Wasserstein distance W1 for
    shortest paths with lengths c. The potential has norm 1 in the dual sense, so that
    potential · (a - b) is the value. Mass that cannot reach b raises `InfeasibleError`.

    Parameters
    ----------
    graph : sparse matrix, array or NetworkX graph
    a, b : arrays of shape (n,), or mappings from nodes to masses, of equal totals
    p : float from 1 to infinity
    edge_values : "affinity" or "length"
        Whether an edge of weight w costs c = 1 / w or c = w.
    tol : float
        The bound on the result's `gap`. A miss raises `ConvergenceError`.

    Returns
    -------
    FlowSolution
    """
    checked = as_affinities(graph, edge_values)
    supplies = surplus(checked, as_measure(checked, a, "a"), as_measure(checked, b, "b"))
    return least_flow(checked, supplies, as_order(p), as_number(tol, "tol"))


def least_flow(graph: Graph, supplies: Floats, p: float, tol: float = 1e-8) -> FlowSolution:
    if not supplies.any():
        return FlowSolution(0.0, 0.0, supplies, sparse.csr_array(graph.weights.shape), 0)
    return solve_program(Program(graph, root_of(graph.edges.data, p), supplies, conjugate(p)), tol)


def solve_program(program: Program, tol: float, solver: str = "auto") -> FlowSolution:
    """The value of the flow, and a potential of energy 1."""
    graph, mass = program.graph, np.abs(program.supplies).max()
    unit = replace(
        program, scales=program.scales / program.scales.max(), supplies=program.supplies / mass
    )
    bracket = _optimize(unit, tol, solver)
    flow, potential = bracket.flow * mass, graph.centered(bracket.potential)
    signed = sparse.csr_array((flow, graph.edges.coords), shape=graph.weights.shape)
    solution = FlowSolution(
        program.upper(flow),
        bracket.gap,
        potential / program.energy(potential),
        (signed - signed.T).maximum(0),
        bracket.n_iter,
    )
    if not bracket.gap <= tol:
        raise ConvergenceError(
            f"the solver stopped after {bracket.n_iter} steps with a relative gap of "
            f"{bracket.gap:.3g}, and tol is {tol:.3g}; raise tol",
            solution,
        )
    return solution


def as_solver(solver: Any) -> str:
    check_choice(solver, "solver", ("auto", "semismooth"))
    return str(solver)


def _optimize(program: Program, tol: float, solver: str) -> Bracket:
    if solver == "semismooth":
        return by_semismooth_newton(program, tol)
    if is_forest(program.graph):
        return on_forest(program)
    if program.order == math.inf:
        return by_simplex(program)
    if program.order == 1:
        return by_cuts(program, tol)
    if program.order == 2:
        return electrical(program, program.scales**2)
    return by_newton(program, tol)

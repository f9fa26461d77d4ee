"""Damped Newton steps for orders between 1 and infinity, with one Laplacian solve in each."""

from __future__ import annotations

import numpy as np
from scipy.optimize import brentq

from monge._base.checks import Floats
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._programs.exact_flows import electrical
from monge.graphs._programs.forest import Forest
from monge.graphs._programs.program import Bracket, Program, conjugate, signed_power
from monge.transport._errors import ConvergenceError

_MOST_STEPS = 300
_LEAST_CURVATURE = 1e-11


def by_newton(program: Program, tolerance: float) -> Bracket:
    """Works on the potential or on the flow, whichever has the exponent above 2 and so is smooth.

    The linear system of each step also gives a feasible point of the other program.
    """
    bracket = electrical(program, program.scales**2)
    on_potential = program.order > 2
    step = _potential_step if on_potential else _flow_step
    goal = max(program.order, conjugate(program.order))
    point, exponent = bracket.potential if on_potential else bracket.flow, 2.0
    while bracket.gap > tolerance and bracket.n_iter < _MOST_STEPS:
        # A high power has curvature on its few largest terms alone, so it is reached in stages.
        exponent = min(goal, 1.3 * exponent + 1 / (1 + bracket.n_iter))
        try:
            potential, flow = step(program, point, exponent, bracket.gap)
        except ConvergenceError:
            break
        bracket.offer(potential, flow)
        point = potential if on_potential else flow
    return bracket


def _potential_step(
    program: Program, potential: Floats, exponent: float, gap: float
) -> tuple[Floats, Floats]:
    graph, scales, supplies = program.graph, program.scales, program.supplies
    potential = potential / np.abs(scales * (graph.incidence @ potential)).max()
    slopes = scales * (graph.incidence @ potential)
    gradient, curvature = _derivatives(slopes, exponent, gap)
    conductances = scales**2 * curvature
    sources = np.column_stack([supplies, graph.incidence.T @ (scales * gradient)])
    along, downhill = _solve(program, conductances, sources, gap).T
    price = (supplies @ downhill) / (supplies @ along)
    direction = price * along - downhill
    drops = graph.incidence @ direction
    flow = (scales * gradient + conductances * drops) / price
    length = _best_length(slopes, scales * drops, exponent)
    return potential + length * direction, Forest(graph, conductances).mended(flow, supplies)


def _flow_step(
    program: Program, flow: Floats, exponent: float, gap: float
) -> tuple[Floats, Floats]:
    graph, scales = program.graph, program.scales
    size = np.abs(flow / scales).max()
    loads = flow / scales / size
    gradient, curvature = _derivatives(loads, exponent, gap)
    conductances = scales**2 / curvature
    downhill = scales * gradient / curvature
    potential = _solve(program, conductances, graph.incidence.T @ downhill, gap)
    direction = conductances * (graph.incidence @ potential) - downhill
    direction = Forest(graph, conductances).mended(direction, np.zeros(len(graph)))
    return potential, flow + size * _best_length(loads, direction / scales, exponent) * direction


def _derivatives(values: Floats, exponent: float, gap: float) -> tuple[Floats, Floats]:
    """Of Σ |values|^exponent / exponent. Terms too small to matter yet get a floor of curvature."""
    powers = np.abs(values) ** (exponent - 2)
    floor = max(0.01 * gap * np.mean(powers * values**2), _LEAST_CURVATURE)
    return powers * values, (exponent - 1) * (powers + floor)


def _solve(program: Program, conductances: Floats, sources: Floats, gap: float) -> Floats:
    return LaplacianSolver(program.graph.reweighted(conductances)).solve(sources, 1e-4 * gap)


def _best_length(values: Floats, direction: Floats, exponent: float) -> float:
    def slope(length: float) -> float:
        moved = values + length * direction
        return float(signed_power(moved / np.abs(moved).max(), exponent - 1) @ direction)

    if slope(0) >= 0:
        return 0.0
    return exponent if slope(exponent) <= 0 else float(brentq(slope, 0, exponent, rtol=1e-3))

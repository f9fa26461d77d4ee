"""The programs that need no Newton's method: on trees, and of order 1, 2 and infinity."""

from __future__ import annotations

import math

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._programs.forest import Forest, find_edges
from monge.graphs._programs.program import Bracket, Program, conjugate, signed_power

_UNITS = 2.0**60  # the integer that stands for all the mass that moves
_MOST_CUTS = 100


def on_forest(program: Program) -> Bracket:
    forest = Forest(program.graph, program.scales)
    flow = forest.flow(program.supplies)
    loads = flow / program.scales
    slopes = signed_power(loads / np.abs(loads).max(), conjugate(program.order) - 1)
    return Bracket(program, forest.potential(slopes / program.scales), flow)


def electrical(program: Program, conductances: Floats) -> Bracket:
    """The current through these conductances, which is optimal for order 2 and scales²."""
    graph = program.graph
    potential = LaplacianSolver(graph.reweighted(conductances)).solve(program.supplies)
    flow = conductances * (graph.incidence @ potential)
    return Bracket(program, potential, Forest(graph, conductances).mended(flow, program.supplies))


def by_simplex(program: Program) -> Bracket:
    """Order infinity: a flow of least cost, on the engine's network simplex."""
    graph, supplies = program.graph, program.supplies
    unit = np.abs(supplies).sum() / _UNITS
    masses = np.rint(supplies / unit).astype(np.int64)
    totals = np.zeros(len(graph.roots), np.int64)
    np.add.at(totals, graph.pieces, masses)
    # The largest supply of each piece takes up its rounding.
    by_size = np.argsort(-np.abs(masses))
    masses[by_size[np.unique(graph.pieces[by_size], return_index=True)[1]]] -= totals
    tails, heads = graph.edges.coords
    parents, sent, potential = _core.cheapest_flow(tails, heads, 1 / program.scales, masses)
    children = np.flatnonzero(parents >= 0)
    edges, signs = find_edges(graph, children, parents[children])
    flow = np.zeros(graph.edges.nnz)
    flow[edges] = signs * sent[children] * unit
    return Bracket(program, potential, flow)


def by_cuts(program: Program, tolerance: float) -> Bracket:
    """Order 1, by Dinkelbach's method: each maximum flow proves the best cut or finds a better."""
    graph, supplies, capacities = program.graph, program.supplies, program.scales
    forest = Forest(graph, capacities)
    bracket = Bracket(program, _fullest_node(program), forest.flow(supplies))
    lower = -math.inf
    while bracket.gap > tolerance and bracket.lower > lower and bracket.n_iter < _MOST_CUTS:
        lower = bracket.lower
        # A little spare room keeps rounding from showing as a cut.
        room = capacities * lower * (1 + min(tolerance, 1e-10) / 2)
        tails, heads = graph.edges.coords
        flow, side = _core.largest_flow(tails, heads, room, supplies)
        bracket.offer(side.astype(np.float64), forest.mended(flow, supplies))
    return bracket


def _fullest_node(program: Program) -> Floats:
    """The potential that cuts off the one node whose edges are loaded most."""
    degrees = abs(program.graph.incidence).T @ program.scales
    node = np.argmax(np.abs(program.supplies) / np.where(degrees > 0, degrees, 1))
    potential = np.zeros(len(degrees))
    potential[node] = np.sign(program.supplies[node])
    return potential

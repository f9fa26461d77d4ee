"""The pair of convex programs behind conductances and Beckmann distances."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from monge._base.checks import Floats
from monge.graphs._graph import Graph


@dataclass(frozen=True, eq=False)
class Program:
    """The least ‖flow / scales‖ of a flow that takes `supplies` away is the greatest
    supplies · potential / ‖scales · drops‖ of a potential, in the norms of `conjugate(order)` and
    `order`. So any flow and any potential bound the optimum from both sides.
    """

    graph: Graph
    scales: Floats
    supplies: Floats
    order: float

    def energy(self, potential: Floats) -> float:
        return norm(self.scales * (self.graph.incidence @ potential), self.order)

    def lower(self, potential: Floats) -> float:
        energy = self.energy(potential)
        return float(self.supplies @ potential) / energy if energy else 0.0

    def upper(self, flow: Floats) -> float:
        return norm(flow / self.scales, conjugate(self.order))


class Bracket:
    """The best potential and the best feasible flow so far."""

    def __init__(self, program: Program, potential: Floats, flow: Floats) -> None:
        self._program = program
        self.potential, self.flow = potential, flow
        self.lower, self.upper = program.lower(potential), program.upper(flow)
        self.n_iter = 0

    def offer(self, potential: Floats, flow: Floats) -> None:
        self.n_iter += 1
        if (lower := self._program.lower(potential)) > self.lower:
            self.potential, self.lower = potential, lower
        if (upper := self._program.upper(flow)) < self.upper:
            self.flow, self.upper = flow, upper

    @property
    def gap(self) -> float:
        return abs(1 - self.lower / self.upper)


def norm(values: Floats, order: float) -> float:
    """With no power out of range."""
    largest = float(np.abs(values).max(initial=0))
    if order == math.inf or not largest:
        return largest
    return largest * float(np.sum(np.abs(values / largest) ** order) ** (1 / order))


def signed_power(values: Floats, exponent: float) -> Floats:
    return np.sign(values) * np.abs(values) ** exponent


def conjugate(order: float) -> float:
    return math.inf if order == 1 else 1 / (1 - 1 / order)


def root_of(weights: Floats, order: float) -> Floats:
    """The factors with which a plain norm is the weighted one. At infinity, the weights."""
    return weights if order == math.inf else weights ** (1 / order)


def as_order(p: Any) -> float:
    if isinstance(p, bool) or not isinstance(p, Real):
        raise TypeError(f"p must be a number, not {type(p).__name__}")
    if not float(p) >= 1:
        raise ValueError(f"p must lie between 1 and infinity, not {p}")
    return float(p)

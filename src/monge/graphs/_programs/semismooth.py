"""The semismooth Newton-CG augmented Lagrangian method of Robertson, Holtz, Wan, Mishne and
Cloninger, for any order. It splits off the drops u = Bφ, and after its start factors no matrix.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from monge._base.checks import Floats
from monge.graphs._programs.exact_flows import electrical
from monge.graphs._programs.forest import Forest
from monge.graphs._programs.program import Bracket, Program

_MOST_ROUNDS, _MOST_STEPS, _MOST_HALVINGS, _MOST_PENALTY = 60, 60, 40, 1e5


@dataclass(frozen=True)
class _Prox:
    """The proximal point, the energy there, and the Jacobian diag(`jacobian`) + `tied` `tied`ᵀ."""

    point: Floats
    energy: float
    jacobian: Floats
    tied: Floats


def by_semismooth_newton(program: Program, tolerance: float) -> Bracket:
    bracket = electrical(program, program.scales**2)
    forest = Forest(program.graph, program.scales)
    lagrangian = _Lagrangian(program, bracket.potential)
    for round_ in range(1, _MOST_ROUNDS + 1):
        if bracket.gap <= tolerance:
            break
        lagrangian.minimize(max(10.0**-round_, 1e-3 * tolerance))
        flow = lagrangian.update_multipliers()
        bracket.offer(lagrangian.potential, forest.mended(flow, program.supplies))
    return bracket


class _Lagrangian:
    """Scaled so that the start's largest weighted drop and the norm of the supplies are 1."""

    def __init__(self, program: Program, start: Floats) -> None:
        self.order, self.incidence = program.order, program.graph.incidence
        self.divergence = self.incidence.T.tocsr()
        self.weights = program.scales ** (1 if self.order == math.inf else self.order)
        self.size = float(np.linalg.norm(program.supplies))
        self.supplies = program.supplies / self.size
        self.potential = start / np.abs(program.scales * (self.incidence @ start)).max()
        self.level = self.supplies @ self.potential
        self.flow, self.price, self.penalty = np.zeros(len(self.weights)), 0.0, 1.0

    def minimize(self, tolerance: float) -> None:
        value, gradient, prox = self._evaluate(self.potential)
        for _ in range(_MOST_STEPS):
            if np.linalg.norm(gradient) < tolerance:
                return
            direction = self._newton_direction(gradient, prox)
            # Near the optimum the decrease drowns in the rounding of the value.
            decrease, rounding = 1e-4 * (gradient @ direction), 1e-14 * abs(value)
            for length in 0.5 ** np.arange(_MOST_HALVINGS):
                trial = self._evaluate(self.potential + length * direction)
                if trial[0] <= value + length * decrease + rounding:
                    break
            else:
                return
            self.potential = self.potential + length * direction
            value, gradient, prox = trial

    def update_multipliers(self) -> Floats:
        """Returns the flow that they stand for."""
        shifted = self._shifted(self.potential)
        self.flow = self.penalty * (shifted - self._prox(shifted).point)
        self.price += self.penalty * (self.supplies @ self.potential - self.level)
        self.penalty = min(3 * self.penalty, _MOST_PENALTY)
        return self.flow * (-self.size / self.price if self.price else 0.0)

    def _shifted(self, potential: Floats) -> Floats:
        return self.incidence @ potential + self.flow / self.penalty

    def _evaluate(self, potential: Floats) -> tuple[float, Floats, _Prox]:
        shifted = self._shifted(potential)
        prox = self._prox(shifted)
        rest, miss = shifted - prox.point, self.supplies @ potential - self.level
        value = prox.energy + self.price * miss + self.penalty * (rest @ rest + miss**2) / 2
        price = self.price + self.penalty * miss
        return value, self.penalty * (self.divergence @ rest) + price * self.supplies, prox

    def _newton_direction(self, gradient: Floats, prox: _Prox) -> Floats:
        size = float(np.linalg.norm(gradient))
        damping, stiffness = 0.1 * min(0.01, size) + 1e-10, 1 - prox.jacobian

        def hessian(x: Floats) -> Floats:
            drops = self.incidence @ x
            forces = self.divergence @ (stiffness * drops - prox.tied * (prox.tied @ drops))
            return self.penalty * (forces + self.supplies * (self.supplies @ x)) + damping * x

        diagonal = self.penalty * (abs(self.divergence) @ stiffness + self.supplies**2) + damping
        shape = len(gradient), len(gradient)
        return cg(
            LinearOperator(shape, hessian, dtype=float),
            -gradient,
            rtol=min(0.1, math.sqrt(size)),
            maxiter=2000,
            M=LinearOperator(shape, lambda x: x / diagonal, dtype=float),
        )[0]

    def _prox(self, values: Floats) -> _Prox:
        sizes, signs, weights = np.abs(values), np.sign(values), self.weights
        if self.order == math.inf:
            return _clip(sizes, signs, weights, 1 / self.penalty)
        if self.order == 1:
            shrunk = np.maximum(sizes - weights / self.penalty, 0)
            jacobian = np.sign(shrunk)
        else:
            shrunk, jacobian = _shrink(sizes, weights / self.penalty, self.order - 1)
        energy = weights @ shrunk**self.order / self.order
        return _Prox(signs * shrunk, float(energy), jacobian, np.zeros_like(values))


def _clip(sizes: Floats, signs: Floats, weights: Floats, budget: float) -> _Prox:
    """The proximal map of budget · max(weights · sizes), which clips at one weighted level."""
    order = np.argsort(-weights * sizes)
    levels = (np.cumsum((sizes / weights)[order]) - budget) / np.cumsum(weights[order] ** -2.0)
    level = float(levels.max())
    clipped = weights * sizes >= level
    if level <= 0 or not clipped.any():
        zeros = np.zeros_like(sizes)
        return _Prox(zeros, 0.0, zeros, zeros)
    tied = clipped * signs / weights
    point = signs * np.minimum(sizes, level / weights)
    return _Prox(point, level, 1.0 - clipped, tied / np.linalg.norm(tied))


def _shrink(sizes: Floats, factors: Floats, power: float) -> tuple[Floats, Floats]:
    """The roots of a + factors · a^power = sizes, and their derivatives."""
    # In logarithms the equation is convex, so Newton's method descends to the root from above.
    goal, log_factors = np.log(np.maximum(sizes, 1e-300)), np.log(np.maximum(factors, 1e-300))
    logs = np.minimum(goal, (goal - log_factors) / power)
    for _ in range(50):
        total = np.logaddexp(logs, log_factors + power * logs)
        share = np.exp(logs - total)
        slope = share + power * (1 - share)
        logs -= (total - goal) / slope
        if (total - goal).max() < 1e-10:
            break
    return np.exp(logs), share / slope

"""Conditional gradient: minimise the objective's tangent with the engine, and move that way.

The entropy and marginal terms, here the penalty, are not linearised. The gap is how far the
tangent can fall from the present plan, and it is zero exactly where that plan is stationary.
"""

from __future__ import annotations

import math
from copy import copy
from dataclasses import dataclass
from typing import Any

from monge._base.checks import Floats
from monge.transport._errors import ConvergenceError
from monge.transport._gromov.energies import Energy
from monge.transport._gromov.guide import Aim
from monge.transport._gromov.mixtures import Mixture
from monge.transport._gromov.plans import SparsePlan, UnformedPlan
from monge.transport._options import Options
from monge.transport._run import run
from monge.transport._solution import Solution

# The objective is a difference of terms as large as the energy's `size`, and has their rounding.
ROUNDING = 1e-13
_ROUGH_MARGINALS = 1e-3
_NEARLY = 3  # times the allowed gap: the next plan may be the answer
_FEWEST_FOR_UPDATE = 2**16  # entries of a pull, for its change to be quicker to find than itself
_PLAIN_STEPS = 2  # before momentum begins, and again after it has overshot


@dataclass(slots=True)
class Minimum:
    """The engine's answer for the tangent at `pull`, in the units of the gradient."""

    pull: Floats
    solution: Solution
    value: float
    potentials: tuple[Floats, Floats]


@dataclass(slots=True)
class Iterate:
    """A plan and the terms of its objective. `source` gave it, unless it is a mixture."""

    plan: Any
    pull: Floats
    quadratic: float
    rest: float  # the linear term and the penalty
    source: Minimum | None
    rounded: float = 0.0  # the share of the mass whose moves reached the pull in single precision

    @property
    def height(self) -> float:
        return self.quadratic + self.rest


class Descent:
    """The way down from one start. It can be run a few steps at a time."""

    def __init__(self, energy: Energy, aim: Aim, options: Options, tol: float) -> None:
        self.energy, self.options, self.tol = energy, copy(options), tol
        self.epsilon = options.epsilon
        self.n_iter, self.gap, self.converged = aim.n_iter, math.inf, False
        self.failure: str | None = None
        self._progress = 0.0 if aim.settled else math.inf
        self._arrived = aim.settled
        self._streak, self._mixture_tol = 0, 1.0
        self._mixture: Mixture | None = None
        self.last = self._minimize(aim.pull, (None, aim.g), precise=aim.settled)
        self.here = self._iterate(self.last)
        self._previous_pull = self.here.pull

    @property
    def value(self) -> float:
        return self.energy.constant + self.here.height

    def run(self, limit: int) -> Descent:
        """Go on until the plan is stationary, or `limit` problems have been solved in all."""
        while not (self.converged or self.failure) and self.n_iter < limit:
            if self._streak > _PLAIN_STEPS and self._progress > self.allowed_gap():
                self._leap()
            else:
                self._step()
        return self

    def allowed_gap(self) -> float:
        scale = abs(self.value)
        if self.epsilon:  # the gap is then epsilon times a KL divergence between two steps
            scale = min(scale, self.epsilon * self.energy.mass)
        return self.tol * scale + ROUNDING * self.energy.size

    def _leap(self) -> None:
        """Take the tangent further along the way just come, as in Nesterov's method."""
        here = self.here
        momentum = self._streak / (self._streak + 2)
        ahead = here.pull + momentum * (here.pull - self._previous_pull)
        self.last = self._minimize(ahead, self.last.potentials)
        there = self._iterate(self.last, here)
        if there.height < here.height:
            self._move(there)
        else:
            self._streak = 0

    def _step(self) -> None:
        here, previous_gap = self.here, self.gap
        self.last = self._minimize(here.pull, self.last.potentials)
        self.gap = max(2 * here.quadratic + here.rest - self.last.value, 0.0)
        if self._settled(previous_gap):
            self.converged = True
            return
        there = self._iterate(self.last, here)
        shared = self.energy.form(here.pull, there.plan, there.pull)
        curvature = here.quadratic + there.quadratic - 2 * shared
        if 2 * curvature <= self.gap + ROUNDING * self.energy.size:
            self._move(there)
        elif self.epsilon and self.gap <= self._mixture_tol * self.allowed_gap():
            # An entropic answer is the engine's own plan. If this one fails, come nearer first.
            self._mixture_tol /= 10
            self._move(there)
        else:
            self._mix(there)

    def _settled(self, previous_gap: float) -> bool:
        if self.gap > self.allowed_gap():
            return False
        if not self.epsilon:
            return True
        # A small gap that grows is the slow way off a saddle.
        shrinking = self.gap <= max(previous_gap, ROUNDING * self.energy.size)
        return shrinking and (self._arrived or math.isfinite(previous_gap)) and self._is_precise()

    def _move(self, there: Iterate) -> None:
        self._progress = self.here.height - there.height
        self._previous_pull, self.here = self.here.pull, there
        self._streak += 1
        self._mixture = None

    def _mix(self, there: Iterate) -> None:
        """The objective curves upwards, so that the best plan lies between those seen."""
        here, energy = self.here, self.energy
        mixture = self._mixture = self._mixture or Mixture(here.plan, here.quadratic, here.rest)
        products = [energy.form(there.pull, plan, there.pull) for plan in mixture.plans]
        mixture.add(there.plan, [*products, there.quadratic], there.rest)
        mixture.improve(self._mixture_tol * self.allowed_gap() / 10)
        plan, quadratic, rest = mixture.combined()
        self.here = Iterate(plan, energy.pull(plan), quadratic, rest, None)
        self._progress, self._streak = here.height - self.here.height, 0

    def _minimize(
        self, pull: Floats, nearby: tuple[Floats | None, Floats | None], *, precise: bool = False
    ) -> Minimum:
        problem, offsets = self.energy.tangent(pull)
        if self.epsilon:
            self.options.tol = self.tol if precise else self._marginal_tol()
        f, g = nearby
        if offsets is not None and g is not None:
            f, g = None if f is None else f + offsets[0], g + offsets[1]
        start = None if g is None else (f if offsets else None, g)
        try:
            solution = run(problem, start, self.options)
        except ConvergenceError as error:
            solution, self.failure = error.solution, str(error)
        self.n_iter += 1
        value, (f, g) = solution.value, solution.potentials
        if offsets is not None:
            value -= float(problem.a @ offsets[0] + problem.b @ offsets[1])
            f, g = f - offsets[0], g - offsets[1]
        return Minimum(pull, solution, value, (f, g))

    def _marginal_tol(self) -> float:
        """Rough marginals serve while the steps are long, but not in the answer."""
        if self._progress == math.inf:
            return max(_ROUGH_MARGINALS, self.tol)
        allowed = self.allowed_gap()
        if self._progress <= _NEARLY * allowed and not self._is_precise():
            return self.tol
        # An error in the marginals disturbs the objective by about its square times the size.
        harmless = math.sqrt(max(abs(self._progress), allowed) / (self.energy.size or 1)) / 10
        return max(min(harmless, _ROUGH_MARGINALS), self.tol)

    def _is_precise(self) -> bool:
        source = self.here.source
        return source is not None and source.solution.marginal_error <= self.tol

    def _iterate(self, minimum: Minimum, nearby: Iterate | None = None) -> Iterate:
        energy, solution = self.energy, minimum.solution
        plan: Any
        if self.epsilon:
            plan = energy.entropic_plan(solution)
        else:
            plan = SparsePlan(energy.shape, *solution._plan.entries())
        rounded, updatable = 0.0, energy.fits_single and not isinstance(plan, UnformedPlan)
        if nearby is None or nearby.pull.size < _FEWEST_FOR_UPDATE or not updatable:
            pull = energy.pull(plan)
        else:
            change = plan.change_from(nearby.plan)
            pull = nearby.pull + energy.pull(change)
            if self.epsilon:
                rounded = nearby.rounded + float(abs(change.matrix).sum()) / energy.mass
        if self.epsilon:  # from the dual value, which rough marginals disturb least
            rest = minimum.value - 2 * energy.form(minimum.pull, plan, pull)
        else:
            rest = energy.linear(plan, pull)
        return Iterate(plan, pull, energy.form(pull, plan, pull), rest, minimum, rounded)

"""The engine's staged and accelerated Sinkhorn iteration, for a whole batch at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from monge.transport._device.anderson import Anderson, Iterate
from monge.transport._device.passes import Geometry

_LONGEST_BURST = 16
_ROUNDING = 2.0**-52
_STAGE_RATIO, _STAGE_TOLERANCE, _EASY_SHARE = 2.0, 0.03, 0.05
# Iterations without a gain of a tenth, before the precision is raised or the solve is given up.
_PATIENCE = {torch.float32: 15, torch.float64: 300}
_AVERAGINGS = {torch.float32: 15, torch.float64: 60}


class Answer(NamedTuple):
    """For each problem. `scalings` go with the geometry, and `masses` are the plan's marginals."""

    potentials: tuple[Tensor, Tensor]
    scalings: tuple[Tensor, Tensor]
    masses: tuple[Tensor, Tensor]
    value: Tensor
    error: Tensor
    n_iter: int


class _Side:
    def __init__(self, weights: Tensor, rho: float) -> None:
        self.weights, self.logs, self.rho, self.soft = weights, weights.log(), rho, rho < math.inf

    def scaling(self, potential: Tensor, epsilon: float) -> Tensor:
        return potential + epsilon * self.logs

    def respond(self, softmin: Tensor, epsilon: float) -> Tensor:
        """A point that is barred from every partner needs a finite potential too."""
        isolated = 500 * self.rho if self.soft else 0
        return torch.where(softmin == math.inf, isolated, softmin / (1 + epsilon / self.rho))

    def actual(self, potential: Tensor, softmin: Tensor, epsilon: float) -> Tensor:
        return (self.logs + (potential - softmin) / epsilon).exp()

    def required(self, potential: Tensor) -> Tensor:
        return (self.logs - potential / self.rho).exp() if self.soft else self.weights

    def log_total(self, potential: Tensor) -> Tensor:
        return (self.logs - potential / self.rho).logsumexp(-1, keepdim=True)

    def dual(self, potential: Tensor) -> Tensor:
        terms = -self.rho * torch.expm1(-potential / self.rho) if self.soft else potential
        return _total(torch.where(self.weights > 0, self.weights * terms, 0))


class Sinkhorn:
    def __init__(
        self, geometry: Geometry, a: Tensor, b: Tensor, rho: Sequence[float], max_iter: int
    ) -> None:
        self.geometry, self.a, self.b = geometry, _Side(a, rho[0]), _Side(b, rho[1])
        self.n_iter, self.max_iter = 0, max_iter

    def solve(
        self, epsilon: float, tol: float, *, start: Tensor | None = None, symmetric: bool = False
    ) -> Answer:
        """Pairs are in float32 for as long as that helps, but the answer is checked in float64."""
        self.geometry.dtype = torch.float32
        with torch.autocast(self.a.weights.device.type, enabled=False):
            if symmetric:
                g = torch.zeros_like(self.b.weights)
            else:
                g = self._approach(epsilon) if start is None else start - self.geometry.offsets[1]
            ascend = self._average if symmetric else self._climb
            for method in (ascend, ascend, self._climb)[: 2 + symmetric]:
                reached = method(g, epsilon, 0.7 * tol)
                self.geometry.dtype = torch.float64
                answer = self.audit(reached, epsilon)
                if (answer.error <= tol).all():
                    break
                g = reached if reached.isfinite().all() else self._approach(epsilon)
            return answer

    def _approach(self, epsilon: float) -> Tensor:
        g = torch.zeros_like(self.b.weights)
        easy = min(_EASY_SHARE * self.geometry.scale, self.a.rho, self.b.rho, 1e30 * epsilon)
        n_stages = int(math.log(easy / epsilon, _STAGE_RATIO)) if easy > epsilon else 0
        for stage in range(n_stages, 0, -1):
            g = self._climb(g, epsilon * _STAGE_RATIO**stage, _STAGE_TOLERANCE, share=0.5)
        return g

    def _average(self, f: Tensor, epsilon: float, tol: float) -> Tensor:
        """Between equal clouds, averaging a potential with its response settles in a few steps."""
        for step in range(min(_AVERAGINGS[self.geometry.dtype], self.max_iter - self.n_iter)):
            self.n_iter += 1
            softmin = self.geometry.softmin(0, self.a.scaling(f, epsilon), epsilon)
            change = self.a.respond(softmin, epsilon) - f
            f = f + change.where(self.a.weights == 0, (0.6 if step else 0.5) * change)
            moved = 2 * _total(self.a.weights * change.abs()) / _total(self.a.weights)
            if step % 3 == 2 and (moved <= tol * epsilon).all():
                break
        return f

    def _respond(self, g: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
        """f, and the softmins of the rows and of the columns."""
        rows = self.geometry.softmin(0, self.b.scaling(g, epsilon), epsilon)
        f = self.a.respond(rows, epsilon)
        return f, rows, self.geometry.softmin(1, self.a.scaling(f, epsilon), epsilon)

    def _iterate(self, g: Tensor, epsilon: float) -> Iterate:
        a, b = self.a, self.b
        if not (a.soft or b.soft):  # nothing else stops a constant from growing and eating digits
            g = g - _total(b.weights * g) / _total(b.weights)
        f, _, softmin = self._respond(g, epsilon)
        next_g, columns = b.respond(softmin, epsilon), b.actual(g, softmin, epsilon)
        residual = _total((columns - b.required(g)).abs()) / _total(columns).clamp(min=1e-150)
        mass = _total(b.required(next_g))
        if a.soft or b.soft:
            # Moving the potentials apart leaves the plan alone, and is what iterations do slowest.
            shift = (a.log_total(f) - b.log_total(next_g)) / (1 / a.rho + 1 / b.rho)
            f, next_g = f + shift, next_g - shift
        return Iterate(g, next_g, residual, a.dual(f) + b.dual(next_g) - epsilon * mass)

    def _climb(self, g: Tensor, epsilon: float, tol: float, share: float = 1) -> Tensor:
        """Within a share of the budget, and in bursts, so that the device seldom waits."""
        limit = int(share * self.max_iter)
        if self.n_iter >= limit:
            return g
        self.n_iter += 1
        ascent = Anderson(
            partial(self._iterate, epsilon=epsilon),
            g,
            (self.b.weights / _total(self.b.weights)).sqrt() / epsilon,
            tol,
            _PATIENCE[self.geometry.dtype],
        )
        burst, before = 0, math.inf
        while self.n_iter < limit and (worst := ascent.worst_residual()) > tol:
            burst = min(_next_burst(burst, before, worst, tol), limit - self.n_iter)
            ascent.advance(burst)
            self.n_iter, before = self.n_iter + burst, worst
        return ascent.current.next_g

    def audit(self, g: Tensor, epsilon: float) -> Answer:
        a, b = self.a, self.b
        f, row_softmin, column_softmin = self._respond(g, epsilon)
        rows, columns = a.actual(f, row_softmin, epsilon), b.actual(g, column_softmin, epsilon)
        mass = _total(rows)
        misses = _total((rows - a.required(f)).abs()) + _total((columns - b.required(g)).abs())
        value = a.dual(f) + b.dual(g) + epsilon * (_total(a.weights) * _total(b.weights) - mass)
        scalings = a.scaling(f, epsilon), b.scaling(g, epsilon)
        # Huge potentials round in the same way in every pass, and would seem to agree.
        misses += _ROUNDING / epsilon * _total(columns * g.abs())
        error = misses / mass.clamp(min=1e-150)
        u, v = self.geometry.offsets
        value += _total(a.weights * u) + _total(b.weights * v)
        return Answer(
            (f + u, g + v), scalings, (rows, columns), value[:, 0], error[:, 0], self.n_iter
        )


def _next_burst(last: int, before: float, now: float, tol: float) -> int:
    """Most of the iterations that are still needed, at the rate of the last burst."""
    if not last:
        return 2
    gain = math.log(before / now) / last
    needed = math.log(now / tol) / gain if gain > 0 else math.inf
    return math.ceil(min(0.7 * needed, 2 * last, _LONGEST_BURST))


def _total(values: Tensor) -> Tensor:
    return values.sum(-1, keepdim=True)

"""The way down a landscape, by limited-memory BFGS.

Plain steps would crawl where a cloud is nearly round, and can turn at little cost.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from monge._base.checks import Floats
from monge.transport._gromov.landscape import Landscape, Site

_MEMORY = 12
_LEAST_CURVATURE = 0.25  # of what was expected, so that steps grow by degrees (Powell, 1978)
_LONGEST = 0.2  # of the place itself, since the valley of a rotation is curved
_LOOSEST_MARGINALS, _MARGINALS_PER_RESIDUAL = 3e-3, 0.05
_LEAST_TRUST = 0.05


class _Secant(NamedTuple):
    step: Floats
    fall: Floats  # of the residual
    curvature: float
    move: Floats  # the step, followed by the drift of the targets' potentials


class Approach:
    """What it has learnt of the curvature goes with it from a coarse landscape to a finer one."""

    here: Site

    def __init__(self, start: Floats) -> None:
        self.settled, self.n_iter = False, 0
        self._start = start
        self._landscape: Landscape | None = None
        self._secants: deque[_Secant] = deque(maxlen=_MEMORY)

    def run(self, landscape: Landscape, allowed: float, limit: int) -> Approach:
        """Go on until the gap is allowed, steps fail, or `limit` problems are solved here."""
        # A small gap that grows is the slow way off a saddle, so a new start must show a fall.
        bound, trust = allowed if self.settled else -1.0, 1.0
        if landscape is not self._landscape:
            self._enter(landscape)
        while self.here.gap > bound and trust >= _LEAST_TRUST and self.n_iter < limit:
            here = self.here
            there = self._try(landscape, trust, _marginal_tol(max(here.gap, allowed)))
            if _is_lower(there, here, allowed, short=trust < 1):
                bound = min(max(here.gap, 1e-6 * allowed), allowed)
                self.here, trust = there, min(2 * trust, 1)
            else:
                trust /= 2
        self.settled = self.here.gap <= bound
        return self

    def look_again(self, landscape: Landscape) -> None:
        """After a small change in the linear term."""
        self.here = landscape.visit(self.here.place, self.here.potentials[1], _marginal_tol(1e-4))
        self.n_iter += 1

    def _enter(self, landscape: Landscape) -> None:
        if self._landscape is None:
            self.here = landscape.visit(self._start, None, _LOOSEST_MARGINALS)
        else:
            still = np.zeros(len(landscape.b))
            secants = (one._replace(move=np.append(one.step, still)) for one in self._secants)
            self._secants = deque(secants, _MEMORY)
            place = self.here.moments[:-1, :-1].ravel()
            self.here = landscape.visit(place, None, _marginal_tol(1e-3))
        self._landscape, self.n_iter = landscape, 1

    def _try(self, landscape: Landscape, trust: float, tol: float) -> Site:
        here, size = self.here, len(self.here.place)
        move = self._newton_move()
        longest = max(_LONGEST**2 * here.place.dot(here.place), here.gap)
        square = move[:size].dot(move[:size])
        share = trust * (math.sqrt(longest / square) if square > longest else 1)
        move *= share
        step, g = move[:size], here.potentials[1]
        there = landscape.visit(here.place + step, g + move[size:], tol)
        self.n_iter += 1
        fall, expected = here.residual - there.residual, share * here.residual
        curvature, foreseen = float(step.dot(fall)), float(step.dot(expected))
        if foreseen > 0:
            if curvature < _LEAST_CURVATURE * foreseen:
                kept = (1 - _LEAST_CURVATURE) * foreseen / (foreseen - curvature)
                fall, curvature = kept * fall + (1 - kept) * expected, _LEAST_CURVATURE * foreseen
            np.subtract(there.potentials[1], g, out=move[size:])
            self._secants.append(_Secant(step, fall, curvature, move))
        return there

    def _newton_move(self) -> Floats:
        """The step, and how the potentials moved along the earlier steps that make it up."""
        move = np.concatenate([self.here.residual, np.zeros(len(self.here.potentials[1]))])
        step, shares = move[: len(self.here.residual)], []
        for one in reversed(self._secants):
            shares.append(one.step.dot(step) / one.curvature)
            step -= shares[-1] * one.fall
        for one in self._secants:
            move += (shares.pop() - one.fall.dot(step) / one.curvature) * one.move
        return move


def _is_lower(there: Site, here: Site, slack: float, *, short: bool) -> bool:
    """Rough marginals can hide a small fall, which over a short step the slopes still show."""
    if there.height <= here.height + slack:
        return True
    return short and bool((here.residual + there.residual).dot(there.place - here.place) > 0)


def _marginal_tol(gap: float) -> float:
    return min(_MARGINALS_PER_RESIDUAL * math.sqrt(gap), _LOOSEST_MARGINALS)

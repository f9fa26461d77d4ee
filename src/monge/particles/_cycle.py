"""One burst of simulation, and the jump after it."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from monge._base.checks import Floats
from monge.particles._audit import CLEAR, Audit, Profiler, size
from monge.particles._domain import Domain
from monge.particles._history import MOST_TERMS, History, Span, weights, well_spaced
from monge.particles._simulation import Simulation
from monge.particles._velocity import (
    IF_ROUGH,
    Motion,
    appraise,
    contraction,
    matched_moves,
    slopes,
)

_ROWS_A_COORDINATE = 10
_INSIDE = 0.382  # of a window; the golden section, which few periods divide


@dataclass(frozen=True)
class Burst:
    """The positions at the two ends of a window, and at a step `inside` it."""

    before: Floats
    after: Floats
    span: Span
    inside: Floats | None = None
    _rates: dict[tuple[float, ...], Floats] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return self.span[1] - self.span[0]

    def rate(self, profiler: Profiler, drift: Floats) -> Floats:
        """The change of profile by step, seen from a drifting view. Several audits ask for it."""
        key = tuple(drift)
        if key not in self._rates:
            first = profiler(self.before - self.span[0] * drift)
            self._rates[key] = (profiler(self.after - self.span[1] * drift) - first) / self.steps
        return self._rates[key]

    def detour(self, profiler: Profiler, drift: Floats) -> float:
        """How far the crowd strayed from the straight way between the two ends."""
        if self.inside is None:
            return 0.0
        steps = round(_INSIDE * self.steps)
        first = profiler.whole(self.before - self.span[0] * drift)
        change = profiler.whole(self.inside - (self.span[0] + steps) * drift) - first
        return size(change - steps * self.rate(profiler, drift)[0])


@dataclass(frozen=True)
class Velocity:
    """Of each particle, its `noise`, and the rate at which it `shrinks` the crowd; all by step."""

    values: Floats
    noise: float
    shrinks: float
    is_noisy: bool
    self_matched: float


@dataclass(frozen=True)
class Cycle:
    """Times are counted in steps."""

    simulation: Simulation
    domain: Domain
    smoothing: str | None
    dt: float
    burn_in: int
    window: int
    order: int

    @property
    def length(self) -> int:
        return self.burn_in + self.window

    def burst(self, now: int) -> Burst:
        span = now + self.burn_in, now + self.length
        before, first = self.simulation.run(self.burn_in), round(_INSIDE * self.window)
        inside = self.simulation.run(first)
        return Burst(before, self.simulation.run(self.window - first), span, inside)

    def velocity(self, *bursts: Burst) -> Velocity:
        """Across one burst, or several with no jump between them."""
        before, after = bursts[0].before, bursts[-1].after
        steps = bursts[-1].span[1] - bursts[0].span[0]
        matched = -matched_moves(after, before, self.domain)
        motion, share = self._appraise(after, matched, -0.5), np.nan
        if len(before) == len(after):
            own = self.domain.shortest(after - before)
            share = float(np.isclose(matched, own, rtol=1e-9, atol=0).all(axis=1).mean())
        values = motion.moves / steps
        noise, shrinks = motion.noise / steps, contraction(after, values)
        return Velocity(values, noise, shrinks, motion.noise > motion.signal, share)

    def jump(self, history: History, jump: int) -> Floats:
        span = history.now, history.now + jump
        velocity = history.foretell(span)
        if self.order == 2:
            velocity = velocity + self._correction(history, velocity, span)
        return self._land(history.points + jump * velocity, span[1])

    def audit(
        self, earlier: Sequence[Burst], velocity: Floats, landed: Floats, later: Burst
    ) -> Audit:
        # A steady drift round a periodic box would bend the profile, so the view drifts along.
        profiler, drift = Profiler(self.domain), velocity.mean(axis=0) * self.domain.periodic
        leap = Burst(earlier[-1].after, landed, (earlier[-1].span[1], later.span[0] - self.burn_in))
        rows = well_spaced([burst.span for burst in earlier], leap.steps, MOST_TERMS)
        bursts = [*(earlier[row] for row in rows), later]
        rates = np.array([burst.rate(profiler, drift) for burst in bursts])
        shares = weights([burst.span for burst in bursts], leap.span)
        audit, last = Audit.of(leap.rate(profiler, drift), rates, shares), earlier[-1]
        # A window that spans a whole turn shows a slow motion, and the next window confirms it.
        detour = last.detour(profiler, drift)
        is_hidden = detour / last.steps > max(size(rates[-2, 0]) / 2, CLEAR * audit.noise)
        audit = audit.times(leap.steps)
        return replace(audit, clear_error=max(audit.clear_error, detour * is_hidden))

    def gradient(self, burst: Burst) -> Floats | None:
        """How the rows' offsets from each other change by step, if there are enough to tell."""
        count, dim = burst.before.shape
        if count != len(burst.after) or count < _ROWS_A_COORDINATE * dim:
            return None
        change = slopes(burst.before, self.domain.shortest(burst.after - burst.before))
        # Taken half way through the window, so that a rotation parts nothing.
        return np.linalg.lstsq(np.eye(dim) + change / 2, change)[0] / burst.steps

    def _land(self, positions: Floats, now: int) -> Floats:
        self.simulation.place(self.domain.confine(positions), now * self.dt)
        return self.simulation.positions()

    def _appraise(self, points: Floats, moves: Floats, to_middle: float) -> Motion:
        # Fitted at its end, a random move would count twice towards the crowd's widening.
        if self.smoothing == IF_ROUGH:
            points = points + to_middle * moves
        return appraise(points, moves, self.domain, self.smoothing)

    def _correction(self, history: History, velocity: Floats, span: Span) -> Floats:
        """A share of what was not foretold of a trial burst after the jump."""
        kept = deepcopy(self.simulation.state)
        landed = self._land(history.points + (span[1] - span[0]) * velocity, span[1])
        trial = self.burst(span[1])
        self.simulation.state = kept
        # The crowd's move across the window is its move since landing, less that in the burn-in.
        moves = matched_moves(landed, trial.after, self.domain)
        if self.burn_in:
            moves -= matched_moves(landed, trial.before, self.domain)
        later = self._appraise(landed, moves, 0.5).moves / self.window
        share = weights([history.spans[-1], trial.span], span)[1]
        return np.asarray(share * (later - history.foretell(trial.span)))

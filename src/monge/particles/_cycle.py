"""One burst of simulation, and the jump after it."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.particles._audit import Audit, Profiler
from monge.particles._domain import Domain
from monge.particles._simulation import Simulation
from monge.particles._velocity import appraise, contraction, matched_moves


@dataclass(frozen=True)
class Burst:
    """The positions at the two ends of a window."""

    before: Floats
    after: Floats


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

    def burst(self) -> Burst:
        return Burst(self.simulation.run(self.burn_in), self.simulation.run(self.window))

    def velocity(self, *bursts: Burst) -> Velocity:
        """Across one burst, or several with no jump between them."""
        before, after = bursts[0].before, bursts[-1].after
        steps = len(bursts) * self.length - self.burn_in
        matched = -matched_moves(after, before, self.domain)
        motion, share = appraise(after, matched, self.domain, self.smoothing), np.nan
        if len(before) == len(after):
            own = self.domain.shortest(after - before)
            share = float(np.isclose(matched, own, rtol=1e-9, atol=0).all(axis=1).mean())
        values = motion.moves / steps
        noise, shrinks = motion.noise / steps, contraction(after, values)
        return Velocity(values, noise, shrinks, motion.noise > motion.signal, share)

    def jump(self, burst: Burst, velocity: Floats, jump: int, now: int) -> Floats:
        if self.order == 2:
            velocity = self._corrected(burst.after, velocity, jump, now)
        return self._land(burst.after + jump * velocity, now + jump)

    def audit(
        self, earlier: Burst, velocity: Floats, landed: Floats, later: Burst, jump: int
    ) -> Audit:
        # A steady drift round a periodic box would bend the profile, so the view drifts along.
        profile, drift = Profiler(self.domain), velocity.mean(axis=0) * self.domain.periodic
        crowds = earlier.before, earlier.after, landed, later.before, later.after
        times = np.cumsum([0, self.window, jump, self.burn_in, self.window])
        profiles = [profile(x - time * drift) for x, time in zip(crowds, times, strict=True)]
        first, leap, _, second = np.diff(profiles, axis=0)
        return Audit.of(leap, first, second, jump / self.window, self._later_share(jump))

    def _later_share(self, jump: int) -> float:
        """Where the middle of a jump lies between the middles of the windows around it."""
        return (jump + self.window) / 2 / (jump + self.length)

    def _land(self, positions: Floats, now: int) -> Floats:
        self.simulation.place(self.domain.confine(positions), now * self.dt)
        return self.simulation.positions()

    def _corrected(self, after: Floats, velocity: Floats, jump: int, now: int) -> Floats:
        """The velocity half way through the jump, between those of two windows."""
        kept = deepcopy(self.simulation.state)
        landed = self._land(after + jump * velocity, now + jump)
        trial = self.burst()
        self.simulation.state = kept
        # The crowd's move across the window is its move since landing, less that in the burn-in.
        moves = matched_moves(landed, trial.after, self.domain)
        if self.burn_in:
            moves -= matched_moves(landed, trial.before, self.domain)
        later = appraise(landed, moves, self.domain, self.smoothing).moves / self.window
        return velocity + self._later_share(jump) * (later - velocity)

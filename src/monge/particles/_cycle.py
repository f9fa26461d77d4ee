"""One burst of simulation, and the jump after it."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.particles._domain import Domain
from monge.particles._simulation import Simulation
from monge.particles._velocity import Motion, appraise, contraction, matched_moves

_CLEAR_CHANGE = 2  # times its noise
_LONGEST_JUMP = 20  # in windows, where it is chosen from the data


@dataclass(frozen=True)
class Record:
    jump: int = 0
    self_matched: float = np.nan
    noisy: bool = False
    overshot: bool = False
    drift: float = 0.0  # the error that a changing velocity adds, over the spread


@dataclass(frozen=True)
class Cycle:
    """Times are counted in steps."""

    simulation: Simulation
    domain: Domain
    smoothing: str | None
    dt: float
    burn_in: int
    window: int
    jump: int | None
    tolerance: float
    order: int

    def run(self, now: int, total: int) -> Record:
        before = self.simulation.run(self.burn_in)
        middle = self.simulation.run(self.window // 2)
        after = self.simulation.run(self.window - self.window // 2)
        if self.jump == 0:
            return Record()
        now += self.burn_in + self.window
        matched = -matched_moves(after, before, self.domain)
        motion = appraise(after, matched, self.domain, self.smoothing)
        shrinking = contraction(after, motion.moves) / self.window
        spread, change = np.sqrt(after.var(axis=0).sum()), Motion(after, 0, 0)
        if self.jump is None:
            change = self._change(before, middle, after)
        acceleration = change.signal / (self.window / 2)
        jump = self.jump or self._choose_jump(motion, shrinking, acceleration, spread)
        jump = min(jump, total - now)
        if jump:
            velocity: Floats = motion.moves / self.window
            if self.order == 2:
                velocity = self._corrected(after, velocity, jump, now)
            self._land(after + jump * velocity, now + jump)
        share = np.nan
        if len(before) == len(after):
            own = self.domain.shortest(after - before)
            share = float(np.isclose(matched, own, rtol=1e-9, atol=0).all(axis=1).mean())
        real = self.order == 1 and change.signal > _CLEAR_CHANGE * change.noise
        drift = real * acceleration * jump**2 / 2 / (spread or 1)
        return Record(jump, share, motion.noise > motion.signal, jump * shrinking > 1, drift)

    def _land(self, positions: Floats, now: int) -> Floats:
        self.simulation.place(self.domain.confine(positions), now * self.dt)
        return self.simulation.positions()

    def _corrected(self, after: Floats, velocity: Floats, jump: int, now: int) -> Floats:
        """The velocity half way through the jump, between those of two windows."""
        kept = deepcopy(self.simulation.state)
        landed = self._land(after + jump * velocity, now + jump)
        start, end = self.simulation.run(self.burn_in), self.simulation.run(self.window)
        self.simulation.state = kept
        # The crowd's move across the window is its move since landing, less that in the burn-in.
        moves = matched_moves(landed, end, self.domain)
        if self.burn_in:
            moves -= matched_moves(landed, start, self.domain)
        later = appraise(landed, moves, self.domain, self.smoothing).moves / self.window
        share = (jump + self.window) / 2 / (jump + self.burn_in + self.window)
        return velocity + share * (later - velocity)

    def _change(self, before: Floats, middle: Floats, after: Floats) -> Motion:
        """Of the velocity, from the first half of the window to the second."""
        half = self.window // 2
        change = matched_moves(middle, before, self.domain) / half
        change += matched_moves(middle, after, self.domain) / (self.window - half)
        return appraise(middle, change, self.domain, None)

    def _choose_jump(
        self, motion: Motion, shrinking: float, acceleration: float, spread: float
    ) -> int:
        """The longest in which neither noise nor the change of velocity passes the tolerance."""
        if motion.noise > motion.signal:
            return 0
        allowed = self.tolerance * spread
        with np.errstate(divide="ignore", invalid="ignore"):
            limits = np.divide(
                [allowed * self.window, np.sqrt(2 * allowed), 0.5],
                [motion.noise, np.sqrt(acceleration), shrinking],
            )
        return int(np.nanmin([*limits, _LONGEST_JUMP * self.window]))

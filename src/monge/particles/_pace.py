"""How long the next window and jump should be, after what the checks have shown."""

from __future__ import annotations

import numpy as np

from monge.particles._audit import Audit

_FIRST_JUMP, _SHORTEST_JUMP, _LONGEST_JUMP, _LONGEST_PAUSE = 3, 0.5, 20, 4  # in windows
_USUAL_JUMPS = 1.5, 6  # in windows; outside these the window follows the jump, if it may
_AIM = 1 / 3  # of the tolerance, for the error of the next jump
_LEAST_GROWTH, _CAUTIOUS_GROWTH, _MOST_GROWTH = 0.6, 1.3, 2.0
_PLAIN = 10  # times its noise, for a motion that half the window would still show


class Pace:
    """`jump` is the longest to try next, after `waiting` bursts. Times are counted in steps."""

    def __init__(self, total: int, window: int, shortest_window: int) -> None:
        self.window, self.jump, self.waiting = window, float(_FIRST_JUMP * window), 0
        self._total, self._shortest_window, self._longest_window = total, shortest_window, window
        self._pause, self._budget, self._most_growth = 0, 1.0, _MOST_GROWTH

    def kept(self, now: int, jump: int, audit: Audit, allowed: float) -> None:
        """Clear errors add up, so all jumps together are given one tolerance of them."""
        clear, length = audit.clear_error / allowed, jump + self.window
        self._pause, self._budget = 0, self._budget - clear
        rate = max(self._budget / (self._total - now), 0.5 / self._total)
        # To chase errors far below the noise would shorten the jumps without end.
        ration = max(rate * length, audit.noise / allowed / 4)
        if clear > ration:
            self._most_growth = _CAUTIOUS_GROWTH
        excess = max(audit.error / allowed / _AIM, clear / ration, self._most_growth**-2)
        self._aim_at(jump * max(excess**-0.5, _LEAST_GROWTH), audit)

    def taken_back(self, jump: int, audit: Audit | None) -> None:
        window = self.window
        self._aim_at(jump / 2, audit)
        if self.window == window:
            self._rest()

    def lost_in_noise(self) -> None:
        self._widen()
        self._rest()

    def _aim_at(self, jump: float, audit: Audit | None) -> None:
        # A curved flow needs short cycles, and only a short window leaves them room for a jump.
        if jump < _USUAL_JUMPS[0] * self.window and audit and audit.due > _PLAIN * audit.noise:
            self.window = max(self.window // 2, self._shortest_window)
        elif jump > _USUAL_JUMPS[1] * self.window:
            self._widen()
        shortest = max(_SHORTEST_JUMP * self.window, 1)
        self.jump = float(np.clip(jump, shortest, _LONGEST_JUMP * self.window))

    def _widen(self) -> None:
        self.window = min(2 * self.window, self._longest_window)

    def _rest(self) -> None:
        """Where jumps keep failing, matching and trying would only cost time."""
        self.waiting, self._pause = self._pause, min(2 * self._pause + 1, _LONGEST_PAUSE)

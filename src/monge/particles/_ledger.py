"""The records of the cycles so far, and what the errors of their jumps have come to."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from monge._base.checks import Floats
from monge.particles._audit import Audit, Profiler, size
from monge.particles._domain import Domain

_STRETCH = 0.05  # of the whole time, across which a speed is measured


@dataclass(frozen=True)
class Record:
    """A cycle, which ends at the step `end` with the crowd at `positions`."""

    end: int
    positions: Floats
    jump: int = 0
    self_matched: float = np.nan
    noisy: bool = False
    overshot: bool = False
    taken_back: bool = False
    audit: Audit | None = None
    gradient: Floats | None = None


def spread(points: Floats) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


class Ledger:
    """Errors are given over the last spread. The first record is the start."""

    def __init__(self, start: Floats, domain: Domain, total: int) -> None:
        self.records, self._profiler, self._total = [Record(0, start)], Profiler(domain), total
        self._profiles, self._speed = [self._profiler.whole(start)], 0.0
        # For each audit: the crowd's speed then, and the map of offsets from then to now.
        self._audits: list[tuple[Audit, float]] = []
        self._maps = np.empty((0, start.shape[1], start.shape[1]))

    def add(self, record: Record) -> None:
        last, self._speed = self.records[-1], self._measure_speed(record)
        if record.gradient is not None:  # it holds from the middle of one jump to that of the next
            steps = record.end - last.end + (last.jump - record.jump) / 2
            self._maps = self._maps @ expm(steps * record.gradient)
        if record.audit:
            self._audits.append((record.audit, self._speed))
            self._maps = np.array([*self._maps, np.eye(self._maps.shape[1])])
        self.records.append(record)

    def error(self) -> float:
        return float(np.hypot(*self.bias_and_noise())) if self._audits else np.nan

    def bias_and_noise(self) -> tuple[float, float]:
        audits = self._lasting()
        if not audits:
            return 0.0, 0.0
        noise = float(np.linalg.norm([audit.noise for audit in audits]))
        # Misses too small to be seen alone show in their sum, if they keep one direction.
        steady = Audit(np.sum([audit.miss for audit in audits], axis=0), 0, noise).error
        # Those that turn with the flow would cancel in that sum, so their sizes are added.
        turning = sum(audit.clear_error for audit in audits)
        scale = spread(self.records[-1].positions)
        return max(steady, turning) / scale, noise / scale

    def _lasting(self) -> list[Audit]:
        """An error grows as the offsets between particles do.

        It fades with them only as far as the crowd slows down too, since particles that cling
        together forget their offsets but not a common lead.
        """
        growths = np.linalg.norm(self._maps, axis=(1, 2)) / np.sqrt(self._maps.shape[1])
        return [
            audit.times(max(growth, self._speed / speed if speed > self._speed else 1))
            for (audit, speed), growth in zip(self._audits, growths, strict=True)
        ]

    def _measure_speed(self, record: Record) -> float:
        since = record.end - _STRETCH * self._total
        row = max(bisect_right(self.records, since, key=lambda one: one.end) - 1, 0)
        self._profiles.append(self._profiler.whole(record.positions))
        return size(self._profiles[-1] - self._profiles[row]) / (record.end - self.records[row].end)

"""How wrong a jump was, judged by the crowd's motion in the bursts before and after it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.particles._domain import Domain

_BLOCKS, _GROUPS, _MOST_DIRECTIONS = 8, 8, 16


class Profiler:
    """Sums a crowd up as the means of its eighths along some directions, in units of length.

    Row 0 of a profile is of the whole crowd. The others are of parts, whose spread shows the noise.
    """

    def __init__(self, domain: Domain) -> None:
        self._domain, dim = domain, len(domain.sizes) * (1 + domain.periodic)
        rng, count = np.random.default_rng(0), 1 if dim == 1 else -(-_MOST_DIRECTIONS // 2 // dim)
        frames = np.hstack([np.linalg.qr(rng.normal(size=(dim, dim)))[0] for _ in range(count)])
        self._directions = frames[:, :_MOST_DIRECTIONS] * np.sqrt(dim)

    def __call__(self, points: Floats) -> Floats:
        if self._domain.periodic:
            radii = self._domain.sizes / (2 * np.pi)
            points = np.hstack([radii * np.cos(points / radii), radii * np.sin(points / radii)])
        values = points @ self._directions
        parts = [values[first % len(values) :: _GROUPS] for first in range(_GROUPS)]
        return np.array([_block_means(part) for part in (values, *parts)])


def _block_means(values: Floats) -> Floats:
    totals = np.pad(np.sort(values, axis=0).cumsum(axis=0), [(1, 0), (0, 0)]) / len(values)
    cuts, ranks = np.linspace(0, len(values), _BLOCKS + 1), np.arange(len(totals))
    return np.ravel([np.diff(np.interp(cuts, ranks, one)) * _BLOCKS for one in totals.T])


@dataclass(frozen=True)
class Audit:
    """`miss` is a jump's change of profile less the `due` one. `noise` is its size by chance."""

    miss: Floats
    due: float
    noise: float

    @classmethod
    def of(cls, leap: Floats, earlier: Floats, later: Floats, jump: float, share: float) -> Audit:
        """From two windows' changes, of which the later counts by `share`. `jump` is in windows."""
        change = jump * share * (later - earlier)
        due = jump * earlier[0] + change[0]
        noise = np.sqrt(change[1:].var(axis=0, ddof=1).mean() / _GROUPS)
        return cls(leap[0] - due, _size(due), float(noise))

    @property
    def error(self) -> float:
        return float(np.sqrt(max(_size(self.miss) ** 2 - self.noise**2, 0)))

    def __add__(self, other: Audit) -> Audit:
        """Misses in one direction add up, and others cancel."""
        noise = float(np.hypot(self.noise, other.noise))
        return Audit(self.miss + other.miss, self.due + other.due, noise)


def _size(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))

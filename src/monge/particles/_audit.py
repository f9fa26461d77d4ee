"""How wrong a jump was, judged by the crowd's motion in the bursts before and after it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.particles._domain import Domain

_BLOCKS, _GROUPS, _MOST_DIRECTIONS = 8, 8, 16
_MODES = np.linalg.qr(np.vander(np.arange(_BLOCKS), increasing=True))[0]
CLEAR = 2.0  # times its noise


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
        values = self._projected(points)
        parts = [values[first % len(values) :: _GROUPS] for first in range(_GROUPS)]
        return np.array([_block_means(part) for part in (values, *parts)])

    def whole(self, points: Floats) -> Floats:
        return _block_means(self._projected(points))

    def _projected(self, points: Floats) -> Floats:
        if self._domain.periodic:
            radii = self._domain.sizes / (2 * np.pi)
            points = np.hstack([radii * np.cos(points / radii), radii * np.sin(points / radii)])
        return points @ self._directions


def _block_means(values: Floats) -> Floats:
    ordered, cuts = np.sort(values.T), np.linspace(0, len(values), _BLOCKS + 1)
    ranks = cuts.astype(int).clip(max=len(values) - 1)
    # A particle on a cut counts in part to each side.
    totals = ordered.cumsum(axis=1)[:, ranks] - (ranks + 1 - cuts) * ordered[:, ranks]
    return np.ravel(np.diff(totals) * _BLOCKS / len(values))


@dataclass(frozen=True)
class Audit:
    """`miss` is a jump's change of profile less the `due` one. `noise` is its size by chance.

    The `clear_error` is the part of the miss that chance cannot explain.
    """

    miss: Floats
    due: float
    noise: float
    clear_error: float = 0.0

    @classmethod
    def of(cls, leap: Floats, rates: Floats, shares: Floats) -> Audit:
        """From the profile's rate of change in a jump, and in windows that count by `shares`."""
        due = shares @ rates[:, 0]
        # Each part has a steady motion of its own, which is no noise and drops out of a difference.
        contrast = np.linalg.svd(np.vander(np.arange(len(rates)), len(rates) - 1).T)[2][-1]
        scatter = np.tensordot(contrast, rates[:, 1:], 1)
        miss, chance = leap[0] - due, _powers(scatter - scatter.mean(axis=0)) / (_GROUPS - 1)
        clear = np.maximum(_powers(miss) - CLEAR**2 * chance, 0)
        return cls(miss, size(due), float(np.sqrt(chance.sum())), float(np.sqrt(clear.sum())))

    @property
    def error(self) -> float:
        return float(np.sqrt(max(size(self.miss) ** 2 - self.noise**2, 0)))

    def times(self, factor: float) -> Audit:
        return Audit(
            factor * self.miss, factor * self.due, factor * self.noise, factor * self.clear_error
        )


def size(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _powers(changes: Floats) -> Floats:
    """The mean square in the crowd's place, its width and the rest, which holds most noise."""
    powers = np.square(changes.reshape(-1, _BLOCKS) @ _MODES).mean(axis=0) / _BLOCKS
    return np.add.reduceat(powers, [0, 1, 2])

"""The place, size and attitude of a line or a plane of points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monge._base.checks import Floats, as_generator, as_points
from monge._base.saving import saved

Interval = tuple[float, float]


@saved("cluster.Lineament")
@dataclass(frozen=True, eq=False)
class Lineament:
    """A line or a plane through points whose coordinates are east, north and perhaps up.

    Attributes
    ----------
    size : int
        The number of points.
    center : array of shape (d,)
    ends : array of shape (2, d)
        The extremes along a line, or along the strike of a plane.
    length : float
        The distance between the ends.
    width : float
        The extent of a plane down its dip; NaN for a line.
    thickness : float
        The standard deviation of the points across the line or plane.
    strike : float
        Degrees clockwise from north: below 180 for a line, and for a plane below 360, with the
        plane dipping to the right.
    dip : float
        Degrees below the horizontal; NaN for a line.
    strike_interval, dip_interval, length_interval : pair of floats, or None
        95% bootstrap intervals, for these points. They run on past 0° and 360°, and past a dip
        of 90°, which is a dip to the left.
    """

    size: int
    center: Floats
    ends: Floats
    length: float
    width: float
    thickness: float
    strike: float
    dip: float
    strike_interval: Interval | None = None
    dip_interval: Interval | None = None
    length_interval: Interval | None = None

    @classmethod
    def from_points(
        cls,
        points: ArrayLike,
        *,
        plane: bool = False,
        n_resamples: int = 0,
        random_state: Any = None,
    ) -> Lineament:
        """The least-squares line through points in two or three dimensions, or plane in three."""
        points = as_points(points, "points").astype(np.float64)
        (size, dim), center = points.shape, points.mean(axis=0)
        if dim not in ((3,) if plane else (2, 3)) or size < 2 + plane:
            raise ValueError(
                f"points of shape {points.shape} fix no {'plane' if plane else 'line'}"
            )
        offsets = points - center
        axes = np.linalg.eigh(offsets.T @ offsets)[1]
        # The axis that fixes the attitude: a plane's normal, turned up, or a line's direction.
        pole = axes[:, 0 if plane else -1]
        pole = pole * np.copysign(1, pole[2] if plane else pole[0])
        strike, dip = _attitude(pole, plane)
        strike %= 360 if plane else 180
        along = _along(pole, plane)
        positions = offsets @ along
        across = offsets @ axes[:, : 1 if plane else -1]
        fitted = cls(
            size=size,
            center=center,
            ends=center + np.outer([positions.min(), positions.max()], along),
            length=float(np.ptp(positions)),
            width=float(np.ptp(offsets @ np.cross(pole, along))) if plane else np.nan,
            thickness=float(np.sqrt(np.mean(across**2))),
            strike=strike,
            dip=dip,
        )
        if not n_resamples:
            return fitted
        return fitted._with_intervals(offsets, pole, n_resamples, as_generator(random_state))

    def _with_intervals(
        self, offsets: Floats, pole: Floats, n_resamples: int, rng: np.random.Generator
    ) -> Lineament:
        plane, draws = not np.isnan(self.dip), []
        for _ in range(n_resamples):
            sample = offsets[rng.integers(self.size, size=self.size)]
            sample -= sample.mean(axis=0)
            other = np.linalg.eigh(sample.T @ sample)[1][:, 0 if plane else -1]
            other *= np.copysign(1, other @ pole)
            strike, dip = _attitude(other, plane)
            period = 360 if plane else 180
            turn = (strike - self.strike + period / 2) % period - period / 2
            draws.append((self.strike + turn, dip, np.ptp(sample @ _along(other, plane))))
        strikes, dips, lengths = map(tuple, np.quantile(draws, [0.025, 0.975], axis=0).T.tolist())
        # A resample never reaches past the ends, so its shortfall is added instead.
        longer = 2 * self.length - lengths[1], 2 * self.length - lengths[0]
        return replace(
            self,
            strike_interval=strikes,
            dip_interval=dips if plane else None,
            length_interval=(min(self.length, longer[0]), max(self.length, longer[1])),
        )


def _attitude(pole: Floats, plane: bool) -> tuple[float, float]:
    azimuth = float(np.degrees(np.arctan2(pole[0], pole[1])))
    if not plane:
        return azimuth, np.nan
    return azimuth - 90, float(np.degrees(np.arccos(pole[2].clip(-1, 1))))


def _along(pole: Floats, plane: bool) -> Floats:
    if not plane:
        return pole
    strike = np.radians(_attitude(pole, plane)[0])
    return np.array([np.sin(strike), np.cos(strike), 0])

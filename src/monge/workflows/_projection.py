"""Longitude and latitude to kilometres on a plane, and back."""

from __future__ import annotations

import numpy as np
from pyproj import Geod

from monge._base.checks import Floats

_EARTH = Geod(ellps="WGS84")


class Projection:
    """Azimuthal equidistant, in km about the middle of some positions. Plain ones pass as is."""

    def __init__(self, positions: Floats, geographic: bool) -> None:
        self.origin = None
        if geographic:
            longitudes, latitudes = np.radians(positions[:, :2]).T
            around = np.mean(np.cos(latitudes) * np.exp(1j * longitudes))
            self.origin = np.degrees(
                [np.angle(around), np.arctan2(np.sin(latitudes).mean(), abs(around))]
            )

    def to_plane(self, positions: Floats) -> Floats:
        if self.origin is None:
            return positions
        origins = np.tile(self.origin, (len(positions), 1)).T
        azimuths, _, meters = _EARTH.inv(*origins, *positions.T[:2])
        offsets = meters / 1000 * np.exp(1j * np.radians(azimuths))
        return np.column_stack([offsets.imag, offsets.real, positions[:, 2:]])

    def from_plane(self, points: Floats) -> Floats:
        if self.origin is None:
            return points
        origins = np.tile(self.origin, (len(points), 1)).T
        azimuths = np.degrees(np.arctan2(*points.T))
        longitudes, latitudes, _ = _EARTH.fwd(
            origins[0], origins[1], azimuths, 1000 * np.hypot(*points.T)
        )
        # A trace across the antimeridian must not be drawn the long way round.
        return np.c_[near_longitude(longitudes, self.origin[0]), latitudes].round(5)


def near_longitude(longitudes: Floats, middle: float) -> Floats:
    return (longitudes - middle + 180) % 360 - 180 + middle

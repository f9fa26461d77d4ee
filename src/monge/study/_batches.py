"""Move every batch onto the batches' common barycentre, without looking at any label.

Two transport maps follow each other. The first takes each channel's distribution to the barycentre
of that channel, which undoes any rising distortion of it. The second is the linear map between
Gaussians, which undoes a change in how the channels mix.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge._base.matrices import gaussian_map, matrix_power
from monge._base.saving import saved
from monge.clouds._geometry import covariance, mean, mixture, with_points
from monge.transport import Cloud

_LEVELS = np.linspace(0.01, 0.99, 41)
_PROFILE_LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_BARYCENTER_UPDATES = 20


@saved("analysis.BatchMap")
@dataclass(frozen=True)
class BatchMap:
    """Quantiles `starts` move to `ends`, a column for each channel; then x goes to xM + shift."""

    starts: Floats
    ends: Floats
    matrix: Floats
    shift: Floats

    def apply(self, points: Floats) -> Floats:
        return _follow(points, self.starts, self.ends) @ self.matrix + self.shift


@saved("analysis.BatchCorrection")
@dataclass(frozen=True)
class BatchCorrection:
    """The barycentre and each batch's map to it.

    `profiles` describe some clouds of `profile_batches` before correction, so that a later cloud's
    batch can be recognised.
    """

    quantiles: Floats
    center: Floats
    spread: Floats
    maps: dict[str, BatchMap]
    from_controls: bool
    profiles: Floats
    profile_batches: list[str]

    @classmethod
    def fit(
        cls, batches: Mapping[str, Sequence[Cloud]], controls: Mapping[str, Sequence[Cloud]] | None
    ) -> BatchCorrection:
        """From some prepared clouds of each batch, or from its controls."""
        pools = {name: mixture(list(clouds)) for name, clouds in (controls or batches).items()}
        quantiles = np.mean([_quantiles(pool, _LEVELS) for pool in pools.values()], axis=0)
        matched = [_matched(pool, quantiles) for pool in pools.values()]
        center = np.mean([mean(pool) for pool in matched], axis=0)
        spread = _barycenter([_covariance(pool) for pool in matched])
        maps = {name: _map(pool, quantiles, center, spread) for name, pool in pools.items()}
        names = [name for name, clouds in batches.items() for _ in clouds]
        seen = profiles([cloud for clouds in batches.values() for cloud in clouds])
        return cls(quantiles, center, spread, maps, controls is not None, seen, names)

    def map_for(self, clouds: Sequence[Cloud]) -> BatchMap:
        """That of a new batch."""
        return _map(mixture(list(clouds)), self.quantiles, self.center, self.spread)


def profiles(clouds: Sequence[Cloud]) -> Floats:
    return np.array([_quantiles(cloud, _PROFILE_LEVELS).ravel() for cloud in clouds])


def _map(pool: Cloud, quantiles: Floats, center: Floats, spread: Floats) -> BatchMap:
    matched, units = _matched(pool, quantiles), _units(quantiles)
    matrix = gaussian_map(_covariance(matched), spread)
    shift = (center - mean(matched) @ matrix) * units
    return BatchMap(_quantiles(pool, _LEVELS), quantiles, matrix / units[:, None] * units, shift)


def _quantiles(cloud: Cloud, levels: Floats) -> Floats:
    return np.quantile(cloud.points, levels, axis=0, weights=cloud.weights, method="inverted_cdf")


def _matched(pool: Cloud, quantiles: Floats) -> Cloud:
    """After the first map, in units that put all channels on one scale."""
    points = _follow(pool.points, _quantiles(pool, _LEVELS), quantiles)
    return with_points(pool, points / _units(quantiles))


def _units(quantiles: Floats) -> Floats:
    ranges = np.ptp(quantiles, axis=0)
    return np.where(ranges > 0, ranges, 1)


def _follow(points: Floats, starts: Floats, ends: Floats) -> Floats:
    """Beyond the outer quantiles, points move as far as those do."""
    moved = np.array(points, dtype=float)
    for column, start, end in zip(moved.T, starts.T, ends.T, strict=True):
        # Many cells can share a value, such as zero, and must then stay together.
        knots, codes = np.unique(start, return_inverse=True)
        column += np.interp(column, knots, np.bincount(codes, end) / np.bincount(codes) - knots)
    return moved


def _covariance(cloud: Cloud) -> Floats:
    """Shrunk, so that few points or a constant channel leave it invertible."""
    matrix = covariance(cloud)
    variances, share = np.diag(matrix), cloud.dim / (cloud.dim + len(cloud))
    floor = 1e-6 * np.where(variances > 0, variances, variances.mean() or 1)
    return (1 - share) * matrix + np.diag(share * variances + floor)


def _barycenter(covariances: list[Floats]) -> Floats:
    """By the fixed point of Álvarez-Esteban, del Barrio, Cuesta-Albertos and Matrán (2016)."""
    spread = np.mean(covariances, axis=0)
    for _ in range(_BARYCENTER_UPDATES):
        root, inverse = matrix_power(spread, 0.5), matrix_power(spread, -0.5)
        middle = np.mean([matrix_power(root @ one @ root, 0.5) for one in covariances], axis=0)
        spread = inverse @ middle @ middle @ inverse
    return spread

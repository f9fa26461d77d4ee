"""The smooth functions that bend a template, from the broadest to the finest.

They are the affine functions and the principal warps (Bookstein, 1989) of a multiquadric spline.
They are orthonormal over the template's points, and each has a price of its own for bending.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, null_space
from scipy.spatial.distance import cdist

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds._warp.vectors import best_turn

N_AFFINE = 4
# In radii: the spline is smooth below this length.
_WIDTH = 0.3
# The price of stretching, where the broadest bend costs 1.
_STRETCHING = 0.1
# A flat template has no spread across itself to divide by.
_LEAST_VARIANCE = 1e-4
_ROWS_AT_ONCE = 256  # which stay in the cache


@saved("clouds.Spline")
@dataclass(frozen=True)
class Spline:
    """The functions are 1, x, y, z and a bump at each of the `centers`, mixed by `mixing`.

    `identity` holds the coefficients, three for each function, that leave every point in place.
    """

    centers: Floats
    mixing: Floats
    prices: Floats
    identity: Floats

    @classmethod
    def over(cls, points: Floats, n_functions: int) -> Spline:
        """For points whose first few cover the surface evenly."""
        centers, mean = points[: 3 * n_functions // 2], points.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(points.T, bias=True))
        deviations = np.sqrt(variances.clip(min=_LEAST_VARIANCE))
        mixing = np.zeros((N_AFFINE + len(centers), n_functions))
        mixing[0, :N_AFFINE] = np.r_[1, -mean @ axes / deviations]
        mixing[1:N_AFFINE, 1:N_AFFINE] = axes / deviations
        identity = np.zeros((n_functions, 3))
        identity[:N_AFFINE] = np.vstack([mean, (axes * deviations).T])

        raw, at_centers = _features(points, centers), _features(centers, centers)
        bends = null_space(at_centers[:, :N_AFFINE].T)
        trend = np.linalg.lstsq(raw[:, :N_AFFINE], raw[:, N_AFFINE:] @ bends, rcond=1e-8)[0]
        pure_bends = np.vstack([-trend, bends])
        values, energy = raw @ pure_bends, bends.T @ at_centers[:, N_AFFINE:] @ bends
        # Centres far closer than the width make the energy singular, to rounding.
        energy += 1e-10 * np.trace(energy) * np.eye(len(energy))
        spreads, warps = eigh(values.T @ values / len(points), energy)
        broadest = slice(-1, N_AFFINE - n_functions - 1, -1)
        spreads = spreads[broadest].clip(min=1e-14 * spreads[-1])
        mixing[:, N_AFFINE:] = pure_bends @ warps[:, broadest] / np.sqrt(spreads)
        prices = np.r_[0, [_STRETCHING] * 3, spreads[0] / spreads]
        return cls(centers, mixing, prices, identity)

    def values(self, points: Floats) -> Floats:
        """Of every function, a row for each point."""
        return self._sums(points, self.mixing)

    def move(self, points: Floats, coefficients: Floats) -> Floats:
        return self._sums(points, self.mixing @ coefficients)

    def _sums(self, points: Floats, weights: Floats) -> Floats:
        blocks = np.array_split(points, len(points) // _ROWS_AT_ONCE + 1)
        return np.vstack([_features(block, self.centers) @ weights for block in blocks])

    def jacobians(self, points: Floats, coefficients: Floats) -> Floats:
        """For each point the matrix J by which a small step s becomes s @ J."""
        weights = self.mixing @ coefficients
        slopes = (points[:, None] - self.centers) / _bumps(points, self.centers)[:, :, None]
        return weights[1:N_AFFINE] + slopes.mT @ weights[N_AFFINE:]

    @property
    def rest(self) -> Floats:
        """The linear functions' part of the identity."""
        return self.identity[1:N_AFFINE]

    def turn(self, coefficients: Floats, dim: int) -> Floats:
        """The rotation R for which the warp is most like x ↦ x @ R."""
        return best_turn(self.rest.T @ coefficients[1:N_AFFINE], dim)


def _bumps(points: Floats, centers: Floats) -> Floats:
    bumps = cdist(points, centers, "sqeuclidean")
    bumps += _WIDTH**2
    return np.negative(np.sqrt(bumps, out=bumps), out=bumps)


def _features(points: Floats, centers: Floats) -> Floats:
    return np.hstack([np.ones((len(points), 1)), points, _bumps(points, centers)])

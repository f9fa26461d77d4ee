"""Points of the reference distribution, the standard Gaussian."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from monge._base.checks import Floats


def gaussian_points(count: int, dim: int, rng: np.random.Generator) -> Floats:
    """Scrambled Sobol points. Each aligned block of 2ᵏ of them is an even sample of its own."""
    engine = qmc.Sobol(dim, seed=int(rng.integers(2**32)))
    uniform = engine.random_base2((count - 1).bit_length())[:count]
    # To the middle of the generator's cells, since a 0 would go to minus infinity.
    return ndtri(uniform + 2.0 ** -(engine.bits + 1))


def whitened_points(count: int, dim: int, rng: np.random.Generator) -> Floats:
    """The same with mean 0 and covariance I exactly, if there are enough points for that."""
    points = gaussian_points(count, dim, rng)
    if count <= 2 * dim:
        return points
    points -= points.mean(axis=0)
    variances, axes = np.linalg.eigh(points.T @ points / count)
    return points @ (axes / np.sqrt(variances)) @ axes.T

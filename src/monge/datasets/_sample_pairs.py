"""Pairs of samples that are hard to tell apart."""

from __future__ import annotations

from typing import Any

from monge._base.checks import Floats, as_count, as_generator, as_number


def make_hard_mixture(
    n_samples: int = 7000, *, n_features: int = 20, random_state: Any = None
) -> tuple[Floats, Floats]:
    """Two samples with equal means and covariances (Liu et al., deep kernel two-sample tests).

    Both mix Gaussians at 0 and at (0.5, ..., 0.5) equally. In the first sample these have unit
    covariance. In the second, the first two columns have correlation 0.5 in one and −0.5 in the
    other.

    Parameters
    ----------
    n_samples : int
        In each sample.
    n_features : int
        At least 2.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    x, y : arrays of shape (n_samples, n_features)
    """
    size = as_count(n_samples, "n_samples")
    as_count(n_features, "n_features", at_least=2)
    rng = as_generator(random_state)
    components = rng.integers(2, size=(2, size))
    noise = rng.standard_normal((2, size, n_features))
    noise[1, :, 1] = (0.5 - components[1]) * noise[1, :, 0] + 0.75**0.5 * noise[1, :, 1]
    x, y = noise + 0.5 * components[..., None]
    return x, y


def make_four_blobs(
    n_samples: int = 500, *, std: float = 2.0, random_state: Any = None
) -> tuple[Floats, Floats]:
    """Two samples of unit Gaussians at (±20, ±20) (Biggs, Schrab and Gretton, MMD-FUSE).

    In the second, the blob at (−20, −20) has standard deviation `std`.

    Parameters
    ----------
    n_samples : int
        In each sample.
    std : float
        At 1 the samples have one distribution.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    x, y : arrays of shape (n_samples, 2)
    """
    size, std = as_count(n_samples, "n_samples"), as_number(std, "std")
    rng = as_generator(random_state)
    centers = rng.choice([-20.0, 20.0], (2, size, 2))
    noise = rng.standard_normal((2, size, 2))
    noise[1, (centers[1] < 0).all(axis=1)] *= std
    x, y = centers + noise
    return x, y

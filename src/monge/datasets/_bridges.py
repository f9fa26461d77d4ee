"""Pairs of distributions whose Schrödinger bridge is known, and the score used on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from monge._base.checks import (
    Floats,
    as_count,
    as_finite,
    as_generator,
    as_number,
    as_points,
    as_rows,
)
from monge._base.saving import saved
from monge.transport import gaussian_wasserstein


def bw2_uvp(samples: ArrayLike, mean: ArrayLike, cov: ArrayLike) -> float:
    """The unexplained variance percentage of samples against a true mean and covariance.

    That is 100 W₂²(N(m', G'), N(mean, cov)) / tr(cov), where m' and G' are the samples' moments.
    It sees two moments only, and a perfect sampler scores about 20 d / n.

    Parameters
    ----------
    samples : array of shape (n, d)
    mean, cov : arrays of shape (d,) and (d, d)

    Returns
    -------
    float
        0 if the moments agree, and 100 if every sample is the true mean.

    Examples
    --------
    >>> from monge.datasets import bw2_uvp
    >>> round(bw2_uvp([[-1.0], [0.0], [1.0]], mean=[0.5], cov=[[1.0]]), 6)
    25.0
    """
    points = as_points(samples, "samples").astype(np.float64)
    variance = np.trace(np.atleast_2d(as_finite(cov, "cov")))
    if len(points) < 2 or variance <= 0:
        raise ValueError("samples needs two rows or more, and cov a positive trace")
    distance = gaussian_wasserstein(points.mean(axis=0), np.cov(points.T), mean, cov)
    return float(100 * distance**2 / variance)


class GaussianBridge:
    """The Schrödinger bridge from N(mean0, cov0) to N(mean1, cov1), in closed form.

    After Bunne, Hsieh, Cuturi and Krause (2023).

    Parameters
    ----------
    mean0, mean1 : arrays of shape (d,)
    cov0, cov1 : arrays of shape (d, d)
        Positive definite.
    diffusion : float
        The variance that the noise adds to a coordinate in unit time. It may be 0.

    Attributes
    ----------
    plan_mean, plan_cov : arrays of shape (2d,) and (2d, 2d)
        The moments of a start and its end, joined.
    energy : float
        The least value of ½ E ∫ |drift|² dt.
    """

    def __init__(
        self, mean0: ArrayLike, cov0: ArrayLike, mean1: ArrayLike, cov1: ArrayLike, diffusion: float
    ) -> None:
        gaussian_wasserstein(mean0, cov0, mean1, cov1)  # checks the four arguments
        self.mean0, self.mean1 = (np.array(m, dtype=float, ndmin=1) for m in (mean0, mean1))
        self.cov0, self.cov1 = (np.array(cov, dtype=float, ndmin=2) for cov in (cov0, cov1))
        self.diffusion = noise = as_number(diffusion, "diffusion", at_least=0)
        self._root0, self._root1 = _root(self.cov0, "cov0"), _root(self.cov1, "cov1")
        values, axes = np.linalg.eigh(self._root0.T @ self.cov1 @ self._root0)
        # The positive root of s² + noise s = value, in the form that does not cancel.
        roots = 2 * values / (np.sqrt(4 * values + noise**2) + noise)
        self._slope_root = np.linalg.solve(self._root0.T, axes * np.sqrt(roots))
        self._slope = self._slope_root @ self._slope_root.T
        cross = self.cov0 @ self._slope
        self.plan_mean = np.concatenate([self.mean0, self.mean1])
        self.plan_cov = np.block([[self.cov0, cross], [cross.T, self.cov1]])
        cost = np.sum((self.mean1 - self.mean0) ** 2) + np.trace(self.cov0 + self.cov1 - 2 * cross)
        self.energy = float(cost - noise * (np.linalg.slogdet(self._slope)[1] + len(cross))) / 2

    def sample_source(self, n: int, random_state: Any = None) -> Floats:
        return self.mean0 + _normal(n, self._root0, random_state)

    def sample_target(self, n: int, random_state: Any = None) -> Floats:
        return self.mean1 + _normal(n, self._root1, random_state)

    def sample(self, x: ArrayLike, *, random_state: Any = None) -> Floats:
        """An end for each start in x."""
        centered = as_rows(x, "x", len(self.mean0)) - self.mean0
        noise = _normal(len(centered), self._slope_root, random_state)
        return self.mean1 + centered @ self._slope + np.sqrt(self.diffusion) * noise

    def drift(self, x: ArrayLike, t: float) -> Floats:
        """The optimal drift at time t."""
        identity, (mean, _) = np.eye(len(self.mean0)), self.marginal(t)
        gain = np.linalg.solve((1 - t) * identity + t * self._slope, self._slope - identity)
        return (as_rows(x, "x", len(mean)) - mean) @ gain + self.mean1 - self.mean0

    def marginal(self, t: float) -> tuple[Floats, Floats]:
        """The mean and covariance at time t."""
        if as_number(t, "t", at_least=0) > 1:
            raise ValueError(f"t must be from 0 to 1, not {t}")
        identity = np.eye(len(self.mean0))
        blend = np.hstack([(1 - t) * identity, t * identity])
        spread = self.diffusion * t * (1 - t) * identity
        return blend @ self.plan_mean, blend @ self.plan_cov @ blend.T + spread


@saved("datasets.MixtureBridge")
@dataclass(frozen=True, eq=False)
class MixtureBridge:
    """A plan whose potential is a Gaussian mixture, made by `make_mixture_bridge`.

    The source is an even mixture of unit Gaussians at `source_means`, and the potential an even
    mixture of N(`means[k]`, `covs[k]`). The target is wherever the plan sends the source.

    Attributes
    ----------
    source_means : array of shape (3, d)
    means, covs : arrays of shape (n_components, d) and (n_components, d, d)
    diffusion : float
        As in `GaussianBridge`.
    """

    source_means: Floats
    means: Floats
    covs: Floats
    diffusion: float

    def sample_source(self, n: int, random_state: Any = None) -> Floats:
        rng = as_generator(random_state)
        centers = rng.choice(self.source_means, as_count(n, "n"))
        return centers + rng.standard_normal(centers.shape)

    def sample_target(self, n: int, random_state: Any = None) -> Floats:
        rng = as_generator(random_state)
        return self.sample(self.sample_source(n, rng), random_state=rng)

    def sample(self, x: ArrayLike, *, random_state: Any = None) -> Floats:
        """An end for each start in x."""
        rng, (weights, means) = as_generator(random_state), self._given(x)
        chosen = (weights.cumsum(axis=0)[:-1] < rng.random(weights.shape[1])).sum(axis=0)
        ends = rng.standard_normal(means.shape[1:])
        for k, root in enumerate(self._factors[2]):
            ends[chosen == k] = means[k, chosen == k] + ends[chosen == k] @ root.T
        return ends

    def conditional_moments(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """The mean and covariance of the end given each start, of shapes (n, d) and (n, d, d)."""
        (weights, means), roots = self._given(x), self._factors[2]
        mean = np.einsum("kn,knd->nd", weights, means)
        between = np.einsum("kn,knd,kne->nde", weights, means - mean, means - mean)
        return mean, between + np.einsum("kn,kde->nde", weights, roots @ roots.mT)

    def _given(self, x: ArrayLike) -> tuple[Floats, Floats]:
        precisions, log_dets, _ = self._factors
        points = as_rows(x, "x", self.means.shape[1])
        offsets = points - self.means[:, None]
        pulls = offsets @ precisions
        weights = softmax(-((offsets * pulls).sum(axis=2) + log_dets[:, None]) / 2, axis=0)
        return weights, points - self.diffusion * pulls

    @cached_property
    def _factors(self) -> tuple[Floats, Floats, Floats]:
        blurred = self.covs + self.diffusion * np.eye(self.means.shape[1])
        precisions = np.linalg.inv(blurred)
        roots = np.linalg.cholesky(self.diffusion * self.covs @ precisions)
        return precisions, np.linalg.slogdet(blurred)[1], roots


def make_gaussian_bridge(
    n_features: int = 2, *, diffusion: float = 1.0, random_state: Any = None
) -> GaussianBridge:
    """The Gaussian benchmark of Gushchin et al. (2023).

    Both means are zero. Each covariance has its own random axes, with standard deviations spaced
    geometrically from 0.5 to 2.

    Parameters
    ----------
    n_features : int
    diffusion : float
        As in `GaussianBridge`.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    GaussianBridge
    """
    rng, dim = as_generator(random_state), as_count(n_features, "n_features")
    cov0, cov1 = (_turned(np.geomspace(0.25, 4, dim), rng) for _ in range(2))
    return GaussianBridge(np.zeros(dim), cov0, np.zeros(dim), cov1, diffusion)


def make_mixture_bridge(
    n_features: int = 2, *, diffusion: float = 1.0, n_components: int = 5, random_state: Any = None
) -> MixtureBridge:
    """A known plan that is not Gaussian, built as in the benchmark of Gushchin et al. (2023).

    The source has three modes, 2 from the origin. The potential has `n_components` modes, 5 from
    the origin, with variances from 1/16 to 1 along random axes. These are not the published
    benchmark's parameters, so scores do not compare with published ones.

    Parameters
    ----------
    n_features : int
    diffusion : float
        As in `GaussianBridge`, but positive.
    n_components : int
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    MixtureBridge
    """
    rng, dim = as_generator(random_state), as_count(n_features, "n_features")
    count = as_count(n_components, "n_components")
    directions = rng.standard_normal((3 + count, dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    covs = np.array([_turned(np.geomspace(1 / 16, 1, dim), rng) for _ in range(count)])
    noise = as_number(diffusion, "diffusion")
    return MixtureBridge(2 * directions[:3], 5 * directions[3:], covs, noise)


def _turned(variances: Floats, rng: np.random.Generator) -> Floats:
    # The signs that QR leaves open cancel in the product, so versions of LAPACK agree.
    axes = np.linalg.qr(rng.standard_normal((len(variances), len(variances))))[0]
    return (axes * variances) @ axes.T


def _root(cov: Floats, name: str) -> Floats:
    try:
        return np.linalg.cholesky(cov)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must be positive definite") from None


def _normal(n: int, root: Floats, random_state: Any) -> Floats:
    return as_generator(random_state).standard_normal((as_count(n, "n"), len(root))) @ root.T

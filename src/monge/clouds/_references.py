"""Reference clouds made from a collection."""

from __future__ import annotations

import numpy as np

from monge._base.checks import draw_seed
from monge.clouds._collection import at_most
from monge.clouds._geometry import covariance_root, mean, mixture
from monge.clouds._subsample import random_sample
from monge.transport import Cloud, barycenter

# A reference only has to resemble the clouds, so a sample of them and a few updates will do.
_BARYCENTER_CLOUDS = 64
_BARYCENTER_UPDATES = 3
_POOLED_POINTS = 20_000


def barycenter_reference(
    clouds: list[Cloud], n_points: int, rng: np.random.Generator, threads: int
) -> Cloud:
    return barycenter(
        at_most(_BARYCENTER_CLOUDS, clouds, rng),
        n_points=n_points,
        random_state=rng,
        max_iter=_BARYCENTER_UPDATES,
        threads=threads,
    )


def gaussian_reference(clouds: list[Cloud], n_points: int, rng: np.random.Generator) -> Cloud:
    pooled = _pool(clouds, n_points, rng)
    noise = rng.standard_normal((n_points, pooled.dim))
    return Cloud(mean(pooled) + noise @ covariance_root(pooled))


def kmeans_reference(clouds: list[Cloud], n_points: int, rng: np.random.Generator) -> Cloud:
    from sklearn.cluster import KMeans  # slow to load, and seldom needed

    pooled = _pool(clouds, n_points, rng)
    n_clusters = min(n_points, len(np.unique(pooled.points, axis=0)))
    kmeans = KMeans(n_clusters, random_state=draw_seed(rng))
    members = kmeans.fit_predict(pooled.points, sample_weight=pooled.weights)
    return Cloud(kmeans.cluster_centers_, np.bincount(members, pooled.weights, n_clusters))


def _pool(clouds: list[Cloud], n_points: int, rng: np.random.Generator) -> Cloud:
    """A sample of the mixture of the clouds, large enough to place `n_points` points."""
    budget = max(_POOLED_POINTS, 20 * n_points)
    clouds = at_most(budget, clouds, rng)
    return mixture([random_sample(cloud, budget // len(clouds), rng) for cloud in clouds])

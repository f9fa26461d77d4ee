"""Distances between the vectors of clouds."""

from __future__ import annotations

import numpy as np
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_chunked
from sklearn.metrics.pairwise import euclidean_distances

from monge._base.checks import Floats, Integers

# Up to here every pair of clouds is compared; above it, no step is quadratic.
MOST_PAIRED_CLOUDS = 1000


def sample_rows(count: int, most: int, seed: int) -> Integers:
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def squared_distances(vectors: Floats) -> Floats:
    squared = euclidean_distances(vectors - vectors.mean(axis=0), squared=True)
    # Rounding leaves identical clouds a trace apart.
    squared[squared < 1e-13 * squared.max()] = 0
    return squared


def cross_distances(vectors: Floats, others: Floats) -> Floats:
    """Squared, from each of `vectors` to each of `others`."""
    center = others.mean(axis=0)
    return euclidean_distances(vectors - center, others - center, squared=True)


def distance_unit(squared: Floats) -> float:
    """The median squared distance between clouds that differ."""
    positive = squared[squared > 0]
    return float(np.median(positive)) if positive.size else 1.0


def nearest_rows(vectors: Floats, others: Floats) -> Integers:
    center = others.mean(axis=0)
    return pairwise_distances_argmin(vectors - center, others - center)


def unusual_distance(vectors: Floats) -> float:
    """Twice the distance within which 95% of the clouds have a neighbour that differs."""
    sample = sample_rows(len(vectors), MOST_PAIRED_CLOUDS, 0)
    centered = vectors - vectors.mean(axis=0)
    trace = 1e-12 * np.einsum("ij,ij->i", centered, centered).max()  # what rounding leaves of zero

    def least(squared: Floats, _: int) -> Floats:
        return np.where(squared > trace, squared, np.inf).min(axis=1)

    parts = pairwise_distances_chunked(
        centered[sample], centered, reduce_func=least, working_memory=64, squared=True
    )
    nearest = np.concatenate(list(parts))
    return 2 * float(np.sqrt(np.quantile(nearest, 0.95))) if np.isfinite(nearest).all() else 0.0


def departure_limit(departures: Floats) -> float:
    """Twice what 95% of the clouds stay within, or more if a rare kind of cloud needs it."""
    return float(max(2 * np.quantile(departures, 0.95), departures.max()))

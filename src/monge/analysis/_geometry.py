"""Distances between the vectors of clouds."""

from __future__ import annotations

import numpy as np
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

"""The shape of a sample around its points, at several scales."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin

from monge._base.checks import Floats

_MOST_ANCHORS = 40
_MOST_FOR_PCA = 200
_MOST_PLANES = 500
_PLANES_PER_NEIGHBORHOOD = 12
_SMALLEST = 20


def distinct_points(points: Floats) -> Floats:
    """Each point once, in an order that is mixed but does not depend on the given one."""
    return np.random.default_rng(0).permutation(np.unique(points.astype(np.float64), axis=0))


class Neighborhoods:
    """Local principal components of centred, mixed, distinct points.

    Attributes
    ----------
    sizes : list of int
        Numbers of neighbours, rising to a third of the sample.
    gaps : array of shape (sizes, rank)
        How clearly neighbourhoods of each size have 1, 2, ... dimensions: the fall from that
        variance to the next, over the largest. A flat ball scores 1 at its own dimension.
    kurtosis : array of shape (sizes,)
        Of a typical neighbourhood, along its longest axis and about its median. It is below 3 for
        a ball, and high for a pair of separate clusters, which would otherwise pass for a line.
    """

    def __init__(self, points: Floats, rank: int) -> None:
        self.points = points
        self.sizes = [min(len(points), _SMALLEST)]
        while (size := round(1.6 * self.sizes[-1])) <= len(points) / 3:
            self.sizes.append(size)
        nearest = cdist(points[:_MOST_ANCHORS], points).argsort(axis=1)
        if len(points) > _SMALLEST:
            # A point far out in the noise would be the outlier of its own neighbourhood.
            nearest = nearest[:, 1:]
        shares = np.zeros((len(self.sizes), len(nearest), rank + 1))
        moments = np.zeros(shares.shape[:2])
        for scale, anchor in np.ndindex(moments.shape):
            members = nearest[anchor, : self.sizes[scale]]
            variances, axes = self._components(members)
            shares[scale, anchor, : len(variances)] = variances[: rank + 1] / (variances[0] or 1)
            along = points[members] @ axes[:, 0]
            moments[scale, anchor] = np.mean(((along - np.median(along)) / (along.std() or 1)) ** 4)
        self.gaps = -np.diff(shares.mean(axis=1))
        self.kurtosis = np.median(moments, axis=1)

    def planes(self, centers: Floats, dimension: int) -> tuple[Floats, Floats]:
        """The local mean near each centre, and orthonormal tangents (centers, dimension, D)."""
        size = self._clearest_size(dimension)
        # The mean of a whole neighbourhood would lie well inside a bend.
        inner = math.ceil(size / 3)
        means = np.empty_like(centers)
        tangents = np.empty((len(centers), dimension, centers.shape[1]))
        lengths = np.square(self.points).sum(axis=1)
        for k, center in enumerate(centers):
            remoteness = lengths - 2 * (self.points @ center)
            members = np.argpartition(remoteness, [inner - 1, size - 1])[:size]
            means[k] = self.points[members[:inner]].mean(axis=0)
            tangents[k] = np.linalg.qr(self._components(members)[1][:, :dimension])[0].T
        return means, tangents

    def flattened(self, dimension: int) -> Floats:
        """The points without their noise: each projected onto the nearest of some local planes."""
        count = _PLANES_PER_NEIGHBORHOOD * len(self.points) // self._clearest_size(dimension)
        means, tangents = self.planes(self.points[: min(count, _MOST_PLANES)], dimension)
        nearest = pairwise_distances_argmin(self.points, means)
        flat = np.empty_like(self.points)
        for k, (mean, tangent) in enumerate(zip(means, tangents, strict=True)):
            flat[nearest == k] = mean + (self.points[nearest == k] - mean) @ tangent.T @ tangent
        return flat

    def _clearest_size(self, dimension: int) -> int:
        """Wider than the noise and narrower than the bends, as far as the gaps can tell."""
        size = self.sizes[self.gaps[:, dimension - 1].argmax()]
        return min(max(size, 10 * dimension), len(self.points))

    def _components(self, members: NDArray[Any]) -> tuple[Floats, Floats]:
        """Falling variances, and their directions as columns of any length."""
        # The points are mixed, so the first by index are a fair sample of a large neighbourhood.
        local = self.points[np.sort(members)[:_MOST_FOR_PCA]]
        local = local - local.mean(axis=0)
        wide = local.shape[1] > len(local)
        variances, vectors = np.linalg.eigh(local @ local.T if wide else local.T @ local)
        return variances[::-1], (local.T @ vectors if wide else vectors)[:, ::-1]

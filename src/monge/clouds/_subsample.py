"""Reduce a cloud to a given number of its points."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from monge import _core
from monge._base.checks import as_count, check_choice, draw_seed
from monge._base.progress import track
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer
from monge.clouds._geometry import mean, subset, support
from monge.transport import Cloud


@saved("clouds.Subsample", "seed_")
class Subsample(CloudTransformer):
    """Keep at most `n_points` points of each cloud. A smaller cloud keeps its own weights.

    Parameters
    ----------
    n_points : int
        The most points that a cloud keeps.
    method : "random" or "farthest"
        "random" draws without replacement, favouring heavy points, and weighs the sample so that
        it estimates the same distribution. "farthest" repeatedly takes the point farthest from
        those taken and weighs all equally, which covers a surface evenly however it was meshed.
        It is for scans only: it ignores density, so among cells it picks the outliers.
    random_state : int, RandomState or Generator, optional
        "farthest" starts at the point farthest from the mean and needs none.

    Attributes
    ----------
    seed_ : int
        Starts the draw afresh for every cloud, so a sample does not depend on the other clouds.

    Examples
    --------
    >>> crowded = [[0], [0.1], [0.2], [5], [9]]
    >>> (even,) = Subsample(3, method="farthest").fit_transform([crowded])
    >>> even.points.ravel()
    array([9., 0., 5.])
    """

    _fitted_attribute = "seed_"

    def __init__(self, n_points: int, *, method: str = "random", random_state: Any = None) -> None:
        self.n_points = n_points
        self.method = method
        self.random_state = random_state

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Fix the seed."""
        as_count(self.n_points, "n_points")
        check_choice(self.method, "method", ("random", "farthest"))
        self._fit_clouds(X)
        self.seed_ = draw_seed(self.random_state)
        return self

    def transform(self, X: CloudList) -> list[Cloud]:
        """The reduced clouds.

        Returns
        -------
        list of Cloud
        """
        clouds = self._matching_clouds(X)
        return [self._reduce(cloud) for cloud in track(clouds, description="Subsampling")]

    def _reduce(self, cloud: Cloud) -> Cloud:
        if self.method == "random":
            return random_sample(cloud, self.n_points, np.random.default_rng(self.seed_))
        cloud = support(cloud)
        if len(cloud) <= self.n_points:
            return cloud
        return subset(cloud, farthest_points(cloud, self.n_points), None)


def random_sample(cloud: Cloud, n_points: int, rng: np.random.Generator) -> Cloud:
    """Priority sampling (Duffield, Lund and Thorup); equal weights give a simple random sample."""
    cloud = support(cloud)
    if len(cloud) <= n_points:
        return cloud
    priority = cloud.weights / (1 - rng.random(len(cloud)))
    ranking = np.argpartition(-priority, n_points)
    kept, threshold = np.sort(ranking[:n_points]), priority[ranking[n_points]]
    return subset(cloud, kept, np.maximum(cloud.weights[kept], threshold))


def farthest_points(cloud: Cloud, n_points: int, *, outermost: bool = True) -> NDArray[np.intp]:
    """Indices of up to `n_points` distinct points, each the farthest from those before it.

    The first is the farthest from the mean, or else the nearest, which gives another sample.
    """
    return _core.farthest_around(cloud.points, mean(cloud), outermost, n_points)

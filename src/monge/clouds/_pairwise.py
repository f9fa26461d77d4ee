"""True distances between all pairs of clouds."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy.spatial.distance import squareform

from monge._base.checks import Floats
from monge.clouds._collection import CloudList, as_clouds
from monge.clouds._parallel import map_parallel
from monge.transport import Cloud, solve


def pairwise_wasserstein(X: CloudList, *, n_jobs: int | None = None) -> Floats:
    """The symmetric matrix of exact 2-Wasserstein distances. N clouds take N(N − 1)/2 solves."""
    pairs = list(combinations(as_clouds(X), 2))
    costs = map_parallel(_cost, pairs, n_jobs=n_jobs, description="Measuring distances")
    return squareform(np.sqrt(costs))


def _cost(pair: tuple[Cloud, Cloud]) -> float:
    return solve(*pair, threads=1).cost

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
    """Exact 2-Wasserstein distances between all pairs. N clouds take N(N − 1)/2 solves.

    Parameters
    ----------
    X : list of N `Cloud`s or arrays of shape (n_i, d)
    n_jobs : int, optional
        Pairs solved at once, as in joblib.

    Returns
    -------
    array of shape (N, N)
        Symmetric, with zeros on its diagonal.

    Examples
    --------
    >>> pair = np.array([[0, 0], [1, 0]])
    >>> pairwise_wasserstein([pair, pair + [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    """
    pairs = list(combinations(as_clouds(X), 2))
    costs = map_parallel(_cost, pairs, n_jobs=n_jobs, description="Measuring distances")
    return squareform(np.sqrt(costs))


def _cost(pair: tuple[Cloud, Cloud]) -> float:
    return solve(*pair, threads=1).cost

"""How many dimensions a sample has."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import NearestNeighbors

from monge._base.checks import Floats, as_count, as_points
from monge.manifold._neighborhoods import Neighborhoods, distinct_points

MOST_DIMENSIONS = 16
_NEIGHBORS = 20
_MOST_QUERIES = 2000
_CLEAR_GAP = 0.5
_PARTED_KURTOSIS = 4.0
_PARTED_GAP = 0.4


def intrinsic_dimension(X: ArrayLike, *, n_neighbors: int | None = None) -> float:
    """Estimate the dimension of the manifold that the rows of X lie near.

    With r_j the distance to the j-th neighbour, the likelihood estimate of Levina and Bickel is
    1 / mean ln(r_k / r_j), over points and j < k. Among close neighbours it counts the noise's
    dimensions too. So by default it is made with k = 20 and then checked at wider scales: if
    neighbourhoods there are clearly flat balls of fewer dimensions, that whole number is returned.

    Parameters
    ----------
    X : array of shape (n, D)
        Repeated rows count once.
    n_neighbors : int, optional
        Return the likelihood estimate for this k, unchecked.

    Returns
    -------
    float
    """
    points = distinct_points(as_points(X, "X"))
    points -= points.mean(axis=0)
    if len(points) < 3:
        raise ValueError(f"X must have at least 3 distinct rows, not {len(points)}")
    points /= np.abs(points).max()
    if n_neighbors is None:
        return dimension_above_noise(Neighborhoods(points, MOST_DIMENSIONS))
    if not 2 <= as_count(n_neighbors, "n_neighbors") < len(points):
        raise ValueError(
            f"n_neighbors must be at least 2 and below the {len(points)} distinct rows of X"
        )
    return _among_neighbors(points, n_neighbors)


def dimension_above_noise(neighborhoods: Neighborhoods) -> float:
    points = neighborhoods.points
    close = _among_neighbors(points, min(_NEIGHBORS, len(points) - 1))
    gaps = neighborhoods.gaps
    # Past the scale at which clusters part, a few of them in a row would look like a line.
    is_parted = (neighborhoods.kurtosis > _PARTED_KURTOSIS) & (gaps[:, 0] > _PARTED_GAP)
    is_flat = (gaps.max(axis=1) >= _CLEAR_GAP) & ~np.logical_or.accumulate(is_parted)
    wide = (gaps[is_flat].argmax(axis=1) + 1.0).min(initial=np.inf)
    return float(wide) if wide < close - 0.25 else close


def _among_neighbors(points: Floats, k: int) -> float:
    queries = points[:_MOST_QUERIES]
    nearest = NearestNeighbors().fit(points).kneighbors(queries, k + 1, return_distance=False)
    # The search's own distances lose the digits of close pairs.
    radii = np.column_stack([np.linalg.norm(points[j] - queries, axis=1) for j in nearest.T])
    radii = np.maximum(np.sort(radii, axis=1)[:, 1:], np.finfo(float).eps)
    mean_log_ratio = np.log(radii[:, -1:] / radii[:, :-1]).mean()
    # Equidistant neighbours would give infinity.
    return float(1 / max(mean_log_ratio, 1 / points.shape[1]))

"""The Wasserstein distance between Gaussians."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monge._base.checks import Floats, as_finite
from monge.transport._names import Names, column_names, in_order

# How far rounding may take a covariance from symmetric and semidefinite, by the size of its type.
_SLACK = {4: 1e-5, 8: 1e-10}


def gaussian_wasserstein(
    mean0: ArrayLike, cov0: ArrayLike, mean1: ArrayLike, cov1: ArrayLike
) -> float:
    """The 2-Wasserstein distance between N(mean0, cov0) and N(mean1, cov1).

    Its square is ‖mean0 - mean1‖² + tr(cov0 + cov1 - 2 (cov0^½ cov1 cov0^½)^½) (Dowson and
    Landau, 1982). The root is taken, so this is a length.

    Parameters
    ----------
    mean0, mean1 : arrays of shape (d,), or numbers on a line
    cov0, cov1 : arrays of shape (d, d), or variances on a line
        Symmetric and positive semidefinite. They may be singular. Names are matched.

    Returns
    -------
    float

    Examples
    --------
    >>> gaussian_wasserstein(0, 1, 3, 25)
    5.0
    """
    names = _labels(mean0) or _labels(cov0) or _labels(mean1) or _labels(cov1)
    mean0, cov0 = _by_name(mean0, cov0, names, "0")
    mean1, cov1 = _by_name(mean1, cov1, names, "1")
    start, end = _as_mean(mean0, "mean0"), _as_mean(mean1, "mean1")
    if len(start) != len(end):
        raise ValueError(f"mean0 has {len(start)} coordinates but mean1 has {len(end)}")
    first, second = _factor(cov0, len(start), "cov0"), _factor(cov1, len(end), "cov1")
    # The trace formula cancels near zero. The same number is the least ‖first - second @ Q‖ over
    # orthogonal Q (Bhatia, Jain and Lim, 2019), which subtracts before it squares.
    size = max(np.abs(first).max(), np.abs(second).max()) or 1.0
    left, _, right = np.linalg.svd((second / size).T @ (first / size))
    residual = 0.0 if np.array_equal(first, second) else first - second @ (left @ right)
    return float(np.hypot.reduce(np.append(start - end, residual)))


def _labels(data: Any) -> Names:
    """A DataFrame's columns, or the index of a Series."""
    is_series = hasattr(data, "to_frame") and hasattr(data, "T")
    return column_names(data.to_frame().T if is_series else data)


def _by_name(mean: Any, cov: Any, names: Names, side: str) -> tuple[Any, Any]:
    """One of the two that has no names is taken to be in the other's order."""
    of_mean, of_cov = _labels(mean) or _labels(cov), _labels(cov) or _labels(mean)
    if of_mean is None or np.shape(mean) != (len(of_mean),) or np.shape(cov) != np.shape(mean) * 2:
        return mean, cov
    mean = in_order(as_finite(mean, f"mean{side}")[None], of_mean, names, f"mean{side}")[0]
    for _ in range(2):  # the columns, and then the rows
        cov = in_order(as_finite(cov, f"cov{side}"), of_cov, names, f"cov{side}").T
    return mean, cov


def _as_mean(mean: ArrayLike, name: str) -> Floats:
    vector = np.atleast_1d(as_finite(mean, name))
    if vector.ndim != 1 or vector.size == 0:
        raise ValueError(f"{name} must have shape (d,), not {vector.shape}")
    return vector.astype(np.float64)


def _factor(cov: ArrayLike, dim: int, name: str) -> Floats:
    """A matrix F with F @ F.T = cov, once cov has proved to be a covariance."""
    given = as_finite(cov, name)
    if np.atleast_2d(given).shape != (dim, dim):
        raise ValueError(f"{name} must have shape {(dim, dim)}, not {given.shape}")
    slack, size = _SLACK[given.itemsize], float(np.abs(given).max()) or 1.0
    matrix = np.atleast_2d(given).astype(np.float64) / size
    if np.abs(matrix - matrix.T).max() > slack:
        raise ValueError(f"{name} is not a covariance: it is not symmetric")
    matrix = (matrix + matrix.T) / 2
    # Correlations keep a coordinate of small variance from drowning in a large one's rounding.
    # They fail where a variance is itself only rounding, and then the plain matrix decides.
    deviations = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0))
    for units in (deviations, np.ones(dim)):
        variances, axes = np.linalg.eigh(matrix / units / units[:, None])
        if variances[0] >= -slack * variances[-1]:
            # The root would turn an eigenvalue's rounding error of 1e-16 into a length of 1e-8.
            variances[variances < 4 * np.finfo(float).eps * math.sqrt(dim) * variances[-1]] = 0
            return (math.sqrt(size) * units[:, None] * axes * np.sqrt(variances))[:, ::-1]
    raise ValueError(
        f"{name} is not a covariance: it has the negative eigenvalue {variances[0] * size:.3g}"
    )

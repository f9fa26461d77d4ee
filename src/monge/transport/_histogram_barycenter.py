"""The entropic barycentre of histograms on one set of bins."""

from __future__ import annotations

import warnings

import numpy as np
from numpy.typing import ArrayLike

from monge import _core
from monge._base.checks import Floats, as_floats, as_number, as_weights
from monge.transport._costs import DenseCosts
from monge.transport._errors import ConvergenceError, ConvergenceWarning
from monge.transport._options import Options
from monge.transport._problem import weight_rounding


def histogram_barycenter(
    histograms: ArrayLike,
    cost: ArrayLike,
    *,
    epsilon: float,
    coefficients: ArrayLike | None = None,
    debias: bool = True,
    tol: float | None = None,
    max_iter: int | None = None,
    strict: bool = True,
    threads: int | None = None,
) -> Floats:
    """The histogram α that is closest, on average, to the given ones.

    With `debias`, it minimises Σ_k λ_k sinkhorn_divergence(α, histograms[k]), which does not blur
    (Janati, Cuturi and Gramfort, 2020). Without, each term is min <C, P> + epsilon Σ P log P, and
    the result is blurred by about the square root of epsilon (Benamou et al., 2015).

    Parameters
    ----------
    histograms : array of shape (k, n)
        A histogram a row. They must have the same total, which the result then has too.
    cost : array of shape (n, n)
        The finite cost between bins; symmetric if `debias`.
    epsilon : float
        The strength of the entropy term, in units of cost. It must be positive.
    coefficients : array of shape (k,), optional
        The λ_k, scaled to total 1. Equal by default.
    debias : bool, default True
        Whether to remove the blur.
    tol, max_iter, strict, threads
        As for `solve`. `tol` bounds the mean L1 distance from the plans' marginals to the result.
        With `debias` it is 1e-5 by default, as that iteration slows where the result has zeros.

    Returns
    -------
    array of shape (n,)
    """
    epsilon = as_number(epsilon, "epsilon")
    options = Options({"epsilon": epsilon, "tol": tol, "max_iter": max_iter, "threads": threads})
    given = as_floats(histograms, "histograms")
    if given.ndim != 2 or given.size == 0:
        raise ValueError(f"histograms must have a histogram a row, not shape {given.shape}")
    count, bins = given.shape
    rows = np.stack([as_weights(row, bins, f"histograms[{k}]") for k, row in enumerate(given)])
    totals = rows.sum(axis=1)
    if np.ptp(totals) > max(weight_rounding(histograms), 1e-6) * totals.max():
        raise ValueError(
            f"histograms must have equal totals, but they range from {totals.min():.9g} "
            f"to {totals.max():.9g}; normalise each row"
        )
    shares = as_weights(coefficients, count, "coefficients")
    frame = _checked_cost(cost, bins, debias).frame(balanced=True)
    tolerance = options.tol or max(options.tolerance(given.dtype), 1e-5 if debias else 0)
    status, masses, error, n_iter = _core.histogram_barycenter(
        frame.costs.native(),
        (rows / totals[:, None])[shares > 0],
        shares[shares > 0] / shares.sum(),
        epsilon / frame.scale,
        tolerance,
        options.memory_budget,
        bool(debias),
        options.max_iter,
        options.threads,
    )
    result = (masses / masses.sum() * totals.mean()).astype(given.dtype)
    if status is not _core.Status.converged:
        message = (
            f"the barycentre stopped after {n_iter} iterations: its marginal error is "
            f"{error:.3g}, and tol is {tolerance:.3g}; raise max_iter, tol or epsilon"
        )
        if strict:
            raise ConvergenceError(message, result)
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result


def _checked_cost(cost: ArrayLike, bins: int, symmetric: bool) -> DenseCosts:
    costs = DenseCosts.checked(cost, "cost")
    if costs.shape != (bins, bins):
        raise ValueError(f"cost must have shape {(bins, bins)}, not {costs.shape}")
    if costs.barred:
        raise ValueError("cost must be finite for a barycentre")
    rounding = 100 * np.finfo(costs.values.dtype).eps * max(abs(costs.low), abs(costs.high))
    if symmetric and np.abs(costs.values - costs.values.T).max() > rounding:
        raise ValueError("cost must be symmetric when debias is true")
    return costs

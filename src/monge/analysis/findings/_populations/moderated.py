"""Many tests on few samples, which borrow strength from each other for their variances.

This is the empirical Bayes method of limma (Smyth, 2004), with a trend in the prior variance.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from monge._base.checks import Floats
from monge.analysis._linear_model import LinearModel

_FEWEST_TO_MODERATE = 30
# Nested populations look more alike than independent ones would, so the prior is not trusted far.
_MOST_PRIOR_DEGREES = 10.0


@dataclass(frozen=True)
class Fits:
    """A value for each test. `effect` is that of the `contrast` which departs most from control.

    Its variance is `variance` times `scale`, and the F statistic is `signal` over `variance`.
    """

    effect: Floats
    contrast: Floats
    scale: Floats
    signal: Floats
    variance: Floats
    own_degrees: Floats
    spare_degrees: Floats


@dataclass(frozen=True)
class Tests:
    """`low` and `high` bound the 95% interval of `effect`. NaN where nothing could be tested."""

    effect: Floats
    contrast: Floats
    low: Floats
    high: Floats
    p: Floats


def untested(shape: tuple[int, ...]) -> Fits:
    return Fits(*np.full((len(Fits.__dataclass_fields__), *shape), np.nan))


def fit(model: LinearModel, measurements: Floats) -> Fits:
    own, spare = model.degrees
    count = measurements.shape[1]
    if own < model.target.shape[1] or spare < 1:
        return untested((count,))
    columns = np.hstack([model.target, *model.terms.values()])
    solver, values = np.linalg.pinv(columns, rcond=1e-9), model.centered(measurements)
    estimates = solver @ values
    squares = np.square(values - columns @ estimates)
    variance = squares.sum(axis=0) / spare
    # What rounding leaves of a constant is no measurement.
    varies = np.abs(values).max(axis=0) > 1e-9 * np.abs(measurements).max(axis=0)
    variance = np.where(
        varies, np.maximum(variance, 1e-18 * np.square(values).mean(axis=0)), np.nan
    )

    scales = np.square(solver[:own]).sum(axis=1)
    contrast = np.argmax(np.square(estimates[:own]) / scales[:, None], axis=0)
    covariance = solver[:own] @ solver[:own].T
    signal = np.sum(estimates[:own] * np.linalg.solve(covariance, estimates[:own]), axis=0) / own
    # Pooling understates the error where the smaller class varies more; the sandwich (HC2) shows
    # by how much. With two equal classes they agree.
    leverage = np.sum(columns * solver.T, axis=1) + 1 / np.bincount(model.blocks)[model.blocks]
    sandwich = np.square(solver[:own]) / np.maximum(1 - leverage, 1e-9) @ squares
    excess = np.maximum((sandwich / scales[:, None]).max(axis=0) / variance, 1)
    return Fits(
        estimates[contrast, np.arange(count)],
        contrast.astype(float),
        scales[contrast] * excess,
        signal / excess,
        variance,
        np.full(count, float(own)),
        np.full(count, float(spare)),
    )


def moderate(fits: Fits, trends: Floats) -> Tests:
    """`trends` has a last axis of numbers that predict each test's log variance."""
    variance, degrees = fits.variance.copy(), fits.spare_degrees.copy()
    tested = np.isfinite(variance)
    if tested.sum() >= _FEWEST_TO_MODERATE:
        own, spare = variance[tested], degrees[tested]
        prior, weight = _prior(own, spare, trends[tested])
        variance[tested] = (spare * own + weight * prior) / (spare + weight)
        degrees += weight
    reach = stats.t.isf(0.025, degrees) * np.sqrt(fits.scale * variance)
    p = stats.f.sf(fits.signal / variance, fits.own_degrees, degrees)
    return Tests(fits.effect, fits.contrast, fits.effect - reach, fits.effect + reach, p)


def _prior(variances: Floats, degrees: Floats, trends: Floats) -> tuple[Floats, float]:
    """Each test's prior variance, and its degrees of freedom, from the moments of the logarithm."""
    logs = np.log(variances) - special.digamma(degrees / 2) + np.log(degrees / 2)
    columns = np.c_[np.ones(len(logs)), trends]
    expected = columns @ np.linalg.lstsq(columns, logs)[0]
    spread = np.sum(np.square(logs - expected)) / (len(logs) - columns.shape[1])
    excess = spread - special.polygamma(1, degrees / 2).mean()
    half = _MOST_PRIOR_DEGREES / 2
    if excess > special.polygamma(1, half):
        half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, half)
    return np.exp(expected + special.digamma(half) - np.log(half)), 2 * half

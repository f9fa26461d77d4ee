"""Logarithms of counts that do not depend on how many cells were measured."""

from __future__ import annotations

import numpy as np
from scipy.special import digamma, exp1

from monge._base.checks import Floats

# Up to here the series is summed; beyond, an integral matches it to five digits.
_MOST_SUMMED = 256


def common_count(totals: Floats) -> float:
    """The smallest sample's count, unless that sample is far smaller than most."""
    return float(max(totals.min(), np.median(totals) / 10))


def log_counts(counts: Floats, totals: Floats, common: float) -> Floats:
    """About log(k + 1/2), for the count k that each sample would have with `common` cells.

    The logarithm of a small count is biased, and the more so the smaller the sample. Drawing the
    same number of cells from every sample would cure that, but waste cells. This is the mean over
    all such draws of digamma(k + 1), which has a closed form and uses every cell.
    """
    logs = digamma(counts * (common / totals)[:, None] + 1)
    for row in np.flatnonzero(totals > common):
        logs[row] = _mean_over_draws(counts[row], common / totals[row])
    return logs


def _mean_over_draws(counts: Floats, kept: float) -> Floats:
    """For a count c, digamma(c + 1) less the sum of (1 − kept)^j / j over j from 1 to c."""
    rate, steps = -np.log1p(-kept), np.arange(_MOST_SUMMED + 1)
    sums = np.append(0, np.cumsum(np.exp(-rate * steps[1:]) / steps[1:]))
    tail = -np.log(kept) - exp1(rate * (counts + 0.5))
    lost = np.where(counts <= _MOST_SUMMED, np.interp(counts, steps, sums), tail)
    return digamma(counts + 1) - lost


def centered_log_ratios(counts: Floats, common: float) -> Floats:
    """Aitchison's coordinates, in which distance is how far shares differ by their ratios."""
    logs = log_counts(counts, counts.sum(axis=1), common)
    return logs - logs.mean(axis=1, keepdims=True)


def cell_counts(weights: Floats) -> Floats:
    """How many cells each point stands for: one, if the weights are equal (Kish's sample size)."""
    return np.ones(len(weights)) if np.ptp(weights) == 0 else weights / (weights @ weights)

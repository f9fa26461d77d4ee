"""One p-value for the largest of several statistics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.neural._two_sample.design import Design

# In standard deviations. Round-off must not decide between labellings that are truly tied.
_TIE = 1e-4
# Scores aim at ±1, so a spread this small is round-off.
_NO_SPREAD = 1e-5


@dataclass(frozen=True, eq=False)
class Evidence:
    """`z` says by how many standard deviations each statistic exceeds its permuted values."""

    pvalue: float
    z: Floats


def calibrate(statistics: Floats) -> Evidence:
    """Row 0 has the statistics of the true labels, and each other row those of a permutation.

    Every row is standardised alike and takes its own maximum, which pays for choosing the best.
    """
    largest = _standardized(statistics, statistics).max(axis=1)
    pvalue = float(np.mean(largest >= largest[0] - _TIE))
    return Evidence(pvalue, _standardized(statistics[0], statistics[1:]))


def calibrate_scores(
    scores: Floats, design: Design, n_permutations: int, rng: np.random.Generator
) -> Evidence:
    """Test the mean score of x less that of y. `scores` has a row a unit and a column a time."""
    centered = (scores - scores.mean(axis=0)) * (scores.std(axis=0) > _NO_SPREAD)
    labellings = design.labellings(n_permutations, rng)
    return calibrate(np.vstack([signs @ centered for signs in labellings]))


def _standardized(values: Floats, sample: Floats) -> Floats:
    spread = sample.std(axis=0)
    varies = spread > 1e-9 * np.abs(sample).max(axis=0)
    return (values - sample.mean(axis=0)) / np.where(varies, spread, np.inf)

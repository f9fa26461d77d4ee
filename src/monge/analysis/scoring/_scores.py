"""Held-out predictions as scores, with intervals that count a group once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from monge._base.checks import Floats, Integers
from monge.analysis.scoring._cross_validation import HeldOut
from monge.study._design import Design

_N_BOOTSTRAPS, _DRAWS_AT_ONCE = 2000, 1_000_000
_Z = ndtri(0.975)

Interval = tuple[float, float]


@dataclass(frozen=True)
class Score:
    """`measures` holds accuracy, balanced_accuracy and auc, or r2; all but auc have `intervals`."""

    measures: dict[str, float]
    intervals: dict[str, Interval]
    held_out: HeldOut

    @property
    def fair(self) -> float:
        """The measure that unequal classes do not flatter."""
        return self.measures["balanced_accuracy" if "auc" in self.measures else "r2"]


def score_of(held_out: HeldOut, design: Design, seed: int) -> Score:
    predicted = design.decide(held_out.outputs)
    if held_out.probabilities is None:
        r2, interval = _r2(design, predicted, held_out.plain[:, 0], seed)
        return Score({"r2": r2}, {"r2": interval}, held_out)
    right, chance = predicted == design.values, 1 / held_out.probabilities.shape[1]
    measures, intervals = {}, {}
    for name, weights in ("accuracy", np.ones(len(right))), ("balanced_accuracy", design.weights):
        measures[name] = round(float(np.average(right, weights=weights)), 12)
        intervals[name] = _share_interval(measures[name], weights, design.groups, chance)
    return Score(measures | {"auc": _auc(design, held_out.margins)}, intervals, held_out)


def _auc(design: Design, margins: Floats) -> float:
    """Each class against the rest, averaged. Ties count half."""
    areas = []
    for code, column in enumerate(margins.T):
        own, rest = column[design.values == code], np.sort(column[design.values != code])
        below = rest.searchsorted(own, "left") + rest.searchsorted(own, "right")
        areas.append(below.mean() / (2 * len(rest)))
    return float(np.mean(areas))


def _share_interval(share: float, weights: Floats, groups: Integers, chance: float) -> Interval:
    """Wilson's, with up to twice the variance.

    Each cloud helps to predict every other, so held-out errors are not independent. For a learner
    that has only noise to fit, that doubles their variance; for a perfect one it changes nothing.
    """
    # Kish's effective size, as though the clouds of a group were right or wrong together.
    size = weights.sum() ** 2 / np.square(np.bincount(groups, weights)).sum()
    truths = np.sort(np.append(np.linspace(0, 1, 10_001), share))
    inflation = 1 + ((1 - truths) / (1 - chance)).clip(max=1)
    fitting = truths[(truths - share) ** 2 * size <= _Z**2 * inflation * truths * (1 - truths)]
    return float(fitting[0]), float(fitting[-1])


def _r2(design: Design, predicted: Floats, plain: Floats, seed: int) -> tuple[float, Interval]:
    """With covariates or batches, the share of what they leave unexplained.

    The interval is a bootstrap of the groups, widened as that of a share is. It is measured against
    the held-out mean, which a learner that finds nothing can match, and not the mean of all.
    """
    errors, spreads = (design.values - predicted) ** 2, (design.values - plain) ** 2
    whole = spreads.mean() if design.nuisance else design.values.var()
    r2, center = 1 - errors.mean() / whole, 1 - errors.sum() / spreads.sum()
    per_group = np.c_[np.bincount(design.groups, errors), np.bincount(design.groups, spreads)]
    n, rng = len(per_group), np.random.default_rng(seed)
    n_blocks = min(n * _N_BOOTSTRAPS // _DRAWS_AT_ONCE + 1, _N_BOOTSTRAPS)
    draws = (rng.integers(n, size=(n, _N_BOOTSTRAPS // n_blocks)) for _ in range(n_blocks))
    sums = np.concatenate([per_group[rows].sum(axis=0) for rows in draws])
    sums = sums[sums[:, 1] > 0]
    ends = np.quantile(1 - sums[:, 0] / sums[:, 1], [0.025, 0.975])
    small_sample = stdtrit(n - 1, 0.975) / _Z * np.sqrt(n / (n - 1))
    low, high = center + (ends - center) * small_sample * np.sqrt(2 - np.clip(center, 0, 1))
    return float(r2), (float(min(low, r2)), float(min(high, 1)))

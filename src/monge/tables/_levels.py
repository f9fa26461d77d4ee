"""Columns as the transport map sees them: fine levels, and smooth functions of those."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from monge._base.checks import Floats
from monge.tables._columns import Column, as_numbers, edit_costs, fit_column, holds_numbers
from monge.tables._frames import Codes, Distinct

# A numeric column with more values than this counts as continuous.
MOST_DISCRETE_VALUES = 20
_SLICES = 64
_MOST_INDICATORS = 100
_KNOTS = np.linspace(-2.25, 2.25, 7)


def is_continuous(column: Distinct) -> bool:
    return len(column.values) > MOST_DISCRETE_VALUES and holds_numbers(column)


def fit_levels(name: Hashable, column: Distinct, bins: Any, rule: Any) -> Column:
    """Numbers are cut into thin slices, so that every new number falls into one."""
    if isinstance(rule, list | tuple) and bins is None:
        edit_costs(fit_column(name, column), rule)  # refuses a list that leaves values out
        return fit_column(name, column._replace(order=list(rule)))
    if bins is None and rule != "nominal" and column.order is None and holds_numbers(column):
        bins = _slices(column) if column.values != [None] else None
    fitted = fit_column(name, column, bins)
    if rule is not None:
        edit_costs(fitted, rule)
    return replace(fitted, ordered=fitted.ordered and rule != "nominal" and len(fitted.levels) > 1)


def _slices(column: Distinct) -> Floats:
    """A value that many rows share, such as a debt of zero, gets a slice to itself."""
    numbers = as_numbers(column.values)[column.codes]
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(values) <= _SLICES:
        return values[1:]
    reached = counts.cumsum() * _SLICES // counts.sum()
    common = np.flatnonzero(counts * _SLICES >= counts.sum())
    starts = np.union1d(np.flatnonzero(np.diff(reached, prepend=0)) + 1, common)
    return values[starts[(starts > 0) & (starts < len(values))]]


def basis(column: Column, counts: NDArray[Any]) -> Floats:
    """A row of features for each level. The larger a feature's scale, the less it is shrunk."""
    shares = counts / counts.sum()
    positions = np.arange(len(shares))[:, None]
    if not column.ordered or len(shares) <= 2:
        return 1.0 * (positions == np.argsort(-shares, kind="stable")[:_MOST_INDICATORS])
    present = np.array([level is not None for level in column.levels])
    ranked = shares * present / shares[present].sum()
    score = ndtri(np.where(present, ranked.cumsum() - ranked / 2, 0.5))
    bumps = np.exp(-((score[:, None] - _KNOTS) ** 2))
    smooth = np.c_[2 * score, score**2 / 2, bumps / 2] * present[:, None]
    return np.c_[smooth, (positions == np.flatnonzero(~present | (shares > 0.1))) / 2]


def places(column: Column, values: Distinct, levels: Codes, rng: np.random.Generator) -> Floats:
    """Where each row lies within its level, from 0 to 1. Ties are broken at random."""
    within = rng.random(len(levels))
    if column.edges is None:
        return within
    numbers = as_numbers(values.values)[values.codes]
    for level, examples in enumerate(column.examples):
        if examples[0] is not None:
            rows, known = levels == level, as_numbers(examples)
            low, high = (known.searchsorted(numbers[rows], side) for side in ("left", "right"))
            within[rows] = (low + within[rows] * (high - low)) / len(known)
    return within

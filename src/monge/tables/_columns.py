"""One column as discrete levels, with what it costs to turn one into another."""

from __future__ import annotations

import datetime
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from monge._base.checks import Floats, as_count, as_finite
from monge._base.saving import saved
from monge.tables._frames import Codes, Distinct

MOST_LEVELS = 1000
_TIMES = datetime.date | datetime.time | datetime.timedelta | pd.Period
_KEPT_PER_BIN = 64


@saved("tables.Column")
@dataclass(frozen=True, eq=False)
class Column:
    """`levels` are values, or the numbers of bins that start at `edges`. None comes last.

    `examples` holds for each level the values that an edit into it may write.
    """

    name: Hashable
    levels: list[Any]
    examples: list[list[Any]]
    edges: Floats | None
    ordered: bool

    def encode(self, column: Distinct) -> Codes:
        """Each row's level, or -1 for a value that has none."""
        values = column.values if self.edges is None else _bins(self.name, column, self.edges)
        positions = {level: position for position, level in enumerate(self.levels)}
        return np.array([positions.get(value, -1) for value in values], np.intp)[column.codes]


def fit_column(name: Hashable, column: Distinct, bins: Any = None) -> Column:
    present = [value for value in column.values if value is not None]
    missing = [None] if len(present) < len(column.values) else []
    if bins is not None:
        return _binned(name, column, bins, missing)
    sortable = all(_is_number(v) or isinstance(v, _TIMES) for v in present)
    if sortable and len(present) > MOST_LEVELS:
        raise ValueError(
            f"column {name!r} has {len(present):,} values, and the limit is {MOST_LEVELS:,}; "
            f"bin it, as in bins={{{name!r}: 10}}"
        )
    if column.order is not None:
        seen = set(present)
        levels = [value for value in column.order if value in seen]
    else:
        levels = sorted(present) if sortable else sorted(present, key=repr)
    levels += missing
    ordered = sortable or column.order is not None
    return Column(name, levels, [[level] for level in levels], None, ordered)


def edit_costs(column: Column, rule: Any = None) -> Floats:
    """The cost from each level to each. To or from a missing value costs the most."""
    present = [level for level in column.levels if level is not None]
    where = f"costs[{column.name!r}]"
    if rule is None:
        rule = "ordered" if column.ordered else "nominal"
    if callable(rule):
        typical = [values[len(values) // 2] for values in column.examples[: len(present)]]
        costs = as_finite([rule(a, b) if a != b else 0 for a in typical for b in typical], where)
        costs = costs.reshape(len(present), len(present))
        if np.count_nonzero(costs > 0) < costs.size - len(present):
            raise ValueError(f"{where} must be positive for any two different values")
    elif isinstance(rule, str) and rule == "nominal":
        costs = 1 - np.eye(len(present))
    else:
        ranks = _ranks(column, present, rule, where)
        costs = np.subtract.outer(ranks, ranks) ** 2
    padded = np.pad(
        costs, (0, len(column.levels) - len(present)), constant_values=costs.max(initial=0) or 1
    )
    np.fill_diagonal(padded, 0)
    return padded.astype(np.float64)


def _ranks(column: Column, present: list[Any], rule: Any, where: str) -> Floats:
    if isinstance(rule, str) and rule == "ordered" and column.ordered:
        return np.arange(len(present), dtype=float)
    if not isinstance(rule, list | tuple) or column.edges is not None:
        raise ValueError(
            f"{where} must be 'nominal', a function of two values, 'ordered' for numbers and "
            f"ordered types, or for other columns a list of their values in order, not {rule!r}"
        )
    ranks = {value: rank for rank, value in enumerate(rule)}
    if absent := [level for level in present if level not in ranks]:
        raise ValueError(f"the order of column {column.name!r} leaves out {absent[:8]}")
    return np.array([ranks[level] for level in present], dtype=float)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal)


def holds_numbers(column: Distinct) -> bool:
    """Dates count, as days."""
    kinds = {type(v): v for v in column.values if v is not None}.values()
    return all(map(_is_number, kinds)) or all(isinstance(v, datetime.date) for v in kinds)


def as_numbers(values: list[Any]) -> Floats:
    """With NaN at the gaps, and dates in days from 1970."""
    if not isinstance(next((v for v in values if v is not None), None), datetime.date):
        return np.array(values, float)
    # In microseconds, which reach the year 9999 that some tables write for no end.
    local = [v.replace(tzinfo=None) if isinstance(v, datetime.datetime) else v for v in values]
    return np.asarray((np.array(local, "M8[us]") - np.datetime64(0, "D")) / np.timedelta64(1, "D"))


def _numbers(name: Hashable, column: Distinct) -> Floats:
    if not holds_numbers(column):
        raise ValueError(f"column {name!r} cannot be binned, because it does not hold numbers")
    return as_numbers(column.values)


def _bins(name: Hashable, column: Distinct, edges: Floats) -> list[int | None]:
    numbers = _numbers(name, column)
    return np.where(np.isnan(numbers), None, edges.searchsorted(numbers, "right")).tolist()  # type: ignore[call-overload]


def _binned(name: Hashable, column: Distinct, bins: Any, missing: list[None]) -> Column:
    numbers, where = _numbers(name, column), f"bins[{name!r}]"
    order = np.argsort(numbers)[: len(numbers) - len(missing)]
    if not len(order):
        raise ValueError(f"column {name!r} cannot be binned, because it is empty")
    numbers, totals = numbers[order], np.bincount(column.codes)[order].cumsum()
    if isinstance(bins, Integral):
        count = min(as_count(bins, where), MOST_LEVELS + 1)
        cuts = totals.searchsorted(totals[-1] * np.arange(1, count) / count) + 1
        edges = numbers[np.unique(cuts.clip(max=len(numbers) - 1))]
    else:
        edges = as_finite(bins, where).astype(np.float64)
        if edges.ndim != 1 or np.any(np.diff(edges) <= 0):
            raise ValueError(f"{where} must be a count, or the rising values at which bins start")
    if len(edges) >= MOST_LEVELS:
        raise ValueError(f"{where} makes over the limit of {MOST_LEVELS:,} bins")
    levels, starts = np.unique(edges.searchsorted(numbers, "right"), return_index=True)
    if len(levels) == 1 < len(numbers):
        warnings.warn(f"all values of column {name!r} fall into one bin", stacklevel=2)
    bounds = np.r_[0, totals][np.r_[starts, len(numbers)]]
    shares = (np.arange(_KEPT_PER_BIN) + 0.5) / _KEPT_PER_BIN
    quantiles = order[totals.searchsorted(bounds[:-1, None] + np.diff(bounds)[:, None] * shares)]
    examples = [[column.values[index] for index in row] for row in quantiles]
    return Column(name, levels.tolist() + missing, examples + [[None]] * len(missing), edges, True)

"""A table's rows as states (z, x, y): the values of the given, left and right columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from monge._base.saving import saved
from monge.tables._columns import Column, fit_column
from monge.tables._frames import Codes, check_table, distinct

GIVEN, LEFT, RIGHT = range(3)


@saved("tables.Side")
@dataclass(frozen=True, eq=False)
class Side:
    """Some columns, and in each row of `combinations` levels that occurred together."""

    columns: list[Column]
    combinations: Codes

    def encode(self, table: Any) -> Codes:
        """Each row's combination, or -1 for one that never occurred."""
        known = len(self.combinations)
        levels = [
            np.r_[seen, column.encode(distinct(table, column.name))] + 1
            for column, seen in zip(self.columns, self.combinations.T, strict=True)
        ]
        # Combinations are numbered as they first appear, and the known ones stand first.
        codes = joint_codes(levels, known + len(table))[known:]
        return np.where(codes < known, codes, -1)


def joint_codes(columns: Sequence[Codes], n_rows: int) -> Codes:
    """Number the distinct rows of non-negative integer columns, in time linear in the rows."""
    codes = np.zeros(n_rows, np.intp)
    for column in columns:
        codes = pd.factorize(codes * (column.max(initial=0) + 1) + column)[0]
    return codes


def as_names(columns: Any) -> list[Hashable]:
    if columns is None:
        return []
    return list(columns) if pd.api.types.is_list_like(columns) else [columns]


def by_column(settings: Any, names: Sequence[Hashable], argument: str) -> Mapping[Hashable, Any]:
    if settings is None:
        return {}
    if not isinstance(settings, Mapping):
        raise TypeError(f"{argument} must map the names of columns to their settings")
    if strangers := [name for name in settings if name not in names]:
        raise ValueError(f"{argument} names {strangers}, and may name only {list(names)}")
    return settings


def name_sides(table: Any, left: Any, right: Any, given: Any) -> list[list[Hashable]]:
    """The names of the given, left and right columns."""
    groups = [as_names(given), as_names(left), as_names(right)]
    names = [name for group in groups for name in group]
    if not groups[LEFT] or not groups[RIGHT]:
        raise ValueError("left and right must each name at least one column")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"left, right and given name the column {repeated[0]!r} more than once")
    check_table(table, names)
    if not len(table):
        raise ValueError("the table has no rows")
    return groups


def fit_sides(
    table: Any, left: Any, right: Any, given: Any, bins: Any
) -> tuple[list[Side], list[Codes]]:
    """The given, left and right sides, and each row's combination in each."""
    groups = name_sides(table, left, right, given)
    bins = by_column(bins, [name for group in groups for name in group], "bins")
    fitted = [_fit_side(table, group, bins) for group in groups]
    return [side for side, _ in fitted], [codes for _, codes in fitted]


def _fit_side(
    table: Any, names: list[Hashable], bins: Mapping[Hashable, Any]
) -> tuple[Side, Codes]:
    columns, levels = [], []
    for name in names:
        values = distinct(table, name)
        columns.append(fit_column(name, values, bins.get(name)))
        levels.append(columns[-1].encode(values))
    codes = joint_codes(levels, len(table))
    examples = np.empty(codes.max() + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    combinations = np.array([level[examples] for level in levels], np.intp)
    combinations = combinations.reshape(len(names), len(examples)).T
    # Sorted, so that the repair does not depend on the order of the rows.
    order = np.lexsort(combinations.T[::-1]) if names else np.zeros(1, np.intp)
    return Side(columns, combinations[order]), np.argsort(order)[codes]

"""A table with a row of measurements for each node."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.io.tables._graphs.tables import end_columns
from monge.io.tables._parsing.numbers import is_number
from monge.io.tables._parsing.rows import is_comment, names_the_rows, stream_rows
from monge.io.tables._table import read_table, table_fault
from monge.io.tables._variables import read_variable

_ID_NAMES = ("node", "id", "name", "sample", "cell", "")
_FRACTION = re.compile(r"[.,]0*[1-9]")
_MOST_CATEGORIES = 50
# Columns whose ranges are mostly within this factor of the widest are taken to share a unit.
_LIKE_RANGES = 5


def holds_features(path: Path, encoding: str | None, sheet: str | None) -> bool:
    """Whether a file begins like measurements, and not like pairs of nodes."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            stream_rows(path, encoding=encoding, decimal=None, sheet=sheet) as rows,
        ):
            first, *body = (row.cells for row in rows.head if not is_comment(row))
    except ValueError:
        return False  # the reader of edges names the fault
    is_exported_graph = first[0].startswith("%") or any("{" in cell for cell in first)
    if is_exported_graph or end_columns(first) or len(first) < 2 or not body:
        return False
    starts = [cells[:2] for cells in body if len(cells) > 1]
    if any(is_number(cell) and _FRACTION.search(cell) for pair in starts for cell in pair):
        return not {tail for tail, _ in starts} & {head for _, head in starts} or len(first) > 3
    is_named = folded(first[0]) in _ID_NAMES and len({tail for tail, _ in starts}) == len(starts)
    return len(first) > (3 if is_named else 5)


def read_features(
    path: Path, *, header: bool | None, encoding: str | None, sheet: str | None
) -> pd.DataFrame:
    """By default the first row is a header unless it is mostly numbers."""
    if header is None:
        with stream_rows(path, encoding=encoding, decimal=None, sheet=sheet) as rows:
            numbers = [cell for cell in rows.head[0].cells if is_number(cell)]
        counting = [str(number) for number in range(len(numbers))]  # as pandas names columns
        header = 2 * len(numbers) < len(rows.head[0].cells) or numbers == counting
    return read_table(path, encoding=encoding, sheet=sheet, named=header)


def node_column(table: pd.DataFrame, others: Collection[str]) -> str | None:
    """The column that names the rows: by its own name, or a first one of distinct texts."""
    names = [name for name in table if name not in others]
    for name in names:
        if folded(name) in _ID_NAMES or names_the_rows(name):
            if table[name].is_unique:
                return name
            if folded(name) in ("node", "id"):
                repeated = quoted(table[name][table[name].duplicated()].iloc[0])
                raise table_fault(table, f"column {quoted(name)} names {repeated} twice")
    if len(names) < 2 or not (first := table[names[0]]).is_unique:
        return None
    variable, (values,) = read_variable([first])
    counts = (np.diff(values) > 0).all() and (values % 1 == 0).all()
    return names[0] if variable.kind == "category" or counts else None


def feature_matrix(table: pd.DataFrame) -> tuple[Floats, bool]:
    """Numbers whose distances mean something, and whether the columns were standardised.

    A gap takes its column's median, and each category gets a column of its own.
    """
    measures, indicators, left_out = [], [], []
    for name in table:
        variable, (values,) = read_variable([table[name]])
        gaps = np.isnan(values)
        if gaps.all() or len(variable.levels) > min(_MOST_CATEGORIES, len(table) / 2):
            left_out.append(name)
        elif variable.kind == "category":
            indicators += [values == code for code in range(len(variable.levels))]
        else:
            measures.append(np.where(gaps, np.median(values[~gaps]), values))
    if not measures and not indicators:
        raise table_fault(table, "no column holds measurements")
    if left_out:
        cause = "columns that are empty or hold too many different texts are left out"
        warnings.warn(f"{cause}: {listed(left_out)}", stacklevel=2)
    ranges = [np.ptp(values) for values in measures if np.ptp(values)]
    unlike = bool(ranges and (indicators or max(ranges) > _LIKE_RANGES * np.median(ranges)))
    if unlike:
        measures = [values / (values.std() or 1) for values in measures]
    return np.column_stack(measures + indicators).astype(np.float64), unlike

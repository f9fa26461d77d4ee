"""Tables with gaps, categories or dates, as the two sides of a comparison."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.io._errors import FileFormatError, fault, listed, quoted
from monge.io._text import folded
from monge.io.clouds._formats import file_kind, read_source
from monge.io.tables._parsing.numbers import is_number
from monge.io.tables._parsing.rows import names_the_rows
from monge.io.tables._table import find_column, read_table
from monge.io.tables._variables import Variable, read_variable
from monge.study._settings import Reading


def read_records(
    files: Sequence[Path], reading: Reading, group: str | None
) -> tuple[list[Variable], list[Floats]] | None:
    """The columns, and each file's rows. None for files that are clouds of plain numbers."""
    if {file_kind(file) for file in files} != {"table"} or all(
        _is_plain(f, reading) for f in files
    ):
        return None
    tables = [read_table(file, encoding=reading.encoding, sheet=reading.sheet) for file in files]
    if any(all(is_number(name) for name in _measured(table)[:2]) for table in tables):
        return None  # it has no header
    variables, columns, idle = [], [], []
    for name in _chosen_names(tables, reading, group):
        variable, values = read_variable([t[find_column(t, name)] for t in tables], reading.decimal)
        if _tells_nothing(variable, values):
            idle.append(name)
        else:
            variables.append(variable)
            columns.append(values)
    if not variables:
        raise fault(files[0], "no column is left to compare")
    if idle:
        cause = "columns that are empty, or only name the rows or the files, are left out"
        warnings.warn(f"{cause}: {listed(idle)}", stacklevel=2)
    return variables, [np.column_stack(values) for values in zip(*columns, strict=True)]


def as_frame(rows: Floats, variables: Sequence[Variable]) -> pd.DataFrame:
    """Rows as the test takes them. Dates may stay numbers."""
    frame = pd.DataFrame(rows)
    for index, variable in enumerate(variables):
        if variable.kind == "category":
            frame[index] = pd.Categorical(rows[:, index])
    return frame


def _is_plain(path: Path, reading: Reading) -> bool:
    text = {"encoding": reading.encoding, "decimal": reading.decimal, "sheet": reading.sheet}
    # The reader of clouds warns of the text that it leaves out, and refuses gaps.
    with warnings.catch_warnings(action="error", category=UserWarning):
        try:
            read_source(path, weight_column=None, **text)  # type: ignore[arg-type]
        except (FileFormatError, UserWarning):
            return False
    return True


def _measured(table: pd.DataFrame) -> list[str]:
    """pandas and R write row numbers under an empty name."""
    return [name for name in table if not names_the_rows(name) and name != "column 1"]


def _chosen_names(tables: list[pd.DataFrame], reading: Reading, group: str | None) -> list[str]:
    first = tables[0]
    dropped = {folded(find_column(first, name)) for name in reading.drop_channels}
    dropped |= {folded(find_column(first, group))} if group else set()
    if reading.channels:
        wanted = dict.fromkeys(find_column(first, name) for name in reading.channels)
        return [name for name in wanted if folded(name) not in dropped]
    names = [name for name in _measured(first) if folded(name) not in dropped]
    for table in tables[1:]:
        for name in _measured(table):
            if folded(name) not in {*dropped, *map(folded, names)}:
                cause = f"it has the column {quoted(name)}, which {first.attrs['path']} lacks"
                raise fault(table.attrs["path"], f"{cause}; choose columns with `channels`")
    return names


def _tells_nothing(variable: Variable, values: list[Floats]) -> bool:
    pooled = np.concatenate(values)
    given = pooled[~np.isnan(pooled)]
    if variable.kind != "category":
        return not len(given)
    names_rows = all(len(np.unique(one)) == len(one) > 2 for one in values)
    return names_rows or all(len(np.unique(one)) == 1 for one in values)

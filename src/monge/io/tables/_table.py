"""Tables of text, such as labels."""

from __future__ import annotations

import io
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge.io._errors import AnyPath, FileFormatError, check_size, fault, listed, quoted
from monge.io._text import folded, read_text
from monge.io.tables._parsing.delimiter import SPACES
from monge.io.tables._parsing.numbers import (
    AmbiguousNumberError,
    decimal_mark,
    is_infinite,
    is_missing,
    to_number,
)
from monge.io.tables._parsing.rows import (
    Rows,
    check_names,
    fit_row,
    is_comment,
    read_rows,
    sheet_rows,
    split_rows,
)
from monge.io.tables._parsing.workbook import is_workbook

_CODE = re.compile(r"0[0-9]+")


def read_table(
    path: AnyPath,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    named: bool = True,
    by_line: bool = False,
) -> pd.DataFrame:
    """Read a table, with a header if `named`. Cells are stripped `str`, and "" where empty.

    `sheet` applies to a workbook. With `by_line`, the index holds the line on which each row
    starts, or its number in the sheet.
    """
    path = Path(path)
    return to_table(path, table_rows(path, encoding, sheet), named=named, by_line=by_line)


def table_rows(path: Path, encoding: str | None, sheet: str | None) -> Rows:
    check_size(path, gigabytes=1)
    if is_workbook(path):
        return sheet_rows(path, sheet)
    return split_rows(path, io.StringIO(read_text(path, encoding)))


def to_table(path: Path, rows: Rows, *, named: bool, by_line: bool = False) -> pd.DataFrame:
    header, *body = rows.head
    if not named:
        header, body = header._replace(cells=[""] * len(header.cells)), rows.head
    check_names(path, header)
    # Between spaces an empty cell leaves no trace, so a short row cannot be placed.
    pad, width = rows.delimiter != SPACES, len(header.cells)
    cells = {
        row.line: [sys.intern(c.strip()) for c in fit_row(path, row, width, pad=pad)]
        for row in chain(body, read_rows(path, rows.rest, rows.delimiter))
        # A first cell may begin as a comment does, but then its row fills the table.
        if not is_comment(row) or (len(row.cells) == width and (pad or row.cells[0] != "#"))
    }
    if not cells:
        raise fault(path, "the table has a header but no rows", header.line)
    table = pd.DataFrame(list(cells.values()), list(cells) if by_line else None, dtype=object)
    kept = [i for i, name in enumerate(header.cells) if name or table[i].any()]
    table = table[kept].set_axis([header.cells[i] or f"column {i + 1}" for i in kept], axis=1)
    table.attrs.update(path=str(path), delimiter=rows.delimiter, positions=kept)
    return table


def table_fault(table: pd.DataFrame | pd.Series, cause: str) -> FileFormatError:
    """An error that names the file from which a table or a column was read."""
    return fault(table.attrs.get("path", "the table"), cause)


class Spellings:
    """Some distinct names, to be found in another letter case where only one of them fits."""

    def __init__(self, names: Collection[str]) -> None:
        uses = Counter(map(folded, names))
        self.alike = [name for name in names if uses[folded(name)] > 1]
        self._unique = {folded(name): name for name in names if uses[folded(name)] == 1}

    def of(self, name: str) -> str:
        return self._unique.get(folded(name), name)


def find_column(table: pd.DataFrame, name: str, keyword: str | None = None) -> str:
    """The table's own spelling of a column's name, which `keyword` may have given."""
    if name in table.columns:
        return name
    found = [column for column in table.columns if folded(column) == folded(name)]
    if len(found) > 1:
        raise table_fault(table, f"{quoted(name)} could be any of the columns {listed(found)}")
    if not found:
        cause = f"there is no column {quoted(name)}; the columns are {listed(table.columns)}"
        raise table_fault(table, f"{cause}; correct `{keyword}`" if keyword else cause)
    return found[0]


def numbers_with_gaps(column: pd.Series) -> dict[str, float] | None:
    """The number that each text in a column stands for, or None if some are labels.

    Empty cells and words such as NA are NaN.
    """
    texts = column.drop_duplicates()
    gaps = texts.map(is_missing).astype(bool)
    numbers = parse_numbers(texts[~gaps])
    if numbers is None or texts[gaps].map(is_infinite).any():
        return None
    return dict(zip(texts[~gaps], numbers.tolist(), strict=True)) | dict.fromkeys(
        texts[gaps], np.nan
    )


def parse_numbers(column: Iterable[str]) -> NDArray[np.float64] | None:
    """A column as numbers, with NaN where it is empty, or None if it holds labels.

    Codes such as 007 are labels. So is NA, except among fractions, where it is a gap.
    """
    series = column if isinstance(column, pd.Series) else pd.Series(list(column), dtype=object)
    cells = [cell.strip() for cell in series]
    given = [cell for cell in cells if not is_missing(cell)]
    if not given or any(map(_CODE.fullmatch, given)):
        return None
    marks = [mark for mark in ".," if all(to_number(cell, mark) is not None for cell in given)]
    if not marks:
        return None
    try:
        mark = decimal_mark(given, series.attrs.get("delimiter", "")) or marks[0]
    except AmbiguousNumberError as error:
        cause = f"in column {quoted(str(series.name))}, {error}; write it with a decimal point"
        raise table_fault(series, f"{cause} and no thousands separator") from None
    if len(given) < sum(map(bool, cells)) and not any(mark in cell for cell in given):
        return None
    if any(map(is_infinite, cells)):
        raise table_fault(series, f"column {quoted(str(series.name))} holds infinity")
    return np.array([to_number(cell, mark) for cell in cells], dtype=np.float64)

"""Clouds from delimited text: a point a row."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monge.io._errors import FileFormatError, fault, listed, quoted
from monge.io._text import folded
from monge.io.tables._parsing.delimiter import SPACES
from monge.io.tables._parsing.numbers import (
    AmbiguousNumberError,
    decimal_mark,
    is_missing,
    is_number,
    is_word,
    to_number,
)
from monge.io.tables._parsing.rows import (
    Row,
    Rows,
    check_names,
    fit_row,
    is_comment,
    names_the_rows,
    read_rows,
    stream_rows,
)
from monge.transport import Cloud

_BATCH_CELLS = 1 << 16


def read_points(
    path: Path,
    *,
    spatial: bool,
    encoding: str | None,
    decimal: str | None,
    sheet: str | None,
    weight: str | None,
    allow_flaws: bool,
) -> tuple[Cloud, dict[int, FileFormatError]]:
    """A table of numbers, and with `allow_flaws` what is wrong with any of its named columns.

    With `spatial`, columns other than x, y and z are ignored.
    """
    with stream_rows(path, encoding=encoding, decimal=decimal, sheet=sheet) as rows:
        header, body = _take_header(path, rows)
        names = header.cells if header else [""] * len(body[0].cells)
        columns = _numeric_columns(path, names, body, warn=not spatial)
        weights = [i for i in columns if weight and folded(names[i]) == folded(weight)][:1]
        columns = [i for i in columns if i not in weights]
        if spatial:
            by_name = {folded(names[i]): i for i in columns}
            named = all(axis in by_name for axis in "xyz")
            columns = [by_name[axis] for axis in "xyz"] if named else columns[:3]
        if not columns:
            cause = f"no column holds coordinates: the cells are {listed(body[0].cells, 4)}"
            raise fault(path, cause, body[0].line)
        optional = columns if allow_flaws and header and not spatial else []
        unmeasured = columns if spatial else []
        parser = _Parser(
            path, names, columns + weights, rows.delimiter, decimal, optional, unmeasured
        )
        values = parser.parse(body, rows.rest)

    if spatial:
        values = values[measured_points(path, values)]
    if weights and (values[:, -1].min() < 0 or not values[:, -1].any()):
        raise fault(path, f"the column {quoted(names[weights[0]])} is negative or all zero")
    labels = [names[i] or f"column {i + 1}" for i in columns] if header and not spatial else None
    masses = values[:, -1] if weights else None
    cloud = Cloud(values[:, : len(columns)], masses, name=path.name, feature_names=labels)
    return cloud, {columns.index(column): flaw for column, flaw in parser.flaws.items()}


def measured_points(path: Path, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points of a scan to keep: scanners write NaN or infinity where they saw nothing."""
    finite = np.asarray(np.isfinite(points, order="F").all(axis=1))
    if not finite.any():
        raise fault(path, "every point holds NaN or infinity")
    if lost := np.count_nonzero(~finite):
        remark = f"NaN or infinity in {lost:,} of its {len(points):,} points, which are left out"
        warnings.warn(f"{path}: {remark}", stacklevel=2)
    return finite


def _take_header(path: Path, rows: Rows) -> tuple[Row | None, list[Row]]:
    """The first row is a header if it has a word over a column of numbers."""
    first = rows.head[0]
    body = [row for row in rows.head[1:] if not is_comment(row)]
    if not body:
        if not any(map(is_number, first.cells)):
            raise fault(path, "the file has no points", first.line)
        return None, [first]
    over_numbers = [
        name
        for i, name in enumerate(first.cells)
        if not all(is_word(cell) for row in body for cell in row.cells[i : i + 1] if cell)
    ]
    # Unnamed columns are numbered by pandas.
    indexed = first.cells[0] == "" and body[0].cells[0] != ""
    counting = first.cells[indexed:] == [str(i) for i in range(len(first.cells) - indexed)]
    if counting and (indexed or all("." in cell for row in body for cell in row.cells)):
        return first, body
    words = sum(map(is_word, over_numbers))
    # Some names may be whole numbers, such as wavelengths. A word among numbers is a slip instead.
    numbers = list(filter(is_number, over_numbers))
    if not words or words < len(numbers) + any(not cell.isdigit() for cell in numbers):
        return None, [first, *body]
    check_names(path, first)
    return first, body


def _numeric_columns(path: Path, names: list[str], body: list[Row], *, warn: bool) -> list[int]:
    sample = [fit_row(path, row, len(names), pad=True) for row in body]
    columns, text = [], []
    for i, (name, cells) in enumerate(zip(names, zip(*sample, strict=True), strict=True)):
        if names_the_rows(name) or (not name and ((i == 0 and any(names)) or not any(cells))):
            continue
        if not any(map(is_number, cells)) and any(map(is_word, cells)):
            text.append(name or f"column {i + 1}")
        else:
            columns.append(i)
    if text and columns and warn:
        warnings.warn(f"columns of text are left out of the cloud: {listed(text)}", stacklevel=2)
    return columns


@dataclass
class _Parser:
    """Turns rows into numbers a batch at a time, so that the text is never all in memory.

    A bad cell in one of the `optional` columns counts as 0, and its error is kept in `flaws`.
    The `unmeasured` columns may hold NaN and infinity.
    """

    path: Path
    names: list[str]
    columns: list[int]
    delimiter: str
    mark: str | None
    optional: list[int]
    unmeasured: list[int]
    flaws: dict[int, FileFormatError] = field(default_factory=dict)

    def parse(self, head: list[Row], lines: Iterator[tuple[int, str]]) -> NDArray[np.float64]:
        size = max(1, _BATCH_CELLS // len(self.names))
        # This grows in place, where joining blocks would need twice the room.
        values = bytearray(self._batch(head).tobytes())
        while block := list(islice(lines, size)):
            text = "".join(line for _, line in block)
            open_quote = text.count('"') % 2  # the row goes on past the block
            if not open_quote and (plain := self._plain_block(text)) is not None:
                values += plain.tobytes()
                continue
            rows = read_rows(self.path, chain(block, lines if open_quote else ()), self.delimiter)
            while batch := list(islice(rows, size)):
                values += self._batch(batch).tobytes()
        return np.frombuffer(values).reshape(-1, len(self.columns))

    def _plain_block(self, text: str) -> NDArray[np.float64] | None:
        """Lines of ordinary finite numbers at NumPy's speed; None if they need a closer look."""
        if "#" in text or "//" in text or text.isspace() or (self.mark != "." and "." in text):
            return None
        if self.mark == "," != self.delimiter:
            text = text.replace(",", ".")
        used = set(self.columns) - self.flaws.keys()
        # With a field for every column, a row of another length is refused.
        fields = [(str(i), "f8" if i in used else "U1") for i in range(len(self.names))]
        delimiter = None if self.delimiter == SPACES else self.delimiter
        try:
            table = np.loadtxt(text.split("\n"), fields, None, delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return None
        zeros = np.zeros(len(table))
        values = np.column_stack([table[str(i)] if i in used else zeros for i in self.columns])
        return values if np.isfinite(values).all() else None

    def _batch(self, batch: list[Row]) -> NDArray[np.float64]:
        batch = [row for row in batch if not is_comment(row)]
        width = len(self.names)
        table = [row.cells if len(row.cells) == width else self._fit(row) for row in batch]
        if self.columns != list(range(width)):
            table = [[cells[i] for i in self.columns] for cells in table]
        cells = list(chain.from_iterable(table))
        text = "\n".join(cells)
        if self.mark is None and ("." in text or "," in text):
            try:
                self.mark = decimal_mark(cells, self.delimiter)
            except AmbiguousNumberError as error:
                line = batch[[c.strip() for c in cells].index(error.cell) // len(self.columns)].line
                raise fault(self.path, f"{error}; give the decimal mark", line) from None

        if "_" not in text and not (self.mark == "," and "." in text):
            plain = text.replace(",", ".").split("\n") if self.mark == "," else cells
            with suppress(ValueError):
                values = np.fromiter(map(float, plain), np.float64, len(plain))
                if len(plain) == len(cells) and np.isfinite(values).all():
                    return values
        places = ((row.line, column) for row in batch for column in self.columns)
        return np.array([self._number(c.strip(), *at) for c, at in zip(cells, places, strict=True)])

    def _fit(self, row: Row) -> list[str]:
        return fit_row(self.path, row, len(self.names), pad=len(row.cells) > max(self.columns))

    def _number(self, cell: str, line: int, column: int) -> float:
        value = to_number(cell, self.mark or ".")
        if value is not None and math.isfinite(value):
            return value
        if cell and is_missing(cell) and column in self.unmeasured:
            return math.nan
        if not cell:
            cause = "is empty"
        elif is_missing(cell) or value is not None:
            cause = f"holds {quoted(cell)}, and every value must be a finite number"
        elif is_number(cell):
            cause = f"holds {quoted(cell)}, but the decimal mark is {self.mark!r}"
        else:
            cause = f"holds {quoted(cell)}, which is not a number"
        name = quoted(self.names[column]) if self.names[column] else column + 1
        flaw = self.flaws.setdefault(column, fault(self.path, f"column {name} {cause}", line))
        if column not in self.optional or len(self.flaws) == len(self.optional):
            raise flaw
        return 0.0

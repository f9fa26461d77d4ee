"""Delimited text to rows of cells: what separates them, and where the table starts."""

from __future__ import annotations

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, filterfalse, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from monge.io._errors import fault, quoted
from monge.io._text import stream_numbers
from monge.io.tables._parsing.delimiter import SPACES, find_delimiter
from monge.io.tables._parsing.footer import without_footer
from monge.io.tables._parsing.numbers import is_number, is_word
from monge.io.tables._parsing.units import DASHES, holds_units, is_unit
from monge.io.tables._parsing.workbook import is_workbook, sheet_lines

_SAMPLE_LINES = 200
_COMMENT = re.compile(r"\s*(#+(\s|$)|//)")
_DECLARED = re.compile(r'"?sep=([^"\n])"?[\s,;]*', re.IGNORECASE)
_TIGHT_COMMA = re.compile(r",(?! [^\W\d])")
_ROW_NAMES = re.compile(r"#|id|index|unnamed: 0|__index_level_\d+__", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Rows:
    """A table from its first row on, without titles, units, totals and empty rows.

    `head` is a sample of the first rows, stripped of stray spaces. `rest` streams the lines
    after them, with their numbers, for `read_rows`.
    """

    delimiter: str
    head: list[Row]
    rest: Iterator[tuple[int, str]]


@contextmanager
def stream_rows(
    path: Path, *, encoding: str | None, decimal: str | None, sheet: str | None
) -> Iterator[Rows]:
    """The rows of a table of numbers, whose text is never all in memory."""
    if is_workbook(path):
        yield sheet_rows(path, sheet)
        return
    with stream_numbers(path, encoding) as text:
        yield split_rows(path, text, decimal=decimal)


def sheet_rows(path: Path, sheet: str | None) -> Rows:
    return split_rows(path, sheet_lines(path, sheet), delimiter="\t")


def split_rows(
    path: Path, text: Iterable[str], *, delimiter: str | None = None, decimal: str | None = None
) -> Rows:
    lines = iter(text)
    sample: list[str] = []
    while sum(bool(line.strip()) for line in sample) < _SAMPLE_LINES and (
        more := list(islice(lines, max(_SAMPLE_LINES, len(sample))))
    ):
        sample += more
    if any("\0" in line for line in sample):
        raise fault(path, "this is binary data, not a table")
    sample[:1] = [line.removeprefix("\ufeff") for line in sample[:1]]
    if sample and (declared := _DECLARED.fullmatch(sample[0])):
        delimiter, sample[0] = declared[1], "\n"
    delimiter = delimiter or find_delimiter(filterfalse(_COMMENT.match, sample), decimal)

    numbered = without_footer(path, enumerate(chain(sample, lines), 1))
    rows = islice(read_rows(path, numbered, delimiter), _SAMPLE_LINES)
    head = [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]
    head = _without_titles(head, sample, delimiter)
    if not head:
        raise fault(path, "the file has no rows")
    if len(head) > 2 and holds_units(head[1].cells, [row.cells for row in head[2:]]):
        remark = fault(path, "this row is taken for units, and left out", head.pop(1).line)
        warnings.warn(str(remark), stacklevel=2)
    return Rows(delimiter, head, numbered)


def fit_row(path: Path, row: Row, width: int, *, pad: bool) -> list[str]:
    """Exactly `width` cells. Only empty ones are cut, and only with `pad` are any added."""
    cells = row.cells
    if "".join(cells[width:]).strip() or (len(cells) < width and not pad):
        hint = ""
        if len(cells) > width:
            hint = "; a cell that holds the separator, as a decimal comma may, needs quotes"
        raise fault(path, f"expected {width} cells but found {len(cells)}{hint}", row.line)
    return cells[:width] + [""] * (width - len(cells))


def check_names(path: Path, header: Row) -> None:
    for name, count in Counter(filter(None, header.cells)).items():
        if count > 1:
            raise fault(path, f"{count} columns are named {quoted(name)}", header.line)


def names_the_rows(column: str) -> bool:
    return _ROW_NAMES.fullmatch(column.strip()) is not None


def is_comment(row: Row) -> bool:
    return row.cells[0].strip() == "#" or _COMMENT.match(row.cells[0]) is not None


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == SPACES:
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def read_rows(path: Path, lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """The rows that are not empty. No line is taken before its row is asked for."""
    taken: list[int] = []
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        for number, line in lines:
            taken.append(number)
            yield line
        ended = True

    try:
        for cells in _reader(watched(), delimiter):
            if ended:
                raise fault(path, "a quotation mark is opened and never closed", taken[0])
            if any(map(str.strip, cells)):
                yield Row(taken[0], cells)
            taken.clear()
    except csv.Error as error:
        raise fault(path, "a cell is too long; is a quotation mark left open?", taken[0]) from error


def _split_comment(text: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_reader([text], delimiter))]
    except csv.Error:  # too long for a cell, and so no header
        return []


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows[len(rows) // 2 :]))  # past any titles
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _without_titles(head: list[Row], sample: list[str], delimiter: str) -> list[Row]:
    table = [row.cells for row in head if not is_comment(row)] or [row.cells for row in head]
    width = _usual_width(table)
    filled = _usual_width([list(filter(None, cells)) for cells in table])
    tight_width = cache(partial(_width_without_phrases, sample))
    for index, row in enumerate(head):
        text = sample[row.line - 1] if row.line <= len(sample) else ""
        cells = row.cells
        following = head[index + 1 :]
        remark = _COMMENT.match(text)
        if remark:
            # NumPy and CloudCompare write the header as the last comment.
            text = text[remark.end() :]
            cells = _split_comment(text, delimiter)
            if not following or not any(map(is_word, cells)) or len(cells) != width:
                continue
            if is_comment(following[0]) or not any(map(is_number, following[0].cells)):
                continue
        if delimiter == SPACES and len(cells) > width:
            cells = re.split(r"\s{2,}|\t", text.strip())  # aligned names may hold single spaces
            cells = cells if len(cells) == width else row.cells
        if len(cells) == width - 1 > 1 and _counts_rows(following):
            cells = ["", *cells]  # R leaves out the name of its row numbers
        is_narrow = delimiter == "," and 1 < len(cells) < width and ", " not in text
        if is_narrow and len(cells) == tight_width():
            return [Row(row.line, cells), *following]  # a header over unquoted phrases
        if not _is_title(Row(row.line, cells), following, width, filled, delimiter):
            return [Row(row.line, cells), *following]
    return head


def _width_without_phrases(sample: list[str]) -> int:
    """A comma within a phrase has a space and a letter after it, unlike most separators."""
    return _usual_width([_TIGHT_COMMA.split(line) for line in sample if line.strip()])


def _counts_rows(rows: list[Row]) -> bool:
    return len(rows) > 1 and all(row.cells[0] == str(n) for n, row in enumerate(rows, 1))


def _is_title(row: Row, following: list[Row], width: int, filled: int, delimiter: str) -> bool:
    """Whether a row stands above a table of `width` columns, of which `filled` are in use."""
    cells = row.cells
    if not following or not any(map(is_word, cells)):
        return False
    below = following[0].cells
    if delimiter == "," and len(cells) < width <= 2 * len(cells) and _may_be_halves(below):
        return False  # a header over unquoted decimal commas, to be reported as that
    if len(cells) < filled or (delimiter == SPACES and len(cells) != width):
        return True
    named = sum(map(bool, cells)) + (cells[0] == "" and all(cells[1:filled]))
    if 2 * named <= filled:
        return True
    # As wide as the table, but set apart from another row of words that numbers follow.
    set_apart = following[0].line > row.line + 1 or (
        delimiter == SPACES and all(map(is_number, following[-1].cells))
    )
    return (
        set_apart
        and not any(map(is_number, below))
        and not all(is_unit(cell) or cell in DASHES for cell in below)
        and len(following) > 1
        and all(any(map(is_number, later.cells)) for later in following[1:])
        and all(map(is_word, below[1:filled]))
    )


def _may_be_halves(cells: list[str]) -> bool:
    """Whether some number could have been cut in two at a decimal comma."""
    return any(a.lstrip("+-").isdigit() and b.isdigit() for a, b in pairwise(cells))

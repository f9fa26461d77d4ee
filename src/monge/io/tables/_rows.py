"""Delimited text to rows of cells: what separates them, and where the table starts."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from monge.io._errors import fault, quoted
from monge.io.tables._numbers import is_number, is_word

SPACES = " "  # as a delimiter: any run of spaces and tabs
_SAMPLE_LINES = 200
_COMMENT = re.compile(r"\s*(#+(\s|$)|//)")
_DECLARED = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_ROW_NAMES = re.compile(r"#|id|index|unnamed: 0|__index_level_\d+__", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Rows:
    """A table from its first row on, without titles and empty rows.

    `head` is a sample of the first rows, stripped of stray spaces. `rest` streams the lines
    after them, with their numbers, for `read_rows`.
    """

    delimiter: str
    head: list[Row]
    rest: Iterator[tuple[int, str]]


def split_rows(path: Path, text: Iterable[str], *, decimal: str | None = None) -> Rows:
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
    else:
        delimiter = _find_delimiter(sample, decimal)

    numbered = enumerate(chain(sample, lines), 1)
    rows = islice(read_rows(path, numbered, delimiter), _SAMPLE_LINES)
    head = [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]
    head = _without_titles(head, sample, delimiter)
    if not head:
        raise fault(path, "the file has no rows")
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


def _split_sample(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        rows = [[cell.strip() for cell in cells] for cells in _reader(lines, delimiter)]
    except csv.Error:  # a long line that this delimiter does not cut
        return []
    return [cells for cells in rows if any(cells)]


def _later_half(rows: list[list[str]]) -> list[list[str]]:
    """Rows that are taken to be past any titles."""
    return rows[len(rows) // 2 :]


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, _later_half(rows)))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _find_delimiter(sample: list[str], decimal: str | None) -> str:
    """The separator that cuts the most lines alike, with decimal commas not counted as one."""
    lines = [line for line in sample if not _COMMENT.match(line)]
    tables = {delimiter: _split_sample(lines, delimiter) for delimiter in "\t;|, "}
    widths = {delimiter: _usual_width(rows) for delimiter, rows in tables.items()}

    def evenness(delimiter: str) -> int:
        return sum((len(row) > 1) + (len(row) == widths[delimiter]) for row in tables[delimiter])

    rival = max((mark for mark in "\t;|" if widths[mark] > 1), key=evenness, default=SPACES)
    if widths[","] > 1 and decimal != ",":
        cut = [line for line in lines if line.count(",") == widths[","] - 1]
        cells = [cell for row in _split_sample(cut, rival) for cell in row if "," in cell]
        only_decimal = widths[rival] > 1 and cells and all(map(_is_decimal, cells))
        if not only_decimal and (rival == SPACES or evenness(",") > evenness(rival)):
            return ","
    if widths[SPACES] < 2 and rival == SPACES:
        # One column, unless it is a table whose rows mostly stop after their first cell.
        marks = (mark for mark in ";," if lines and mark in lines[0] and mark in "".join(lines[1:]))
        return next(marks, "\t") if decimal != "," else "\t"
    last = tables[SPACES][-1] if tables[SPACES] else []
    if rival == "\t" and all(map(is_number, last)) and any(map(is_word, tables["\t"][-1])):
        return SPACES  # numbers with tabs between some and spaces between others
    if rival == SPACES and len(tables[SPACES][0]) == 1 and not any(map(is_number, last)):
        return "\t"  # one column of text with spaces in it
    return rival


def _is_decimal(cell: str) -> bool:
    return is_number(cell) and not cell.startswith(",")


def _without_titles(head: list[Row], sample: list[str], delimiter: str) -> list[Row]:
    table = [row.cells for row in head if not is_comment(row)] or [row.cells for row in head]
    width = _usual_width(table)
    filled = _usual_width([list(filter(None, cells)) for cells in table])
    for index, row in enumerate(head):
        text = sample[row.line - 1] if row.line <= len(sample) else ""
        cells = row.cells
        following = head[index + 1 :]
        remark = _COMMENT.match(text)
        if remark:
            # NumPy and CloudCompare write the header as the last comment.
            text = text[remark.end() :]
            cells = next(iter(_split_sample([text], delimiter)), [])
            if not following or not any(map(is_word, cells)) or len(cells) != width:
                continue
            if is_comment(following[0]) or not any(map(is_number, following[0].cells)):
                continue
        if delimiter == SPACES and len(cells) > width:
            cells = re.split(r"\s{2,}|\t", text.strip())  # aligned names may hold single spaces
            cells = cells if len(cells) == width else row.cells
        if len(cells) == width - 1 > 1 and _counts_rows(following):
            cells = ["", *cells]  # R leaves out the name of its row numbers
        if not _is_title(Row(row.line, cells), following, width, filled, delimiter):
            return [Row(row.line, cells), *following]
    return head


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
        and len(following) > 1
        and all(any(map(is_number, later.cells)) for later in following[1:])
        and all(map(is_word, below[1:filled]))
    )


def _may_be_halves(cells: list[str]) -> bool:
    """Whether some number could have been cut in two at a decimal comma."""
    return any(a.lstrip("+-").isdigit() and b.isdigit() for a, b in pairwise(cells))

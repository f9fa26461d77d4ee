"""What separates the cells of a table."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile

from monge.io.tables._parsing.numbers import is_number, is_word

SPACES = " "  # as a delimiter: any run of spaces and tabs
_MARKS = "\t;|,"
_SNIFFED_LINES = 20
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"]*+(?:""[^"]*+)*+"')


def find_delimiter(sample: Iterable[str], decimal: str | None) -> str:
    """The mark that runs most evenly through the table, header and all. CleverCSV breaks ties.

    Given every mark, it would cut at decimal commas, and at spaces and lists within the cells.
    """
    text = _QUOTED.sub("q", "".join(sample))  # a quoted cell may hold marks and line breaks
    lines = [line.strip(" ") for line in text.split("\n") if line.strip()] or [""]
    if not any("\t" in line.strip() for line in lines):  # tabs at the ends alone are padding
        lines = [line.strip() for line in lines]
    body = lines[len(lines) // 2 :]  # past any titles
    marks = [mark for mark in _MARKS if 2 * sum(mark in line for line in body) >= len(body)]
    if "," in marks and _has_decimal_commas(lines, marks):
        decimal = ","
    marks = [mark for mark in marks if mark != decimal]
    if not marks or _mixes_tabs_and_spaces(body[-1]):
        return _spaces_or_none(lines, decimal)
    evenness = {mark: _evenness(lines, mark) for mark in marks}
    marks = [mark for mark in marks if evenness[mark] == max(evenness.values())]
    if len(marks) == 1 or marks[0] == "\t":  # no cell holds a tab
        return marks[0]
    from clevercsv import Detector  # slow to load

    dialect = Detector().detect("\n".join(lines[-_SNIFFED_LINES:]), marks, method="consistency")
    return (dialect and dialect.delimiter) or marks[0]


def _evenness(lines: list[str], mark: str) -> tuple[int, bool, bool]:
    """Neighbouring lines count if both have the mark, and again if they have as many.

    Of two even marks, one that ends the rows is more likely the separator, and one that is always
    followed by a space is punctuation.
    """
    counts = pairwise(line.count(mark) for line in lines)
    score = sum(1 + (upper == lower) for upper, lower in counts if upper and lower)
    ends_rows = lines[0].endswith(mark) and lines[-1].endswith(mark)
    return score, ends_rows, any(line.count(mark) > line.count(f"{mark} ") for line in lines)


def _has_decimal_commas(lines: list[str], marks: list[str]) -> bool:
    """A header with as many commas as the rows says no, unless they are those of a phrase."""
    other, middle = next((mark for mark in marks if mark != ","), None), len(lines) // 2
    usual = lines[-1].count(",")
    above = takewhile(lambda line: line.count(",") == usual, reversed(lines[:middle]))
    rows = [line.split(other) for line in above if not (other and ", " in line)]
    rows += [line.split(other) for line in lines[middle:]]
    cells = (cell.strip() for row in rows for cell in row if "," in cell)
    return len(rows[-1]) > 1 and all(is_number(cell) and cell[0] != "," for cell in cells)


def _mixes_tabs_and_spaces(line: str) -> bool:
    cells = [cell.strip() for cell in line.split("\t")]
    return len(cells) > 1 and any(map(is_word, cells)) and all(map(is_number, line.split()))


def _spaces_or_none(lines: list[str], decimal: str | None) -> str:
    last, rest = lines[-1].split(), "".join(lines[1:])
    if len(last) > 1 and not any(map(is_word, last[1:])):
        return SPACES
    # Most rows may stop after their first cell, or be a long footer.
    for mark in _MARKS:
        if mark in lines[0] and mark in rest and mark != decimal:
            return mark
    return SPACES if len(last) > 1 and (" " in lines[0] or any(map(is_number, last))) else "\t"

"""Numbers as people spell them: with either decimal mark, and digits in groups."""

from __future__ import annotations

import re
from collections.abc import Iterable

_MISSING = re.compile(r"[+-]?(nan|(?P<infinite>inf(inity)?))|na|n/a|#n/a|null|", re.IGNORECASE)
_SPACERS = " '’\u00a0\u2009\u202f"


def _spelling(mark: str, spacers: str, fraction: str) -> re.Pattern[str]:
    groups = rf"[1-9][0-9]{{0,2}}([{spacers}])[0-9]{{3}}(?:\1[0-9]{{3}})*"
    digits = rf"(?:{groups}|[0-9]+)(?:[{mark}][0-9]{fraction})?|[{mark}][0-9]+"
    return re.compile(rf"[+−-]?(?:{digits})(?:[eE][+−-]?[0-9]+)?")


_SPELLING = {".": _spelling(".", "," + _SPACERS, "*"), ",": _spelling(",", "." + _SPACERS, "+")}
_TO_PLAIN = {
    ".": str.maketrans("−", "-", "," + _SPACERS),
    ",": str.maketrans("−,", "-.", "." + _SPACERS),
}


class AmbiguousNumberError(ValueError):
    """A cell such as 1,234, with nothing else to show which mark is decimal."""

    def __init__(self, cell: str) -> None:
        low, high = sorted((to_number(cell, mark) or 0.0 for mark in ".,"), key=abs)
        super().__init__(f"{cell!r} could be {low:g} or {high:g}")
        self.cell = cell


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLING.values())


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or a word that programs write in place of a finite number."""
    return _MISSING.fullmatch(cell) is not None


def is_infinite(cell: str) -> bool:
    return (match := _MISSING.fullmatch(cell)) is not None and match["infinite"] is not None


def is_word(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def to_number(cell: str, mark: str) -> float | None:
    return float(cell.translate(_TO_PLAIN[mark])) if _SPELLING[mark].fullmatch(cell) else None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark shown by the first cell that reads one way only; None if no cell has a mark."""
    doubtful, whole = None, False
    for cell in cells:
        if "." not in cell and "," not in cell:
            whole = whole or bool(cell)
            continue
        marks = [mark for mark, spelling in _SPELLING.items() if spelling.fullmatch(cell.strip())]
        if len(marks) == 1:
            return marks[0]
        if marks and (doubtful is None or "," in cell):
            doubtful = cell.strip()
    if doubtful is None:
        return None
    # Spreadsheets separate by semicolons where the comma is decimal and the point marks thousands.
    if "," in doubtful and delimiter == ";":
        return ","
    if "." in doubtful and not (delimiter == ";" and whole):
        return "."
    raise AmbiguousNumberError(doubtful)

"""A row of units under a table's header."""

from __future__ import annotations

import re
from collections.abc import Sequence

from monge.io.tables._parsing.numbers import is_number, is_word

DASHES = {"", "-", "–"}
_BLANKS = {*DASHES, "unit", "units"}
_UNIT = re.compile(
    r"[(\[].+[)\]]|%|[$€£]|°.*|(?i:usd|eur|gbp|sec|min|(year|month|week|day|hour|second|degree)s?)"
    r"|([kcmµμun]?(m|g|mol|Hz|Pa)|[dmµμu][lL]|[mµμun][sMV])(\^?[23²³])?(/\S+)?"
)


def is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None


def holds_units(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds nothing but units, one of them over a column of nothing but numbers.

    A dash says that there is no unit, or else no value, so it counts only in a row of dashes.
    """
    are_dashes = set(cells) <= DASHES
    columns = (
        [cell for row in below for cell in row[i : i + 1]]
        for i, cell in enumerate(cells)
        if are_dashes or is_unit(cell)
    )
    return all(is_unit(cell) or cell.lower() in _BLANKS for cell in cells) and any(
        any(map(is_number, column)) and not any(map(is_word, column)) for column in columns
    )

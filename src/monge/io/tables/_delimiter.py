"""What separates the cells of a table."""

from __future__ import annotations

import re
from collections.abc import Iterable

from monge.io.tables._numbers import is_number, is_word

SPACES = " "  # as a delimiter: any run of spaces and tabs
_SNIFFED_LINES = 20
_CERTAIN_CUT = re.compile(r"[\t;|]|\D,|,\D")  # a comma between digits may be decimal
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')


def find_delimiter(sample: Iterable[str], decimal: str | None) -> str:
    """A table of one column gets a tab."""
    masked = re.sub(" +", " ", _QUOTED_CELL.sub("x", "".join(sample)))
    lines = [line.strip(" ") for line in masked.split("\n") if line.strip()] or [""]
    candidates = _candidates(lines, decimal)
    if len(candidates) < 2:
        return candidates or "\t"
    from clevercsv import Detector  # takes a quarter of a second

    dialect = Detector().detect("\n".join(lines[-_SNIFFED_LINES:]), candidates)  # past any titles
    return (dialect and dialect.delimiter) or candidates[0]


def _candidates(lines: list[str], decimal: str | None) -> str:
    """The sniffer prefers whatever cuts most, so it is not offered marks that stand in cells."""
    last = lines[-1]
    numbers = list(map(is_number, last.split()))
    if all(numbers) and any(is_word(cell.strip()) for cell in last.split("\t")):
        return SPACES  # perhaps mixed with tabs, or between decimal commas
    uses = {mark: sum(mark in line for line in lines) for mark in "\t;,|" if mark != decimal}
    most = max(uses.values())
    marks = [mark for mark, count in uses.items() if count and (mark in "\t;" or count == most)]
    cut = sum(bool(_CERTAIN_CUT.search(line)) for line in lines[-_SNIFFED_LINES:])
    if 2 * cut <= len(lines[-_SNIFFED_LINES:]) and (" " in lines[0] or any(numbers)):
        marks += [SPACES] * (" " in last)
    return "".join(marks)

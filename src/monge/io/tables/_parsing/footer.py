"""What stands below a table: a row of totals, or the end of a Markdown block."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from monge.io._errors import fault

Line = tuple[int, str]

_HELD_LINES = 100
_EMPTY = re.compile(r'[\s,;|"]*')
_FENCE = re.compile(r"```\s*")
_TOTALS = re.compile(r'"?((grand )?totals?|sum):?["\s,;|]+[-.]?\d[-+e\d\s.,;|"]*', re.IGNORECASE)


def without_footer(path: Path, lines: Iterator[Line]) -> Iterator[Line]:
    return chain.from_iterable(_blocks(path, lines))


def _blocks(path: Path, lines: Iterator[Line]) -> Iterator[list[Line]]:
    """The last lines are held back in bulk, which costs a long table nothing."""
    held: list[Line] = []
    while more := list(islice(lines, _HELD_LINES)):
        yield held[:-_HELD_LINES]
        held = held[-_HELD_LINES:] + more
    filled = [line for line in held if not _EMPTY.fullmatch(line[1])]
    if filled and _FENCE.fullmatch(filled[-1][1]):
        held.remove(filled.pop())
    # Where other rows begin with such a word too, it is a name.
    if len(filled) > 2 and [line for line in filled if _TOTALS.fullmatch(line[1])] == filled[-1:]:
        held.remove(filled[-1])
        remark = fault(path, "this last row is taken for totals, and left out", filled[-1][0])
        warnings.warn(str(remark), stacklevel=2)
    yield held

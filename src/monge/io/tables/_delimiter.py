"""What separates the cells of a table."""

from __future__ import annotations

import re
from collections.abc import Iterable

from monge.io.tables._numbers import is_number, is_word

SPACES = " "  # as a delimiter: any run of spaces and tabs
_SNIFFED_LINES = 20
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')


def find_delimiter(sample: Iterable[str], decimal: str | None) -> str:
    """Judged by the last lines of the sample, which are past any titles. One column gets a tab."""
    text = re.sub(" +", " ", _QUOTED_CELL.sub("x", "".join(sample)))
    lines = [line.strip(" ") for line in text.split("\n") if line.strip()] or [""]
    text, words = "\n".join(lines[-_SNIFFED_LINES:]), lines[-1].split()
    # The sniffer knows neither tabs mixed with spaces, nor decimal commas between spaces.
    if all(map(is_number, words)) and any(is_word(cell.strip()) for cell in lines[-1].split("\t")):
        return SPACES
    spaced = " " in lines[0] or any(map(is_number, words))  # else the spaces are within cells
    marks = [mark for mark in "\t;|" + "," * (decimal != ",") + SPACES * spaced if mark in text]
    if len(marks) < 2:
        return "".join(marks) or "\t"
    from clevercsv import Detector  # takes a quarter of a second

    dialect = Detector().detect(text, marks)
    return (dialect and dialect.delimiter) or marks[0]

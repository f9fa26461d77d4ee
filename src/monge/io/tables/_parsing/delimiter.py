"""What separates the cells of a table."""

from __future__ import annotations

from collections.abc import Iterable

from monge.io.tables._parsing.numbers import is_number, is_word

SPACES = " "  # as a delimiter: any run of spaces and tabs
_SNIFFED_LINES = 20


def find_delimiter(sample: Iterable[str], decimal: str | None) -> str:
    """CleverCSV chooses, but it would cut at decimal commas and at the spaces within names."""
    lines = [line.strip() for line in sample if line.strip()] or [""]
    first, last, sniffed = lines[0], lines[-1], lines[-_SNIFFED_LINES:]  # past any titles
    for mark in "\t;| ":
        cells = last.split(None if mark == SPACES else mark)
        if all(mark in line for line in sniffed) and not any(is_word(c.strip()) for c in cells):
            return mark
    text = "\n".join(sniffed)
    marks = [mark for mark in "\t;,|" if mark in text and mark != decimal]
    commas_throughout = "," in marks and all("," in line for line in (*lines[:2], last))
    if not (commas_throughout or any(mark in last for mark in "\t;|")):
        marks += [SPACES] * (" " in first or any(map(is_number, last.split()[1:])))
    if len(marks) < 2:
        return "".join(marks) or "\t"
    from clevercsv import Detector  # slow to load

    dialect = Detector().detect(text, marks, method="consistency")
    return (dialect and dialect.delimiter) or marks[0]

"""A copy of a table's file in which some cells differ, and no other byte."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from monge.io._text import read_verbatim
from monge.io.output._write import whole_file
from monge.io.tables._delimiter import SPACES


def write_patched(
    table: pd.DataFrame, changes: Iterable[tuple[int, str, str]], out: Path, *, encoding: str | None
) -> None:
    """`table` comes from `read_table` by line, and a change is a line, a column and its text."""
    text, encoding = read_verbatim(Path(table.attrs["path"]), encoding)
    lines, delimiter = list(io.StringIO(text, newline="")), table.attrs["delimiter"]
    positions = dict(zip(table.columns, table.attrs["positions"], strict=True))
    by_line: dict[int, dict[int, str]] = defaultdict(dict)
    for line, column, cell in changes:
        by_line[line][positions[column]] = cell
    following = dict(zip(table.index, [*table.index[1:], len(lines) + 1], strict=True))
    for line, cells in by_line.items():
        # A quoted cell may run over several lines.
        span = slice(line - 1, following[line] - 1)
        record = _patched("".join(lines[span]), cells, delimiter)
        lines[span] = [record] + [""] * (span.stop - line)
    content = "".join(lines).encode(encoding)
    with whole_file(out) as file:
        file.write(content)


def _patched(record: str, cells: dict[int, str], delimiter: str) -> str:
    marks = " \t" if delimiter == SPACES else re.escape(delimiter)
    padding = "[ \t]*" if delimiter == SPACES else " *"
    pattern = re.compile(rf'({padding})((?:"(?:[^"]|"")*")?[^{marks}\r\n]*)([{marks}]?)')
    parts, start, last = [], 0, max(cells)
    for position in range(last + 1):
        found = pattern.match(record, start)
        lead, old, mark = found.groups() if found else ("", "", "")
        start += len(lead + old + mark)
        if position in cells:
            new = cells[position]
            special = re.search(f'["\r\n{marks}]', new) or (delimiter == SPACES and not new)
            if old.startswith('"') or special:
                new = '"' + new.replace('"', '""') + '"'
            old = new + old[len(old.rstrip()) :]
        parts += [lead, old, mark or (delimiter if position < last else "")]
    return "".join(parts) + record[start:]

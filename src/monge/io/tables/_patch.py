"""A copy of a table's file in which some cells differ, and nothing else."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from monge.io._text import read_verbatim
from monge.io.output._write import whole_file, write_table
from monge.io.tables._parsing.delimiter import SPACES
from monge.io.tables._parsing.workbook import find_sheets, is_workbook, open_workbook

Change = tuple[int, str, str]  # a line, a column and the cell's new text


def write_patched(
    table: pd.DataFrame,
    changes: Iterable[Change],
    out: Path,
    *,
    encoding: str | None,
    sheet: str | None,
) -> None:
    """`table` comes from `read_table` by line. A sheet may be written as a workbook or as text."""
    if not is_workbook(Path(table.attrs["path"])):
        _patch_text(table, changes, out, encoding)
    elif is_workbook(out):
        _patch_workbook(table, changes, out, sheet)
    else:
        table = table.copy()
        for line, column, cell in changes:
            table.at[line, column] = cell
        write_table(table, out)


def _patch_workbook(
    table: pd.DataFrame, changes: Iterable[Change], out: Path, sheet: str | None
) -> None:
    """Formulas become their values, so that no other cell changes when the copy is opened."""
    path, content = Path(table.attrs["path"]), io.BytesIO()
    numbers = {name: i + 1 for name, i in zip(table.columns, table.attrs["positions"], strict=True)}
    with open_workbook(path, read_only=False) as book:
        page = find_sheets(path, book, sheet)[0]

        @cache
        def originals(column: str) -> dict[str, Any]:
            """A value that the column already holds keeps its type: a number, a date or text."""
            cells = (page.cell(line, numbers[column]) for line in table.index)
            return dict(zip(table[column], map(copy, cells), strict=True))

        for line, column, text in changes:
            like, cell = originals(column).get(text), page.cell(line, numbers[column])
            if like is None:  # only numbers are made anew
                cell.value = float(text.replace(",", "."))
            else:
                cell.value, cell.data_type = like.value, like.data_type
                cell.number_format = like.number_format
        book.save(content)
    with whole_file(out) as file:
        file.write(content.getvalue())


def _patch_text(
    table: pd.DataFrame, changes: Iterable[Change], out: Path, encoding: str | None
) -> None:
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

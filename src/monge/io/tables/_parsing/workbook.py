"""Excel workbooks. A sheet is read as the text that Excel would export, so the same rules hold."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from monge.io._errors import fault, listed, quoted, reading
from monge.io._text import folded

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_MOST_UNPACKED_BYTES = 500_000_000
_MOST_CELLS = 20_000_000


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def sheet_lines(path: Path, sheet: str | None) -> io.StringIO:
    """A line of tab-separated text for each row, so that lines and rows share their numbers."""
    rows: list[list[str]] = []
    width = 0
    with open_workbook(path, read_only=True) as book:
        chosen, *others = find_sheets(path, book, sheet)
        for cells in chosen.iter_rows():
            rows.append(list(map(cell_text, cells)))
            while rows[-1] and not rows[-1][-1]:
                rows[-1].pop()
            width = max(width, len(rows[-1]))
            if len(rows) * max(width, 1) > _MOST_CELLS:
                raise fault(path, f"the sheet is over the limit of {_MOST_CELLS:,} cells")
    if others:
        names = listed(other.title for other in others)
        remark = f"the sheet {quoted(chosen.title)} is read; `sheet` can name {names}"
        warnings.warn(f"{path}: {remark}", stacklevel=2)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    text.seek(0)
    return text


@contextmanager
def open_workbook(path: Path, *, read_only: bool) -> Iterator[Any]:
    """Formulas give the values that they had when the file was saved."""
    from openpyxl import load_workbook

    with reading(path, "Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and the like
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise fault(path, "unpacked, the workbook is over the limit of 500 MB")
        with closing(load_workbook(path, read_only=read_only, data_only=True)) as book:
            for sheet in book.worksheets if read_only else ():
                sheet.reset_dimensions()  # some programs state them wrongly
            yield book


def find_sheets(path: Path, book: Any, wanted: str | None) -> list[Any]:
    """The sheet of this name or number; or else all that show anything, cover pages last."""
    sheets = book.worksheets
    if wanted is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        if filled := [sheet for sheet in visible if any(map(any, sheet.values))]:
            return sorted(filled, key=_is_cover_page)
        raise fault(path, "every sheet is empty")
    by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name |= {folded(sheet.title): sheet for sheet in sheets}
    if (found := by_name.get(folded(str(wanted)))) is None:
        names = listed(sheet.title for sheet in sheets)
        raise fault(path, f"there is no sheet {quoted(str(wanted))}; the sheets are {names}")
    return [found]


def _is_cover_page(sheet: Any) -> bool:
    rows = (row for row in sheet.values if len(row) - row.count(None) > 1)
    return len(list(islice(rows, 2))) < 2


def cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if re.fullmatch("0+", cell.number_format or ""):  # a code, such as 007
            return str(value).zfill(len(cell.number_format))
        case float():
            return repr(value).removesuffix(".0")
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
    return re.sub(r"\s*[\r\n]\s*", " ", str(value)).strip()

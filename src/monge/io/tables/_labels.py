"""Join the rows of a label table to files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from os.path import abspath, relpath
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.io.tables._table import Spellings, find_column, table_fault

_FILE_HEADERS = {"file", "filename", "file name", "file_name", "path"}


class _Fit(NamedTuple):
    """How well a name fits a file, most telling first."""

    folders: int
    extension: bool
    whole_path: bool
    letter_case: bool


@dataclass(frozen=True)
class LabelMatch:
    """`rows` holds each file's position in the table, or None; `unmatched_rows` the names left."""

    rows: list[int | None]
    unmatched_rows: list[str]
    file_column: str


def match_labels(
    files: Sequence[Path], root: Path, table: pd.DataFrame, *, file_column: str | None = None
) -> LabelMatch:
    """Find each file's row, by its name with or without folders and extension, in any case."""
    index = _FileIndex(files, root)
    if file_column is None:
        file_column = _find_file_column(table, index)
    else:
        file_column = find_column(table, file_column, "file_column")
    names = list(table[file_column])

    claims: dict[int, dict[int, _Fit]] = defaultdict(dict)
    for row, name in enumerate(names):
        fits = index.fits(name)
        best = _best(fits)
        if len(best) > 1:
            shown = listed(index.shown[file] for file in best)
            raise table_fault(table, f"{quoted(name)} could be any of {shown}; give its path")
        for file in best:
            claims[file][row] = fits[file]

    rows: list[int | None] = [None] * len(files)
    for file, fits in claims.items():
        # A row gives way to a better one only if it names a folder that the file is not in.
        most = max(fit.folders for fit in fits.values())
        rivals = [row for row, fit in fits.items() if fit.folders in (most, _folders(names[row]))]
        if len(rivals) > 1:
            twice = listed(names[row] for row in rivals)
            raise table_fault(table, f"{quoted(index.shown[file])} has several rows: {twice}")
        rows[file] = rivals[0]
    used = set(rows)
    unmatched = [name for row, name in enumerate(names) if name and row not in used]
    return LabelMatch(rows, unmatched, file_column)


def match_names(names: Sequence[str], table: pd.DataFrame, column: str) -> LabelMatch:
    """Find each name's row, in another letter case too where only one name fits."""
    cells, exact, spellings = list(table[column]), set(names), Spellings(names)
    rows: dict[str, int] = {}
    unmatched = []
    for row, cell in enumerate(cells):
        if (name := spellings.of(cell)) not in exact:
            unmatched += [cell] * bool(cell)
        elif rows.setdefault(name, row) != row:
            raise table_fault(table, f"{quoted(name)} has several rows")
    return LabelMatch([rows.get(name) for name in names], unmatched, column)


def _parts(name: str) -> list[str]:
    """The steps of a path with either slash, from the file up."""
    steps = [folded(step) for step in name.replace("\\", "/").split("/")]
    return [step for step in reversed(steps) if step not in ("", ".", "..")]


def _folders(name: str) -> int:
    return len(_parts(name)) - 1


def _best(fits: dict[int, _Fit]) -> list[int]:
    top = max(fits.values(), default=None)
    return [key for key, fit in fits.items() if fit == top]


class _FileIndex:
    def __init__(self, files: Sequence[Path], root: Path) -> None:
        self.files = files
        self.shown = [Path(relpath(file, root)).as_posix() for file in files]
        self.depths = [_folders(name) for name in self.shown]
        self.parts = [_parts(abspath(file)) for file in files]  # noqa: PTH100 (links keep their names)
        self.by_name: dict[str, list[int]] = defaultdict(list)
        for position, file in enumerate(files):
            for key in {folded(file.name), folded(file.stem)}:
                self.by_name[key].append(position)

    def fits(self, name: str) -> dict[int, _Fit]:
        """The files that a name may mean. Its folders must agree with those below the root."""
        if not (parts := _parts(name)):
            return {}
        fits = {}
        for position in self.by_name.get(parts[0], ()):
            file, own = self.files[position], self.parts[position]
            shared = sum(takewhile(bool, map(eq, parts[1:], own[1:])))
            if shared >= min(len(parts) - 1, self.depths[position]):
                same_case = name.strip().endswith((file.name, file.stem))
                whole = shared >= self.depths[position]
                fits[position] = _Fit(shared, parts[0] == own[0], whole, same_case)
        return fits


def _find_file_column(table: pd.DataFrame, index: _FileIndex) -> str:
    """The column that names the most files."""
    matches = {}
    for column in table.columns:
        best = {name: _best(index.fits(name)) for name in set(table[column])}
        matches[column] = [best[name] for name in table[column]]
    # A name that fits many files, as a number repeated in every folder does, counts for one.
    counts = {name: len({files[0] for files in rows if files}) for name, rows in matches.items()}
    most = max(counts.values(), default=0)
    if most == 0:
        examples = listed(index.shown[:2])
        cause = f"no column names the files, such as {examples}"
        raise table_fault(table, f"{cause}; the columns are {listed(table.columns)}")
    tied = [column for column, count in counts.items() if count == most]
    tied = [column for column in tied if folded(column) in _FILE_HEADERS] or tied
    if any(matches[column] != matches[tied[0]] for column in tied):
        raise table_fault(table, f"the columns {listed(tied)} all name files; say which to use")
    return str(tied[0])

"""What is known about each file: its label, its group and its batch."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os.path import commonpath
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from monge._base.checks import Flags, Integers
from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.io.tables._labels import LabelMatch, match_labels, match_names
from monge.io.tables._parsing.numbers import is_missing, is_number
from monge.io.tables._table import find_column, parse_numbers, table_fault
from monge.study._settings import SIZE, Labelling

SMALLEST_CLASS = 3
_MOST_LEVELS = 5
_GAPS = ("NA", "N/A", "#N/A", "NaN", "nan")


@dataclass(frozen=True)
class Labels:
    """Text for each file, "" where it is unknown. `numbers` is set for a continuous target."""

    target: str | None
    text: np.ndarray
    has_row: Flags
    numbers: np.ndarray | None = None
    groups: np.ndarray | None = None
    batches: np.ndarray | None = None
    unmatched_rows: tuple[str, ...] = ()
    group_column: str | None = None
    batch_column: str | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # all the table's, as text
    covariates: dict[str, np.ndarray] = field(default_factory=dict)  # numbers, or text
    size_name: str | None = None  # set if the clouds' own size is a covariate

    def take(self, rows: Sequence[int] | Integers) -> Labels:
        arrays = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        covariates = {name: cells[rows] for name, cells in self.covariates.items()}
        return replace(self, columns=columns, covariates=covariates, **arrays)  # type: ignore[arg-type]

    @property
    def known(self) -> Flags:
        return self.text != "" if self.numbers is None else np.isfinite(self.numbers)

    @property
    def small_classes(self) -> dict[str, int]:
        sizes = Counter(self.text[self.known] if self.numbers is None else ())
        return {name: sizes[name] for name in sorted(sizes) if sizes[name] < SMALLEST_CLASS}


def no_labels(count: int) -> Labels:
    return Labels(None, np.full(count, "", dtype=object), np.ones(count, dtype=bool))


def labels_from_folders(files: Sequence[Path]) -> Labels:
    """Each file's first folder below the one that they all share."""
    shared = Path(commonpath([file.absolute().parent for file in files]))
    steps = [file.absolute().relative_to(shared).parts for file in files]
    text = np.array([parts[0] if len(parts) > 1 else "" for parts in steps], dtype=object)
    labels = Labels("folder", text, np.ones(len(files), dtype=bool))
    # One folder for each specimen, or one folder in all, says nothing about classes.
    n_classes = len(set(text) - {""}) - len(labels.small_classes)
    return labels if n_classes > 1 else no_labels(len(files))


def labels_from_table(
    files: Sequence[Path], root: Path, table: pd.DataFrame, settings: Labelling
) -> Labels:
    match = match_labels(files, root, table, file_column=settings.file_column)
    return _matched_labels([file.name for file in files], table, match, settings)


def labels_by_name(names: list[str], table: pd.DataFrame, settings: Labelling) -> Labels:
    match = match_names(names, table, find_column(table, str(settings.file_column), "file_column"))
    return _matched_labels(names, table, match, settings)


def labels_in_order(
    names: list[str], table: pd.DataFrame, settings: Labelling, *, name_column: str = ""
) -> Labels:
    """From a table with a row for each cloud."""
    if len(table) != len(names):
        raise ValueError(f"`labels` has {len(table)} entries for {len(names)} clouds")
    match = LabelMatch(list(range(len(names))), [], name_column)
    return _matched_labels(names, table, match, settings)


def _matched_labels(
    names: list[str], table: pd.DataFrame, match: LabelMatch, settings: Labelling
) -> Labels:
    def per_file(cells: Sequence[object], missing: object) -> np.ndarray:
        return np.array([missing if row is None else cells[row] for row in match.rows], object)

    def column(name: str) -> np.ndarray:
        # An accent can be stored in two ways that look the same.
        return per_file([normalize("NFC", cell) for cell in table[find_column(table, name)]], "")

    def covariate(name: str) -> np.ndarray:
        numbers = _as_numbers(table[name], None, "is neither numbers nor levels", "")
        if numbers is not None:
            return per_file(list(numbers), np.nan).astype(float)
        return np.array(["" if cell in _GAPS else cell for cell in column(name)], object)

    if all(row is None for row in match.rows):
        raise ValueError(
            f"`labels` names none of the clouds, such as {listed(names[:2])}; it has"
            f" {listed(match.unmatched_rows, 3) or 'no names'}"
        )
    for name, keyword in settings.columns.items():
        find_column(table, name, keyword)
    has_size = SIZE in map(folded, table.columns)
    asked = [name for name in settings.covariates if has_size or folded(name) != SIZE]
    covariates = [find_column(table, name) for name in asked]
    target = _target_column(table, [match.file_column, *covariates], settings)
    if target in covariates:
        raise ValueError(f"{quoted(target)} is the `target`, and cannot be one of the `covariates`")
    numbers = _as_numbers(
        table[target], settings.task, "cannot be regressed", ", or give `task='classify'`"
    )
    labels = Labels(
        target,
        column(target),
        np.array([row is not None for row in match.rows]),
        None if numbers is None else per_file(list(numbers), np.nan).astype(float),
        None if settings.group is None else column(settings.group),
        None if settings.batch is None else column(settings.batch),
        tuple(match.unmatched_rows),
        settings.group,
        settings.batch,
        {name: column(name) for name in table.columns if name != match.file_column},
        {name: covariate(name) for name in covariates},
        SIZE if len(asked) < len(settings.covariates) else None,
    )
    if labels.groups is not None and (lost := labels.known & (labels.groups == "")).any():
        shown = listed(name for name, is_lost in zip(names, lost, strict=True) if is_lost)
        raise table_fault(table, f"the `group` column is empty for {shown}")
    for cells in (labels.text, labels.groups):
        _warn_of_near_twins(() if cells is None else cells)
    return labels


def _target_column(table: pd.DataFrame, used: list[str], settings: Labelling) -> str:
    if settings.target is not None:
        return find_column(table, settings.target)
    taken = {find_column(table, name) for name in (settings.group, settings.batch) if name}
    free = [name for name in table.columns if name not in {*used, *taken}]
    if len(free) != 1:
        raise table_fault(table, f"give `target`; the columns are {listed(table.columns)}")
    return str(free[0])


def _as_numbers(column: pd.Series, task: str | None, flaw: str, remedy: str) -> np.ndarray | None:
    """The column as measurements, or None if it holds classes. The texts are for an error."""
    if task == "classify":
        return None
    given = [cell for cell in column if not is_missing(cell)]
    numbers = parse_numbers(column.mask(column.map(is_missing), ""))
    if numbers is not None:
        return numbers if task or _is_continuous(numbers[np.isfinite(numbers)]) else None
    words = [cell for cell in given if not is_number(cell)]
    measured = len(set(given) - set(words)) > max(SMALLEST_CLASS, len(given) / 2)
    if task or (words and measured):
        found = listed(dict.fromkeys(words or given), most=5) or "no values"
        cause = f"the column {quoted(str(column.name))} {flaw}, as it holds {found}"
        raise table_fault(column, f"{cause}; correct that{remedy}")
    return None


def measurements(cells: np.ndarray) -> np.ndarray | None:
    """Any column as numbers, or None if it holds levels or cannot be read as numbers."""
    try:
        return _as_numbers(pd.Series(cells, dtype=object), None, "", "")
    except ValueError:
        return None


def _is_continuous(values: np.ndarray) -> bool:
    """A few levels, or repeated codes that count up from 0 or 1, are classes."""
    levels = np.unique(values)
    counting = levels[0] in (0, 1) and bool(np.all(np.diff(levels) == 1))
    codes = counting and len(values) >= SMALLEST_CLASS * len(levels)
    return (len(levels) > _MOST_LEVELS or len(levels) == len(values)) and not codes


def _warn_of_near_twins(cells: Sequence[str] | np.ndarray) -> None:
    spellings = defaultdict(set)
    for cell in cells:
        spellings[folded(cell)].add(cell)
    for twins in spellings.values():
        if len(twins) > 1:
            names = listed(sorted(twins))
            warnings.warn(
                f"{names} differ only in case or spaces, and are kept apart.", stacklevel=2
            )

"""What is known about each file: its label, its group and its batch."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from monge._base.checks import Flags, Integers
from monge.io._errors import listed, quoted
from monge.io.tables._labels import LabelMatch, match_labels, match_names
from monge.io.tables._numbers import is_missing, is_number
from monge.io.tables._table import find_column, folded, parse_numbers, read_table, table_fault
from monge.study._options import Options
from monge.study._task import Task

SMALLEST_CLASS = 3
_FEWEST_TO_REGRESS = 5
_MOST_CLASSES = 500
_MOST_LEVELS = 5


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

    def take(self, rows: Sequence[int]) -> Labels:
        arrays = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    @property
    def known(self) -> Flags:
        return self.text != "" if self.numbers is None else np.isfinite(self.numbers)

    @property
    def small_classes(self) -> dict[str, int]:
        sizes = Counter(self.text[self.known] if self.numbers is None else ())
        return {name: sizes[name] for name in sorted(sizes) if sizes[name] < SMALLEST_CLASS}


@dataclass(frozen=True)
class Target:
    """The clouds that are scored, by row, and what is to be predicted for them."""

    rows: Integers
    classes: list[str] | None
    task: Task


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
    files: Sequence[Path], root: Path, table: pd.DataFrame, options: Options
) -> Labels:
    match = match_labels(files, root, table, file_column=options.file_column)
    return _matched_labels([file.name for file in files], table, match, options)


def labels_of_samples(names: list[str], facts: pd.DataFrame, options: Options) -> Labels:
    """From `--labels`, or else from `facts`, whose first column holds the names."""
    if options.labels is None:
        if facts.shape[1] == 1:
            return no_labels(len(names))
        own = LabelMatch(list(range(len(names))), [], facts.columns[0])
        return _matched_labels(names, facts, own, options)
    table = read_table(options.labels, encoding=options.encoding)
    match = match_names(names, table, find_column(table, options.file_column or facts.columns[0]))
    return _matched_labels(names, table, match, options)


def _matched_labels(
    names: list[str], table: pd.DataFrame, match: LabelMatch, options: Options
) -> Labels:
    def per_file(cells: Sequence[object], missing: object) -> np.ndarray:
        return np.array([missing if row is None else cells[row] for row in match.rows], object)

    def column(name: str) -> np.ndarray:
        # An accent can be stored in two ways that look the same.
        return per_file([normalize("NFC", cell) for cell in table[find_column(table, name)]], "")

    target = _target_column(table, match.file_column, options)
    numbers = _as_numbers(table[target], options.task)
    labels = Labels(
        target,
        column(target),
        np.array([row is not None for row in match.rows]),
        None if numbers is None else per_file(list(numbers), np.nan).astype(float),
        None if options.group is None else column(options.group),
        None if options.batch is None else column(options.batch),
        tuple(match.unmatched_rows),
    )
    if labels.groups is not None and (lost := labels.known & (labels.groups == "")).any():
        shown = listed(name for name, is_lost in zip(names, lost, strict=True) if is_lost)
        raise table_fault(table, f"the --group column is empty for {shown}")
    for cells in (labels.text, labels.groups):
        _warn_of_near_twins(() if cells is None else cells)
    return labels


def find_target(labels: Labels) -> Target | None:
    """What can be scored, if anything."""
    small = labels.small_classes
    rows = np.flatnonzero(labels.known & [text not in small for text in labels.text])
    if labels.numbers is None:
        names, values = np.unique(labels.text[rows], return_inverse=True)
        classes, enough = list(names), len(names) > 1
        need = f"two classes of {SMALLEST_CLASS} or more clouds"
        if len(names) > _MOST_CLASSES:
            raise ValueError(f"there are {len(names)} classes, and the limit is {_MOST_CLASSES}")
    else:
        classes, values = None, labels.numbers[rows]
        enough = len(values) >= _FEWEST_TO_REGRESS and len(set(values)) > 1
        need = f"{_FEWEST_TO_REGRESS} clouds with values that are not all the same"
    if not enough:
        if labels.target is not None:
            warnings.warn(f"Nothing is scored: {quoted(labels.target)} needs {need}.", stacklevel=2)
        return None
    groups = np.arange(len(rows))
    if labels.groups is not None:
        groups = np.unique(labels.groups[rows], return_inverse=True)[1]
        if groups.max() == 0:
            raise ValueError("every labelled cloud is in the same --group, so none can be held out")
    return Target(rows, classes, Task(values, None if classes is None else len(classes), groups))


def _target_column(table: pd.DataFrame, file_column: str, options: Options) -> str:
    if options.target is not None:
        return find_column(table, options.target)
    taken = {find_column(table, name) for name in (options.group, options.batch) if name}
    free = [name for name in table.columns if name not in {file_column, *taken}]
    if len(free) != 1:
        raise table_fault(table, f"give --target; the columns are {listed(table.columns)}")
    return str(free[0])


def _as_numbers(column: pd.Series, task: str | None) -> np.ndarray | None:
    """The column as a continuous target, or None if it holds classes."""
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
        cause = f"the column {quoted(str(column.name))} cannot be regressed, as it holds {found}"
        raise table_fault(column, f"{cause}; correct that, or give --task classify")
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

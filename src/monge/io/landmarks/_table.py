"""Landmarks in a table: a row for each landmark, or a row for each specimen."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.io._errors import fault, listed, quoted
from monge.io._text import folded
from monge.io.landmarks._configuration import Configuration, numbered, own_name
from monge.io.tables._parsing.numbers import (
    AmbiguousNumberError,
    decimal_mark,
    is_missing,
    is_word,
    to_number,
)
from monge.io.tables._table import read_table

_SPECIMEN = ("file", "filename", "specimen", "sample", "outline", "image", "mesh", "id", "name")
_LANDMARK = ("landmark", "label", "point", "lm")
# The last two are what Slicer calls the axes in its tables.
_AXES = ("xyz", "xy", "lps", "ras")
_WIDE = re.compile(r"([xyz])[ _.]?(\d+)|(?:lm)?[ _.]?(\d+)[ _.]?([xyz])")


def read_landmark_table(path: Path, encoding: str | None) -> list[Configuration]:
    table = read_table(path, encoding=encoding, named=False, by_line=True)
    if table.shape[1] in (2, 3) and not table.iloc[0].map(is_word).any():
        points = _numbers(path, table)
        return [Configuration(path, own_name(path), numbered(points), (points,))]
    table = read_table(path, encoding=encoding, by_line=True)
    # A unit may follow a name, as in "x (mm)".
    columns = {re.sub(r"\s*[(\[].*", "", folded(name)): name for name in table.columns}
    specimen = next((columns[name] for name in _SPECIMEN if name in columns), None)
    if axes := next((axes for axes in _AXES if set(axes) <= columns.keys()), None):
        points = _numbers(path, table[[columns[axis] for axis in axes]])
        label = next((columns[name] for name in _LANDMARK if name in columns), None)
        return _by_landmark(path, table, points, specimen, label, either_way=axes[0] != "x")
    wide = {
        (int(match[2] or match[3]), match[1] or match[4]): name
        for plain, name in columns.items()
        if (match := _WIDE.fullmatch(plain))
    }
    numbers, axes_found = sorted({n for n, _ in wide}), sorted({axis for _, axis in wide})
    if len(axes_found) < 2 or len(wide) != len(numbers) * len(axes_found):
        wanted = "x, y and z, or x1, y1, z1, x2 and so on"
        raise fault(path, f"landmarks need the columns {wanted}, not {listed(table.columns, 10)}")
    rows = _numbers(path, table[[wide[key] for key in sorted(wide)]])
    names = table[specimen or table.columns[0]]
    return [
        Configuration(path, (name,), tuple(map(str, numbers)), (row.reshape(len(numbers), -1),))
        for name, row in zip(names, rows, strict=True)
    ]


def _by_landmark(
    path: Path,
    table: pd.DataFrame,
    points: Floats,
    specimen: str | None,
    label: str | None,
    *,
    either_way: bool,
) -> list[Configuration]:
    if specimen is not None and label is None and table[specimen].is_unique:
        specimen, label = None, specimen  # such as "name" or "id", of each landmark
    # A spreadsheet may name a specimen only on its first row.
    owners = table[specimen].mask(table[specimen] == "").ffill().fillna("") if specimen else None
    groups = {"": np.arange(len(table))} if owners is None else owners.groupby(owners).indices
    return [
        Configuration(
            path,
            (str(name),) if name else own_name(path),
            numbered(points[rows]) if label is None else tuple(table[label].iloc[rows]),
            (points[rows], *[points[rows] * [-1, -1, 1] for _ in range(either_way)]),
        )
        for name, rows in groups.items()
    ]


def _numbers(path: Path, cells: pd.DataFrame) -> Floats:
    """NaN where a cell is empty or holds a word such as NA."""
    try:
        mark = decimal_mark(cells.to_numpy().ravel(), cells.attrs.get("delimiter", "")) or "."
    except AmbiguousNumberError as error:
        raise fault(path, f"{error}; write numbers with a decimal point") from None
    numbers = np.full(cells.shape, np.nan)
    for (row, column), cell in np.ndenumerate(cells.to_numpy()):
        if (number := to_number(cell, mark)) is not None:
            numbers[row, column] = number
        elif not is_missing(cell):
            raise fault(path, f"{quoted(cell)} is not a coordinate", int(cells.index[row]))
    return numbers

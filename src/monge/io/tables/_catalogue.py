"""Earthquake catalogues, and tables of plain coordinates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge.io._errors import fault, listed, quoted
from monge.io._text import folded
from monge.io.tables._event_types import are_earthquakes
from monge.io.tables._parsing.numbers import is_missing, is_word
from monge.io.tables._table import find_column, numbers_with_gaps, table_rows, to_table

_LONGITUDES = ("lon", "long", "lng", "longitude", "longtitude", "logitude", "evlo")
_LATITUDES = ("lat", "latitude", "lattitude", "latitute", "evla")
_EASTS, _NORTHS = ("x", "east", "easting"), ("y", "north", "northing")
_DEPTHS, _HEIGHTS = ("depth", "dep", "evdp"), ("z", "up", "elevation")
_UNIT = re.compile(r"\s*[(\[/_. ]\s*(km|m|(?:deg|degrees|dd|°)(?: ?[en])?|[en])\s*[)\]]?$")
_DEEPEST_KM = 1000


@dataclass(frozen=True)
class Catalogue:
    """`positions` are longitude and latitude, or east and north, and then perhaps the height.

    Geographic heights are in km. An empty cell is NaN.
    """

    table: pd.DataFrame
    columns: list[str]
    positions: NDArray[np.float64]
    geographic: bool
    natural: NDArray[np.bool_]  # false for explosions, quarry blasts and the like


def read_catalogue(
    path: Path,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Catalogue:
    rows = table_rows(path, encoding, sheet)
    first = rows.head[0].cells
    named = any(map(is_word, first)) or not first[0]  # pandas leaves its index unnamed
    table = to_table(path, rows, named=named, by_line=True)
    if named:
        names = [find_column(table, name) for name in columns] or _position_columns(path, table)
    elif table.shape[1] in (2, 3) and not columns:
        names = list(table.columns)
    else:
        raise fault(
            path,
            "without a header, only two or three columns can be read, as x, y and z; add a first "
            "line that names every column, for ZMAP 'lon lat year month day mag depth hour ...'",
        )
    kinds = [_kind(name) for name in names]
    if columns:  # the order says what they are, as far as their names do not
        kinds[:2] = [kind if kind in _LONGITUDES + _LATITUDES else kind[:3] for kind in kinds[:2]]
        kinds[2:] = [kind if kind in _HEIGHTS else "depth" for kind in kinds[2:]]
    if kinds[0] in _LATITUDES and kinds[1] in _LONGITUDES:
        names[:2], kinds[:2] = names[1::-1], kinds[1::-1]
    geographic = kinds[0] in _LONGITUDES and kinds[1] in _LATITUDES
    positions = np.column_stack([_numbers(path, table[name]) for name in names])
    if len(names) == 3:
        positions[:, 2] *= -1 if kinds[2] in _DEPTHS else 1
        if geographic or "km" in map(_unit, names[:2]):
            positions[:, 2] /= 1000 if _unit(names[2]) == "m" else 1
        elif "m" in map(_unit, names[:2]) and _unit(names[2]) == "km":
            positions[:, 2] *= 1000
    if geographic:
        limits = [(360, "degrees"), (90, "degrees"), (_DEEPEST_KM, "km")]
        for name, values, (limit, unit) in zip(names, positions.T, limits, strict=False):
            for line, text in table[name][np.abs(values) > limit][:1].items():
                cause = f"{quoted(name)} must be in {unit}, up to {limit:,}, but is {quoted(text)}"
                hint = "; if it is in metres, end the column's name in _m" * (unit == "km")
                raise fault(path, cause + hint, line)
    return Catalogue(table, names, positions, geographic, are_earthquakes(table))


def _kind(name: str) -> str:
    return _UNIT.sub("", folded(name).lstrip("#"))


def _unit(name: str) -> str | None:
    return found[1] if (found := _UNIT.search(folded(name))) else None


def _position_columns(path: Path, table: pd.DataFrame) -> list[str]:
    def among(kinds: Sequence[str]) -> list[str]:
        found = [name for name in table.columns if _kind(name) in kinds]
        if len(found) > 1:
            raise fault(path, f"{listed(found)} could be the same coordinate; give `columns`")
        return found

    for first, second in ((_LONGITUDES, _LATITUDES), (_EASTS, _NORTHS)):
        if len(pair := among(first) + among(second)) == 2:
            return pair + (among(_DEPTHS) or among(_HEIGHTS))
    raise fault(
        path,
        f"there is no longitude and latitude, nor x and y, among {listed(table.columns)}; "
        "give `columns`",
    )


def _numbers(path: Path, column: pd.Series) -> NDArray[np.float64]:
    if (numbers := numbers_with_gaps(column)) is not None:
        return column.map(numbers).to_numpy(float)
    name = quoted(str(column.name))
    for line, text in column[column.map(is_word)][:1].items():
        raise fault(path, f"column {name} must hold numbers, but has {quoted(text)}", line)
    if column.map(is_missing).all():
        return np.full(len(column), np.nan)
    raise fault(path, f"column {name} must hold finite numbers, with one decimal mark")

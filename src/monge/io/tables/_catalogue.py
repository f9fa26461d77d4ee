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
from monge.io.tables._numbers import is_number, is_word
from monge.io.tables._table import find_column, folded, numbers_with_gaps, read_table

_LONGITUDES, _LATITUDES = ("longitude", "lon", "long", "lng"), ("latitude", "lat")
_EASTS, _NORTHS = ("x", "east", "easting"), ("y", "north", "northing")
_DEPTHS, _HEIGHTS = ("depth", "dep"), ("z", "up", "elevation")
_UNIT = re.compile(r"\s*[(\[/_ ]\s*(km|m|deg|degrees|°)\s*[)\]]?$")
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
    path: Path, *, columns: Sequence[str] = (), encoding: str | None = None
) -> Catalogue:
    table = read_table(path, encoding=encoding, by_line=True, named=False)
    if not all(map(is_number, table.iloc[0])):
        table = read_table(path, encoding=encoding, by_line=True)
        names = [find_column(table, name) for name in columns] or _position_columns(path, table)
    elif columns:
        raise fault(path, "it has no header, so --columns cannot name its columns")
    elif table.shape[1] in (2, 3):
        names = list(table.columns)
    else:
        raise fault(path, "without a header there must be two or three columns: x, y and z")
    kinds = [_kind(name) for name in names]
    if columns:  # the order says what they are, as far as their names do not
        kinds[:2] = [kind[:3] for kind in kinds[:2]]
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
                raise fault(path, cause, line)
    return Catalogue(table, names, positions, geographic, _natural(table))


def _kind(name: str) -> str:
    return _UNIT.sub("", folded(name))


def _unit(name: str) -> str | None:
    return found[1] if (found := _UNIT.search(folded(name))) else None


def _position_columns(path: Path, table: pd.DataFrame) -> list[str]:
    def among(kinds: Sequence[str]) -> list[str]:
        found = [name for name in table.columns if _kind(name) in kinds]
        if len(found) > 1:
            raise fault(path, f"{listed(found)} could be the same coordinate; give --columns")
        return found

    for first, second in ((_LONGITUDES, _LATITUDES), (_EASTS, _NORTHS)):
        if len(pair := among(first) + among(second)) == 2:
            return pair + (among(_DEPTHS) or among(_HEIGHTS))
    raise fault(
        path,
        f"there is no longitude and latitude, nor x and y, among {listed(table.columns)}; "
        "give --columns",
    )


def _numbers(path: Path, column: pd.Series) -> NDArray[np.float64]:
    if (numbers := numbers_with_gaps(column)) is not None:
        return column.map(numbers).to_numpy(float)
    name = quoted(str(column.name))
    for line, text in column[column.map(is_word)][:1].items():
        raise fault(path, f"column {name} must hold numbers, but has {quoted(text)}", line)
    if not column.any():
        return np.full(len(column), np.nan)
    raise fault(path, f"column {name} must hold finite numbers, with one decimal mark")


def _natural(table: pd.DataFrame) -> NDArray[np.bool_]:
    for name in table.columns:
        if folded(name) in ("type", "eventtype"):
            kinds = table[name].map(folded)
            if kinds.isin(["earthquake", "eq"]).any():
                return kinds.isin(["earthquake", "eq", ""]).to_numpy()
    return np.ones(len(table), bool)

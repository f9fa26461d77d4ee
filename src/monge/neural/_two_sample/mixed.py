"""Tables with gaps, categories or dates, as rows of numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.neural._columns import check_names, column_names

_MOST_INDICATORS = 50
_KINDS = {
    **dict.fromkeys(
        ["floating", "integer", "mixed-integer-float", "decimal", "boolean"], "numbers"
    ),
    **dict.fromkeys(["datetime64", "datetime", "date"], "dates"),
    **dict.fromkeys(["timedelta64", "timedelta"], "durations"),
}


@saved("neural.TableField")
@dataclass(frozen=True, eq=False)
class Field:
    """One column. Text gets an indicator for each of its commonest `levels`.

    Other kinds get their value, with `fill` in a gap, and an indicator of gaps if there were any.
    """

    kind: str
    levels: list[str]
    counts: Floats
    fill: float
    has_gaps: bool

    @classmethod
    def fit(cls, name: str, columns: list[pd.Series]) -> Field:
        kinds = [_kind(column) for column in columns if column.notna().any()] or ["numbers"]
        if kinds[0] != kinds[-1]:
            raise ValueError(f"column {name!r} holds {kinds[0]} in x, but {kinds[-1]} in y")
        if kinds[0] == "text":
            # Ties go by name, or the order would tell which sample came first.
            counts = pd.concat(map(_texts, columns)).value_counts().sort_index()
            counts = counts[counts > 1].sort_values(ascending=False, kind="stable")
            return cls("text", counts.index.tolist(), counts.to_numpy(float), 0.0, False)
        values = np.concatenate([_numbers(column, kinds[0]) for column in columns])
        gaps = np.isnan(values)
        fill = 0.0 if gaps.all() else float(np.median(values[~gaps]))
        return cls(kinds[0], [], np.empty(0), fill, bool(gaps.any()))

    @property
    def n_indicators(self) -> int:
        return min(len(self.levels), _MOST_INDICATORS) + self.has_gaps

    def encode(self, column: pd.Series) -> Floats:
        """A measure, which for text is how common a level without an indicator is; then those."""
        if self.kind == "text":
            codes = pd.Index(self.levels).get_indexer(_texts(column))
            commonness = np.log(np.r_[self.counts, 1])[codes] * (codes >= _MOST_INDICATORS)
            return np.c_[commonness, codes[:, None] == np.arange(self.n_indicators)]
        values = _numbers(column, self.kind)
        gaps = np.isnan(values)
        return np.c_[np.where(gaps, self.fill, values), gaps][:, : 1 + self.has_gaps]


@saved("neural.TableEncoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """It sees the pooled rows and no labels, so it leaves them exchangeable."""

    names: tuple[str, ...]
    fields: list[Field]

    @classmethod
    def fit(cls, x: Any, y: Any) -> Encoding | None:
        """None unless both are data frames, and one holds more than plain numbers."""
        names = column_names(x)
        if not names or not all(hasattr(one, "columns") for one in (x, y)):
            return None
        pairs = zip(names, _columns(x, names, "x"), _columns(y, names, "y"), strict=True)
        fields = [Field.fit(name, columns) for name, *columns in pairs]
        is_plain = all(one.kind == "numbers" and not one.has_gaps for one in fields)
        return None if is_plain else cls(names, fields)

    @property
    def spans(self) -> list[slice]:
        """Where each column lies in an encoded row. Its measure comes first."""
        ends = np.cumsum([0, *(1 + one.n_indicators for one in self.fields)]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def __call__(self, table: Any, name: str) -> Floats:
        columns = _columns(table, self.names, name)
        return np.hstack([one.encode(c) for one, c in zip(self.fields, columns, strict=True)])


def _columns(table: Any, names: tuple[str, ...], name: str) -> Iterator[pd.Series]:
    check_names(column_names(table), names, name, "x")
    if not isinstance(table, pd.DataFrame):
        is_polars = hasattr(table, "to_dict")
        table = pd.DataFrame(table.to_dict(as_series=False) if is_polars else table)
    if table.shape[1] != len(names):
        raise ValueError(f"{name} has {table.shape[1]} columns, but x has {len(names)}")
    return (column for _, column in table.items())


def _kind(column: pd.Series) -> str:
    kind = infer_dtype(present := column.dropna())
    if kind == "string" and present.str.match(r"\d{4}-\d\d-\d\d($|[ T]\d)").all():
        return "text" if np.isnan(_numbers(present, "dates")).any() else "dates"
    return _KINDS.get(kind, "text")


def _texts(column: pd.Series) -> pd.Series:
    """A gap is a category too."""
    codes, values = pd.factorize(column)
    # pandas turns whole numbers into floats in a column that has a gap.
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in values]
    return pd.Series(np.array([*texts, ""], object)[codes])


def _numbers(column: pd.Series, kind: str) -> Floats:
    if column.isna().all():
        return np.full(len(column), np.nan)
    if kind == "dates":
        moments = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
        column = moments - pd.Timestamp(0, tz="UTC")
    if kind != "numbers":
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    return np.asarray(column.to_numpy(float, na_value=np.nan))

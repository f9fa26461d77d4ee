"""Columns of text as what they hold: numbers, dates or categories, each perhaps with gaps."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from monge._base.checks import Floats
from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.io.tables._parsing.numbers import is_infinite, is_missing, is_number, to_number
from monge.io.tables._table import parse_numbers, table_fault

EPOCH = pd.Timestamp(0)
_SHORT_YEARS = ("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y")
_MOST_WORDS_AMONG_NUMBERS = 3


@dataclass(frozen=True)
class Variable:
    """`kind` is "number", "date" (in days from 1970) or "category" (a position in `levels`)."""

    name: str
    kind: str = "number"
    levels: tuple[str, ...] = ()


def read_variable(
    columns: Sequence[pd.Series], decimal: str | None = None
) -> tuple[Variable, list[Floats]]:
    """One column, as several files have it, and its values in each with NaN at the gaps."""
    name = str(columns[0].name)
    columns = [column.mask(column.map(_gaps(column)), "") for column in columns]
    for kind, parse in (("number", lambda one: _numbers(one, decimal)), ("date", read_days)):
        meanings = [parse(column[column != ""].drop_duplicates()) for column in columns]
        read = [meaning for meaning in meanings if meaning is not None]
        if len(read) == len(columns):
            values = [one.map(own).to_numpy(float) for one, own in zip(columns, read, strict=True)]
            return Variable(name, kind), values
        for column, meaning in zip(columns, meanings, strict=True):
            words = [text for text in column.unique() if text and not is_number(text)]
            if meaning is None and words and any(read):
                cause = f"column {quoted(name)} holds {listed(words, 3)}"
                raise table_fault(column, f"{cause}, but {kind}s in another file")
    return _categories(name, columns)


def _gaps(column: pd.Series) -> dict[str, bool]:
    return {text: is_missing(text) and not is_infinite(text) for text in column.unique()}


def _numbers(texts: pd.Series, decimal: str | None) -> dict[str, float] | None:
    """A few words among many numbers, such as ? or unknown, stand for gaps."""
    words = [text for text in texts if not is_number(text) and not is_infinite(text)]
    if words and len(words) > min(_MOST_WORDS_AMONG_NUMBERS, len(texts) / 5):
        return None
    texts = texts[~texts.isin(words)]
    if decimal or texts.empty:
        numbers = np.array([to_number(text, decimal or ".") for text in texts], float)
    else:
        numbers = parse_numbers(texts)  # type: ignore[assignment]
    if numbers is None or np.isnan(numbers).any():
        return None
    if words:
        remark = f"in column {quoted(str(texts.name))}, these count as gaps: {listed(words)}"
        warnings.warn(str(table_fault(texts, remark)), stacklevel=2)
    return dict(zip(texts, numbers.tolist(), strict=True))


def read_days(texts: pd.Series) -> dict[str, float] | None:
    """The day from 1970 of each text, or None unless all are dates."""
    if texts.empty:
        return {}
    if not texts.str.contains(r"\d{4}\D|\D\d{4}|\d\W\w+\W\d\d").all():
        return None
    with warnings.catch_warnings(action="ignore"):  # that the guess went against `dayfirst`
        guesses = [guess_datetime_format(texts.iloc[0], dayfirst=first) for first in (True, False)]
    readings = {}
    for spelling in ("ISO8601", *filter(None, guesses), *_SHORT_YEARS):
        moments = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
        if moments.notna().all():
            days = (moments.dt.tz_localize(None) - EPOCH) / pd.Timedelta(days=1)
            readings[tuple(days)] = spelling
            # No country writes the day between the year and the month, or after a month's dot.
            if spelling == "ISO8601" or spelling.startswith("%d."):
                break
    if len(readings) > 1:
        cause = f"in column {quoted(str(texts.name))}, {quoted(texts.iloc[0])} could begin with"
        raise table_fault(texts, f"{cause} the day or the month; write dates as in 2024-12-31")
    return next((dict(zip(texts, days, strict=True)) for days in readings), None)


def _categories(name: str, columns: Sequence[pd.Series]) -> tuple[Variable, list[Floats]]:
    """The commonest comes first. Letter case does not count."""
    counts = pd.concat(columns).value_counts().drop("", errors="ignore").sort_index()
    keys = counts.index.map(folded)
    totals = counts.groupby(keys).sum().sort_values(ascending=False, kind="stable")
    codes = dict(zip(counts.index, totals.index.get_indexer(keys), strict=True))
    levels = tuple(counts.groupby(keys).idxmax()[totals.index])
    words = [level for level in levels if not is_number(level)]
    if 0 < len(words) < len(levels) - len(words):
        remark = f"column {quoted(name)} counts as categories, as it holds {listed(words, 3)}"
        warnings.warn(str(table_fault(columns[0], f"{remark} among numbers")), stacklevel=2)
    return Variable(name, "category", levels), [one.map(codes).to_numpy(float) for one in columns]

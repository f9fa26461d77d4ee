"""What a table's cells hold beside numbers and text, as lists of plain values."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pandas as pd


class _Kind(NamedTuple):
    tag: str
    to_parts: Callable[[Any], list[Any]]
    from_parts: Callable[..., Any]


def _moment_parts(moment: datetime) -> list[Any]:
    """The zone's name too, in zoneinfo's or pytz's field, since the text holds only its offset."""
    zone = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return [(moment if zone is None else moment.astimezone(UTC)).isoformat(), zone]


def _in_zone(moment: Any, zone: str | None) -> Any:
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))


CELLS: dict[type, _Kind] = {
    Decimal: _Kind("decimal", lambda one: [str(one)], Decimal),
    date: _Kind("date", lambda one: [one.isoformat()], date.fromisoformat),
    time: _Kind("time", lambda one: [one.isoformat()], time.fromisoformat),
    datetime: _Kind(
        "datetime", _moment_parts, lambda text, zone: _in_zone(datetime.fromisoformat(text), zone)
    ),
    timedelta: _Kind("timedelta", lambda one: [one.days, one.seconds, one.microseconds], timedelta),
    pd.Timestamp: _Kind(
        "pandas.Timestamp",
        lambda one: [*_moment_parts(one), one.unit],
        lambda text, zone, unit: _in_zone(pd.Timestamp(text).as_unit(unit), zone),
    ),
    type(pd.NaT): _Kind("pandas.NaT", lambda _: [], lambda: pd.NaT),
    pd.Timedelta: _Kind("pandas.Timedelta", lambda one: [one.to_timedelta64()], pd.Timedelta),
    pd.Period: _Kind(
        "pandas.Period",
        lambda one: [one.ordinal, one.freqstr],
        lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    ),
    pd.Interval: _Kind(
        "pandas.Interval", lambda one: [one.left, one.right, one.closed], pd.Interval
    ),
}


def decode_cell(tag: str, parts: list[Any]) -> Any:
    for kind in CELLS.values():
        if kind.tag == tag:
            return kind.from_parts(*parts)
    raise ValueError(f"it holds an unknown kind of value, {tag!r}")

"""Match the columns of two tables by name."""

from __future__ import annotations

import re
from typing import Any

from monge._base.checks import Floats

Names = tuple[str, ...] | None

_PLACES = {
    "latitude": re.compile(r"latitude|(?<![a-z])lat(?![a-z])"),
    "longitude": re.compile(r"longitude|(?<![a-z])(lon|long|lng)(?![a-z])"),
}


def column_names(data: Any) -> Names:
    """A `Cloud`'s feature names or a DataFrame's columns, if those are strings."""
    if (columns := getattr(data, "columns", None)) is None:
        return getattr(data, "feature_names", None)
    return tuple(columns) if all(isinstance(name, str) for name in columns) else None


def puts_longitude_first(names: Names) -> bool:
    return names is not None and _meanings(names) == ("longitude", "latitude")


def _meanings(names: tuple[str, ...]) -> tuple[str, ...]:
    """The names in lower case, and a pair of latitude and longitude in one spelling."""
    lower = tuple(name.casefold() for name in names)
    places = tuple(
        key for name in lower for key, pattern in _PLACES.items() if pattern.search(name)
    )
    return places if len(lower) == len(places) == len(set(places)) == 2 else lower


def in_order(points: Floats, own: Names, wanted: Names, name: str) -> Floats:
    """The points with their columns in the wanted order, if they have the same names.

    Other names, such as x0, y0 against x1, y1, go by position unless that would set a column
    against one of another name while its namesake stands elsewhere.
    """
    if own is None or wanted is None or own == wanted or len(own) != len(wanted):
        return points
    for has, wants in ((own, wanted), (_meanings(own), _meanings(wanted))):
        if len(set(has)) == len(has) and set(has) == set(wants):
            return points.take([has.index(column) for column in wants], axis=1)
    for column, other in zip(own, wanted, strict=True):
        if column != other and column in wanted:
            raise ValueError(
                f"{name} has the columns {', '.join(own)} where {', '.join(wanted)} are expected; "
                "give them the same names, or pass arrays to match them by position"
            )
    return points

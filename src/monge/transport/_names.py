"""Match the columns of two tables by name."""

from __future__ import annotations

from typing import Any

from monge._base.checks import Floats

Names = tuple[str, ...] | None


def column_names(data: Any) -> Names:
    """A `Cloud`'s feature names or a DataFrame's columns, if those are strings."""
    if (columns := getattr(data, "columns", None)) is None:
        return getattr(data, "feature_names", None)
    return tuple(columns) if all(isinstance(name, str) for name in columns) else None


def puts_longitude_first(names: Names) -> bool:
    if names is None or len(names) != 2:
        return False
    first, second = (name.casefold() for name in names)
    return ("lon" in first or "lng" in first) and "lat" in second


def in_order(points: Floats, own: Names, wanted: Names, name: str) -> Floats:
    """The points with their columns in the wanted order, if they have the same names.

    Other names, such as x0, y0 against x1, y1, go by position unless that would set a column
    against one of another name while its namesake stands elsewhere.
    """
    if own is None or wanted is None or own == wanted or len(own) != len(wanted):
        return points
    if len(set(own)) == len(own) and set(own) == set(wanted):
        return points.take([own.index(column) for column in wanted], axis=1)
    for column, other in zip(own, wanted, strict=True):
        if column != other and column in wanted:
            raise ValueError(
                f"{name} has the columns {', '.join(own)} where {', '.join(wanted)} are expected; "
                "give them the same names, or pass arrays to match them by position"
            )
    return points

"""The names of a sample's columns, where it has any."""

from __future__ import annotations

from typing import Any

from monge.transport import Cloud

Names = tuple[str, ...] | None


def column_names(sample: Any) -> Names:
    if isinstance(sample, Cloud):
        return sample.feature_names
    columns = getattr(sample, "columns", None)
    return None if columns is None else tuple(map(str, columns))


def check_names(names: Names, known: Names, name: str, owner: str) -> None:
    """Columns that are only numbered, as in a bare data frame, go with any that have names."""
    if names and known and names != known and _are_positions(names) == _are_positions(known):
        raise ValueError(f"{name} has the columns {list(names)}, but {owner} has {list(known)}")


def _are_positions(names: tuple[str, ...]) -> bool:
    return set(names) == set(map(str, range(len(names))))

"""Labels that a program gives as a value for each cloud, by name or in order."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from monge.io._errors import listed
from monge.io._text import in_natural_order
from monge.io.tables._in_memory import as_text_table
from monge.study._listing.labels import Labels, labels_by_name, labels_in_order
from monge.study._settings import Labelling

Join = Callable[[pd.DataFrame, Labelling], Labels]


def labels_from_values(names: list[str], labelling: Labelling, join: Join) -> Labels:
    """For files or samples, whose `names` are sorted. `join` matches keys as it would a table's."""
    if _has_names(labelling.labels, names):
        return _by_key(labelling, names, join)
    if all(map(str.isdecimal, names)) and sorted(names) == names != sorted(names, key=int):
        raise ValueError(
            "the samples' numbers sort in one order as text and in another as numbers;"
            " give `labels` as a dict from each sample to its value"
        )
    labels = labels_in_order(names, *_as_table(labelling))
    if sorted(names) == names != list(in_natural_order(names)):
        warnings.warn(
            f"`labels` follows the names as text sorts them, {listed(names, 4)}, and not by their"
            " numbers. To match by name, give a dict.",
            stacklevel=2,
        )
    warn_if_reordered(labelling.labels)
    return labels


def labels_for_list(names: list[str], labelling: Labelling, *, by_position: bool) -> Labels:
    """Clouds that go `by_position` have no names for the index of a Series to mean."""
    values = labelling.labels
    if by_position and _is_reordered(values):
        raise ValueError(
            "`labels` is a Series whose index is out of order; give it as a list to match the"
            " clouds in order, or as a dict to match them by its index"
        )
    if isinstance(values, Mapping) or (not by_position and _has_names(values, names)):
        return _by_key(labelling, names, partial(labels_by_name, names))
    warn_if_reordered(values)
    return labels_in_order(names, *_as_table(labelling))


def warn_if_reordered(values: Any) -> None:
    if _is_reordered(values):
        warnings.warn(
            "`labels` is matched to the clouds in the order of its rows, although its index is out"
            " of order. If that is right, `reset_index(drop=True)` says so.",
            stacklevel=2,
        )


def _has_names(values: Any, names: list[str]) -> bool:
    if not isinstance(values, pd.Series):
        return isinstance(values, Mapping)
    keys = set(_keys(values, names))
    if not pd.api.types.is_numeric_dtype(values.index) or set(names) <= keys:
        return True
    # Numbers are names if most clouds go by them, unless they only count the rows.
    named = sum(name in keys or PurePath(name).stem in keys for name in names)
    return 2 * named > len(names) and keys != set(map(str, range(len(values))))


def _keys(values: Any, names: list[str]) -> list[str]:
    """101.0 stands for 101, unless a cloud has that very name."""
    known = set(names)
    return [key if key in known else key.removesuffix(".0") for key in map(str, values.keys())]


def _by_key(labelling: Labelling, names: list[str], join: Join) -> Labels:
    table, settings = _as_table(labelling)
    table[column := f"{settings.target} of"] = _keys(labelling.labels, names)
    return join(table, replace(settings, file_column=column))


def _as_table(labelling: Labelling) -> tuple[pd.DataFrame, Labelling]:
    """With settings whose target is its one column."""
    given = labelling.labels
    values = list(given.values()) if isinstance(given, Mapping) else given
    if np.ndim(values) != 1:
        raise TypeError("`labels` must be a table's path, a DataFrame or a value for each cloud")
    target = labelling.target or str(getattr(values, "name", None) or "label")
    table = as_text_table(pd.DataFrame({target: list(values)}), "`labels`")
    return table, replace(labelling, target=target)


def _is_reordered(values: Any) -> bool:
    """As a table is once it has been sorted or shuffled."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return False
    keys, positions = list(map(str, values.index)), list(map(str, range(len(values))))
    return keys != positions and set(keys) == set(positions)

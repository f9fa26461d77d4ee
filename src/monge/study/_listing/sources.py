"""List the clouds of a folder, a table or a list, and give each its labels. No cloud is read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge.io.tables._in_memory import as_text_table, in_pandas
from monge.io.tables._table import read_table
from monge.study._entries import (
    Entry,
    Split,
    cloud_entries,
    is_path,
    is_table,
    sample_entries,
    title_of,
)
from monge.study._listing.files import describing_others, list_folder, main_family
from monge.study._listing.labels import (
    Labels,
    labels_by_name,
    labels_from_folders,
    labels_from_table,
    labels_in_order,
    no_labels,
)
from monge.study._settings import SIZE, Labelling, Reading, Selection


@dataclass(frozen=True)
class Listing:
    """`others` are the files of a folder that are of another kind than its clouds, by name."""

    title: str
    selection: Selection
    entries: list[Entry]
    labels: Labels
    others: list[str] = field(default_factory=list)
    split: Split | None = None


def list_source(
    source: Any, selection: Selection, labelling: Labelling, reading: Reading, scratch: Path
) -> Listing:
    source, labelling = in_pandas(source), replace(labelling, labels=in_pandas(labelling.labels))
    table = _label_table(labelling, reading.encoding)
    if is_path(source) and selection.sample is None:
        return _list_folder(Path(source), table, selection, labelling)
    if is_path(source) or is_table(source):
        return _list_samples(source, table, selection, labelling, reading, scratch)
    return _list_clouds(source, table, selection, labelling)


def _list_folder(
    folder: Path, table: pd.DataFrame | None, selection: Selection, labelling: Labelling
) -> Listing:
    if folder.is_file():
        raise ValueError(f"{folder} is not a folder; for one table of all samples, give `sample`")
    own_table = [Path(labelling.labels)] if is_path(labelling.labels) else []
    found = list_folder(folder, skip=own_table, exclude=selection.exclude)
    files = main_family(found, table)
    if table is not None:
        labels = labels_from_table(files, folder, table, labelling)
    elif labelling.labels is not None:
        if np.size(labelling.labels) != len(files):
            files = sorted(set(files) - set(describing_others(files, files, None)))
        labels = _given_values(labelling, [file.name for file in files])
    else:
        labelling.refuse_columns()
        labels = labels_from_folders(files) if labelling.folder_labels else no_labels(len(files))
        labels = replace(labels, size_name=SIZE if labelling.covariates else None)
    entries = [Entry(file.relative_to(folder).as_posix(), file) for file in files]
    others = [file.relative_to(folder).as_posix() for file in set(found) - set(files)]
    return Listing(folder.resolve().name, selection, entries, labels, others)


def _list_samples(
    source: Any,
    table: pd.DataFrame | None,
    selection: Selection,
    labelling: Labelling,
    reading: Reading,
    scratch: Path,
) -> Listing:
    if selection.sample is None:
        raise ValueError("give `sample`, the column that says which cloud each row belongs to")
    own_columns = labelling.columns if labelling.labels is None else []
    split = sample_entries(source, selection, reading, scratch, labels=own_columns)
    names, facts = split.samples.names, split.samples.facts
    if table is not None:
        labels = labels_by_name(names, table, labelling.file_column or facts.columns[0], labelling)
    elif labelling.labels is not None:
        labels = _given_values(labelling, names)
    elif facts.shape[1] > 1:
        labels = labels_in_order(names, facts, labelling, name_column=facts.columns[0])
    else:
        labels = no_labels(len(names))
    return Listing(Path(title_of(source)).name, selection, split.entries, labels, split=split)


def _list_clouds(
    source: Any, table: pd.DataFrame | None, selection: Selection, labelling: Labelling
) -> Listing:
    if isinstance(source, Mapping) or not isinstance(source, Iterable) or _is_one_cloud(source):
        raise TypeError(
            "`source` must be a folder, a table's path, a DataFrame, an AnnData or a list of"
            f" clouds, not {type(source).__name__}"
        )
    if selection.sample is not None or selection.exclude:
        raise ValueError("`sample` and `exclude` are not for a list of clouds")
    entries = cloud_entries(list(source), "source")
    names = [entry.name for entry in entries]
    by_position = names == list(map(str, range(len(names))))
    if table is not None:
        naming = [name for name, cells in table.items() if set(names) <= set(cells)]
        # Positions are no names: a column of numbers may hold them by chance.
        column = labelling.file_column or (None if by_position else next(iter(naming), None))
        if column is None:
            labels = labels_in_order(names, table, labelling)
        else:
            labels = labels_by_name(names, table, column, labelling)
    elif labelling.labels is not None:
        if by_position and _is_reordered(labelling.labels, names):
            raise ValueError(
                "`labels` is a Series whose index is out of order; give it as a list to match the"
                " clouds in order, or as a dict to match them by its index"
            )
        labels = _given_values(labelling, names)
    else:
        labelling.refuse_columns()
        labels = no_labels(len(names))
    return Listing("Clouds", selection, entries, labels)


def _label_table(labelling: Labelling, encoding: str | None) -> pd.DataFrame | None:
    labels = labelling.labels
    if is_path(labels):
        return read_table(labels, encoding=encoding, sheet=labelling.sheet)
    if isinstance(labels, pd.DataFrame):
        return as_text_table(labels, "`labels`")
    return None


def _given_values(labelling: Labelling, names: list[str]) -> Labels:
    """A value for each cloud: in their order, or under their names in a mapping or a Series."""
    values = labelling.labels
    if has_keys := isinstance(values, Mapping):
        values = pd.Series(values)
    if np.ndim(values) != 1:
        raise TypeError("`labels` must be a table's path, a DataFrame or a value for each cloud")
    target = labelling.target or str(getattr(values, "name", None) or "label")
    labelling = replace(labelling, target=target)
    table = as_text_table(pd.DataFrame({target: list(values)}), "`labels`")
    if isinstance(values, pd.Series):
        keys = list(map(str, values.index))
        if has_keys or set(names) <= set(keys) or not pd.api.types.is_numeric_dtype(values.index):
            table[key := f"{target} of"] = keys
            return labels_by_name(names, table, key, labelling)
    if all(map(str.isdecimal, names)) and sorted(names) == names != sorted(names, key=int):
        raise ValueError(
            "the samples' numbers sort in one order as text and in another as numbers;"
            " give `labels` as a dict from each sample to its value"
        )
    return labels_in_order(names, table, labelling)


def _is_reordered(values: Any, positions: list[str]) -> bool:
    """As is a column of a sorted or shuffled table."""
    keys = list(map(str, values.index)) if isinstance(values, pd.Series) else positions
    return keys != positions and set(keys) == set(positions)


def _is_one_cloud(value: Any) -> bool:
    return getattr(value, "ndim", None) == 2

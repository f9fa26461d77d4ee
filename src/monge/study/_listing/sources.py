"""List the clouds of a folder, a table or a list, and give each its labels. No cloud is read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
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
    is_one_cloud,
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
from monge.study._listing.values import labels_for_list, labels_from_values, warn_if_reordered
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
        by_key = partial(labels_from_table, files, folder)
        labels = labels_from_values([file.name for file in files], labelling, by_key)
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
    own_columns = labelling.columns if labelling.labels is None else None
    split = sample_entries(source, selection, reading, scratch, labels=own_columns)
    names, facts = split.samples.names, split.samples.facts
    if table is not None:
        column = labelling.file_column or facts.columns[0]
        labels = labels_by_name(names, table, replace(labelling, file_column=column))
    elif labelling.labels is not None:
        labels = labels_from_values(names, labelling, partial(labels_by_name, names))
    elif facts.shape[1] > 1:
        labels = labels_in_order(names, facts, labelling, name_column=facts.columns[0])
    else:
        labels = no_labels(len(names))
    return Listing(Path(title_of(source)).name, selection, split.entries, labels, split=split)


def _list_clouds(
    source: Any, table: pd.DataFrame | None, selection: Selection, labelling: Labelling
) -> Listing:
    if isinstance(source, Mapping) or not isinstance(source, Iterable) or is_one_cloud(source):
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
            warn_if_reordered(labelling.labels)
            labels = labels_in_order(names, table, labelling)
        else:
            labels = labels_by_name(names, table, replace(labelling, file_column=column))
    elif labelling.labels is not None:
        labels = labels_for_list(names, labelling, by_position=by_position)
    else:
        labelling.refuse_columns()
        labels = no_labels(len(names))
    return Listing("Clouds", selection, entries, labels)


def _label_table(labelling: Labelling, encoding: str | None) -> pd.DataFrame | None:
    labels = labelling.labels
    if is_path(labels):
        if not Path(labels).exists():
            hint = "" if Path(labels).suffix else "; to predict a column, give it as `target`"
            raise FileNotFoundError(f"`labels`: there is no file {labels}{hint}")
        return read_table(labels, encoding=encoding, sheet=labelling.sheet)
    if isinstance(labels, pd.DataFrame):
        return as_text_table(labels, "`labels`")
    return None

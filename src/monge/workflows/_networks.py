"""The graph that `monge label` works on, from a table of edges or one of features."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from monge._base.checks import Floats
from monge.io._errors import fault, listed, quoted
from monge.io.tables._graphs.features import (
    feature_matrix,
    holds_features,
    node_column,
    read_features,
)
from monge.io.tables._graphs.tables import known_labels, label_column, read_edges, read_node_labels
from monge.io.tables._table import Spellings


@dataclass(frozen=True)
class Files:
    """With no file of `labels`, they are a column of the features."""

    edges: Path
    labels: Path | None
    features: bool | None
    ends: tuple[str, ...]
    weight: str | None
    header: bool | None
    target: str | None
    encoding: str | None
    edges_sheet: str | None
    labels_sheet: str | None


@dataclass(frozen=True)
class Network:
    """`measured` holds edges, or rows that `features` describes. `labels` has names and labels."""

    nodes: list[str]
    measured: sparse.coo_array | Floats
    labels: list[tuple[str, str]]
    features: dict[str, object] | None = None


def read_network(files: Files) -> Network:
    features = files.features
    if features is None and not (files.ends or files.weight):
        looks_so = holds_features(files.edges, files.encoding, files.edges_sheet)
        features = looks_so or files.labels is None
    return _from_features(files) if features else _from_edges(files)


def _from_edges(files: Files) -> Network:
    if files.labels is None:
        raise ValueError("a table of edges needs a table of labels after it")
    tails, heads, weights, unread = read_edges(
        files.edges,
        ends=files.ends,
        weight=files.weight,
        header=files.header,
        encoding=files.encoding,
        sheet=files.edges_sheet,
    )
    if weights is None and unread:
        warnings.warn(f"all edges weigh 1; `weight` can name one of {listed(unread)}", stacklevel=2)
    ends, names = pd.factorize(np.column_stack([tails, heads]).ravel())
    values = np.ones(len(tails)) if weights is None else weights
    edges = sparse.coo_array((values, (ends[::2], ends[1::2])), shape=(len(names),) * 2)
    return Network(list(names), edges, _listed_labels(files.labels, list(names), files))


def _from_features(files: Files) -> Network:
    table = read_features(
        files.edges, header=files.header, encoding=files.encoding, sheet=files.edges_sheet
    )
    is_here = files.labels is None or Spellings(table.columns).of(files.target or "") in table
    target = label_column(table, files.target if is_here else None)
    node = node_column(table, [target] if target else [])
    names = list(table[node]) if node else [str(row) for row in range(len(table))]
    if files.labels is not None:
        labels = _listed_labels(files.labels, names, files)
        if node is None:
            warnings.warn("no column names the rows, so they are numbered from 0", stacklevel=2)
        spellings, known = Spellings(names), set(names)
        for name in [name for name, _ in labels if spellings.of(name) not in known][:1]:
            raise fault(files.labels, f"{quoted(name)} is not a row of {files.edges}")
    elif target is not None:
        labels = list(zip(names, known_labels(table[target], every_node=True), strict=True))
    else:
        raise fault(
            files.edges, "give a table of labels after it, or name their column by `target`"
        )
    measured = table.drop(columns=[name for name in (node, target) if name])
    points, standardized = feature_matrix(measured)
    about = {"columns": list(measured.columns), "standardized": standardized}
    return Network(names, points, labels, about)


def _listed_labels(path: Path, nodes: list[str], files: Files) -> list[tuple[str, str]]:
    return read_node_labels(
        path,
        dict.fromkeys(nodes),
        target=files.target,
        encoding=files.encoding,
        sheet=files.labels_sheet,
    )

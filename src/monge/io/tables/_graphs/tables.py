"""Tables of edges, of the labels of nodes, and of class sizes."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.io.tables._graphs.edge_files import read_edge_table
from monge.io.tables._graphs.names import first_spellings, unknown_marks
from monge.io.tables._parsing.numbers import is_number
from monge.io.tables._table import Spellings, find_column, parse_numbers, read_table, table_fault

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("fromnodeid", "tonodeid"),
]
_WEIGHT_NAMES = ("weight", "affinity", "similarity")
_NODE_NAMES = ("node", "id", "name")
_LABEL_NAMES = ("label", "class")


def read_edges(
    path: Path,
    *,
    ends: tuple[str, ...] = (),
    weight: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> tuple[pd.Series, pd.Series, NDArray[np.float64] | None, list[str]]:
    """The two ends of each edge, the weights if there are any, and the columns left unread."""
    table, named = read_edge_table(path, encoding=encoding, sheet=sheet)
    if table.shape[1] < 2:
        raise table_fault(table, "an edge needs two columns, one for each end")
    if header is None and not named:
        header = bool(ends or weight) or _edges_have_header(table)
    if header and not named:
        table, named = _with_header(table), True
    if not named and table.shape[1] > 3:
        raise table_fault(table, "with over three columns, a header must say which are the ends")
    if ends:
        columns = [find_column(table, name) for name in ends]
    else:
        columns = end_columns(table.columns) or list(table.columns[:2])
    others = [column for column in table.columns if column not in columns]
    if weight is not None:
        weight = find_column(table, weight)
    else:
        weight = _among(others, _WEIGHT_NAMES) if named else next(iter(others), None)
    for column in columns:
        if not table[column].all():
            cells = listed(table[table[column] == ""].iloc[0])
            raise table_fault(table, f"the edge {cells} has nothing in column {quoted(column)}")
    weights = None if weight is None else _weights(table, weight, columns)
    spellings = first_spellings(pd.unique(table[columns].to_numpy().ravel()))
    _warn_of_alike(spellings.values(), "nodes")
    tails, heads = (table[column].map(spellings) for column in columns)
    return tails, heads, weights, [column for column in others if column != weight]


def read_node_labels(
    path: Path,
    nodes: Collection[str],
    *,
    target: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> list[tuple[str, str]]:
    """Each row's node, spelled as in `nodes`, and its label, which is "" where it is unknown."""
    table = read_table(path, encoding=encoding, sheet=sheet, named=False)
    if table.shape[1] < 2:
        raise table_fault(table, "labels need two columns, the node and its label")
    first = list(table.iloc[0])
    is_node = first_spellings([*nodes, first[0]])[first[0]] in nodes or is_number(first[0])
    if target or _among(first, _LABEL_NAMES) or not is_node:
        table = _with_header(table)
    node = _among(table.columns, _NODE_NAMES) or table.columns[0]
    others = [column for column in table.columns if column != node]
    label = find_column(table, target) if target else _among(others, _LABEL_NAMES)
    if label is None and len(others) != 1:
        raise table_fault(table, f"the labels could be in any of {listed(others)}; give `target`")
    names = table[node].map(first_spellings([*nodes, *table[node]]))
    labels = known_labels(table[label or others[0]], every_node=set(names).issuperset(nodes))
    for text in labels[(table[node] == "") & (labels != "")][:1]:
        raise table_fault(table, f"a row has the label {quoted(text)} but no node")
    return [(name, text) for name, text in zip(names, labels, strict=True) if name]


def known_labels(column: pd.Series, *, every_node: bool) -> pd.Series:
    """Each class in one spelling, and "" for the marks of an unknown one."""
    unknown = unknown_marks(column.unique(), every_node=every_node)
    spellings = first_spellings(column.unique()) | dict.fromkeys(unknown, "")
    _warn_of_alike(spellings.values(), "classes")
    return column.map(spellings)


def label_column(table: pd.DataFrame, target: str | None) -> str | None:
    return find_column(table, target) if target else _among(table.columns, _LABEL_NAMES)


def read_class_sizes(path: Path, *, encoding: str | None = None) -> list[tuple[str, float]]:
    table = read_table(path, encoding=encoding, named=False)
    if table.shape[1] != 2:
        raise table_fault(table, "class sizes need two columns, the class and its size")
    if not is_number(table.iloc[0, 1]):
        table = _with_header(table)
    sizes = parse_numbers(table.iloc[:, 1])
    if sizes is None:
        raise table_fault(table, "the second column must hold numbers")
    return list(zip(table.iloc[:, 0], sizes.tolist(), strict=True))


def _warn_of_alike(names: Iterable[str], kind: str) -> None:
    if alike := Spellings(dict.fromkeys(names)).alike:
        shown = listed(sorted(alike, key=folded), 6)
        warnings.warn(f"these are taken as different {kind}: {shown}", stacklevel=3)


def _edges_have_header(table: pd.DataFrame) -> bool:
    first, later = list(table.iloc[0]), pd.unique(table.iloc[1:, :2].to_numpy().ravel())
    if end_columns(first):
        return True
    if any(map(is_number, first)) or set(first[:2]) & set(later) or len(table) == 1:
        return False
    if all(map(is_number, later)) or _among(first[2:], _WEIGHT_NAMES):
        return True
    raise table_fault(
        table,
        f"the first row, {listed(first)}, could be a header or an edge; "
        "give `header=True` or `header=False`",
    )


def _with_header(table: pd.DataFrame) -> pd.DataFrame:
    names = [name or f"column {i + 1}" for i, name in enumerate(table.iloc[0])]
    if len(set(names)) < len(names):
        raise table_fault(table, f"the header {listed(names)} repeats a name")
    if len(table) == 1:
        raise table_fault(table, "the table has a header but no rows")
    named = table.iloc[1:].set_axis(names, axis=1)
    # pandas and R write row numbers under an empty name.
    return named.iloc[:, 1:] if not table.iloc[0, 0] and len(names) > 2 else named


def _weights(table: pd.DataFrame, column: str, ends: list[str]) -> NDArray[np.float64]:
    weights = parse_numbers(table[column])
    bad = ~table[column].map(is_number) if weights is None else ~(weights >= 0)
    if weights is None or bad.any():
        row = table.iloc[int(np.argmax(bad))]
        raise table_fault(
            table,
            f"column {quoted(column)} must hold non-negative weights, but has "
            f"{quoted(row[column])} for the edge {listed(row[ends])}",
        )
    return weights


def end_columns(columns: Iterable[str]) -> list[str]:
    spellings = {folded(column).replace("_", "").replace(" ", ""): column for column in columns}
    pairs = (pair for pair in _END_NAMES if set(pair) <= set(spellings))
    return [spellings[name] for name in next(pairs, ())]


def _among(columns: Iterable[str], names: tuple[str, ...]) -> str | None:
    spellings = {folded(column): column for column in columns}
    return next((spellings[name] for name in names if name in spellings), None)

"""The ways in which programs save a graph, each turned into a table of text."""

from __future__ import annotations

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from monge.io._errors import check_size, fault, reading
from monge.io._text import read_text
from monge.io.tables._parsing.rows import split_rows
from monge.io.tables._parsing.workbook import is_workbook
from monge.io.tables._table import read_table, to_table

_MOST_NODES = 10_000_000
_MATRIX_MARKET = re.compile(r"\s*%+MatrixMarket", re.IGNORECASE)
_PERCENT_COMMENT = re.compile(r"^%.*", re.MULTILINE)
_NETWORKX_EDGE = re.compile(r'\s*"?([^\s,;"]+)"?[\s,;]+"?([^\s,;"]+)"?[\s,;]+"?\{(.*)\}"?\s*')
_NETWORKX_ATTRIBUTE = re.compile(r"'([^']*)': (?:np\.\w+\()?('[^']*'|[^,)]*)")


def read_edge_table(
    path: Path, *, encoding: str | None, sheet: str | None
) -> tuple[pd.DataFrame, bool]:
    """The table, and whether its columns are named. If not, its first row may be a header."""
    if is_workbook(path):
        return read_table(path, sheet=sheet, named=False), False
    check_size(path, gigabytes=1)
    text = read_text(path, encoding)
    table = _matrix_market(path, text) if _MATRIX_MARKET.match(text) else _networkx(text)
    if table is not None:
        table.attrs["path"] = str(path)
        return table, True
    rows = split_rows(path, io.StringIO(_PERCENT_COMMENT.sub("", text)))
    table = to_table(path, rows, named=False)
    comments = table.iloc[:, 0].str.startswith("# ")  # those that happen to fill a row
    return table if comments.all() else table[~comments], False


def _matrix_market(path: Path, text: str) -> pd.DataFrame:
    """Nodes count from 1. Each has an edge of no weight to itself, so that none is lost."""
    from scipy.io import mminfo, mmread

    content = (text.strip() + "\n").encode()
    with reading(path, "Matrix Market file"):
        n, width, entries, *_ = mminfo(io.BytesIO(content))
        if n != width or not 0 < n <= _MOST_NODES:
            raise fault(path, f"a graph's matrix must be square, of at most {_MOST_NODES:,} rows")
        if entries > len(content):
            raise fault(path, f"the file is cut short: its header promises {entries:,} entries")
        matrix = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    columns = {
        "source": np.append(np.arange(n), matrix.row) + 1,
        "target": np.append(np.arange(n), matrix.col) + 1,
        "weight": np.append(np.zeros(n, int), matrix.data),
    }
    return pd.DataFrame(columns).astype(str)


def _networkx(text: str) -> pd.DataFrame | None:
    """Lines such as 1 2 {'weight': 0.5}, or None if the text has others."""
    edges = []
    for line in io.StringIO(text):
        if found := _NETWORKX_EDGE.fullmatch(line):
            attributes = dict(_NETWORKX_ATTRIBUTE.findall(found[3]))
            edges.append(attributes | {"source": found[1], "target": found[2]})
        elif line.strip() and not line.startswith("#"):
            return None
    # networkx, too, takes a missing weight as 1.
    return pd.DataFrame(edges, dtype=str).fillna("1") if edges else None

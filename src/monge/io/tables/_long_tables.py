"""One table with a row for each cell, read a block of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from monge._base.extras import require
from monge.io._errors import check_size, fault, listed, quoted, reading
from monge.io.tables._anndata import is_anndata_file, open_anndata, variable_names
from monge.io.tables._parsing.delimiter import SPACES
from monge.io.tables._parsing.rows import check_names, fit_row, read_rows, stream_rows

_CELLS_AT_ONCE = 2_000_000
MOST_COLUMNS = 5000


def read_blocks(
    path: Path,
    *,
    encoding: str | None,
    decimal: str | None,
    sheet: str | None,
    representation: str | None,
) -> Iterator[pd.DataFrame]:
    """Blocks indexed by line, or by row from 1. Those of a text file hold only text.

    Where the file says which columns are measurements, `attrs["channels"]` lists them.
    """
    check_size(path, gigabytes=1000)
    if is_anndata_file(path):
        return _anndata_blocks(path, representation)
    if representation is not None:
        raise ValueError("`representation` is for an AnnData file")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _parquet_blocks(path)
    return _text_blocks(path, encoding, decimal, sheet)


def _height(path: Path, width: int, advice: str = "") -> int:
    if width > MOST_COLUMNS:
        raise fault(path, f"it has {width:,} columns, and the limit is {MOST_COLUMNS:,}{advice}")
    return _CELLS_AT_ONCE // max(width, 8)


def _text_blocks(
    path: Path, encoding: str | None, decimal: str | None, sheet: str | None
) -> Iterator[pd.DataFrame]:
    stream = stream_rows(path, encoding=encoding, decimal=decimal, sheet=sheet)
    with stream as rows, reading(path, "table"):
        header, *body = rows.head
        check_names(path, header)
        names = [name or f"column {i + 1}" for i, name in enumerate(header.cells)]
        rest = chain(body, read_rows(path, rows.rest, rows.delimiter))
        while part := list(islice(rest, _height(path, len(names)))):
            cells = [fit_row(path, row, len(names), pad=rows.delimiter != SPACES) for row in part]
            block = pd.DataFrame(cells, [row.line for row in part], names, dtype=object)
            block.attrs["delimiter"] = rows.delimiter
            yield block


def _parquet_blocks(path: Path) -> Iterator[pd.DataFrame]:
    require("parquet")
    from pyarrow.parquet import ParquetFile
    from pyarrow.types import is_integer, is_nested

    def exact_type(kind: Any) -> pd.ArrowDtype | None:
        """Integers would turn into floats in just those blocks that have a null."""
        return pd.ArrowDtype(kind) if is_integer(kind) else None

    with reading(path, "Parquet file"), ParquetFile(path) as file:
        start, names = 1, [one.name for one in file.schema_arrow if not is_nested(one.type)]
        for batch in file.iter_batches(_height(path, len(names)), columns=names):
            block = batch.to_pandas(ignore_metadata=True, types_mapper=exact_type)
            yield block.set_axis(range(start, start + len(block)))
            start += len(block)


def _anndata_blocks(path: Path, representation: str | None) -> Iterator[pd.DataFrame]:
    with open_anndata(path) as file:
        from anndata.io import read_elem, sparse_dataset

        stored = {key: file[kind][key] for kind in ("layers", "obsm") for key in file.get(kind, ())}
        others = f"; `representation` can name {listed(stored)}" if stored else ""
        matrix = file.get("X") if representation is None else stored.get(representation)
        if matrix is None:
            raise fault(path, f"there is no matrix {quoted(representation or 'X')}{others}")
        names = None if matrix.name.startswith("/obsm/") else variable_names(file["var"])
        if matrix.attrs.get("encoding-type") == "dataframe":
            frame = read_elem(matrix)
            matrix, names = frame.to_numpy(float), list(frame.columns)
        elif not hasattr(matrix, "shape"):
            matrix = sparse_dataset(matrix)
        names = names or [f"{representation}{i + 1}" for i in range(matrix.shape[1])]
        height = _height(path, len(names), f"; for counts give `preset='expression'`{others}")
        notes = read_elem(file["obs"]).reset_index(drop=True)
        notes = notes.drop(columns=names, errors="ignore")
        for start in range(0, len(notes), height):
            values = matrix[start : start + height]
            values = values.toarray() if sparse.issparse(values) else np.asarray(values)
            block = notes[start : start + height]
            block = block.join(pd.DataFrame(values, block.index, names))
            block.index += 1
            block.attrs["channels"] = names
            yield block

"""Open an AnnData file without loading its matrices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from monge._base.extras import require
from monge.io._errors import fault, reading


def is_anndata_file(path: Path) -> bool:
    return path.suffix.lower() == ".h5ad"


@contextmanager
def open_anndata(path: Path) -> Iterator[Any]:
    require("anndata")
    import h5py

    with reading(path, "AnnData file"), h5py.File(path) as file:
        if isinstance(file.get("obs"), h5py.Dataset):
            remedy = "open it with anndata.read_h5ad and write it again"
            raise fault(path, f"it has the layout of AnnData before 0.7; {remedy}")
        yield file


def variable_names(table: Any) -> list[str]:
    """Made unique as scanpy makes them, since genes may share a symbol."""
    from anndata.io import read_elem
    from anndata.utils import make_index_unique

    return list(make_index_unique(pd.Index(read_elem(table).index, dtype=str)))


def cell_names(path: Path) -> list[str]:
    with open_anndata(path) as file:
        from anndata.io import read_elem

        return list(map(str, read_elem(file["obs"]).index))


def count_variables(path: Path) -> int:
    with open_anndata(path) as file:
        return len(variable_names(file["var"]))

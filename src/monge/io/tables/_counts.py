"""The matrix of counts in an AnnData file, kept sparse and read a block of cells at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from monge.io._errors import fault, listed, quoted
from monge.io.tables._anndata import is_anndata_file, open_anndata, variable_names

_ENTRIES_IN_BLOCK = 40_000_000  # zeros included
_DENSE_ENTRIES_IN_BLOCK = 5_000_000
_ROWS_INSPECTED = 200
# No logarithm of a normalised count is this large, while estimated counts need not be whole.
_LARGEST_LOGARITHM = 30


@dataclass(frozen=True)
class Counts:
    """`notes` is the table of cells. With `are_logs`, the file has only normalised logarithms."""

    path: Path
    matrix: Any
    genes: list[str]
    notes: pd.DataFrame
    are_logs: bool

    def blocks(self) -> Iterator[tuple[int, sparse.csr_array]]:
        """Each with the number of rows before it."""
        is_dense = not hasattr(self.matrix, "format")
        entries = _DENSE_ENTRIES_IN_BLOCK if is_dense else _ENTRIES_IN_BLOCK
        height = max(entries // len(self.genes), 1)
        for start in range(0, len(self.notes), height):
            block = sparse.csr_array(self.matrix[start : start + height], dtype=np.float32)
            if not (np.isfinite(block.data).all() and (block.data >= 0).all()):
                raise fault(self.path, "its counts hold negative numbers, NaN or infinity")
            if self.are_logs:
                block.data = np.expm1(block.data)
            yield start, block


@contextmanager
def open_counts(path: Path, layer: str | None) -> Iterator[Counts]:
    """The named layer; or else the first of X, the layer "counts" and raw that holds counts."""
    if not is_anndata_file(path):
        raise fault(path, "counts of expression are read from an AnnData file (.h5ad)")
    with open_anndata(path) as file:
        from anndata.io import read_elem, sparse_dataset

        places = ["X", "layers/counts", "raw/X"] if layer is None else [f"layers/{layer}"]
        stored = {place: file[place] for place in places if place in file}
        stored = {p: m if hasattr(m, "shape") else sparse_dataset(m) for p, m in stored.items()}
        if not stored:
            layers = f"; its layers are {listed(file['layers'])}" if file.get("layers") else ""
            raise fault(path, f"there is no matrix of counts {quoted(layer or 'X')}{layers}")
        values = {place: _some_values(matrix) for place, matrix in stored.items()}
        unscaled = [place for place in stored if not (values[place] < 0).any()]
        if not unscaled:
            remedy = "name a layer of counts with `representation`, or give `preset='none'`"
            raise fault(path, f"its matrix has negative values, and so no counts; {remedy}")
        raw = [place for place in unscaled if _are_counts(values[place])]
        place = (raw or unscaled)[0]
        matrix = stored[place]
        if 0 in matrix.shape:
            raise fault(path, "it has no cells or no genes")
        if getattr(matrix, "format", None) == "csc":  # its rows cannot be read a few at a time
            matrix = matrix.to_memory().tocsr()
        genes = variable_names(file["raw/var" if place == "raw/X" else "var"])
        yield Counts(path, matrix, genes, read_elem(file["obs"]).reset_index(drop=True), not raw)


def _some_values(matrix: Any) -> np.ndarray:
    if hasattr(matrix, "format"):
        return matrix.group["data"][: 1000 * _ROWS_INSPECTED]
    return matrix[:_ROWS_INSPECTED]


def _are_counts(values: np.ndarray) -> bool:
    return bool((values == values.round()).all() or values.max() > _LARGEST_LOGARITHM)

"""Tables that a program holds, in the forms that files are read into."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge.io._errors import fault, listed

_CELLS_AT_ONCE = 2_000_000


def in_pandas(value: Any) -> Any:
    """A table or column of polars or Arrow as that of pandas, and all else as it is."""
    return value.to_pandas() if hasattr(value, "to_pandas") else value


def frame_blocks(frame: pd.DataFrame, name: Path) -> Iterator[pd.DataFrame]:
    """Blocks as from `read_blocks`."""
    frame = _with_plain_columns(frame, name)
    height = _CELLS_AT_ONCE // max(frame.shape[1], 8) + 1
    for start in range(0, len(frame), height):
        block = frame.iloc[start : start + height]
        yield block.set_axis(range(start + 1, start + 1 + len(block)))


def as_text_table(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A table as from `read_table`. An index of text becomes a column."""
    if frame.index.name is None and pd.api.types.is_string_dtype(frame.index):
        frame = frame.rename_axis("index")
    frame = _with_plain_columns(frame, Path(name))
    texts = {column: list(map(_text, cells)) for column, cells in frame.items()}
    table = pd.DataFrame(texts, dtype=object)
    table.attrs.update(path=name, delimiter=",")
    return table


def write_anndata(data: Any, path: Path) -> None:
    """What the readers look at. AnnData's own writer would change the object's columns."""
    import h5py
    from anndata import settings
    from anndata.io import write_elem

    data = data.to_memory() if data.isbacked else data
    # Newer versions of anndata also list X as the layer None.
    layers = {name: layer for name, layer in data.layers.items() if name is not None}
    parts = {"obs": data.obs, "var": data.var, "obsm": dict(data.obsm), "layers": layers}
    parts["obs"] = data.obs.astype(dict.fromkeys(data.obs.select_dtypes(object), "category"))
    with h5py.File(path, "w") as file, settings.override(allow_write_nullable_strings=True):
        for key, part in (parts | {"X": data.X, "raw": data.raw}).items():
            if part is not None:
                write_elem(file, key, part)


def _with_plain_columns(frame: pd.DataFrame, name: Path) -> pd.DataFrame:
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()]
        raise fault(name, f"several columns are called {listed(twice)}")
    return frame


def _text(cell: Any) -> str:
    if getattr(cell, "ndim", None) == 0 and not isinstance(cell, np.generic):  # as of a tensor
        cell = cell.item()
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    # One gap makes pandas hold a column of codes as floats.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()

"""Keep a table of many samples from being labelled as one cloud."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from monge.io._errors import FileFormatError, quoted
from monge.io._text import folded
from monge.io.clouds._formats import file_kind
from monge.io.tables._long_tables import read_blocks
from monge.io.tables._samples import as_text
from monge.study._entries import title_of
from monge.study._reader import Reader


def refuse_pooled(items: Iterable[Any], column: str | None, reader: Reader) -> None:
    """`column` divided the model's own table. A cloud may have it too, with one value."""
    for item in items:
        if column is not None and _has_several(item, column, reader):
            raise ValueError(
                f"{title_of(item)} holds several samples in the column {quoted(column)}, as the"
                " model's own table did; give that column as `sample`"
            )


def _has_several(item: Any, column: str, reader: Reader) -> bool:
    blocks: Iterable[pd.DataFrame] = [item] if isinstance(item, pd.DataFrame) else []
    values: set[str] = set()
    # Whatever else is wrong with a file is said when it is read as a cloud.
    with suppress(FileFormatError, OSError), warnings.catch_warnings(action="ignore"):
        if isinstance(item, Path) and file_kind(item) == "table":
            text = {"encoding": reader.encoding, "decimal": reader.decimal, "sheet": reader.sheet}
            blocks = read_blocks(item, representation=None, **text)
        for block in blocks:
            names = [folded(str(name)) for name in block.columns]
            if folded(column) not in names:
                break
            values.update(filter(None, as_text(block.iloc[:, names.index(folded(column))])[1]))
            if len(values) > 1:
                return True
    return False

"""The user's own population of each cell, from a column that is not analysed as a channel."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats, Integers
from monge.io._errors import fault, quoted
from monge.io._text import folded
from monge.io.clouds._formats import Source
from monge.io.tables._long_tables import read_blocks
from monge.io.tables._samples import as_text
from monge.study._cells.channels import find_columns
from monge.study._reader import Reader

MOST_CELL_TYPES = 1000


def coded_types(codes: Integers, names: Iterable[str]) -> pd.Categorical:
    """A cell whose name is empty has no type. Names that look alike are one, as are 2 and 2.0."""
    tidy = (unicodedata.normalize("NFC", " ".join(name.split())) for name in names)
    spelled = pd.Index([re.sub(r"^(-?\d+)\.0*$", r"\1", name) for name in tidy], dtype=object)
    return pd.Categorical(spelled.where(spelled != ""))[codes].remove_unused_categories()


def types_in_file(path: Path, reader: Reader, source: Source) -> pd.Categorical:
    """From a channel of numbers, or else from a table's column of text."""
    name = str(reader.cell_type)
    for column in reader.cell_type_columns(source):
        if column not in source.flaws:
            return _numbered_types(source.cloud.points[:, column])
    if source.kind == "table" and path.is_file():
        text = {"encoding": reader.encoding, "decimal": reader.decimal, "sheet": reader.sheet}
        parts = [
            block.iloc[:, find_columns([name], list(block), ())[0]]
            for block in read_blocks(path, representation=None, **text)
            if folded(name) in map(folded, block)
        ]
        if sum(map(len, parts)) == len(source.cloud):
            return coded_types(*as_text(pd.concat(parts)))
    raise fault(path, f"it has no column {quoted(name)} with a `cell_type` for each cell")


def _numbered_types(values: Floats) -> pd.Categorical:
    codes, numbers = pd.factorize(values)
    return coded_types(codes, map(np.format_float_positional, numbers))

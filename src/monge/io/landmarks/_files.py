"""Read landmarks in any of the formats, and write them in all."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.io._errors import check_size, fault
from monge.io.landmarks._configuration import Configuration
from monge.io.landmarks._slicer import read_fiducials, read_markups, write_markups
from monge.io.landmarks._table import read_landmark_table
from monge.io.landmarks._tps import read_tps
from monge.io.output._names import distinct_stems
from monge.io.output._write import write_table, write_tps

_OWN_FORMATS = {".tps": read_tps, ".json": read_markups, ".fcsv": read_fiducials}
_READERS = _OWN_FORMATS | dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx"), read_landmark_table)


def read_landmarks(path: Path, *, encoding: str | None = None) -> list[Configuration]:
    """From a file, or from a folder's TPS and Slicer files or else its tables."""
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
        own = [file for file in files if _suffix(file) in _OWN_FORMATS]
        if not (files := own or [file for file in files if _suffix(file) in _READERS]):
            raise fault(path, "the folder holds no CSV, TPS, .mrk.json or .fcsv files")
        return [one for file in files for one in read_landmarks(file, encoding=encoding)]
    check_size(path, gigabytes=1)
    if _suffix(path) not in _READERS:
        raise fault(path, "landmarks must be in a CSV, TPS, .mrk.json or .fcsv file")
    return _READERS[_suffix(path)](path, encoding)


def point_table(
    names: Sequence[str], labels: Sequence[object], points: Floats, column: str = "landmark"
) -> pd.DataFrame:
    """A row for each point of each specimen."""
    count, _, dim = points.shape
    table = pd.DataFrame(points.reshape(-1, dim), columns=list("xyz"[:dim]))
    table.insert(0, "file", np.array(names, object).repeat(len(labels)))
    table.insert(1, column, list(labels) * count)
    return table


def landmark_paths(base: Path) -> tuple[Path, Path, Path]:
    """A table, a TPS file, and a folder with a Slicer file for each specimen."""
    return base.with_name(f"{base.name}.csv"), base.with_name(f"{base.name}.tps"), base


def write_landmarks(
    base: Path, names: Sequence[str], labels: Sequence[str], points: Floats
) -> None:
    table, tps, folder = landmark_paths(base)
    write_table(point_table(names, labels, points), table)
    write_tps(tps, names, points)
    for stem, own in zip(distinct_stems(names), points, strict=True):
        write_markups(folder / f"{stem}.mrk.json", labels, own)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix

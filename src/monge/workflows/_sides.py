"""Two files, or two folders of them, as prepared rows with their groups."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monge._base.checks import Floats
from monge.io._errors import fault, quoted
from monge.io._text import folded
from monge.io.clouds._formats import file_kind
from monge.io.tables._table import find_column, read_table
from monge.io.tables._variables import Variable
from monge.study._listing.files import clouds_in
from monge.study._reader import Reader, Specimen, without_remark_on
from monge.study._settings import Preparing, Reading
from monge.study._specimens import (
    make_reader,
    marker_names,
    read_all,
    settle,
)
from monge.transport import Cloud
from monge.workflows._records import read_records

_ROWS_OF_A_FILE, _ROWS_OF_A_FILE_IN_A_FOLDER = 50_000, 2_000


@dataclass(frozen=True)
class Side:
    """Prepared rows. `groups` labels each, unless they are independent."""

    name: str
    rows: Floats
    groups: list[str] | None
    stored_rows: int


def load_sides(
    paths: tuple[Path, Path], reading: Reading, preparing: Preparing, group: str | None
) -> tuple[list[Side], list[Variable], str, float]:
    """Also the channels, and the preset and cofactor that were used."""
    in_folders = paths[0].is_dir()
    for path in paths:
        path.stat()  # a missing path is the likelier fault
    if paths[1].is_dir() != in_folders:
        raise ValueError("give two files or two folders, not one of each")
    if in_folders and group is not None:
        raise ValueError("`group` is for two tables; in folders, each file is a group")
    sides = [clouds_in(path, reading.encoding) if in_folders else [path] for path in paths]
    files = [*sides[0], *sides[1]]
    most = reading.points or (_ROWS_OF_A_FILE_IN_A_FOLDER if in_folders else _ROWS_OF_A_FILE)
    reading = replace(reading.for_draws(file_kind(files[0])), invert=False)
    rng = np.random.default_rng(reading.seed)

    def draw(path: Path, rows: Floats) -> Side:
        kept = np.sort(rng.permutation(len(rows))[:most])
        groups = None if group is None else _read_groups(path, group, len(rows), reading)
        return Side(str(path), rows[kept], groups and [groups[row] for row in kept], len(rows))

    # In a table of cells, columns of text are only notes.
    of_cells = reading.preset == "cytometry" or preparing.cofactor
    if not of_cells and (records := read_records(files, reading, group)):
        drawn = {file: draw(file, rows) for file, rows in zip(files, records[1], strict=True)}
        channels, cofactor = records[0], 0.0
    else:
        drawn, channels, cofactor = _read_clouds(files, reading, preparing, group, draw)
    samples = [
        _joined(path, [drawn[f] for f in side]) for path, side in zip(paths, sides, strict=True)
    ]
    return samples, channels, str(reading.preset), cofactor


def _read_clouds(
    files: list[Path],
    reading: Reading,
    preparing: Preparing,
    group: str | None,
    draw: Callable[[Path, Floats], Side],
) -> tuple[dict[Path, Side], list[Variable], float]:
    reader, drawn = make_reader(reading, files).whole(), {}

    def read(path: Path) -> Specimen:
        specimen = _read_sample(path, reader, group)
        drawn[path] = draw(path, specimen.cloud.points)
        names = specimen.cloud.feature_names
        return replace(specimen, cloud=Cloud(drawn[path].rows, feature_names=names))

    found = read_all(files, read)
    if any(one.kind == "mesh" for one in found.values()):
        warnings.warn(
            "The vertices of a mesh are not independent draws, so the p-value is only a guide.",
            stacklevel=2,
        )
    cofactor = settle(preparing, reading.preset, found[files[0]]).cofactor or 0.0
    for path, specimen in found.items():
        rows = specimen.cloud.points  # now in the order of the first file's channels
        drawn[path] = replace(drawn[path], rows=np.arcsinh(rows / cofactor) if cofactor else rows)
    return drawn, list(map(Variable, marker_names(list(found.values()), "column "))), cofactor


def _joined(path: Path, parts: list[Side]) -> Side:
    """The files of a folder become its groups."""
    rows, groups = np.concatenate([part.rows for part in parts]), parts[0].groups
    if path.is_dir():
        names = [Path(part.name).relative_to(path).as_posix() for part in parts]
        groups = np.repeat(names, [len(part.rows) for part in parts]).tolist()
    if (len(rows) if groups is None else len(set(groups))) < 2:
        needed = "files" if path.is_dir() else "rows" if groups is None else "groups"
        raise fault(path, f"a comparison needs 2 {needed} or more on each side")
    return Side(str(path), rows, groups, sum(part.stored_rows for part in parts))


def _read_sample(path: Path, reader: Reader, group: str | None) -> Specimen:
    """All rows of a file, without the column of groups."""
    specimen = reader.read(path)
    weights = specimen.cloud.weights
    if specimen.kind == "image" or np.ptp(weights) > 1e-9 * weights.max():
        if specimen.kind == "table":
            cause = "a column named 'weight' gives rows unequal masses, so they are no sample"
            raise fault(path, f"{cause}; rename it if it is a measurement")
        raise fault(path, "its points are weighted, so they are no sample; try monge distance")
    points = specimen.cloud.points
    last, sums = points[-1], points[:-1].sum(axis=0)
    if len(points) > 3 and last.any() and np.allclose(last, sums, rtol=1e-3, atol=0):
        cause = "its last row is the sum of the others; delete it if it holds totals"
        warnings.warn(f"{path}: {cause}", stacklevel=2)
    if group is None:
        return specimen
    if specimen.kind != "table":
        raise fault(path, "`group` needs a table; or put each group's file in a folder")
    if folded(group) in map(folded, specimen.cloud.feature_names or ()):
        specimen = replace(reader, drop_channels=(*reader.drop_channels, group)).read(path)
    return replace(specimen, remarks=without_remark_on(group, specimen.remarks))


def _read_groups(path: Path, group: str, n_rows: int, reading: Reading) -> list[str]:
    with warnings.catch_warnings(action="ignore"):  # they came with the numbers
        table = read_table(path, encoding=reading.encoding, sheet=reading.sheet)
    labels = [folded(label) for label in table[find_column(table, group)]]
    if len(labels) != n_rows:
        raise fault(path, f"{len(labels)} rows have a group, but {n_rows} have numbers")
    if "" in labels:
        raise fault(path, f"row {labels.index('') + 1} has no {quoted(group)}")
    return labels

"""Which files of a folder are the clouds of one study."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath

import pandas as pd

from monge.io import FileFormatError
from monge.io._errors import listed
from monge.io._text import folded
from monge.io.clouds._folder import find_clouds
from monge.io.clouds._formats import file_kind
from monge.io.output._destination import earlier_outputs
from monge.io.tables._table import read_table
from monge.study._settings import MOST_CLOUDS

# Kinds that can be analysed together, the likeliest to be the subject of a folder first.
_FAMILIES: tuple[tuple[str, ...], ...] = (
    ("mesh", "points"),
    ("fcs",),
    ("table", "array"),
    ("image",),
)
_READABLE = "PLY, OFF, OBJ, STL, XYZ, CSV, NPY, FCS, PNG or JPEG"
_LARGEST_LIST_BYTES = 20_000_000


def list_folder(
    folder: Path, *, skip: Iterable[Path] = (), exclude: Sequence[str] = ()
) -> list[Path]:
    """The files in a format of clouds, without earlier results and those matching a pattern."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder" if folder.exists() else f"{folder} is missing")
    files = find_clouds(folder, exclude=[*skip, *earlier_outputs(folder)])
    for pattern in exclude:
        kept = [file for file in files if not _matches(file.relative_to(folder), pattern)]
        if len(kept) == len(files):
            raise ValueError(f"`exclude` {pattern!r} matches no further file in {folder}")
        files = kept
    readable = [file for file in files if file_kind(file)]
    if others := [file.relative_to(folder).as_posix() for file in files if not file_kind(file)]:
        cause = f"The format of {listed(others, 5)} cannot be read; convert to {_READABLE}"
        if not readable:
            raise ValueError(f"{folder} holds no usable clouds. {cause}")
        warnings.warn(f"{cause}. Until then such files are left out.", stacklevel=2)
    if not readable:
        raise ValueError(f"{folder} holds no meshes, tables of points, FCS files or images")
    return readable


def clouds_in(folder: Path, encoding: str | None) -> list[Path]:
    """The files of the commonest kind, without tables about them."""
    files = main_family(list_folder(folder), None)
    return sorted(set(files) - set(describing_others(files, files, encoding)))


def main_family(files: Sequence[Path], table: pd.DataFrame | None) -> list[Path]:
    """The files of the kind that the label table names most, or else of the commonest kind."""
    families = defaultdict(list)
    for file in files:
        families[next(kinds for kinds in _FAMILIES if file_kind(file) in kinds)].append(file)

    def claim(kinds: tuple[str, ...]) -> tuple[int, int]:
        named = 0 if table is None else _count_named(table, _by_name(families[kinds]))
        return named, len(families[kinds])

    chosen = families[max(_FAMILIES, key=claim)]
    if len(chosen) > MOST_CLOUDS:
        raise ValueError(f"there are {len(chosen):,} clouds, and the limit is {MOST_CLOUDS:,}")
    return chosen


def describing_others(
    candidates: Iterable[Path], files: Sequence[Path], encoding: str | None
) -> list[Path]:
    """Those of the candidates that are tables about the other files, such as their labels."""
    index, found = _by_name(files), []
    for file in candidates:
        if file_kind(file) != "table" or not file.is_file():
            continue
        if file.stat().st_size > _LARGEST_LIST_BYTES:
            continue
        try:
            table = read_table(file, encoding=encoding)
        except (FileFormatError, OSError):
            continue
        if 2 * _count_named(table, index, but=file) > min(len(table), len(files) - 1):
            found.append(file)
    return found


def _matches(path: Path, pattern: str) -> bool:
    pattern = pattern.rstrip("/")
    candidates = (*path.parts, *(part.as_posix() for part in (path, *path.parents[:-1])))
    return any(fnmatch(candidate, pattern) for candidate in candidates)


def _by_name(files: Sequence[Path]) -> dict[str, set[Path]]:
    index = defaultdict(set)
    for file in files:
        for name in (file.name, file.stem):
            index[folded(name)].add(file)
    return index


def _count_named(table: pd.DataFrame, index: dict[str, set[Path]], but: Path | None = None) -> int:
    """The most files that one column names, with or without folder and extension."""
    columns = (
        {folded(PureWindowsPath(cell).name) for cell in set(table[column])} for column in table
    )
    return max(len({f for name in names for f in index.get(name, ())} - {but}) for names in columns)

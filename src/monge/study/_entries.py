"""Where each cloud of a study is kept: in its own file, as a sample of one table, or in memory."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.io._bytes import file_digest, read_float_rows
from monge.io._errors import fault, listed, quoted, reading
from monge.io._text import folded
from monge.io.clouds._formats import Source, file_kind
from monge.io.tables._in_memory import frame_blocks, write_anndata
from monge.io.tables._samples import Samples, split_samples
from monge.study._cells.cell_types import coded_types, types_in_file
from monge.study._cells.expression import Expression, are_counts
from monge.study._reader import Reader, Specimen
from monge.study._settings import MOST_CLOUDS, Reading, Selection
from monge.transport import Cloud


@dataclass(frozen=True)
class Entry:
    """A cloud in its own file. `name` is for tables of results, and `path` for messages."""

    name: str
    path: Path

    @property
    def kind(self) -> str | None:
        return file_kind(self.path)

    def read(self, reader: Reader) -> Specimen:
        return reader.read(self.path)

    def source(self, reader: Reader) -> Source:
        """All that is stored, for an entry that `read` has found good."""
        return reader.read_source(self.path)[0]

    def cell_types(self, reader: Reader, source: Source) -> pd.Categorical | None:
        """The user's own population of each of the source's points, if a column is named."""
        return None if reader.cell_type is None else types_in_file(self.path, reader, source)

    def digest(self) -> str:
        """Of all that decides the cloud, and not of its name."""
        try:
            return hashlib.sha256(ascii(self._content()).encode()).hexdigest()
        except OSError as error:
            raise fault(self.path, error.strerror or str(error)) from error

    def _content(self) -> object:
        return file_digest(self.path), self.path.suffix.lower()


@dataclass(frozen=True)
class HeldEntry(Entry):
    """A small file whose content is kept, so that it need not be parsed again."""

    held: Source

    def source(self, reader: Reader) -> Source:
        return self.held


@dataclass(frozen=True)
class SampleEntry(Entry):
    """A sample of a table, whose rows are in `spilled` as they were split.

    With `levels`, each row ends with the code of its cell type.
    """

    spilled: Path
    columns: tuple[str, ...]
    channels: tuple[str, ...]
    levels: tuple[str, ...] | None

    @property
    def kind(self) -> str:
        return "table"

    def read(self, reader: Reader) -> Specimen:
        return reader.read(self.path, self.source(reader))

    def source(self, reader: Reader) -> Source:
        rows = self._rows()
        masses = [name for name in self.channels if folded(name) == "weight"]
        channels = [name for name in self.channels if name not in masses]
        weights = rows[:, self.columns.index(masses[0])] if masses else None
        rows = rows[:, [self.columns.index(name) for name in channels]]
        usable = np.atleast_1d(np.isfinite(rows).all(axis=0))
        flaws = {
            column: fault(self.path, f"it has gaps or infinity in {quoted(channels[column])}")
            for column in np.flatnonzero(~usable).tolist()
        }
        with reading(self.path, "sample"):
            cloud = Cloud(
                np.where(usable, rows, 0), weights, name=self.name, feature_names=channels
            )
        return Source(cloud, "table", flaws=flaws)

    def cell_types(self, reader: Reader, source: Source) -> pd.Categorical | None:
        if self.levels is None:
            return None
        return coded_types(self._rows()[:, -1].astype(np.intp), self.levels)

    def _rows(self) -> Floats:
        return read_float_rows(self.spilled, len(self.columns) + (self.levels is not None))

    def _content(self) -> object:
        return file_digest(self.spilled), self.columns, self.channels, self.levels


@dataclass(frozen=True)
class CloudEntry(Entry):
    """A cloud that was given in memory."""

    cloud: Cloud

    @property
    def kind(self) -> str:
        return self.source(Reader()).kind

    def read(self, reader: Reader) -> Specimen:
        return reader.read(self.path, self.source(reader))

    def source(self, reader: Reader) -> Source:
        if self.cloud.faces is not None:
            return Source(self.cloud, "mesh")
        return Source(self.cloud, "table" if self.cloud.feature_names else "array")

    def _content(self) -> object:
        arrays = (self.cloud.points, self.cloud.weights, self.cloud.faces)
        digests = [hashlib.sha256(one.tobytes()).hexdigest() for one in arrays if one is not None]
        return digests, self.cloud.points.shape, self.cloud.feature_names


class Split(NamedTuple):
    """A table as its samples. `path` is its file, if it has one."""

    entries: list[Entry]
    samples: Samples
    path: Path
    expression: Expression | None


def cloud_entries(items: Sequence[object], keyword: str) -> list[Entry]:
    """Named as the clouds are if all those names differ, and otherwise by their positions."""
    clouds = []
    for index, item in enumerate(items):
        if is_path(item):
            raise TypeError(f"`{keyword}`[{index}] is a path; read it with monge.io.read_cloud")
        try:
            names = list(item.columns) if isinstance(item, pd.DataFrame) else None
            clouds.append(item if isinstance(item, Cloud) else Cloud(item, feature_names=names))  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise type(error)(f"`{keyword}`[{index}] is not a cloud: {error}") from None
    named = len({cloud.name for cloud in clouds} - {None, ""}) == len(clouds)
    labels = [str(cloud.name if named else index) for index, cloud in enumerate(clouds)]
    return list(map(CloudEntry, labels, _distinct_paths(labels), clouds))


def _distinct_paths(texts: Iterable[str]) -> list[Path]:
    """Entries are told apart by path, and paths overlook extra slashes and, on Windows, case."""
    paths: dict[Path, None] = {}
    for text in texts:
        path, number = Path(text), 1
        while path in paths:
            path = Path(f"{text} ({(number := number + 1)})")
        paths[path] = None
    return list(paths)


def sample_entries(
    table: Any,
    selection: Selection,
    settings: Reading,
    scratch: Path,
    *,
    labels: Mapping[str, str] | None = None,
    expression: Expression | None = None,
    number: int | None = None,
) -> Split:
    """The samples of a table's file, a DataFrame or an AnnData.

    Counts go through `expression`, or through one that is fitted to them. `number` tells one of
    several tables in memory from the others.
    """
    title, blocks = Path(title_of(table)), None
    if number is not None and not is_path(table):
        title = Path(f"{title} {number}")
    if isinstance(table, pd.DataFrame):
        table, blocks = title, frame_blocks(table, title)
    elif is_anndata(table):
        write_anndata(table, table := scratch / "AnnData.h5ad")
    elif (table := title).is_dir():
        raise ValueError(f"`sample` is for one table, but {table} is a folder")
    layer, sample = selection.representation, str(selection.sample)
    if expression is None and are_counts(table, layer, settings):
        expression = Expression.fit(table, layer, sample, settings.state_channels, settings.seed)
    if expression is not None:
        blocks = expression.blocks(table, layer, sample)
    samples = split_samples(
        table,
        sample,
        scratch.absolute(),
        most=MOST_CLOUDS,
        labels=labels,
        wanted=settings.channels or (),
        unwanted=settings.drop_channels,
        coded=settings.cell_type,
        encoding=settings.encoding,
        decimal=settings.decimal,
        sheet=settings.sheet,
        representation=layer,
        blocks=blocks,
    )
    if samples.ignored and settings.channels is None and expression is None:
        warnings.warn(
            "These columns are neither measurements nor constant within each sample, and are"
            f" passed over: {listed(samples.ignored, 10)}.",
            stacklevel=2,
        )
    layout = samples.numeric, samples.channels, samples.levels
    paths = _distinct_paths(f"{title}, sample {name!r}" for name in samples.names)
    entries: list[Entry] = [
        SampleEntry(name, path, file, *layout)
        for name, path, file in zip(samples.names, paths, samples.files, strict=True)
    ]
    return Split(entries, samples, table, expression)


def title_of(table: Any) -> str:
    return os.fspath(table) if is_path(table) else type(table).__name__


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_table(value: Any) -> bool:
    return isinstance(value, pd.DataFrame) or is_anndata(value)


def is_one_cloud(value: Any) -> bool:
    return isinstance(value, Cloud) or getattr(value, "ndim", None) == 2


def is_anndata(value: Any) -> bool:
    """Without importing the library, which is optional."""
    return any(kind.__name__ == "AnnData" for kind in type(value).__mro__)

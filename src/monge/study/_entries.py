"""Where each cloud of a study is kept: in its own file, as a sample of one table, or in memory."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge.io._bytes import file_digest, read_float_rows
from monge.io._errors import fault, listed, quoted, reading
from monge.io.clouds._formats import Source, file_kind
from monge.io.tables._in_memory import frame_blocks, write_anndata
from monge.io.tables._samples import Samples, split_samples
from monge.io.tables._table import folded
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

    def digest(self) -> str:
        """Of all that decides the cloud, and not of its name."""
        try:
            return hashlib.sha256(ascii(self._content()).encode()).hexdigest()
        except OSError as error:
            raise fault(self.path, error.strerror or str(error)) from error

    def _content(self) -> object:
        return file_digest(self.path), self.path.suffix.lower()


@dataclass(frozen=True)
class SampleEntry(Entry):
    """A sample of a table, whose rows are in `spilled` as they were split."""

    spilled: Path
    columns: tuple[str, ...]
    channels: tuple[str, ...]

    @property
    def kind(self) -> str:
        return "table"

    def read(self, reader: Reader) -> Specimen:
        return reader.read(self.path, self.source(reader))

    def source(self, reader: Reader) -> Source:
        rows = read_float_rows(self.spilled, len(self.columns))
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

    def _content(self) -> object:
        return file_digest(self.spilled), self.columns, self.channels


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


def cloud_entries(items: Sequence[object], keyword: str) -> list[Entry]:
    """Named as the clouds are if all those names differ, and otherwise by their positions."""
    clouds = []
    for index, item in enumerate(items):
        try:
            names = list(item.columns) if isinstance(item, pd.DataFrame) else None
            clouds.append(item if isinstance(item, Cloud) else Cloud(item, feature_names=names))  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise type(error)(f"`{keyword}`[{index}] is not a cloud: {error}") from None
    named = len({cloud.name for cloud in clouds} - {None, ""}) == len(clouds)
    labels = [str(cloud.name if named else index) for index, cloud in enumerate(clouds)]
    return [CloudEntry(name, Path(name), c) for name, c in zip(labels, clouds, strict=True)]


def sample_entries(
    table: Any,
    selection: Selection,
    settings: Reading,
    scratch: Path,
    *,
    labels: Sequence[str] = (),
) -> tuple[list[Entry], Samples]:
    """The samples of a table's file, a DataFrame or an AnnData."""
    title, blocks = Path(title_of(table)), None
    if isinstance(table, pd.DataFrame):
        table, blocks = title, frame_blocks(table, title)
    elif is_anndata(table):
        write_anndata(table, table := scratch / "AnnData.h5ad")
    elif (table := title).is_dir():
        raise ValueError(f"`sample` is for one table, but {table} is a folder")
    samples = split_samples(
        table,
        str(selection.sample),
        scratch.absolute(),
        most=MOST_CLOUDS,
        labels=labels,
        wanted=settings.channels or (),
        unwanted=settings.drop_channels,
        encoding=settings.encoding,
        decimal=settings.decimal,
        sheet=settings.sheet,
        representation=selection.representation,
        blocks=blocks,
    )
    if samples.ignored and settings.channels is None:
        warnings.warn(
            "These columns are neither measurements nor constant within each sample, and are"
            f" passed over: {listed(samples.ignored, 10)}.",
            stacklevel=2,
        )
    layout = samples.numeric, samples.channels
    entries: list[Entry] = [
        SampleEntry(name, Path(f"{title}, sample {name!r}"), file, *layout)
        for name, file in zip(samples.names, samples.files, strict=True)
    ]
    return entries, samples


def title_of(table: Any) -> str:
    return os.fspath(table) if is_path(table) else type(table).__name__


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_table(value: Any) -> bool:
    return isinstance(value, pd.DataFrame) or is_anndata(value)


def is_anndata(value: Any) -> bool:
    """Without importing the library, which is optional."""
    return any(kind.__name__ == "AnnData" for kind in type(value).__mro__)

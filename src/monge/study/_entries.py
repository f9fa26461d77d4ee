"""Where each cloud of a study is stored: in its own file, or as a sample of one table."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monge.io._errors import fault, listed, reading
from monge.io.clouds._formats import Source
from monge.io.tables._samples import Samples, split_samples
from monge.io.tables._table import folded
from monge.study._options import MOST_CLOUDS, Options
from monge.study._reader import Reader, Specimen
from monge.transport import Cloud


@dataclass(frozen=True)
class Entry:
    """`path` names it in messages. A sample's rows are in `spilled`, as they were split."""

    name: str
    path: Path
    spilled: Path | None = None
    columns: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()

    def read(self, reader: Reader) -> Specimen:
        if self.spilled is None:
            return reader.read(self.path)
        rows = np.fromfile(self.spilled).reshape(-1, len(self.columns))
        masses = [name for name in self.channels if folded(name) == "weight"]
        channels = [name for name in self.channels if name not in masses]
        weights = rows[:, self.columns.index(masses[0])] if masses else None
        rows = rows[:, [self.columns.index(name) for name in channels]]
        usable = np.atleast_1d(np.isfinite(rows).all(axis=0))
        names = [name for name, ok in zip(channels, usable, strict=True) if not ok]
        # Such a column may yet be left out.
        with reading(self.path, "sample"):
            cloud = Cloud(
                np.where(usable, rows, 0), weights, name=self.name, feature_names=channels
            )
        specimen = reader.read(self.path, Source(cloud, "table"))
        if names := [name for name in names if name not in specimen.dropped_channels]:
            raise fault(self.path, f"it has gaps or infinity in {listed(names)}")
        return specimen

    def digest(self) -> str:
        """Of all that decides the cloud, and not of its name."""
        try:
            with (self.spilled or self.path).open("rb") as file:
                content = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise fault(self.path, error.strerror or str(error)) from error
        suffix = "" if self.spilled else self.path.suffix.lower()
        content.update(ascii((suffix, self.columns, self.channels)).encode())
        return content.hexdigest()


def sample_entries(
    table: Path, options: Options, scratch: Path, labels: Sequence[str] = ()
) -> tuple[list[Entry], Samples]:
    if table.is_dir():
        raise ValueError(f"--sample is for one table, but {table} is a folder")
    samples = split_samples(
        table,
        str(options.sample),
        scratch.absolute(),
        most=MOST_CLOUDS,
        labels=labels,
        wanted=options.channels or (),
        unwanted=options.drop_channels,
        encoding=options.encoding,
        decimal=options.decimal,
        representation=options.representation,
    )
    if samples.ignored and options.channels is None:
        warnings.warn(
            "These columns are neither measurements nor constant within each sample, and are"
            f" passed over: {listed(samples.ignored, 10)}.",
            stacklevel=2,
        )
    entries = [
        Entry(name, Path(f"{table}, sample {name!r}"), file, samples.numeric, samples.channels)
        for name, file in zip(samples.names, samples.files, strict=True)
    ]
    return entries, samples

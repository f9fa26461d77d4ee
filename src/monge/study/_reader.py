"""Read one file and reduce it at once, so that a whole study is never in memory."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monge._base.saving import saved
from monge.clouds import Subsample
from monge.clouds._geometry import variance
from monge.clouds._outline import even_outline
from monge.io import FileFormatError
from monge.io._errors import fault, listed, quoted
from monge.io._text import folded
from monge.io.clouds._formats import Source, read_source
from monge.study._cells.channels import find_columns, technical_columns
from monge.study._cells.expression import Expression
from monge.study._fingerprint import fingerprint
from monge.study._settings import MOST_DIMENSIONS
from monge.transport import Cloud

# Warnings are caught for the whole process, and so for one file at a time.
_READING = threading.Lock()


@saved("analysis.Specimen")
@dataclass(frozen=True)
class Specimen:
    """A reduced cloud, and what its file said. `stains` follows the cloud's channels."""

    path: Path
    cloud: Cloud
    kind: str
    stored_points: int
    has_faces: bool
    stains: tuple[str, ...]
    dropped_channels: tuple[str, ...]
    instrument: str | None
    compensated: bool
    image_shape: tuple[int, int] | None
    remarks: tuple[str, ...]
    transformed: bool = False
    fingerprint: str = ""
    equal_weights: bool = True
    top_of_scale: float = 0.0  # the greatest that its channels declare

    def with_channels(self, names: tuple[str, ...]) -> Specimen:
        """The same specimen with its channels in this order and spelling."""
        columns = find_columns(names, self.cloud.feature_names or (), ())
        stains = tuple(self.stains[column] for column in columns)
        return replace(self, cloud=_select(self.cloud, columns, names), stains=stains)


@saved("analysis.Reader")
@dataclass(frozen=True, kw_only=True)
class Reader:
    """How files become reduced clouds."""

    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    compensate: bool = True
    invert: bool = False
    channels: tuple[str, ...] | None = None
    drop_channels: tuple[str, ...] = ()
    drop_technical: bool = False
    points: int | None = None
    sampling: str = "random"
    seed: int = 0
    cell_type: str | None = None
    expression: Expression | None = None

    def for_text(self, encoding: str | None, decimal: str | None, sheet: str | None) -> Reader:
        """New files may be saved otherwise than those that a model was made from."""
        return replace(
            self,
            encoding=encoding or self.encoding,
            decimal=decimal or self.decimal,
            sheet=sheet or self.sheet,
        )

    def keeping(self, channels: tuple[str, ...] | None) -> Reader:
        """For a model's later files, which give these channels by name and may have others."""
        return replace(self, channels=channels, drop_channels=()) if channels else self

    def whole(self) -> Reader:
        """One that keeps every point."""
        return replace(self, points=None)

    def read_source(self, path: Path) -> tuple[Source, tuple[str, ...]]:
        """The file as stored, and the warnings about it, which are held back."""
        with _READING, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            source = read_source(
                path,
                compensate=self.compensate,
                invert=self.invert,
                encoding=self.encoding,
                decimal=self.decimal,
                sheet=self.sheet,
                allow_flaws=True,
            )
        remarks = (str(w.message) for w in caught if w.category is UserWarning)
        return source, without_remark_on(self.cell_type, remarks)

    def read(self, path: Path, source: Source | None = None) -> Specimen:
        """Reduce `source`, or else the file. Whatever is wrong raises `FileFormatError`."""
        return self.read_both(path, source)[0]

    def read_both(self, path: Path, source: Source | None = None) -> tuple[Specimen, Source]:
        """What `read` gives, and what that was reduced from."""
        try:
            source, remarks = (source, ()) if source else self.read_source(path)
            return self._reduce(path, source, remarks), source
        except FileFormatError:
            raise
        except OSError as error:
            raise fault(path, error.strerror or str(error)) from error
        except ValueError as error:
            raise fault(path, str(error)) from error

    def chosen_columns(self, source: Source) -> tuple[list[int], tuple[str, ...] | None]:
        """The columns that are analysed, and their names."""
        names, columns = source.cloud.feature_names or (), self._columns(source)
        if flaws := [flaw for column, flaw in source.flaws.items() if column in columns]:
            raise flaws[0]
        if len(columns) > MOST_DIMENSIONS:
            raise ValueError(f"it has {len(columns):,} columns; the limit is {MOST_DIMENSIONS:,}")
        kept = tuple(names[column] for column in columns) if names else None
        if kept and sorted(map(folded, kept)) in (["x", "y"], ["x", "y", "z"]):
            # Plain coordinates, as in a file with no header.
            columns, kept = sorted(columns, key=lambda column: folded(names[column])), None
        return columns, kept

    def cell_type_columns(self, source: Source) -> list[int]:
        """The channel that numbers the user's own populations, if the source has one."""
        names, stains = source.cloud.feature_names or (), source.stains or ()
        if self.cell_type is None or folded(self.cell_type) not in map(folded, (*names, *stains)):
            return []
        return find_columns([self.cell_type], names, stains)

    def _reduce(self, path: Path, source: Source, remarks: tuple[str, ...]) -> Specimen:
        cloud = source.cloud
        names = cloud.feature_names or ()
        stains = source.stains or ("",) * cloud.dim
        columns, kept = self.chosen_columns(source)
        # A random draw ignores the coordinates, so it can spare a copy of the whole file.
        if self.sampling == "random":
            cloud = _select(self.sample(cloud), columns, kept)
        else:
            cloud = self.sample(_select(cloud, columns, kept))
        with np.errstate(over="ignore", invalid="ignore"):
            if not variance(cloud) < 1e200:
                raise ValueError("its coordinates are too large to compute with")
        return Specimen(
            path,
            cloud,
            source.kind,
            len(source.cloud),
            source.cloud.faces is not None,
            tuple(stains[column] for column in columns),
            tuple(name for column, name in enumerate(names) if column not in columns),
            source.instrument,
            source.compensated,
            source.image_shape,
            remarks,
            source.transformed,
            fingerprint(source.cloud, columns, kept),
            bool(np.ptp(source.cloud.weights) <= 1e-9 * source.cloud.weights[0]),
            float(np.nanmax([0, *(source.ranges[i] for i in columns if source.ranges)])),
        )

    def sample(self, cloud: Cloud) -> Cloud:
        if self.points is None:
            return cloud
        if self.sampling == "outline":
            return even_outline(cloud, self.points)
        sample = Subsample(self.points, method=self.sampling, random_state=self.seed)
        return sample.fit_transform([cloud])[0]

    def _columns(self, source: Source) -> list[int]:
        cloud = source.cloud
        names, stains = cloud.feature_names, source.stains or ("",) * cloud.dim
        if names is None:
            if self.channels or self.drop_channels:
                sought = listed(self.channels or self.drop_channels)
                raise ValueError(f"its columns have no names, so {sought} cannot be found in it")
            return list(range(cloud.dim))
        dropped = {
            *find_columns(self.drop_channels, names, stains),
            *self.cell_type_columns(source),
        }
        if self.channels is not None:
            wanted = find_columns(self.channels, names, stains)
        else:
            wanted = list(range(cloud.dim))
            if self.drop_technical:
                dropped |= technical_columns(names, stains, source.instrument)
        columns = [column for column in dict.fromkeys(wanted) if column not in dropped]
        if not columns:
            raise ValueError("no channel is left; name some with `channels`")
        # Refuses a name that two of the channels share.
        find_columns([names[i] for i in columns], [names[i] for i in columns], ())
        return columns


@dataclass(frozen=True)
class Whole:
    """A file's every point, as stored. `columns` are those of the study's channels, in order."""

    source: Source
    columns: list[int]
    channels: tuple[str, ...] | None

    @classmethod
    def of(cls, source: Source, reader: Reader, channels: tuple[str, ...] | None) -> Whole:
        columns, names = reader.chosen_columns(source)
        if names and channels:
            columns = [columns[place] for place in find_columns(channels, names, ())]
        return cls(source, columns, channels)

    @property
    def cloud(self) -> Cloud:
        """A float64 copy in the study's channels, with the faces of a mesh."""
        cloud = _select(self.source.cloud, self.columns, self.channels)
        cloud.faces = self.source.cloud.faces
        return cloud


def without_remark_on(column: str | None, remarks: Iterable[str]) -> tuple[str, ...]:
    """A column of text that the user named is not left out, whatever the table's reader says."""
    expected = column and folded(f"columns of text are left out of the cloud: {quoted(column)}")
    return tuple(remark for remark in remarks if folded(remark) != expected)


def has_bright_ground(path: Path) -> bool:
    """Whether an image's border is brighter than the whole, as with ink on paper."""
    try:
        source = read_source(path)
    except (FileFormatError, OSError):
        return False  # reported when the study is read
    height, width = source.image_shape or (1, 1)
    points = source.cloud.points
    on_border = np.any((points == 0) | (points == [width - 1, height - 1]), axis=1)
    border_share = 1 - max(height - 2, 0) * max(width - 2, 0) / (height * width)
    return bool(source.cloud.weights[on_border].sum() > border_share * (1 + 1e-9))


def _select(cloud: Cloud, columns: list[int], names: tuple[str, ...] | None) -> Cloud:
    points = cloud.points[:, columns].astype(np.float64, copy=False)
    return Cloud(points, cloud.weights, name=cloud.name, feature_names=names)

"""From a source to checked and labelled specimens. All bad input is found here."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from monge.io import FileFormatError
from monge.io._text import folded
from monge.io.output._cache import Cache
from monge.study._cells.channels import are_cytometer_channels
from monge.study._entries import Entry, HeldEntry, Split
from monge.study._listing.files import describing_others
from monge.study._listing.labels import Labels
from monge.study._listing.sources import Listing
from monge.study._reader import Reader, Specimen
from monge.study._settings import Preparing, Reading, Selection
from monge.study._specimens import (
    bad_files_error,
    conform,
    make_reader,
    pass_on_remarks,
    read_each,
    settle,
)
from monge.study._workers import Workers
from monge.transport import Cloud

_FEWEST_CLOUDS = 3
_MOST_HELD_NUMBERS, _MOST_HELD_MESH_NUMBERS = 25_000_000, 12_000_000


@dataclass(frozen=True)
class Study:
    """`reading` and `preparing` have every choice filled in, and `bad_files` holds a message for
    each file skipped.

    The clouds of `specimens` are cut to one point. `held` has the reduced clouds by row, as far as
    they fit in a small budget of memory, and `clouds` gives any of them.
    """

    title: str
    selection: Selection
    reading: Reading
    preparing: Preparing
    reader: Reader
    entries: list[Entry]
    digests: list[str]
    specimens: list[Specimen]
    held: dict[int, Cloud]
    labels: Labels
    passed_over: list[str]
    bad_files: list[str]
    split: Split | None
    common_count: int | None = None  # of rows, to which larger clouds are thinned

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def channels(self) -> tuple[str, ...] | None:
        return self.specimens[0].cloud.feature_names

    @property
    def dim(self) -> int:
        return self.specimens[0].cloud.dim

    @property
    def kind(self) -> str:
        return self.specimens[0].kind

    def with_channels(self, names: tuple[str, ...] | None) -> Study:
        """In this order and spelling."""
        if names is None or names == self.channels:
            return self
        specimens = [one.with_channels(names) for one in self.specimens]
        return replace(self, specimens=specimens, held={})

    def clouds(self, rows: Iterable[int], workers: Workers) -> list[Cloud]:
        """The reduced clouds, as stored. Those that are not held are read again."""
        rows = list(rows)
        absent = [row for row in rows if row not in self.held]
        read = partial(read_cloud_of, reader=self.reader, channels=self.channels)
        found = workers.map(read, [self.entries[row] for row in absent], "Reading again")
        clouds = self.held | dict(zip(absent, found, strict=True))
        return [clouds[row] for row in rows]

    def read_alike(self, path: Path) -> Cloud:
        """Another file, such as a reference, read as the study's were."""
        return conform(self.reader.read(path), self.dim, self.channels, "the clouds").cloud


def read_cloud_of(entry: Entry, reader: Reader, channels: tuple[str, ...] | None) -> Cloud:
    specimen = entry.read(reader)
    return conform(specimen, specimen.cloud.dim, channels, "the other clouds").cloud


def load_study(
    listing: Listing,
    reading: Reading,
    preparing: Preparing,
    workers: Workers,
    cache: Cache,
) -> Study:
    entries, preset_is_open = listing.entries, reading.preset is None
    _require_enough(len(entries), listing)
    expression = listing.split and listing.split.expression
    if reading.preset == "expression" and not expression:
        raise ValueError("`preset='expression'` is for one AnnData of all cells, with `sample`")
    reading = reading.with_preset("counts" if expression else entries[0].kind)
    reader = make_reader(reading, [entry.path for entry in entries if entry.kind == "image"])
    reader = replace(reader, expression=expression)
    read, digests, faults, whole = _survey(entries, reader, workers, cache)
    if read:
        read, misfits = _agreeing(read)
        faults |= misfits
    files = [entry.path for entry in entries]
    strays = set(describing_others(faults, files, reading.encoding))
    bad_files = {file: faults[file] for file in sorted(faults.keys() - strays)}
    if bad_files and not (listing.selection.skip_bad and read):
        raise bad_files_error(bad_files, can_skip=bool(read))
    _require_enough(len(read), listing)

    specimens = list(read.values())
    pass_on_remarks(specimens)
    if preset_is_open and reading.preset == "none":
        _suggest_preset(specimens[0].cloud)
    return Study(
        listing.title,
        listing.selection,
        replace(reading, invert=reader.invert),
        settle(preparing, reading.preset, specimens[0]),
        reader,
        [whole.get(entry.path, entry) for entry in entries if entry.path in read],
        [digests[file] for file in read],
        list(map(_cut, specimens)),
        {row: one.cloud for row, (file, one) in enumerate(read.items()) if file in whole},
        listing.labels.take([row for row, file in enumerate(files) if file in read]),
        sorted([*listing.others, *(entry.name for entry in entries if entry.path in strays)]),
        list(bad_files.values()),
        listing.split,
    )


def _require_enough(count: int, listing: Listing) -> None:
    if count < _FEWEST_CLOUDS:
        raise ValueError(
            f"an analysis needs {_FEWEST_CLOUDS} clouds or more, and {listing.title} has {count}"
        )


def _survey(
    entries: Sequence[Entry], reader: Reader, workers: Workers, cache: Cache
) -> tuple[dict[Path, Specimen], dict[Path, str], dict[Path, str], dict[Path, Entry]]:
    """By path: specimens, digests, the faults of the rest, and the entries of uncut specimens."""
    specimens, digests, faults, unseen = {}, {}, {}, []
    for entry, digest in zip(entries, workers.map(_digest, entries, "Looking"), strict=True):
        if isinstance(digest, FileFormatError):
            faults[entry.path] = str(digest)
            continue
        digests[entry.path], key = digest, cache.key("specimen", reader, str(entry.path), digest)
        if (known := cache.get(key)) is not None:
            specimens[entry.path] = replace(known, path=entry.path)
        else:
            unseen.append((entry, key))
    # A cluster's workers read their files again, which costs less than sending clouds both ways.
    budget = 0 if workers.client else _MOST_HELD_NUMBERS // len(entries)
    mesh_budget = _MOST_HELD_MESH_NUMBERS // len(entries) * workers.shares_memory(len(entries))
    inspect = partial(_inspect, reader=reader, budget=budget, mesh_budget=mesh_budget)
    whole: dict[Path, Entry] = {}
    found = workers.map(inspect, [entry for entry, _ in unseen], "Reading")
    for (entry, key), result in zip(unseen, found, strict=True):
        if isinstance(result, FileFormatError):
            faults[entry.path] = str(result)
            continue
        specimens[entry.path], kept = result
        whole |= {entry.path: kept} if kept else {}
        cache.put(key, _cut(specimens[entry.path]))
    in_order = {entry.path: specimens[entry.path] for entry in entries if entry.path in specimens}
    return in_order, digests, faults, whole


def _digest(entry: Entry) -> str | FileFormatError:
    try:
        return entry.digest()
    except FileFormatError as error:
        return error


def _inspect(
    entry: Entry, reader: Reader, budget: int, mesh_budget: int
) -> tuple[Specimen, Entry | None] | FileFormatError:
    """A specimen over the budget is cut, and comes without its entry."""
    try:
        if type(entry) is Entry and entry.kind == "mesh":  # the warp will want the whole surface
            specimen, source = reader.read_both(entry.path)
            mesh = source.cloud
            if mesh.faces is not None and mesh.points.size + mesh.faces.size <= mesh_budget:
                entry = HeldEntry(entry.name, entry.path, source)
        else:
            specimen = entry.read(reader)
    except FileFormatError as error:
        return error
    return (specimen, entry) if specimen.cloud.points.size <= budget else (_cut(specimen), None)


def _cut(specimen: Specimen) -> Specimen:
    cloud = specimen.cloud
    first = Cloud(cloud.points[:1].copy(), feature_names=cloud.feature_names)
    return replace(specimen, cloud=first)


def _suggest_preset(cloud: Cloud) -> None:
    """A table or array does not say what it holds, and "none" is a poor choice for some."""
    if are_cytometer_channels(cloud.feature_names or ()):
        message = (
            "The columns look like a cytometer's, but are used as stored. `preset='cytometry'`"
            " leaves out time and barcodes, and takes the arcsinh."
        )
    elif cloud.dim == 3 and not cloud.feature_names:
        message = (
            "Position, size and pose count as stored. If these are scans, give `preset='scan'`;"
            " `preset='none'` keeps them as they are."
        )
    else:
        return
    warnings.warn(message, stacklevel=2)


def _agreeing(read: dict[Path, Specimen]) -> tuple[dict[Path, Specimen], dict[Path, str]]:
    """Split the specimens into those with the commonest columns, and the misfits."""

    def layout(cloud: Cloud) -> tuple[int, frozenset[str]]:
        return cloud.dim, frozenset(map(folded, cloud.feature_names or ()))

    usual, count = Counter(layout(specimen.cloud) for specimen in read.values()).most_common(1)[0]
    first = next(one for one in read.values() if layout(one.cloud) == usual)
    model, other = first.cloud, "most files" if 2 * count > len(read) else first.path.name
    return read_each(
        list(read), lambda file: conform(read[file], model.dim, model.feature_names, other)
    )

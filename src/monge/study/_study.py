"""From a folder or a table to checked and labelled clouds. All bad input is found here."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from monge.io.clouds._formats import file_kind
from monge.io.output._cache import Cache
from monge.io.tables._table import folded, read_table
from monge.study._channels import are_cytometer_channels
from monge.study._entries import Entry, sample_entries
from monge.study._files import describing_others, list_folder, main_family
from monge.study._labels import (
    Labels,
    labels_from_folders,
    labels_from_table,
    labels_of_samples,
    no_labels,
)
from monge.study._options import REFERENCES, Options
from monge.study._reader import Reader, Specimen
from monge.study._specimens import (
    bad_files_error,
    conform,
    make_reader,
    pass_on_remarks,
    read_each,
    settle,
)
from monge.study._survey import survey
from monge.study._workers import Workers
from monge.transport import Cloud

_FEWEST_CLOUDS = 3


@dataclass(frozen=True)
class Study:
    """`options` has every choice filled in. `bad_files` holds a message for each file skipped.

    The clouds of `specimens` are cut to one point; `entries` say where the whole ones are.
    """

    folder: Path
    options: Options
    reader: Reader
    entries: list[Entry]
    digests: list[str]
    specimens: list[Specimen]
    labels: Labels
    reference: str | Cloud
    passed_over: list[str]
    bad_files: list[str]

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def channels(self) -> tuple[str, ...] | None:
        return self.specimens[0].cloud.feature_names

    def with_channels(self, names: tuple[str, ...] | None) -> Study:
        """In this order and spelling."""
        if names is None or names == self.channels:
            return self
        return replace(self, specimens=[one.with_channels(names) for one in self.specimens])


def _list_entries(
    folder: Path, options: Options, scratch: Path
) -> tuple[list[Entry], Labels, list[Path]]:
    """Also every file that was found."""
    if options.sample is not None:
        named = [] if options.labels else [options.target, options.group, options.batch]
        entries, samples = sample_entries(folder, options, scratch, list(filter(None, named)))
        return entries, labels_of_samples(samples.names, samples.facts, options), []
    if folder.is_file():
        raise ValueError(f"{folder} is not a folder; for one table of all samples, give --sample")
    table = read_table(options.labels, encoding=options.encoding) if options.labels else None
    found = list_folder(folder, skip=filter(None, [options.labels]), exclude=options.exclude)
    files = main_family(found, table)
    if table is not None:
        labels = labels_from_table(files, folder, table, options)
    else:
        labels = labels_from_folders(files) if options.folder_labels else no_labels(len(files))
    return [Entry(file.relative_to(folder).as_posix(), file) for file in files], labels, found


def load_study(
    folder: Path, options: Options, workers: Workers, cache: Cache, scratch: Path
) -> Study:
    """The samples of a table are kept in `scratch` for as long as the study is used."""
    folder = folder.absolute() if workers.client else folder
    entries, labels, found = _list_entries(folder, options, scratch)
    files = [entry.path for entry in entries]
    own_files = files if options.sample is None else []
    preset_is_open = options.preset is None
    options = options.with_preset(str(file_kind(files[0])) if own_files else "table")
    reader = make_reader(options, own_files)
    read, digests, faults = survey(entries, reader, workers, cache)
    if read:
        read, misfits = _agreeing(read)
        faults |= misfits
    strays = set(describing_others(faults, files, options.encoding))
    bad_files = {file: faults[file] for file in sorted(faults.keys() - strays)}
    if bad_files and not (options.skip_bad and read):
        raise bad_files_error(bad_files, can_skip=bool(read))
    if len(read) < _FEWEST_CLOUDS:
        raise ValueError(
            f"an analysis needs {_FEWEST_CLOUDS} clouds or more, and {folder} has {len(read)}"
        )

    specimens = list(read.values())
    pass_on_remarks(specimens)
    if preset_is_open and options.preset == "none":
        _suggest_preset(specimens[0].cloud)
    passed_over = (set(found) - set(files)) | strays
    return Study(
        folder,
        settle(replace(options, invert=reader.invert), specimens[0]),
        reader,
        [entry for entry in entries if entry.path in read],
        [digests[file] for file in read],
        specimens,
        labels.take([row for row, file in enumerate(files) if file in read]),
        _reference(str(options.reference), reader, specimens[0].cloud),
        sorted(file.relative_to(folder).as_posix() for file in passed_over),
        list(bad_files.values()),
    )


def _suggest_preset(cloud: Cloud) -> None:
    """A table or array does not say what it holds, and "none" is a poor choice for some."""
    if are_cytometer_channels(cloud.feature_names or ()):
        message = (
            "The columns look like a cytometer's, but are used as stored. --preset cytometry"
            " leaves out time and barcodes, and takes the arcsinh."
        )
    elif cloud.dim == 3 and not cloud.feature_names:
        message = (
            "Position, size and pose count as stored. If these are scans, give --preset scan;"
            " --preset none keeps them as they are."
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


def _reference(choice: str, reader: Reader, model: Cloud) -> str | Cloud:
    if choice in REFERENCES:
        return choice
    return conform(reader.read(Path(choice)), model.dim, model.feature_names, "the clouds").cloud

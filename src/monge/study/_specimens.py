"""Read some files alike, as every command on clouds does, and say which cannot be used."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from monge._base.progress import track
from monge.io import FileFormatError
from monge.io._errors import fault, listed
from monge.io._text import folded
from monge.io.clouds._formats import file_kind
from monge.study._cells.cofactor import usual_cofactor
from monge.study._presets import fill
from monge.study._reader import Reader, Specimen, has_bright_ground
from monge.study._settings import Preparing, Reading

_IMAGES_INSPECTED = 9
_MOST_KEPT_NUMBERS = 500_000_000


def make_reader(settings: Reading, files: Sequence[Path]) -> Reader:
    invert = settings.invert
    if invert is None:
        images = [file for file in files if file_kind(file) == "image"]
        votes = list(map(has_bright_ground, images[:: len(images) // _IMAGES_INSPECTED + 1]))
        invert = 2 * sum(votes) > len(votes)
    return Reader(
        encoding=settings.encoding,
        decimal=settings.decimal,
        sheet=settings.sheet,
        compensate=settings.compensate,
        invert=invert,
        channels=settings.channels,
        drop_channels=settings.drop_channels,
        drop_technical=settings.preset == "cytometry",
        points=settings.points,
        sampling=str(settings.sampling),
        seed=settings.seed,
        cell_type=settings.cell_type,
    )


def settle(settings: Preparing, preset: str | None, specimen: Specimen) -> Preparing:
    """Make the open choices, from the preset and from what the files hold."""
    settings = fill(settings, preset)
    if settings.align and specimen.cloud.dim not in (2, 3):
        raise ValueError(
            f"clouds of {specimen.cloud.dim} dimensions cannot be aligned;"
            " give `align=False`, or choose two or three with `channels`"
        )
    cofactor = settings.cofactor
    if cofactor is None and preset == "cytometry":
        cofactor = usual_cofactor(specimen)
    return replace(
        settings,
        cofactor=cofactor or 0.0,
        center=settings.center or settings.align,
        mirrors=settings.mirrors and settings.align,
    )


def read_each(
    files: Sequence[Path], read: Callable[[Path], Specimen]
) -> tuple[dict[Path, Specimen], dict[Path, str]]:
    """The files that can be read, and a message for each of the others."""
    specimens, faults, numbers = {}, {}, 0
    for file in track(files, description="Reading"):
        try:
            specimens[file] = read(file)
        except FileFormatError as error:
            faults[file] = str(error)
            continue
        numbers += specimens[file].cloud.points.size
        if numbers > _MOST_KEPT_NUMBERS:
            raise ValueError(
                f"the clouds pass the limit of {_MOST_KEPT_NUMBERS:,} coordinates in all;"
                " give fewer `points` or `channels`"
            )
    return specimens, faults


def read_all(files: Sequence[Path], read: Callable[[Path], Specimen]) -> dict[Path, Specimen]:
    """Every file, with the channels of the first."""
    specimens, faults = read_each(list(dict.fromkeys(files)), read)
    if faults:
        raise bad_files_error(faults, can_skip=False)
    first = specimens[files[0]].cloud
    specimens = {
        file: conform(one, first.dim, first.feature_names, str(files[0]))
        for file, one in specimens.items()
    }
    pass_on_remarks(specimens.values())
    return specimens


def skip_or_refuse(faults: Mapping[Path, str], *, skip_bad: bool, can_skip: bool) -> None:
    if faults and not (skip_bad and can_skip):
        raise bad_files_error(faults, can_skip=can_skip)
    for message in faults.values():
        warnings.warn(f"Skipped {message}", stacklevel=3)


def bad_files_error(faults: Mapping[Path, str], *, can_skip: bool) -> FileFormatError:
    """One line that names every file, and gives a cause that several share only once."""
    by_cause = defaultdict(list)
    for file, message in faults.items():
        by_cause[message.removeprefix(str(file))].append(str(file))
    details = "; ".join(", ".join(files) + cause for cause, files in by_cause.items())
    if len(faults) == 1:
        return FileFormatError(details + " (`skip_bad=True` goes on without it)" * can_skip)
    hint = " (`skip_bad=True` goes on without them)" * can_skip
    return FileFormatError(f"{len(faults)} files cannot be used{hint}: {details}")


def pass_on_remarks(specimens: Iterable[Specimen]) -> None:
    """Give the readers' warnings, held back until it was known which files are used.

    What many files share, as those of one instrument do, is said once.
    """
    files: dict[str, list[Path]] = defaultdict(list)
    examples = {}
    for one in specimens:
        examples[one.transformed] = one.path
        for remark in one.remarks:
            files[remark.removeprefix(str(one.path))].append(one.path)
    for remark, (first, *others) in files.items():
        if remark.startswith((":", " ")):
            remark = f"{first}{f' (and {len(others):,} more)' * bool(others)}{remark}"
        warnings.warn(remark, stacklevel=2)
    if len(examples) == 2:
        cause = f"{examples[True]} comes transformed and {examples[False]} does not"
        warnings.warn(f"{cause}, so their values are on different scales.", stacklevel=2)


def conform(specimen: Specimen, dim: int, channels: tuple[str, ...] | None, other: str) -> Specimen:
    """The specimen with its channels in the given order; `other` says whose order that is."""
    own = specimen.cloud.feature_names
    if own and channels:
        lacking = [name for name in channels if folded(name) not in map(folded, own)]
        extra = [name for name in own if folded(name) not in map(folded, channels)]
        if not lacking and not extra:
            return specimen.with_channels(channels)
        differences = [f"lacks {listed(lacking)}"] * bool(lacking)
        differences += [f"has {listed(extra)}"] * bool(extra)
        cause = f"it {' and '.join(differences)}, unlike {other}; choose with `channels`"
    elif specimen.cloud.dim != dim:
        cause = f"it has {specimen.cloud.dim} dimensions, against {dim} in {other}"
    elif own or channels:
        cause = f"its columns {'have' if own else 'lack'} names, unlike those of {other}"
    else:
        return specimen
    raise fault(specimen.path, cause)


def marker_names(specimens: Sequence[Specimen], unnamed: str) -> list[str]:
    """Stains where all files agree on them, since scientists know those best; else the channels."""
    cloud = specimens[0].cloud
    names = cloud.feature_names or [f"{unnamed}{column + 1}" for column in range(cloud.dim)]
    stains = zip(*(specimen.stains for specimen in specimens), strict=True)
    return [
        each[0] if each[0] and len(set(each)) == 1 else name
        for name, each in zip(names, stains, strict=True)
    ]

"""Which batch each cloud is corrected as, and which clouds the correction is made from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import numpy as np

from monge._base.checks import Flags
from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.study._listing.labels import Labels

_YES = ("yes", "true", "1", "y", "x")


@dataclass(frozen=True, kw_only=True)
class Correcting:
    correct_batch: bool = False
    controls: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.controls and not self.correct_batch:
            raise ValueError("`controls` needs `correct_batch=True`")


@dataclass(frozen=True)
class Batches:
    """An entry for each cloud of the study."""

    names: np.ndarray
    controls: Flags | None


def batches_to_correct(settings: Correcting, names: list[str], labels: Labels) -> Batches | None:
    if not settings.correct_batch:
        return None
    if labels.batches is None:
        raise ValueError("`correct_batch` needs `batch`, the column that names each cloud's batch")
    if (lost := labels.batches == "").any():
        shown = listed(np.array(names, object)[lost], 10)
        raise ValueError(f"the `batch` column is empty for {shown}, which cannot be corrected")
    if not settings.controls:
        levels, sizes = np.unique(labels.batches, return_counts=True)
        if (sizes == 1).any():
            raise ValueError(
                f"the batch {listed(levels[sizes == 1], 10)} holds a single cloud, whose own"
                " features would be removed as the batch's"
            )
        return Batches(labels.batches, None)
    controls = find_controls(settings.controls, names, labels.columns)
    if without := sorted(set(labels.batches) - set(labels.batches[controls])):
        raise ValueError(f"`controls` names no cloud of the batch {listed(without, 10)}")
    return Batches(labels.batches, controls)


def find_controls(
    wanted: Sequence[str], names: Sequence[str], columns: Mapping[str, np.ndarray]
) -> Flags:
    """Each is a cloud's name or a pattern, COLUMN=VALUE, a column of yes and no, or a value."""
    table = {folded(name): np.array(list(map(folded, cells))) for name, cells in columns.items()}
    paths = [PurePosixPath(folded(name)) for name in names]
    spellings = [{str(path), path.name, path.stem, str(path.parent / path.stem)} for path in paths]
    chosen = np.zeros(len(names), bool)
    for item in map(str, wanted):
        key = folded(item)
        column, _, value = map(str.strip, key.partition("="))
        found = np.array([key in own or any(fnmatchcase(s, key) for s in own) for own in spellings])
        if not found.any() and column in table:
            found = np.isin(table[column], [value] if value else _YES)
        elif not found.any():
            holders = [cells == key for cells in table.values() if key in cells]
            if any((holder != holders[0]).any() for holder in holders):
                raise ValueError(
                    f"several columns hold {quoted(item)}; give `controls` as COLUMN=VALUE"
                )
            found = holders[0] if holders else found
        if not found.any():
            raise ValueError(f"`controls` {quoted(item)} names no cloud, and no value in the table")
        chosen |= found
    return chosen

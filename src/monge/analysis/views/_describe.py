"""From a study's specimens to their records in every view, one at a time, and once only."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from monge._base.saving import saved
from monge.analysis._geometry import sample_rows
from monge.analysis.views import VIEWS
from monge.analysis.views._view import Described, Record, Training, View
from monge.clouds._parallel import map_parallel
from monge.io._errors import fault
from monge.io.output._cache import Cache
from monge.io.tables._table import folded
from monge.study._entries import Entry
from monge.study._preparation import Placement, Preparation, Prepared
from monge.study._reader import Reader
from monge.study._study import Study, read_cloud_of
from monge.study._workers import Workers
from monge.transport import Cloud

_MOST_FITTED_CLOUDS, _MOST_FITTED_NUMBERS = 200, 25_000_000


@saved("analysis.Basis")
@dataclass(frozen=True)
class Basis:
    """All that is fitted without labels. `placements` are of the clouds that it saw, by digest."""

    name: str
    channels: tuple[str, ...] | None
    preparation: Preparation
    placements: dict[str, Placement]
    views: dict[str, View]


@dataclass(frozen=True)
class Descriptions:
    """`n_reused` clouds came from an earlier run; it is None unless the basis did too."""

    study: Study
    preparation: Preparation
    placements: list[Placement]
    views: dict[str, Described]
    n_reused: int | None

    def specimens(self, rows: Iterable[int], workers: Workers) -> list[Prepared]:
        rows = list(rows)
        placements = [self.placements[row] for row in rows]
        clouds = self.study.clouds(rows, workers)
        return list(map(partial(_prepared, self.study, self.preparation), rows, clouds, placements))


@dataclass(frozen=True)
class _Task:
    """One specimen, with as much of its work as is done already."""

    entry: Entry
    digest: str
    cloud: Cloud | None
    placement: Placement | None


def describe_study(
    study: Study, settings: Mapping[str, Any], workers: Workers, cache: Cache
) -> Descriptions:
    """In each of the views that `settings` names."""
    basis, is_old = find_basis(study, settings, workers, cache)
    study, count = study.with_channels(basis.channels), len(study.entries)
    placements: dict[int, Placement] = {}
    records: dict[str, Record] = {name: {} for name in settings}

    def keep(row: int, work: dict[str, Any]) -> None:
        placements[row] = work["placement"]
        for name, stacked in records.items():
            for key, values in work["views"][name].items():
                if key not in stacked:
                    stacked[key] = np.empty((count, *np.shape(values)), np.asarray(values).dtype)
                stacked[key][row] = values

    keys, tasks = [cache.key("cloud", basis.name, digest) for digest in study.digests], {}
    for row, (entry, digest) in enumerate(zip(study.entries, study.digests, strict=True)):
        if (work := cache.get(keys[row])) is None:
            tasks[row] = _Task(entry, digest, study.held.get(row), basis.placements.get(digest))
        else:
            keep(row, work)
    describe = partial(_describe, reader=study.reader, basis=replace(basis, placements={}))
    limits = [view.most_at_once or workers.n_jobs for view in basis.views.values()]
    workers = replace(workers, n_jobs=min(workers.n_jobs, *limits))
    try:
        done = workers.map(describe, list(tasks.values()), "Embedding")
        for row, work in zip(tasks, done, strict=True):
            keep(row, work)
            cache.put(keys[row], work)
    finally:
        cache.flush()
    views = {
        name: Described(view, settings[name], records[name], view.vectors(records[name]))
        for name, view in basis.views.items()
    }
    in_order = [placements[row] for row in range(count)]
    n_reused = count - len(tasks) if is_old else None
    return Descriptions(study, basis.preparation, in_order, views, n_reused)


def find_basis(
    study: Study, settings: Mapping[str, Any], workers: Workers, cache: Cache
) -> tuple[Basis, bool]:
    """That of the first run with these settings, and whether that was an earlier run."""
    columns = study.dim, sorted(map(folded, study.channels or ()))
    fixed = {name: VIEWS[name].fixed_by(study, own) for name, own in settings.items()}
    key = cache.key("basis", study.reader, columns, study.preparing, fixed)
    if (basis := cache.get(key)) is None:
        basis = _fit_basis(study, settings, workers)
        cache.put(key, basis)
        cache.flush()
        return basis, False
    if basis.placements.keys().isdisjoint(study.digests):
        warnings.warn(
            "The template and the reference are those of an earlier run into this folder, and none"
            " of the clouds that they were made from is here. Give `refit=True` to make new ones.",
            stacklevel=2,
        )
    return basis, True


def _fit_basis(study: Study, settings: Mapping[str, Any], workers: Workers) -> Basis:
    points = min(max(one.stored_points for one in study.specimens), study.reading.points or 1)
    most = min(max(_MOST_FITTED_NUMBERS // (points * study.dim), 3), _MOST_FITTED_CLOUDS)
    rows = sample_rows(len(study.entries), most, study.reading.seed).tolist()
    clouds = study.clouds(rows, workers)
    preparation = Preparation.fit(clouds, study.preparing, workers.n_jobs, study.reading.seed)
    placed = map_parallel(preparation.place, clouds, n_jobs=workers.n_jobs, description="Aligning")
    specimens = list(map(partial(_prepared, study, preparation), rows, clouds, placed))
    training = Training(study, preparation, specimens, workers)
    return Basis(
        secrets.token_hex(16),
        study.channels,
        preparation,
        {study.digests[row]: one for row, one in zip(rows, placed, strict=True)},
        {name: VIEWS[name].fit(training, own) for name, own in settings.items()},
    )


def _prepared(
    study: Study, preparation: Preparation, row: int, cloud: Cloud, placement: Placement
) -> Prepared:
    return Prepared.of(study.entries[row], study.reader, cloud, preparation, placement)


def _describe(task: _Task, reader: Reader, basis: Basis) -> dict[str, Any]:
    entry = task.entry
    cloud = read_cloud_of(entry, reader, basis.channels) if task.cloud is None else task.cloud
    specimen = Prepared.of(entry, reader, cloud, basis.preparation, task.placement)
    records = {name: view.describe(specimen) for name, view in basis.views.items()}
    if entry.digest() != task.digest:  # or the result would be kept under another content's key
        raise fault(entry.path, "it changed during the run; run again")
    return {"placement": specimen.placement, "views": records}

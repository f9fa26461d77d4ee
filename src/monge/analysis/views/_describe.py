"""From a study's specimens to their records in every view, one at a time, and once only."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from monge.analysis.views._basis import Basis, find_basis, prepared_row
from monge.analysis.views._view import Described, Record
from monge.io._errors import fault
from monge.io.output._cache import Cache
from monge.study._batches import BatchCorrection
from monge.study._controls import Batches
from monge.study._entries import Entry
from monge.study._preparation import Placement, Preparation, Prepared
from monge.study._reader import Reader
from monge.study._study import Study, read_cloud_of
from monge.study._workers import Workers
from monge.transport import Cloud


@dataclass(frozen=True)
class Descriptions:
    """`n_reused` clouds came from an earlier run; it is None unless the basis did too."""

    study: Study
    preparation: Preparation
    correction: BatchCorrection | None
    placements: list[Placement]
    views: dict[str, Described]
    n_reused: int | None

    def specimens(self, rows: Iterable[int], workers: Workers) -> list[Prepared]:
        rows = list(rows)
        placements = [self.placements[row] for row in rows]
        clouds = self.study.clouds(rows, workers)
        prepare = partial(prepared_row, self.study, self.preparation, self.correction)
        return list(map(prepare, rows, clouds, placements))


@dataclass(frozen=True)
class _Task:
    """One specimen, with as much of its work as is done already."""

    entry: Entry
    digest: str
    cloud: Cloud | None
    placement: Placement | None
    batch: str | None


def describe_study(
    study: Study,
    settings: Mapping[str, Any],
    workers: Workers,
    cache: Cache,
    batches: Batches | None = None,
) -> Descriptions:
    """In each of the views that `settings` names."""
    basis, is_old = find_basis(study, settings, workers, cache, batches)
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

    levels = [None] * count if batches is None else list(batches.names)
    keys = [
        cache.key("cloud", basis.name, *pair) for pair in zip(study.digests, levels, strict=True)
    ]
    tasks = {}
    for row, (entry, digest) in enumerate(zip(study.entries, study.digests, strict=True)):
        if (work := cache.get(keys[row])) is None:
            known = study.held.get(row), basis.placements.get(digest)
            tasks[row] = _Task(entry, digest, *known, levels[row])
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
    return Descriptions(study, basis.preparation, basis.correction, in_order, views, n_reused)


def _describe(task: _Task, reader: Reader, basis: Basis) -> dict[str, Any]:
    entry = task.entry
    cloud = read_cloud_of(entry, reader, basis.channels) if task.cloud is None else task.cloud
    specimen = Prepared.of(entry, reader, cloud, basis.preparation, task.placement)
    if basis.correction is not None:
        specimen = specimen.moved_by(basis.correction.maps[str(task.batch)])
    records = {name: view.describe(specimen) for name, view in basis.views.items()}
    if entry.digest() != task.digest:  # or the result would be kept under another content's key
        raise fault(entry.path, "it changed during the run; run again")
    return {"placement": specimen.placement, "views": records}

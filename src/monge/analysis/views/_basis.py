"""Fit the preparation and the views on a sample of the clouds, or find them in the cache."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from monge._base.checks import Flags
from monge._base.saving import saved
from monge.analysis._geometry import sample_rows
from monge.analysis.views import VIEWS
from monge.analysis.views._view import Training, View
from monge.clouds._parallel import in_threads, map_parallel
from monge.io._text import folded
from monge.io.output._cache import Cache
from monge.study._batches import BatchCorrection
from monge.study._controls import Batches
from monge.study._preparation import Placement, Preparation, Prepared
from monge.study._study import Study
from monge.study._workers import Workers
from monge.transport import Cloud

_MOST_FITTED_CLOUDS, _MOST_FITTED_NUMBERS = 200, 25_000_000
_MOST_OF_A_BATCH = 40


@saved("analysis.Basis")
@dataclass(frozen=True)
class Basis:
    """All that is fitted without labels. `placements` are of the clouds that it saw, by digest."""

    name: str
    channels: tuple[str, ...] | None
    preparation: Preparation
    correction: BatchCorrection | None
    placements: dict[str, Placement]
    views: dict[str, View]


def find_basis(
    study: Study,
    settings: Mapping[str, Any],
    workers: Workers,
    cache: Cache,
    batches: Batches | None = None,
) -> tuple[Basis, bool]:
    """That of the first run with these settings, and whether that was an earlier run."""
    columns = study.dim, sorted(map(folded, study.channels or ()))
    fixed = {name: VIEWS[name].fixed_by(study, own) for name, own in settings.items()}
    # A correction belongs to its clouds, so any change to those makes it anew.
    corrected = batches and (
        study.digests,
        [np.asarray(v).tolist() for v in vars(batches).values()],
    )
    preparing = study.preparing, study.common_count, corrected
    key = cache.key("basis", study.reader, columns, preparing, fixed)
    if (basis := cache.get(key)) is None:
        basis = _fit_basis(study, settings, workers, batches)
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


def _fit_basis(
    study: Study, settings: Mapping[str, Any], workers: Workers, batches: Batches | None
) -> Basis:
    points = min(max(one.stored_points for one in study.specimens), study.reading.points or 1)
    most = min(max(_MOST_FITTED_NUMBERS // (points * study.dim), 3), _MOST_FITTED_CLOUDS)
    rows = sample_rows(len(study.entries), most, study.reading.seed).tolist()
    clouds = study.clouds(rows, workers)
    seed, n_jobs = study.reading.seed, workers.n_jobs
    preparation = Preparation.fit(clouds, study.preparing, n_jobs, seed, study.common_count)
    correction = None if batches is None else _fit_correction(study, preparation, batches, workers)
    clouds = list(map(preparation.thin, clouds))
    placed = map_parallel(preparation.place, clouds, n_jobs=n_jobs, description="Aligning")
    specimens = list(
        map(partial(prepared_row, study, preparation, correction), rows, clouds, placed)
    )
    training = Training(study, preparation, specimens, workers)
    return Basis(
        secrets.token_hex(16),
        study.channels,
        preparation,
        correction,
        {study.digests[row]: one for row, one in zip(rows, placed, strict=True)},
        _fit_views(training, settings),
    )


def _fit_views(training: Training, settings: Mapping[str, Any]) -> dict[str, View]:
    def fit(name: str) -> View:
        return VIEWS[name].fit(training, settings[name])

    has_room = training.workers.n_jobs > 1
    beside = [name for name, own in settings.items() if has_room and VIEWS[name].fits_in_core(own)]
    running = in_threads(fit, beside, 1)
    views = {name: fit(name) for name in settings if name not in beside}
    views.update(zip(beside, running, strict=True))
    return {name: views[name] for name in settings}


def _fit_correction(
    study: Study, preparation: Preparation, batches: Batches, workers: Workers
) -> BatchCorrection:
    def some(usable: Flags | bool) -> dict[str, list[Cloud]]:
        found = {}
        for name in sorted(set(batches.names)):
            rows = np.flatnonzero((batches.names == name) & usable)
            rows = rows[sample_rows(len(rows), _MOST_OF_A_BATCH, study.reading.seed)]
            clouds = list(map(preparation.thin, study.clouds(rows, workers)))
            found[name] = map_parallel(
                preparation.prepare, clouds, n_jobs=workers.n_jobs, description="Correcting"
            )
        return found

    return BatchCorrection.fit(
        some(True), None if batches.controls is None else some(batches.controls)
    )


def prepared_row(
    study: Study,
    preparation: Preparation,
    correction: BatchCorrection | None,
    row: int,
    cloud: Cloud,
    placement: Placement,
) -> Prepared:
    specimen = Prepared.of(study.entries[row], study.reader, cloud, preparation, placement)
    if correction is None or study.labels.batches is None:
        return specimen
    return specimen.moved_by(correction.maps[study.labels.batches[row]])

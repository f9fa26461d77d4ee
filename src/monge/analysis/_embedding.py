"""From a study's stored clouds to their vectors, one cloud at a time, and once only."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.clouds import Embedding, LOTEmbedding, MomentEmbedding, Pose, SlicedEmbedding, Subsample
from monge.clouds._lot import warn_of_collapse
from monge.io._errors import fault
from monge.io.output._cache import Cache
from monge.io.tables._table import folded
from monge.study._entries import Entry
from monge.study._preparation import Placements, Preparation
from monge.study._reader import Reader
from monge.study._specimens import conform
from monge.study._study import Study
from monge.study._workers import Workers
from monge.transport import Cloud

_MOST_FITTED_CLOUDS, _MOST_FITTED_NUMBERS = 200, 25_000_000
_FIXED_BY = ("cofactor", "center", "scale", "align", "mirrors", "reference_points", "epsilon")


@saved("analysis.Basis")
@dataclass(frozen=True)
class Basis:
    """All that is fitted without labels. `sources` are the digests of the clouds that it saw."""

    name: str
    sources: frozenset[str]
    channels: tuple[str, ...] | None
    preparation: Preparation
    embedding: LOTEmbedding
    sliced: SlicedEmbedding
    moments: MomentEmbedding


@dataclass(frozen=True)
class Embedded:
    """A row for each cloud. `n_reused` of them came from an earlier run."""

    lot: Embedding
    baselines: dict[str, Floats]
    placements: Placements
    n_reused: int


def sample_rows(count: int, most: int, seed: int) -> Integers:
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def find_basis(study: Study, workers: Workers, cache: Cache) -> tuple[Basis, bool]:
    """That of the first run with these settings, and whether that was an earlier run."""
    options, reference = study.options, study.reference
    if isinstance(reference, Cloud):
        origin: object = reference.points.tolist(), reference.weights.tolist()
    else:
        origin = "barycenter" if reference == "class_barycenters" else reference
    columns = study.specimens[0].cloud.dim, sorted(map(folded, study.channels or ()))
    key = cache.key(
        "basis", study.reader, columns, origin, [getattr(options, n) for n in _FIXED_BY]
    )
    if (basis := cache.get(key)) is None:
        basis = _fit_basis(study, workers)
        cache.put(key, basis)
        cache.flush()
        return basis, False
    if basis.sources.isdisjoint(study.digests):
        warnings.warn(
            "The template and the reference are those of an earlier run into this folder, and none"
            " of the clouds that they were made from is here. Give --refit to make new ones.",
            stacklevel=2,
        )
    return basis, True


def read_clouds(study: Study, rows: Sequence[int] | Integers, workers: Workers) -> list[Cloud]:
    read = partial(_read, reader=study.reader, channels=study.channels)
    return list(workers.map(read, [study.entries[row] for row in rows], "Reading again"))


def embed_study(study: Study, basis: Basis, workers: Workers, cache: Cache) -> Embedded:
    count = len(study.entries)
    columns: dict[str, Floats] = {}

    def keep(row: int, record: dict[str, Floats]) -> None:
        for name, values in record.items():
            if name not in columns:
                columns[name] = np.empty((count, *values.shape))
            columns[name][row] = values

    keys, missing = [cache.key("cloud", basis.name, digest) for digest in study.digests], []
    for row, key in enumerate(keys):
        if (record := cache.get(key)) is None:
            missing.append(row)
        else:
            keep(row, record)
    work = partial(_embed, reader=study.reader, basis=_one_at_a_time(basis))
    tasks = [(study.entries[row], study.digests[row]) for row in missing]
    try:
        for row, record in zip(missing, workers.map(work, tasks, "Embedding"), strict=True):
            keep(row, record)
            cache.put(keys[row], record)
    finally:
        cache.flush()

    lost, variance, sizes = columns["figures"].T
    poses = None
    if basis.preparation.aligner is not None:
        parts = columns["rotation"], columns["translation"], *columns["costs"].T.tolist()
        poses = list(map(Pose, *parts))
    lot = Embedding(columns["lot"], lost, variance)
    warn_of_collapse(lot, study.options.epsilon, lambda row: study.entries[row].name)
    baselines = {name: columns[name] for name in ("sliced", "moments")}
    placements = Placements(columns["center"], sizes, poses)
    return Embedded(lot, baselines, placements, count - len(missing))


def _fit_basis(study: Study, workers: Workers) -> Basis:
    options, reference, first = study.options, study.reference, study.specimens[0]
    numbers = min(max(one.stored_points for one in study.specimens), options.points or 1)
    most = min(max(_MOST_FITTED_NUMBERS // (numbers * first.cloud.dim), 3), _MOST_FITTED_CLOUDS)
    rows = sample_rows(len(study.entries), most, options.seed)
    clouds = read_clouds(study, rows, workers)
    preparation = Preparation.fit(clouds, options)
    n_points = options.reference_points or 0
    if isinstance(reference, Cloud):
        sample = Subsample(n_points, method=str(options.sampling), random_state=options.seed)
        reference = sample.fit_transform(preparation.apply([reference])[0])[0]
    embedding = LOTEmbedding(
        n_points,
        reference="barycenter" if reference == "class_barycenters" else reference,
        epsilon=options.epsilon,
        n_jobs=options.n_jobs,
        random_state=options.seed,
    )
    prepared, _ = preparation.apply(clouds)
    return Basis(
        secrets.token_hex(16),
        frozenset(study.digests[row] for row in rows),
        study.channels,
        preparation,
        embedding.fit(prepared),
        SlicedEmbedding(random_state=options.seed).fit(prepared),
        MomentEmbedding().fit(prepared),
    )


def _one_at_a_time(basis: Basis) -> Basis:
    embedding = copy(basis.embedding).set_params(n_jobs=1)
    preparation = basis.preparation.with_jobs(1)
    return replace(basis, sources=frozenset(), preparation=preparation, embedding=embedding)


def _read(entry: Entry, reader: Reader, channels: tuple[str, ...] | None) -> Cloud:
    specimen = entry.read(reader)
    return conform(specimen, specimen.cloud.dim, channels, "the other clouds").cloud


def _embed(task: tuple[Entry, str], reader: Reader, basis: Basis) -> dict[str, Floats]:
    entry, digest = task
    clouds, placed = basis.preparation.apply([_read(entry, reader, basis.channels)])
    if entry.digest() != digest:  # or the result would be kept under another content's key
        raise fault(entry.path, "it changed during the run; run again")
    lot = basis.embedding._embed(clouds)
    record = {
        "lot": lot.vectors[0],
        "sliced": basis.sliced.transform(clouds)[0],
        "moments": basis.moments.transform(clouds)[0],
        "figures": np.r_[lot.lost_spread, lot.variance, placed.sizes],
        "center": placed.centers[0],
    }
    for pose in placed.poses or ():
        record |= {"rotation": pose.rotation, "translation": pose.translation}
        record["costs"] = np.array([pose.cost, pose.runner_up_cost])
    return record

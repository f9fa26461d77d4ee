"""The steps of `monge analyze`, in order."""

from __future__ import annotations

import warnings
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

from monge._base.checks import Floats
from monge._base.machine import require_memory
from monge.analysis._confounds import check_confounds
from monge.analysis._diagnostics import Diagnostics, diagnose, warn_of_copies
from monge.analysis._embedding import embed_study, find_basis, read_clouds, sample_rows
from monge.analysis._evaluation import Evaluation, evaluate
from monge.analysis._final_fit import clusters_as_target, fit_model, tabulate_predictions
from monge.analysis._learners import distance_unit
from monge.analysis._model import AnalysisModel
from monge.analysis._shapes import Partition, Shapes, make_partition, make_shapes
from monge.analysis._structure import (
    Clusters,
    Components,
    discriminant_map,
    find_clusters,
    principal_components,
    squared_distances,
)
from monge.analysis._surface import Surface, typical_surface
from monge.io.output._cache import Cache
from monge.io.output._destination import scratch_folder
from monge.study._labels import Target, find_target
from monge.study._options import MOST_PAIRED_CLOUDS, Options
from monge.study._preparation import Placements, Preparation
from monge.study._study import Study, load_study
from monge.study._workers import Workers, workers_for

_MOST_SURFACES = 60
_MOST_EMBEDDED_NUMBERS = 1_000_000_000
# Measured on scans, rounded up: for each number of a vector, and for all else of a cloud.
_BYTES_A_NUMBER, _BYTES_A_CLOUD = 40, 30_000
_CACHE = ".monge-cache.sqlite"


@dataclass(frozen=True)
class Analysis:
    """All that was computed. `corresponding` holds where each cloud puts each reference point."""

    study: Study
    preparation: Preparation
    placements: Placements
    vectors: Floats
    feature_names: list[str]
    corresponding: Floats
    evaluation: Evaluation | None
    confounds: dict[str, float]
    components: Components
    discriminants: Floats | None
    clusters: Clusters
    partition: Partition
    shapes: Shapes
    surface: Surface | None
    diagnostics: Diagnostics
    model: AnalysisModel
    predictions: pd.DataFrame
    n_reused: int | None  # vectors from an earlier run, if the reference is that run's
    warnings: tuple[str, ...] = ()


def analyze(folder: Path, options: Options, out: Path | None = None) -> Analysis:
    """Analyse a folder or a table. What would be a warning is returned in the result.

    Finished work is kept in the folder `out`, and taken from there.
    """
    with ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always", UserWarning)
        workers = stack.enter_context(workers_for(options))
        cache = stack.enter_context(closing(Cache(out and out / _CACHE)))
        scratch = Path(stack.enter_context(scratch_folder(out)))
        study = load_study(
            folder, options, workers, Cache(None) if options.refit else cache, scratch
        )
        analysis = _analyze(study, workers, cache)
    messages = (
        str(w.message) for w in caught if issubclass(w.category, UserWarning | RuntimeWarning)
    )
    return replace(analysis, warnings=tuple(dict.fromkeys(messages)))


def _analyze(study: Study, workers: Workers, cache: Cache) -> Analysis:
    options = study.options
    target = find_target(study.labels)
    _check_request(study, target)
    if options.refit:  # not before the input has proved good, so that a slip loses no work
        cache.clear()
    basis, is_old = find_basis(study, workers, cache)
    study = study.with_channels(basis.channels)
    embedded = embed_study(study, basis, workers, cache)
    preparation, embedding = basis.preparation, basis.embedding
    placements, vectors = embedded.placements, embedded.lot.vectors
    if np.ptp(vectors, axis=0).max() ** 2 <= 1e-20 * embedded.lot.variance.max():
        raise ValueError(
            "all the clouds are the same once prepared, so there is nothing to compare"
        )
    model_embedding, model_vectors, supervised = embedding, vectors, None
    if target is not None and study.reference == "class_barycenters":
        stored = read_clouds(study, range(len(vectors)), workers)
        clouds = [preparation.repeat(cloud, placements, row) for row, cloud in enumerate(stored)]
        model_embedding = clone(embedding).set_params(reference=study.reference)
        supervised = model_embedding, [clouds[row] for row in target.rows]
    embeddings = {"lot": vectors} | embedded.baselines
    evaluation = evaluate(embeddings, target, options, supervised) if target else None
    if target and supervised:
        model_vectors = model_embedding.fit(supervised[1], target.task.values).transform(clouds)
    for held in (embeddings, embedded.baselines):
        held.clear()  # the baselines are the largest arrays, and are done with

    sample = sample_rows(len(vectors), MOST_PAIRED_CLOUDS, options.seed)
    components = principal_components(vectors, options.seed)
    unit = distance_unit(squared_distances(vectors[sample]))
    warn_of_copies(study.names, vectors, components.scores, unit, evaluation)
    count = options.clusters or (target.task.n_classes if target else None)
    clusters = find_clusters(vectors, sample, count)
    partition = make_partition(target, clusters)
    corresponding, weights = embedding._moved_points(vectors), embedding.references_[0].weights
    taught = target or clusters_as_target(clusters)
    name = str(study.labels.target) if target else "cluster"
    model = fit_model(study, name, taught, preparation, model_embedding, model_vectors)
    return Analysis(
        study,
        preparation,
        placements,
        vectors,
        list(embedding.get_feature_names_out()),
        corresponding,
        evaluation,
        check_confounds(study, target),
        components,
        discriminant_map(components, partition.codes) if partition.kind == "classes" else None,
        clusters,
        partition,
        make_shapes(corresponding, weights, components, partition),
        typical_surface(study, preparation, placements, corresponding, vectors)
        if len(partition.names) <= _MOST_SURFACES
        else None,
        diagnose(study, basis, embedded, workers),
        model,
        tabulate_predictions(study, model, model_vectors, evaluation, clusters),
        embedded.n_reused if is_old else None,
    )


def _check_request(study: Study, target: Target | None) -> None:
    options, count = study.options, len(study.specimens)
    if options.clusters and options.clusters >= count:
        raise ValueError(f"--clusters must be less than the number of clouds, {count}")
    references = 1
    if study.reference == "class_barycenters":
        if target is None or target.classes is None:
            raise ValueError("--reference class_barycenters needs classes that can be scored")
        if count > MOST_PAIRED_CLOUDS:
            raise ValueError(
                f"--reference class_barycenters takes up to {MOST_PAIRED_CLOUDS:,} clouds"
            )
        references = len(target.classes)
    numbers = count * references * (options.reference_points or 0) * study.specimens[0].cloud.dim
    if numbers > _MOST_EMBEDDED_NUMBERS:
        raise ValueError(
            f"the embedding would hold {numbers:,} numbers, and the limit is"
            f" {_MOST_EMBEDDED_NUMBERS:,}; give fewer --reference-points or --channels"
        )
    needed = numbers * _BYTES_A_NUMBER + count * _BYTES_A_CLOUD
    require_memory(needed, f"an analysis of {count:,} clouds", "give fewer --reference-points")

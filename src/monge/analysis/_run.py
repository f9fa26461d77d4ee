"""The steps of an analysis, in order: study, preparation, views, scores and findings."""

from __future__ import annotations

import warnings
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from monge._base.machine import require_memory
from monge.analysis._adjustment import design_after_views, design_before_views
from monge.analysis._counts import common_count
from monge.analysis._evidence import Evidence
from monge.analysis._final_fit import clusters_as_design, fit_model, tabulate_predictions
from monge.analysis._geometry import MOST_PAIRED_CLOUDS
from monge.analysis._model import AnalysisModel
from monge.analysis._partition import Partition, make_partition
from monge.analysis._request import Request
from monge.analysis.findings import FINDERS
from monge.analysis.findings._batch_effect import BatchEffect, batch_effects
from monge.analysis.findings._confounds import check_confounds
from monge.analysis.findings._diagnostics import Diagnostics, diagnose, start_probes
from monge.analysis.findings._shapes import Shapes, find_shapes
from monge.analysis.findings._structure import Structure, find_structure
from monge.analysis.findings._variance import Term, variance_table
from monge.analysis.scoring._class_references import ClassReferences
from monge.analysis.scoring._evaluation import Evaluation, Scoring, evaluate
from monge.analysis.views import VIEWS
from monge.analysis.views._describe import describe_study
from monge.analysis.views._lot import LotSettings
from monge.analysis.views._view import Described
from monge.analysis.views._warp import WarpView
from monge.io.output._cache import Cache
from monge.io.output._destination import scratch_folder
from monge.study._controls import batches_to_correct
from monge.study._design import Design
from monge.study._listing.sources import list_source
from monge.study._preparation import Placement, Preparation
from monge.study._presets import fill
from monge.study._study import Study, load_study
from monge.study._workers import Workers, workers_for

_MOST_EMBEDDED_NUMBERS = 1_000_000_000
# Measured on scans, rounded up: for each number of a vector, and for all else of a cloud.
_BYTES_A_NUMBER, _BYTES_A_CLOUD = 40, 30_000
_FEWEST_FOR_LARGE_MATRICES = 500
_CACHE = ".monge-cache.sqlite"


@dataclass(frozen=True)
class Results:
    """All that was computed. `views` has LOT, the headline, and those with `findings`."""

    study: Study
    preparation: Preparation
    placements: list[Placement]
    headline: str
    views: dict[str, Described]
    evaluation: Evaluation | None
    confounds: dict[str, float]
    variance: list[Term]
    batch_effects: dict[str, BatchEffect]
    structure: Structure
    partition: Partition
    shapes: Shapes
    diagnostics: Diagnostics
    findings: dict[str, Any]
    model: AnalysisModel
    predictions: pd.DataFrame
    n_reused: int | None  # vectors from an earlier run, if the reference is that run's
    warnings: tuple[str, ...] = ()


def run_analysis(source: Any, request: Request, out: Path | None = None) -> Results:
    """What would be a warning is returned in the result.

    Finished work is kept in the folder `out`, and taken from there.
    """
    with ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always", UserWarning)
        workers = stack.enter_context(workers_for(request.computing))
        cache = stack.enter_context(closing(Cache(out and out / _CACHE)))
        scratch = stack.enter_context(scratch_folder(out))
        if workers.client and isinstance(source, str | Path):
            source = Path(source).absolute()
        listing = list_source(
            source, request.selection, request.labelling, request.reading, scratch
        )
        if len(listing.entries) < _FEWEST_FOR_LARGE_MATRICES:
            # BLAS's waiting threads would take the cores from those that work on the clouds.
            stack.enter_context(threadpool_limits(1, "blas"))
        earlier = Cache(None) if request.computing.refit else cache
        study = load_study(listing, request.reading, request.preparing, workers, earlier)
        results = _analyze(study, request, workers, cache)
    messages = (
        str(w.message) for w in caught if issubclass(w.category, UserWarning | RuntimeWarning)
    )
    return replace(results, warnings=tuple(dict.fromkeys(messages)))


def _analyze(study: Study, request: Request, workers: Workers, cache: Cache) -> Results:
    batches = batches_to_correct(request.correcting, study.names, study.labels)
    design, seed = design_before_views(study, batches), study.reading.seed
    study = replace(study, common_count=common_count(study, design))
    scoring = _with_headline(request.scoring, study)
    headline = str(scoring.view)
    settings = _chosen_views(study, request.views, headline)
    request.clustering.check(len(study.entries))
    _check_size(study, design, settings["lot"])
    if request.computing.refit:  # not before the input has proved good: a slip must lose no work
        cache.clear()
    described = describe_study(study, settings, workers, cache, batches)
    study, views = described.study, described.views
    _require_differences(views["lot"])

    design = design_after_views(design, described)
    probes = start_probes(described, workers)
    evaluation, references, variance = None, None, []
    if design is not None:
        if settings["lot"].is_supervised:
            specimens = described.specimens(range(len(study.entries)), workers)
            references = ClassReferences.like(views["lot"], specimens, design, workers.n_jobs)
        # Large matrices and class references keep the cores busy by themselves.
        is_light = references is None and len(study.entries) < _FEWEST_FOR_LARGE_MATRICES
        n_jobs = workers.n_jobs if is_light else 1
        evaluation = evaluate(
            {n: v.vectors for n, v in views.items()}, design, scoring, seed, references, n_jobs
        )
        variance = variance_table(views[headline].vectors, design, scoring.n_permutations, seed)
    for name in views.keys() - {"lot", headline, *FINDERS}:
        del views[name]  # the baselines are the largest arrays, and are done with

    structure = find_structure(views[headline].vectors, design, request.clustering, seed)
    partition = make_partition(design, structure.clusters.names, structure.clusters.codes)
    evidence = Evidence(described, design, partition, scoring.n_permutations, workers)
    predictor = views[headline]
    if references is not None and headline == "lot":
        predictor = references.fit_to_all(predictor)
    taught = design or clusters_as_design(structure.clusters)
    model = fit_model(described, taught, predictor)
    return Results(
        study,
        described.preparation,
        described.placements,
        headline,
        views,
        evaluation,
        check_confounds(study, design),
        variance,
        batch_effects(evidence, cache),
        structure,
        partition,
        find_shapes(evidence, structure.components if headline == "lot" else None),
        diagnose(evidence, probes),
        {name: find(evidence) for name, find in FINDERS.items() if name in views},
        model,
        tabulate_predictions(study, model, predictor.vectors, evaluation, structure.clusters),
        described.n_reused,
    )


def _with_headline(scoring: Scoring, study: Study) -> Scoring:
    if scoring.view is None and (study.reading.cell_type or study.reading.state_channels):
        return replace(scoring, view="populations")
    if scoring.view is None and WarpView.leads(study):
        return replace(scoring, view="warp")
    return fill(scoring, study.reading.preset)


def _chosen_views(study: Study, settings: dict[str, Any], headline: str) -> dict[str, Any]:
    """The settings of each view that the study gets."""
    filled = {name: fill(own, study.reading.preset) for name, own in settings.items()}
    return {n: own for n, own in filled.items() if n == headline or VIEWS[n].suits(study, own)}


def _check_size(study: Study, design: Design | None, lot: LotSettings) -> None:
    count, references = len(study.entries), 1
    if lot.is_supervised:
        if design is None or design.classes is None:
            raise ValueError("`reference='class_barycenters'` needs classes that can be scored")
        if count > MOST_PAIRED_CLOUDS:
            raise ValueError(
                f"`reference='class_barycenters'` takes up to {MOST_PAIRED_CLOUDS:,} clouds"
            )
        if design.covariates or study.labels.size_name:
            raise ValueError("`reference='class_barycenters'` does not go with `covariates`")
        references = len(design.classes)
    numbers = count * references * (lot.reference_points or 0) * study.dim
    if numbers > _MOST_EMBEDDED_NUMBERS:
        raise ValueError(
            f"the embedding would hold {numbers:,} numbers, and the limit is"
            f" {_MOST_EMBEDDED_NUMBERS:,}; give fewer `reference_points` or `channels`"
        )
    needed = numbers * _BYTES_A_NUMBER + count * _BYTES_A_CLOUD
    require_memory(needed, f"an analysis of {count:,} clouds", "give fewer `reference_points`")


def _require_differences(lot: Described) -> None:
    if np.ptp(lot.vectors, axis=0).max() ** 2 <= 1e-20 * lot.records["variance"].max():
        raise ValueError(
            "all the clouds are the same once prepared, so there is nothing to compare"
        )

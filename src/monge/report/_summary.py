"""An analysis in plain values: summary.json, and what the terminal and the report state."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import monge
from monge.analysis._run import Results
from monge.analysis.scoring._evaluation import Evaluation
from monge.io.output._write import to_json
from monge.report._sections import sections_of
from monge.study._study import Study


def summarize(results: Results, spell: Callable[[str], str]) -> dict[str, Any]:
    study, evaluation = results.study, results.evaluation
    summary: dict[str, Any] = {
        "monge_version": monge.__version__,
        "folder": study.title,
        "n_clouds": len(study.specimens),
        "dimensions": study.specimens[0].cloud.dim,
        "target": study.labels.target,
        "view": results.headline,
        "task": None,
        "accuracy": None,
        "r2": None,
    }
    if evaluation is not None:
        summary |= _scores(results, evaluation)
    summary |= {
        "choices": _choices(results),
        "clusters": _clusters(results),
        "mode_shares": results.shapes.mode_shares,
        "channel_shares": study.channels
        and dict(zip(study.channels, results.shapes.channel_shares, strict=True)),
        "diagnostics": _diagnostics(results),
        "batch_correction": {key: one.share for key, one in results.batch_effects.items()} or None,
        "left_out": _left_out(study, spell),
        "warnings": list(map(spell, results.warnings)),
    }
    for section in sections_of(results).values():
        summary |= section.summary(results)
    return to_json(summary)


def _scores(results: Results, evaluation: Evaluation) -> dict[str, Any]:
    design, scores, test = evaluation.design, evaluation.scores, evaluation.significance
    measure = "r2" if design.classes is None else "accuracy"
    n_folds, n_groups = len(set(evaluation.folds)), len(set(design.groups))
    summary = {
        "task": "regress" if design.classes is None else "classify",
        measure: {name: one.measures[measure] for name, one in scores.items()}
        | {"chance": design.chance},
        "scores": {name: one.measures for name, one in scores.items()},
        "interval": {name: one.intervals[measure] for name, one in scores.items()},
        "p_value": test and test.p_value,
        "n_scored": len(design.rows),
        "validation": {
            "folds": n_folds,
            "leave_one_out": n_folds == n_groups,
            "group": results.study.labels.group_column,
            "n_groups": n_groups,
            "paired": design.is_paired,
            "adjusted_for": list(design.as_scored.nuisance),
            "tested_beyond": list(design.nuisance),
            "permutations": test.n_permutations if test else 0,
            "permuted_clouds": test.n_tested if test else 0,
            "shuffled_mean": test and test.shuffled_mean,
            "learner": str(results.model._learner.learner),
        },
        "covariates": _covariates(evaluation),
        "variance": list(map(vars, results.variance)),
    }
    if design.classes is None:
        errors = np.abs(design.values - evaluation.predicted)
        return summary | {"mean_absolute_error": errors.mean()}
    return summary | {
        "balanced_accuracy": scores[evaluation.headline].measures["balanced_accuracy"],
        "balanced_interval": {n: one.intervals["balanced_accuracy"] for n, one in scores.items()},
        "classes": design.classes,
        "confusion": evaluation.confusion,
    }


def _covariates(evaluation: Evaluation) -> dict[str, Any] | None:
    if not (scores := evaluation.comparisons):
        return None
    return {
        "names": list(evaluation.design.covariates),
        "alone": scores["covariates"].measures,
        "unadjusted": scores["unadjusted"].measures,
    }


def _choices(results: Results) -> dict[str, Any]:
    study = results.study
    reading, lot = study.reading, results.views["lot"].settings
    read = {"preset": reading.preset, "points": reading.points, "sampling": reading.sampling}
    dropped = (name for specimen in study.specimens for name in specimen.dropped_channels)
    return (
        read
        | vars(study.preparing)
        | {
            "common_count": study.common_count and min(study.common_count, reading.points or 0),
            "channels": study.channels,
            "dropped_channels": list(dict.fromkeys(dropped)),
            "compensated_files": sum(one.compensated for one in study.specimens)
            if study.kind == "fcs"
            else None,
            "invert": reading.invert if study.kind == "image" else None,
            "reference": Path(lot.reference).name,
            "reference_points": len(results.shapes.weights),
            "epsilon": lot.epsilon,
            "seed": reading.seed,
        }
    )


def _clusters(results: Results) -> dict[str, Any]:
    clusters, partition = results.structure.clusters, results.partition
    known = partition.codes >= 0
    agreement = None
    if partition.kind == "classes":
        agreement = adjusted_rand_score(partition.codes[known], clusters.codes[known])
    return {
        "sizes": np.bincount(clusters.codes),
        "silhouette": clusters.silhouette,
        "adjusted_rand_index": agreement,
    }


def _diagnostics(results: Results) -> dict[str, Any]:
    diagnostics, names = results.diagnostics, results.study.names
    poses = [one.pose for one in results.placements if one.pose is not None]
    return {
        "variance": np.median(diagnostics.variance),
        "lost_spread": _spread(diagnostics.lost_share),
        "lot_over_w2": _spread(diagnostics.distance_ratios),
        "mirrored": sum(pose.mirrored for pose in poses) if poses else None,
        "doubtful_poses": [names[row] for row in diagnostics.doubtful_poses],
        "odd_sizes": {names[row]: diagnostics.relative_sizes[row] for row in diagnostics.odd_sizes},
        "confounds": results.confounds,
    }


def _spread(values: np.ndarray) -> dict[str, float] | None:
    if not len(values):
        return None
    return {"median": float(np.median(values)), "min": values.min(), "max": values.max()}


def _left_out(study: Study, spell: Callable[[str], str]) -> dict[str, Any]:
    labels, names = study.labels, np.array(study.names, dtype=object)
    small: dict[str, list[str]] = {label: [] for label in labels.small_classes}
    for name, label in zip(names, labels.text, strict=True):
        if label in small:
            small[label].append(name)
    return {
        "unlabelled": names[~labels.known & labels.has_row] if labels.target else [],
        "not_in_table": names[~labels.has_row],
        "small_classes": small,
        "rows_without_file": labels.unmatched_rows,
        "bad_files": list(map(spell, study.bad_files)),
        "passed_over": study.passed_over,
    }

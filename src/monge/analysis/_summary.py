"""An analysis in plain values: summary.json, and what the terminal and the report state."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import monge
from monge.analysis._evaluation import Evaluation
from monge.analysis._workflow import Analysis
from monge.io.output._write import to_json
from monge.study._study import Study


def summarize(analysis: Analysis) -> dict[str, Any]:
    study, evaluation = analysis.study, analysis.evaluation
    summary: dict[str, Any] = {
        "monge_version": monge.__version__,
        "folder": study.folder.resolve().name,
        "n_clouds": len(study.specimens),
        "dimensions": study.specimens[0].cloud.dim,
        "target": study.labels.target,
        "task": None,
        "accuracy": None,
        "r2": None,
    }
    if evaluation is not None:
        summary |= _scores(analysis, evaluation)
    summary |= {
        "choices": _choices(analysis),
        "clusters": _clusters(analysis),
        "mode_shares": analysis.components.shares[: len(analysis.shapes.modes)],
        "channel_shares": study.channels
        and dict(zip(study.channels, analysis.shapes.channel_shares, strict=True)),
        "diagnostics": _diagnostics(analysis),
        "left_out": _left_out(study),
        "warnings": analysis.warnings,
    }
    return to_json(summary)


def _scores(analysis: Analysis, evaluation: Evaluation) -> dict[str, Any]:
    task, classes = evaluation.target.task, evaluation.target.classes
    n_folds = len(set(evaluation.folds))
    values = {name: score.value for name, score in evaluation.scores.items()}
    summary = {
        "task": "regress" if classes is None else "classify",
        "r2" if classes is None else "accuracy": values | {"chance": task.chance},
        "interval": {name: score.interval for name, score in evaluation.scores.items()},
        "p_value": evaluation.p_value,
        "n_scored": len(task.values),
        "validation": {
            "folds": n_folds,
            "leave_one_out": n_folds == len(set(task.groups)),
            "group": analysis.study.options.group,
            "n_groups": len(set(task.groups)),
            "permutations": len(evaluation.shuffled),
            "permuted_clouds": evaluation.n_tested,
            "shuffled_mean": evaluation.shuffled.mean() if len(evaluation.shuffled) else None,
            "learner": str(analysis.model._learner.learner),
        },
    }
    if classes is None:
        return summary | {"mean_absolute_error": np.abs(task.values - evaluation.predicted).mean()}
    confusion = evaluation.confusion
    return summary | {
        "balanced_accuracy": np.mean(confusion.diagonal() / confusion.sum(axis=1)),
        "classes": classes,
        "confusion": confusion,
    }


def _choices(analysis: Analysis) -> dict[str, Any]:
    study = analysis.study
    options, first = study.options, study.specimens[0]
    names = ("preset", "points", "sampling", "center", "scale", "align", "mirrors", "cofactor")
    dropped = (name for specimen in study.specimens for name in specimen.dropped_channels)
    return {name: getattr(options, name) for name in names} | {
        "channels": study.channels,
        "dropped_channels": list(dict.fromkeys(dropped)),
        "compensated_files": sum(one.compensated for one in study.specimens)
        if first.kind == "fcs"
        else None,
        "invert": options.invert if first.kind == "image" else None,
        "reference": study.reference if isinstance(study.reference, str) else study.reference.name,
        "reference_points": len(analysis.shapes.weights),
        "epsilon": options.epsilon,
        "seed": options.seed,
    }


def _clusters(analysis: Analysis) -> dict[str, Any]:
    clusters, partition = analysis.clusters, analysis.partition
    known = partition.codes >= 0
    agreement = None
    if partition.kind == "classes":
        agreement = adjusted_rand_score(partition.codes[known], clusters.codes[known])
    return {
        "sizes": np.bincount(clusters.codes),
        "silhouette": clusters.silhouette,
        "adjusted_rand_index": agreement,
    }


def _diagnostics(analysis: Analysis) -> dict[str, Any]:
    diagnostics, names = analysis.diagnostics, analysis.study.names
    poses = analysis.placements.poses
    return {
        "variance": np.median(diagnostics.variance),
        "lost_spread": _spread(diagnostics.lost_share),
        "lot_over_w2": _spread(diagnostics.distance_ratios),
        "mirrored": None if poses is None else sum(pose.mirrored for pose in poses),
        "doubtful_poses": [names[row] for row in diagnostics.doubtful_poses],
        "odd_sizes": {names[row]: diagnostics.relative_sizes[row] for row in diagnostics.odd_sizes},
        "confounds": analysis.confounds,
    }


def _spread(values: np.ndarray) -> dict[str, float] | None:
    if not len(values):
        return None
    return {"median": float(np.median(values)), "min": values.min(), "max": values.max()}


def _left_out(study: Study) -> dict[str, Any]:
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
        "bad_files": study.bad_files,
        "passed_over": study.passed_over,
    }

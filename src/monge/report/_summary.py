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
        "left_out": _left_out(study, spell),
        "warnings": list(map(spell, results.warnings)),
    }
    for section in sections_of(results).values():
        summary |= section.summary(results)
    return to_json(summary)


def _scores(results: Results, evaluation: Evaluation) -> dict[str, Any]:
    design, classes = evaluation.design, evaluation.design.classes
    n_folds = len(set(evaluation.folds))
    values = {name: score.value for name, score in evaluation.scores.items()}
    summary = {
        "task": "regress" if classes is None else "classify",
        "r2" if classes is None else "accuracy": values | {"chance": design.chance},
        "interval": {name: score.interval for name, score in evaluation.scores.items()},
        "p_value": evaluation.p_value,
        "n_scored": len(design.values),
        "validation": {
            "folds": n_folds,
            "leave_one_out": n_folds == len(set(design.groups)),
            "group": results.study.labels.group_column,
            "n_groups": len(set(design.groups)),
            "permutations": len(evaluation.shuffled),
            "permuted_clouds": evaluation.n_tested,
            "shuffled_mean": evaluation.shuffled.mean() if len(evaluation.shuffled) else None,
            "learner": str(results.model._learner.learner),
        },
    }
    if classes is None:
        return summary | {
            "mean_absolute_error": np.abs(design.values - evaluation.predicted).mean()
        }
    confusion = evaluation.confusion
    return summary | {
        "balanced_accuracy": np.mean(confusion.diagonal() / confusion.sum(axis=1)),
        "classes": classes,
        "confusion": confusion,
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

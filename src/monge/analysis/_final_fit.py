"""Fit the model that an analysis saves, and list a prediction for every cloud."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.analysis._embedding import sample_rows
from monge.analysis._evaluation import Evaluation
from monge.analysis._landmarks import fit_by_landmarks
from monge.analysis._learners import FittedLearner
from monge.analysis._model import AnalysisModel, decisions, unusual_distance
from monge.analysis._structure import (
    Clusters,
    squared_distances,
)
from monge.analysis._validation import Task
from monge.clouds import LOTEmbedding
from monge.study._labels import Target
from monge.study._options import MOST_PAIRED_CLOUDS
from monge.study._preparation import Preparation
from monge.study._study import Study


def clusters_as_target(clusters: Clusters) -> Target:
    rows = np.arange(len(clusters.codes))
    return Target(rows, clusters.names, Task(clusters.codes, len(clusters.names), rows))


def fit_model(
    study: Study,
    name: str,
    target: Target,
    preparation: Preparation,
    embedding: LOTEmbedding,
    vectors: Floats,
) -> AnalysisModel:
    task, first, names = target.task, study.specimens[0], study.names
    known, targets, landmarks = vectors[target.rows], task.targets(task.values), None
    if len(known) > MOST_PAIRED_CLOUDS:
        learner, landmarks = fit_by_landmarks(vectors, target.rows, targets, task.groups)
    else:
        learner = FittedLearner.fit(squared_distances(known), targets, task.groups)
    return AnalysisModel(
        target=name,
        classes=target.classes,
        _reader=study.reader.keeping(study.channels),
        _channels=study.channels,
        _dim=first.cloud.dim,
        _stains=Counter(one.stains for one in study.specimens).most_common(1)[0][0],
        _of_images=first.kind == "image",
        _preparation=preparation,
        _embedding=embedding,
        _names=[names[row] for row in target.rows],
        _vectors=known,
        _learner=learner,
        _unusual_distance=unusual_distance(known, sample_rows(len(known), MOST_PAIRED_CLOUDS, 0)),
        _landmarks=landmarks,
        _representation=study.options.representation,
    )


def tabulate_predictions(
    study: Study,
    model: AnalysisModel,
    vectors: Floats,
    evaluation: Evaluation | None,
    clusters: Clusters,
) -> pd.DataFrame:
    """Held-out predictions for the scored clouds, and the saved model's for the others."""
    table = pd.DataFrame({"file": study.names})
    if evaluation is not None:
        rows = evaluation.target.rows
        outputs = np.empty((len(table), evaluation.scores["lot"].outputs.shape[1]))
        others = np.setdiff1d(np.arange(len(table)), rows)
        outputs[rows] = evaluation.scores["lot"].outputs
        outputs[others] = model._outputs(vectors[others])
        labels = study.labels
        table["label"] = labels.text if labels.numbers is None else labels.numbers
        table = table.join(decisions(outputs, model.classes))
        table["scored"] = table.index.isin(rows)
        table["fold"] = pd.Series(evaluation.folds + 1, index=rows, dtype="Int64")
    table["cluster"] = clusters.codes + 1
    return table

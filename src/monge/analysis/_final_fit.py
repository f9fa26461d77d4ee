"""Fit the model that an analysis saves, and list a prediction for every cloud."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.analysis._geometry import MOST_PAIRED_CLOUDS, squared_distances, unusual_distance
from monge.analysis._model import AnalysisModel, decisions, probability_columns
from monge.analysis.findings._structure import Clusters
from monge.analysis.scoring._evaluation import Evaluation
from monge.analysis.scoring._learners import FittedLearner
from monge.analysis.scoring._nystrom import fit_by_landmarks
from monge.analysis.views._describe import Descriptions
from monge.analysis.views._view import Described
from monge.study._design import Design
from monge.study._study import Study


def clusters_as_design(clusters: Clusters) -> Design:
    rows = np.arange(len(clusters.codes))
    return Design("cluster", rows, clusters.names, clusters.codes, rows)


def fit_model(described: Descriptions, design: Design, headline: Described) -> AnalysisModel:
    """It predicts from a cloud alone, since new files come without covariates."""
    study, design, landmarks = described.study, design.unadjusted, None
    known, names = headline.vectors[design.rows], study.names
    if len(known) > MOST_PAIRED_CLOUDS:
        learner, landmarks = fit_by_landmarks(headline.vectors, design)
    else:
        learner = FittedLearner.fit(squared_distances(known), design)
    return AnalysisModel(
        target=design.name,
        classes=design.classes,
        _reader=study.reader.keeping(study.channels),
        _channels=study.channels,
        _dim=study.dim,
        _stains=Counter(one.stains for one in study.specimens).most_common(1)[0][0],
        _of_images=study.kind == "image",
        _preparation=described.preparation,
        _correction=described.correction,
        _view=headline.view,
        _names=[names[row] for row in design.rows],
        _vectors=known,
        _learner=learner,
        _unusual_distance=unusual_distance(known),
        _departure_limits=headline.view.departure_limits(headline.records, design.rows),
        _sample=study.selection.sample,
        _landmarks=landmarks,
        _representation=study.selection.representation,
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
    if evaluation is None:
        return table.assign(cluster=clusters.codes + 1)
    rows, labels = evaluation.design.rows, study.labels
    held_out = evaluation.scores[evaluation.headline].held_out
    outputs = np.zeros((len(table), held_out.outputs.shape[1]))
    others = np.setdiff1d(np.arange(len(table)), rows)
    outputs[rows], outputs[others] = held_out.outputs, model._outputs(vectors[others])
    if (probabilities := model._learner.probabilities(outputs)) is not None:
        probabilities[rows] = held_out.probabilities
    table["label"] = labels.text if labels.numbers is None else labels.numbers
    table = table.join(decisions(outputs, model.classes))
    table["scored"] = table.index.isin(rows)
    table["fold"] = pd.Series(evaluation.folds + 1, index=rows, dtype="Int64")
    table["cluster"] = clusters.codes + 1
    return table.join(probability_columns(probabilities, model.classes))

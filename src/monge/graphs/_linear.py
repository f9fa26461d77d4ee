"""A linear model of the classes, from the features of the labelled nodes."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from monge._base.checks import Floats

# For points of total variance 1. It is lax, since classes may differ along a thin direction only.
_INVERSE_PENALTY = 300


def linear_chances(points: Any, given: Floats) -> Floats:
    """Each point's chance of each class, by logistic regression. Every class must have a label."""
    if given.shape[1] == 1:
        return np.ones_like(given)
    # The first division keeps the squares from overflowing.
    points = points / (abs(points).max() or 1)
    scaler = StandardScaler(with_mean=not sparse.issparse(points)).fit(points)
    if scaler.with_mean:
        points -= scaler.mean_
    points /= np.sqrt(scaler.var_.sum()) or 1
    nodes, classes = np.nonzero(given)
    model = LogisticRegression(C=_INVERSE_PENALTY, tol=1e-3)
    with warnings.catch_warnings():
        # A rough fit only earns less trust, and one label a class is no sign of a regression.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(points[nodes], classes, sample_weight=given[nodes, classes])
    return np.asarray(model.predict_proba(points))

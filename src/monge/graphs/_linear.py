"""A linear model of the classes, from the features of the labelled nodes."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from monge._base.checks import Floats
from monge._base.saving import saved

# For points of total variance 1. It is lax, since classes may differ along a thin direction only.
_INVERSE_PENALTY = 300


@saved("graphs.Regression")
@dataclass(frozen=True, eq=False)
class Regression:
    """A logistic regression, whose logits are `points @ slopes + offsets`."""

    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, points: Any, given: Floats) -> Self:
        """Every class must have a label."""
        slopes, offsets = np.zeros((points.shape[1], given.shape[1])), np.zeros(given.shape[1])
        if given.shape[1] == 1:
            return cls(slopes, offsets)
        unit = abs(points).max() or 1  # keeps the squares from overflowing
        points = points / unit
        scaler = StandardScaler(with_mean=not sparse.issparse(points)).fit(points)
        center, spread = scaler.mean_ * scaler.with_mean, np.sqrt(scaler.var_.sum()) or 1
        nodes, classes = np.nonzero(given)
        known = points[nodes] - center if scaler.with_mean else points[nodes]
        model = LogisticRegression(tol=1e-3)
        # Through the weights, since scikit-learn's versions name the penalty differently.
        weights = _INVERSE_PENALTY * given[nodes, classes]
        with warnings.catch_warnings():
            # A rough fit only earns less trust, and one label a class is no sign of a regression.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(known / spread, classes, sample_weight=weights)
        fitted = np.s_[-len(model.coef_) :]  # of two classes, only the second has a logit
        slopes[:, fitted], offsets[fitted] = model.coef_.T / spread, model.intercept_
        return cls(slopes / unit, offsets - center @ slopes)

    def chances(self, points: Any) -> Floats:
        return np.asarray(softmax(points @ self.slopes + self.offsets, axis=1))

"""The learners for large collections, in time linear in the clouds.

A learner is chosen on some landmark clouds, and then fitted to all the training clouds among the
functions that those landmarks span (Nyström's method).
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from monge._base.checks import Floats, Integers
from monge._base.progress import track
from monge.analysis._geometry import cross_distances, distance_unit, squared_distances
from monge.analysis.scoring._learners import LEARNERS, FittedLearner, choose
from monge.study._design import Design

_N_LANDMARKS = 600
_ROWS_AT_ONCE = 2000


def fit_by_landmarks(
    vectors: Floats, rows: Integers, targets: Floats, groups: Integers
) -> tuple[FittedLearner, Integers]:
    """Fit to `vectors[rows]`. Also gives the landmarks, as positions in `rows`."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:_N_LANDMARKS])
    landmarks = vectors[rows[chosen]]
    squared = squared_distances(landmarks)
    unit = distance_unit(squared)
    learner = LEARNERS[choose(squared, unit, targets[chosen, None], groups[chosen])[0]]

    kernel = learner.kernel(squared, unit)
    typical = kernel.mean(axis=0)
    spectrum, basis = np.linalg.eigh(kernel - typical - typical[:, None] + typical.mean())
    real = spectrum > 1e-9 * max(spectrum[-1], 1)
    to_features = (basis[:, real] - basis[:, real].mean(axis=0)) / np.sqrt(spectrum[real])
    mean_target = targets.mean(axis=0)
    total, gram = np.zeros(real.sum()), learner.ridge * np.eye(real.sum())
    moments = np.zeros((real.sum(), targets.shape[1]))
    for block, distances in _blocks(vectors, rows, landmarks):
        features = (learner.kernel(distances, unit) - typical) @ to_features
        total += features.sum(axis=0)
        gram += features.T @ features
        moments += features.T @ (targets[block] - mean_target)
    weights = np.linalg.solve(gram - np.outer(total, total) / len(rows), moments)
    coefficients = to_features @ weights
    intercept = mean_target - total @ weights / len(rows) - typical @ coefficients
    return FittedLearner(learner, unit, coefficients, intercept), chosen


def outputs_of(fitted: FittedLearner, landmarks: Floats, vectors: Floats, rows: Integers) -> Floats:
    outputs = np.empty((len(rows), len(fitted.intercept)))
    for block, distances in _blocks(vectors, rows, landmarks):
        outputs[block] = fitted.outputs(distances)
    return outputs


def held_out_by_landmarks(
    vectors: Floats, rows: Integers, design: Design, folds: Integers
) -> Floats:
    targets = design.targets(design.values)
    outputs = np.empty(targets.shape)
    for fold in track(np.unique(folds), description="Cross-validating"):
        train, test = folds != fold, folds == fold
        fitted, chosen = fit_by_landmarks(
            vectors, rows[train], targets[train], design.groups[train]
        )
        outputs[test] = outputs_of(fitted, vectors[rows[train][chosen]], vectors, rows[test])
    return outputs


def _blocks(vectors: Floats, rows: Integers, landmarks: Floats) -> Iterator[tuple[slice, Floats]]:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        yield block, cross_distances(vectors[rows[block]], landmarks)

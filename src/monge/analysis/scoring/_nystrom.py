"""The learners for large collections, in time linear in the clouds.

A learner is chosen on some landmark clouds, and then fitted to all the training clouds among the
functions that those landmarks span (Nyström's method).
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import cross_distances, distance_unit, squared_distances
from monge.analysis.scoring._learners import NUISANCE_VARIANCE, FittedLearner, choose
from monge.study._design import Design

_N_LANDMARKS = 600
_ROWS_AT_ONCE = 2000


def fit_by_landmarks(vectors: Floats, design: Design) -> tuple[FittedLearner, Integers]:
    """Fit to the design's rows of `vectors`. Also gives the landmarks, as positions in those."""
    rows, targets, fixed = design.rows, design.targets(design.values), design.fixed_effects
    chosen = _landmarks(design)
    landmarks = vectors[rows[chosen]]
    squared = squared_distances(landmarks)
    unit = distance_unit(squared)
    learner, balance = choose(squared, unit, design.take(chosen))

    kernel = learner.kernel(squared, unit)
    typical = kernel.mean(axis=0)
    spectrum, basis = np.linalg.eigh(kernel - typical - typical[:, None] + typical.mean())
    real = spectrum > 1e-9 * max(spectrum[-1], 1)
    to_features = (basis[:, real] - basis[:, real].mean(axis=0)) / np.sqrt(spectrum[real])
    mean_target = targets.mean(axis=0)
    penalties = np.r_[[learner.ridge] * real.sum(), [1 / NUISANCE_VARIANCE] * fixed.shape[1]]
    total, gram = np.zeros(len(penalties)), np.diag(penalties)
    moments = np.zeros((len(penalties), targets.shape[1]))
    for block, distances in _blocks(vectors, rows, landmarks):
        features = np.c_[(learner.kernel(distances, unit) - typical) @ to_features, fixed[block]]
        total += features.sum(axis=0)
        gram += features.T @ features
        moments += features.T @ (targets[block] - mean_target)
    weights = np.linalg.solve(gram - np.outer(total, total) / len(rows), moments)
    coefficients, slopes = to_features @ weights[: real.sum()], weights[real.sum() :]
    intercept = mean_target - total @ weights / len(rows) - typical @ coefficients
    norm = float(np.linalg.norm(weights[: real.sum()]))
    fitted = FittedLearner(learner, unit, coefficients, intercept, None, slopes, norm)
    return fitted.balanced(design, balance), chosen


def _landmarks(design: Design) -> Integers:
    """At random, but with a few of every class however rare."""
    order = np.random.default_rng(0).permutation(len(design.rows))
    if design.classes is not None:
        codes = design.values[order]
        by_class = np.argsort(codes, kind="stable")
        places = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
        is_late = (places >= _N_LANDMARKS // (10 * len(design.classes)))[np.argsort(by_class)]
        order = order[np.argsort(is_late, kind="stable")]
    return np.sort(order[:_N_LANDMARKS])


def outputs_of(fitted: FittedLearner, landmarks: Floats, vectors: Floats, rows: Integers) -> Floats:
    outputs = np.empty((len(rows), len(fitted.intercept)))
    for block, distances in _blocks(vectors, rows, landmarks):
        outputs[block] = fitted.outputs(distances)
    return outputs


def _blocks(vectors: Floats, rows: Integers, landmarks: Floats) -> Iterator[tuple[slice, Floats]]:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        yield block, cross_distances(vectors[rows[block]], landmarks)

"""Predict every cloud with a learner that was chosen, fitted and adjusted without it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats, Integers
from monge._base.progress import track
from monge.analysis._geometry import MOST_PAIRED_CLOUDS, squared_distances
from monge.analysis.scoring._learners import FittedLearner, fit_nuisance
from monge.analysis.scoring._nystrom import fit_by_landmarks, outputs_of
from monge.study._design import Design

_N_FOLDS = 10

# From the positions of training and test clouds in a design to the learner and its test outputs.
Fold = Callable[[Integers, Integers], tuple[FittedLearner, Floats]]


@dataclass(frozen=True)
class HeldOut:
    """A row for each cloud. `plain` is what the same folds predict without the clouds.

    `margins` are the outputs in units that every fold shares, so that clouds can be ranked across
    folds. Probabilities would not do: a fold is more confident when its hardest clouds are out.
    """

    outputs: Floats
    plain: Floats
    margins: Floats
    probabilities: Floats | None


def make_folds(
    design: Design, n_folds: int | None, seed: int, *, stratify: bool = True
) -> Integers:
    """The fold of each cloud. A group is never split, and each class is dealt out evenly."""
    count = design.groups.max() + 1
    order = np.random.default_rng(seed).permutation(count)
    if stratify and design.classes is not None:
        first = np.unique(design.groups, return_index=True)[1]
        order = order[np.argsort(design.values[first][order], kind="stable")]
    return np.argsort(order)[design.groups] % (n_folds or _N_FOLDS)


def cross_validate(fold: Fold, design: Design, folds: Integers) -> HeldOut:
    outputs, plain, margins, chances = np.zeros((4, len(folds), design.n_classes or 1))
    fixed = design.fixed_effects
    for number in track(np.unique(folds), description="Cross-validating"):
        train, test = np.flatnonzero(folds != number), np.flatnonzero(folds == number)
        fitted, outputs[test] = fold(train, test)
        intercept, slopes = fit_nuisance(design.take(train))
        plain[test] = intercept + fixed[test] @ slopes
        if design.classes is not None:
            leads = outputs[test] - outputs[test].mean(axis=1, keepdims=True)
            margins[test] = leads / (fitted.norm or 1)
            chances[test] = fitted.probabilities(outputs[test])
    return HeldOut(outputs, plain, margins, None if design.classes is None else chances)


def by_distances(distances: Callable[[Integers], Floats], design: Design) -> Fold:
    """`distances` gives those between all the design's clouds, squared, for some training ones."""
    fixed = design.fixed_effects

    def fold(train: Integers, test: Integers) -> tuple[FittedLearner, Floats]:
        squared = distances(train)
        fitted = FittedLearner.fit(squared[np.ix_(train, train)], design.take(train))
        return fitted, fitted.outputs(squared[np.ix_(test, train)], fixed[test])

    return fold


def by_vectors(vectors: Floats, design: Design) -> Fold:
    """`vectors` has a row for each cloud of the study."""
    if len(design.rows) <= MOST_PAIRED_CLOUDS:
        squared = squared_distances(vectors[design.rows])
        return by_distances(lambda train: squared, design)

    def fold(train: Integers, test: Integers) -> tuple[FittedLearner, Floats]:
        fitted, chosen = fit_by_landmarks(vectors, design.take(train))
        landmarks, tested = vectors[design.rows[train[chosen]]], design.take(test)
        return fitted, outputs_of(fitted, landmarks, vectors, tested.rows) + (
            tested.fixed_effects @ np.asarray(fitted.slopes)
        )

    return fold

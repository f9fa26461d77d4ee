"""Score the embedding beside its baselines and beside shuffled labels."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.metrics import confusion_matrix

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import MOST_PAIRED_CLOUDS, squared_distances
from monge.analysis.scoring._class_references import ClassReferences
from monge.analysis.scoring._cross_validation import (
    Distances,
    Score,
    cross_validate,
    make_folds,
    p_value,
    score_outputs,
    shuffled_scores,
    shuffles,
)
from monge.analysis.scoring._nystrom import held_out_by_landmarks
from monge.analysis.views import VIEWS
from monge.io._errors import listed
from monge.study._design import Design
from monge.study._settings import check_optional_choice, check_range

_N_PERMUTATIONS = 199
_FOLDS_WHEN_REFITTING = 5
_MOST_TESTED, _TESTED_OF_A_GROUP = 500, 10


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """`view` is the headline, which is tested, mapped and saved."""

    view: str | None = None
    folds: int | None = None
    permutations: int | None = None

    def __post_init__(self) -> None:
        check_optional_choice(self, "view", tuple(VIEWS))
        check_range(self, "folds", 2, MOST_PAIRED_CLOUDS)
        check_range(self, "permutations", 0, 9_999)

    @property
    def n_permutations(self) -> int:
        return _N_PERMUTATIONS if self.permutations is None else self.permutations


@dataclass(frozen=True)
class Evaluation:
    """`scores` has every view.

    The permutation test compares the headline's `unshuffled` with `shuffled`, on `n_tested` clouds.
    """

    design: Design
    headline: str
    folds: Integers
    scores: dict[str, Score]
    shuffled: Floats
    unshuffled: float
    n_tested: int

    @property
    def p_value(self) -> float | None:
        return p_value(self.unshuffled, self.shuffled) if len(self.shuffled) else None

    @property
    def predicted(self) -> np.ndarray:
        return self.design.decide(self.scores[self.headline].outputs)

    @property
    def confusion(self) -> Integers:
        """Counts, with a row for each true class and a column for each predicted one."""
        return confusion_matrix(self.design.values, self.predicted)


def evaluate(
    views: dict[str, Floats],
    design: Design,
    settings: Scoring,
    seed: int,
    references: ClassReferences | None = None,
) -> Evaluation:
    """Score each view's vectors. With `references`, those of "lot" are made anew in each fold."""
    rows, headline = design.rows, str(settings.view)
    n_folds = settings.folds or (None if references is None else _FOLDS_WHEN_REFITTING)
    folds = make_folds(design.groups, n_folds, seed)
    _warn_of_classes_in_one_fold(design, folds)

    def refitted(values: np.ndarray) -> Score:
        distances = partial(references.distances, values)  # type: ignore[union-attr]
        return cross_validate(distances, replace(design, values=values), folds, seed)

    def score(name: str, vectors: Floats) -> Score:
        if name == "lot" and references is not None:
            return refitted(design.values)
        if len(rows) > MOST_PAIRED_CLOUDS:
            return score_outputs(held_out_by_landmarks(vectors, rows, design, folds), design, seed)
        return cross_validate(_fixed(squared_distances(vectors[rows])), design, folds, seed)

    scores = {name: score(name, vectors) for name, vectors in views.items()}
    if references is not None and headline == "lot":
        labellings = shuffles(design, settings.permutations or 0, seed)
        shuffled = np.array([refitted(values).value for values in labellings])
        return Evaluation(design, headline, folds, scores, shuffled, scores["lot"].value, len(rows))
    if not settings.n_permutations:
        return Evaluation(design, headline, folds, scores, np.empty(0), np.nan, 0)
    tested = design.take(_tested_rows(design.groups, seed))
    distances = _fixed(squared_distances(views[headline][tested.rows]))
    columns = np.transpose([tested.values, *shuffles(tested, settings.n_permutations, seed)])
    values = shuffled_scores(distances, tested, make_folds(tested.groups, n_folds, seed), columns)
    return Evaluation(
        design, headline, folds, scores, values[1:], float(values[0]), len(tested.rows)
    )


def _tested_rows(groups: Integers, seed: int) -> Integers:
    """All, or else a few each from as many random groups as fit. The labels play no part."""
    if len(groups) <= MOST_PAIRED_CLOUDS:
        return np.arange(len(groups))
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(groups.max() + 1)[groups]
    order = np.lexsort((rng.random(len(groups)), ranks))
    within = np.arange(len(order)) - np.searchsorted(ranks[order], ranks[order])
    return np.sort(order[np.argsort(within // _TESTED_OF_A_GROUP, kind="stable")][:_MOST_TESTED])


def _fixed(squared: Floats) -> Distances:
    return lambda train: squared


def _warn_of_classes_in_one_fold(design: Design, folds: Integers) -> None:
    confined = [
        name
        for code, name in enumerate(design.classes or ())
        if len(set(folds[design.values == code])) == 1
    ]
    if confined:
        warnings.warn(
            f"All clouds of {listed(confined)} are held out together, so nothing is left to learn"
            " them from, and they count as errors.",
            stacklevel=2,
        )

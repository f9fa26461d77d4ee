"""Score the embedding beside its baselines and beside shuffled labels."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone
from sklearn.metrics import confusion_matrix

from monge._base.checks import Floats, Integers
from monge.analysis._landmarks import held_out_by_landmarks
from monge.analysis._structure import squared_distances
from monge.analysis._validation import (
    Distances,
    Score,
    Task,
    cross_validate,
    make_folds,
    p_value,
    score_outputs,
    shuffled_scores,
    shuffles,
)
from monge.clouds import LOTEmbedding
from monge.io._errors import listed
from monge.study._labels import Target
from monge.study._options import MOST_PAIRED_CLOUDS, Options
from monge.transport import Cloud

_N_PERMUTATIONS = 199
_FOLDS_WHEN_REFITTING = 5
_MOST_TESTED, _TESTED_OF_A_GROUP = 500, 10


@dataclass(frozen=True)
class Evaluation:
    """`scores` has "lot", "sliced" and "moments".

    The permutation test compares `unshuffled` with `shuffled`: LOT's scores on `n_tested` clouds.
    """

    target: Target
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
        return self.target.task.decide(self.scores["lot"].outputs)

    @property
    def confusion(self) -> Integers:
        """Counts, with a row for each true class and a column for each predicted one."""
        return confusion_matrix(self.target.task.values, self.predicted)


def evaluate(
    embeddings: dict[str, Floats],
    target: Target,
    options: Options,
    supervised: tuple[LOTEmbedding, list[Cloud]] | None,
) -> Evaluation:
    """A `supervised` embedding of the scored clouds is fitted in each fold, in place of "lot"."""
    task, rows, seed = target.task, target.rows, options.seed
    n_folds = options.folds or (None if supervised is None else _FOLDS_WHEN_REFITTING)
    folds = make_folds(task.groups, n_folds, seed)
    _warn_of_classes_in_one_fold(target, folds)
    count = options.permutations
    if count is None:
        count = _N_PERMUTATIONS if supervised is None else 0

    def score(vectors: Floats) -> Score:
        if len(rows) > MOST_PAIRED_CLOUDS:
            return score_outputs(held_out_by_landmarks(vectors, rows, task, folds), task, seed)
        return cross_validate(_fixed(squared_distances(vectors[rows])), task, folds, seed)

    if supervised is not None:
        refitted = _refitted(*supervised)
        tasks = [task, *(replace(task, values=values) for values in shuffles(task, count, seed))]
        lot, *others = (cross_validate(refitted(one), one, folds, seed) for one in tasks)
        scores = {name: lot if name == "lot" else score(v) for name, v in embeddings.items()}
        shuffled = np.array([one.value for one in others])
        return Evaluation(target, folds, scores, shuffled, lot.value, len(rows))

    scores = {name: score(vectors) for name, vectors in embeddings.items()}
    if not count:
        return Evaluation(target, folds, scores, np.empty(0), np.nan, 0)
    kept = _tested_rows(task.groups, seed)
    tested = replace(task, values=task.values[kept], groups=task.groups[kept])
    distances = _fixed(squared_distances(embeddings["lot"][rows[kept]]))
    labellings = np.transpose([tested.values, *shuffles(tested, count, seed)])
    values = shuffled_scores(
        distances, tested, make_folds(tested.groups, n_folds, seed), labellings
    )
    return Evaluation(target, folds, scores, values[1:], float(values[0]), len(kept))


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


def _refitted(embedding: LOTEmbedding, clouds: list[Cloud]) -> Callable[[Task], Distances]:
    def distances(task: Task, train: Integers) -> Floats:
        fitted = clone(embedding).fit([clouds[row] for row in train], task.values[train])
        return squared_distances(fitted.transform(clouds))

    return lambda task: lambda train: distances(task, train)


def _warn_of_classes_in_one_fold(target: Target, folds: Integers) -> None:
    confined = [
        name
        for code, name in enumerate(target.classes or ())
        if len(set(folds[target.task.values == code])) == 1
    ]
    if confined:
        warnings.warn(
            f"All clouds of {listed(confined)} are held out together, so nothing is left to learn"
            " them from, and they count as errors.",
            stacklevel=2,
        )

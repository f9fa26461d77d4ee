"""Score every view, and test the headline against shuffled labels."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import MOST_PAIRED_CLOUDS
from monge.analysis._linear_model import LinearModel
from monge.analysis.scoring._class_references import ClassReferences
from monge.analysis.scoring._cross_validation import (
    by_distances,
    by_vectors,
    cross_validate,
    make_folds,
)
from monge.analysis.scoring._scores import Score, score_of
from monge.analysis.scoring._significance import Significance, p_value, permutation_test
from monge.analysis.views import VIEWS
from monge.clouds._parallel import map_parallel
from monge.io._errors import listed
from monge.study._design import Design
from monge.study._settings import check_optional_choice, check_range

_N_PERMUTATIONS = 199
_FOLDS_WHEN_REFITTING = 5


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
    """`scores` has every view. With covariates, `comparisons` has two more: what they predict
    alone, and what the headline predicts if they are ignored.
    """

    design: Design
    headline: str
    folds: Integers
    scores: dict[str, Score]
    comparisons: dict[str, Score]
    significance: Significance | None

    @property
    def predicted(self) -> np.ndarray:
        return self.design.decide(self.scores[self.headline].held_out.outputs)

    @property
    def confusion(self) -> Integers:
        """Counts, with a row for each true class and a column for each predicted one."""
        indicators = self.design.targets
        return (indicators(self.design.values).T @ indicators(self.predicted)).astype(int)


def evaluate(
    views: dict[str, Floats],
    design: Design,
    settings: Scoring,
    seed: int,
    references: ClassReferences | None = None,
    n_jobs: int = 1,
) -> Evaluation:
    """Score each view's vectors. With `references`, those of "lot" are made anew in each fold."""
    headline, scored = str(settings.view), design.as_scored
    n_folds = settings.folds or (None if references is None else _FOLDS_WHEN_REFITTING)
    folds = make_folds(design, n_folds, seed, stratify=references is None)
    _warn_of_classes_in_one_fold(design, folds)

    def score(name: str | None, design: Design, vectors: Floats) -> Score:
        if name == "lot" and references is not None:
            fold = by_distances(partial(references.distances, design.values), design)
        else:
            fold = by_vectors(vectors, design)
        return score_of(cross_validate(fold, design, folds), design, seed)

    each = map_parallel(
        lambda name: score(name, scored, views[name]),
        list(views),
        n_jobs=n_jobs,
        description="Scoring",
    )
    scores = dict(zip(views, each, strict=True))
    comparisons, significance = {}, None
    if design.covariates:
        alone = replace(design.unadjusted, rows=np.arange(len(folds)))
        comparisons["covariates"] = score(None, alone, np.hstack(list(design.covariates.values())))
        comparisons["unadjusted"] = score(headline, replace(scored, covariates={}), views[headline])
    if references is None or headline != "lot":
        if settings.n_permutations:
            significance = permutation_test(views[headline], design, settings.n_permutations, seed)
    elif settings.permutations:
        others = [
            score("lot", replace(scored, values=values), views["lot"])
            for values in _relabellings(design, settings.permutations, seed)
        ]
        p = p_value(scores["lot"].fair, np.array([other.fair for other in others]))
        mean = float(np.mean([other.measures["accuracy"] for other in others]))
        significance = Significance(p, len(others), len(folds), mean)
    return Evaluation(design, headline, folds, scores, comparisons, significance)


def _relabellings(design: Design, count: int, seed: int) -> np.ndarray:
    model = LinearModel.of(design)
    values = design.values[np.unique(model.units, return_index=True)[1]]
    return values[model.permutations(count, seed)[:, model.units]]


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

"""Whether the clouds say more about the target than they do about a shuffled one.

The statistic is the held-out squared error of the learner that stands out most, over that of no
learner, with each group left out in turn. It needs no folds, which would favour the true labels if
they were stratified, and it is finer than a count of hits. In a paired study it sees only the
differences within groups.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import MOST_PAIRED_CLOUDS, distance_unit, squared_distances
from monge.analysis._linear_model import LinearModel, centered_within
from monge.analysis.scoring._learners import learners_for, residual_operators
from monge.study._design import Design

_MOST_TESTED, _TESTED_OF_A_GROUP = 500, 10
_SETS_AT_ONCE, _SETS_SCORED = 16, 30


@dataclass(frozen=True)
class Significance:
    """`shuffled_mean` is the accuracy or R² that shuffled labels reach."""

    p_value: float
    n_permutations: int
    n_tested: int
    shuffled_mean: float


def p_value(observed: float, shuffled: Floats) -> float:
    """The share of labellings, the true one included, whose statistic is at least as high."""
    tied = observed - 1e-7 * abs(observed)
    return float((1 + np.sum(shuffled >= tied)) / (1 + len(shuffled)))


def permutation_test(vectors: Floats, design: Design, count: int, seed: int) -> Significance:
    """`vectors` has a row for each cloud of the study."""
    design = design.take(tested_rows(design.groups, MOST_PAIRED_CLOUDS, seed))
    model = LinearModel.of(design)
    blocks, orders = model.blocks[model.units], model.permutations(count, seed)
    squared = squared_distances(centered_within(vectors[design.rows], blocks))
    fixed = centered_within(design.fixed_effects, blocks)
    plain, *operators = residual_operators(
        squared, distance_unit(squared), design.groups, fixed, learners_for(design)
    )
    # The error ‖RY‖² is the inner product of RᵀR and YYᵀ, so each is formed once for all pairs.
    forms = np.array([(operator.T @ operator).ravel() for operator in (plain, *operators)])
    left = model.adjusted(model.centered(design.targets(design.values)))
    every, errors = np.r_[[np.arange(len(left))], orders][:, model.units], []
    for start in range(0, len(every), _SETS_AT_ONCE):
        targets = left[every[start : start + _SETS_AT_ONCE]]
        errors.append((targets @ targets.mT).reshape(len(targets), -1) @ forms.T)
    without, *learned = np.concatenate(errors).T
    ratios = np.array(learned) / without.clip(min=1e-12)
    # A cautious learner gains little on any labels, so each is measured against its own spread.
    leads = (ratios.mean(axis=1) - ratios.T) / ratios.std(axis=1).clip(min=1e-7)
    true, *shuffled = leads.max(axis=1)

    # The learner that the true labels chose has no advantage on shuffled ones.
    best = ratios[:, 0].argmin()
    mean = 1 - ratios[best, 1:].mean()
    if design.classes is not None:
        values = design.values[np.unique(model.units, return_index=True)[1]]
        some = every[1 : 1 + _SETS_SCORED]
        mean = np.mean(design.decide((plain - operators[best]) @ left[some]) == values[some])
    return Significance(p_value(true, np.array(shuffled)), count, len(blocks), float(mean))


def tested_rows(groups: Integers, most: int, seed: int) -> Integers:
    """All, or past `most` a few each from as many random groups as fit. Labels play no part."""
    if len(groups) <= most:
        return np.arange(len(groups))
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(groups.max() + 1)[groups]
    order = np.lexsort((rng.random(len(groups)), ranks))
    within = np.arange(len(order)) - np.searchsorted(ranks[order], ranks[order])
    return np.sort(order[np.argsort(within // _TESTED_OF_A_GROUP, kind="stable")][:_MOST_TESTED])

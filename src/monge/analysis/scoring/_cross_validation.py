"""Nested cross-validation, with an interval and a permutation test that respect groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from monge._base.checks import Floats, Integers
from monge._base.progress import track
from monge.analysis.scoring._learners import fit_predict
from monge.study._design import Design

LEAVE_ONE_OUT_LIMIT = 150
_N_FOLDS = 10
_N_BOOTSTRAPS = 2000
_TARGET_NUMBERS_AT_ONCE = 20_000_000

# Squared distances between all clouds, in an embedding fitted to the given training rows.
Distances = Callable[[Integers], Floats]


@dataclass(frozen=True)
class Score:
    """Held-out accuracy or R², its 95% interval, and each cloud's held-out outputs."""

    value: float
    interval: tuple[float, float]
    outputs: Floats


def make_folds(groups: Integers, n_folds: int | None, seed: int) -> Integers:
    """The fold of each cloud; a group is never split.

    Folds ignore the labels. Stratified ones would favour the true labels over shuffled ones,
    and make the permutation test too eager.
    """
    names, codes = np.unique(groups, return_inverse=True)
    if n_folds is None:
        n_folds = len(names) if len(groups) <= LEAVE_ONE_OUT_LIMIT else _N_FOLDS
    return np.random.default_rng(seed).permutation(len(names))[codes] % n_folds


def cross_validate(distances: Distances, design: Design, folds: Integers, seed: int) -> Score:
    """Predict each fold with a learner chosen and fitted on the others."""
    outputs = _held_out_outputs(distances, design, design.values[:, None], folds)[:, 0]
    return score_outputs(outputs, design, seed)


def score_outputs(outputs: Floats, design: Design, seed: int) -> Score:
    predicted = design.decide(outputs)
    value = float(design.score(design.values, predicted))
    if design.n_classes is None:
        return Score(value, _bootstrap_interval(design, predicted, seed), outputs)
    return Score(value, _wilson_interval(value, design.groups), outputs)


def shuffled_scores(
    distances: Distances, design: Design, folds: Integers, labellings: np.ndarray
) -> Floats:
    """The score of the whole nested procedure for each column of `labellings`."""
    step = max(1, _TARGET_NUMBERS_AT_ONCE // (len(folds) * (design.n_classes or 1)))
    scores = []
    for start in range(0, labellings.shape[1], step):
        values = labellings[:, start : start + step]
        predicted = design.decide(_held_out_outputs(distances, design, values, folds))
        scores.append(design.score(values, predicted))
    return np.concatenate(scores)


def p_value(score: float, shuffled: Floats) -> float:
    """The share of labellings, the true one included, that score at least as well."""
    return float((1 + np.sum(shuffled >= score - 1e-12)) / (1 + len(shuffled)))


def shuffles(design: Design, count: int, seed: int) -> Iterator[np.ndarray]:
    """Labellings that keep the study's design.

    Where every group has one label, groups swap labels whole. Otherwise groups of equal size
    swap their sets of labels, which are then shuffled within each group.
    """
    rng = np.random.default_rng(seed)
    _, first, codes, sizes = np.unique(
        design.groups, return_index=True, return_inverse=True, return_counts=True
    )
    one_label_each = np.array_equal(design.values, design.values[first][codes])
    by_size = np.lexsort((codes, sizes[codes]))
    for _ in range(count):
        if one_label_each:
            yield rng.permutation(design.values[first])[codes]
            continue
        rank = rng.permutation(len(sizes))[codes]
        labelling = np.empty_like(design.values)
        labelling[by_size] = design.values[np.lexsort((rng.random(len(codes)), rank, sizes[codes]))]
        yield labelling


def _held_out_outputs(
    distances: Distances, design: Design, values: np.ndarray, folds: Integers
) -> Floats:
    targets = design.targets(values)
    outputs = np.empty(targets.shape)
    for fold in track(np.unique(folds), description="Cross-validating"):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        squared = distances(train)
        outputs[test], _ = fit_predict(
            squared[np.ix_(train, train)],
            squared[np.ix_(test, train)],
            targets[train],
            design.groups[train],
        )
    return outputs


def _wilson_interval(accuracy: float, groups: Integers) -> tuple[float, float]:
    # Kish's effective size, as though the clouds of a group were right or wrong together.
    sizes = np.unique(groups, return_counts=True)[1]
    n = sizes.sum() ** 2 / np.sum(sizes**2)
    z = stats.norm.ppf(0.975)
    center = (accuracy + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * np.sqrt(accuracy * (1 - accuracy) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return max(0.0, float(center - half)), min(1.0, float(center + half))


def _bootstrap_interval(design: Design, predicted: Floats, seed: int) -> tuple[float, float]:
    codes = np.unique(design.groups, return_inverse=True)[1]
    centered = design.values - design.values.mean()
    terms = (np.ones(len(codes)), centered, centered**2, (design.values - predicted) ** 2)
    per_group = np.column_stack([np.bincount(codes, weights=term) for term in terms])
    n = len(per_group)
    rng, chances = np.random.default_rng(seed), np.full(n, 1 / n)
    draws = [rng.multinomial(n, chances) @ per_group for _ in range(_N_BOOTSTRAPS)]
    count, total, squares, errors = np.transpose(draws)
    variation = squares - total**2 / count
    # R² is undefined for a draw that holds a single value.
    defined = variation > 1e-9 * squares
    low, high = np.quantile(1 - errors[defined] / variation[defined], [0.025, 0.975])
    return float(low), float(high)

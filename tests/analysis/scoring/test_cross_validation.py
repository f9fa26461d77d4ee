from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import r2_score

from monge.analysis.scoring._cross_validation import (
    cross_validate,
    make_folds,
    p_value,
    shuffled_scores,
    shuffles,
)
from tests.analysis.synthetic import design_of


def distances(x):
    squared = cdist(x, x, "sqeuclidean")
    return lambda train: squared


def validate(x, task):
    return cross_validate(distances(x), task, make_folds(task.groups, None, 0), 0)


def test_small_studies_leave_one_out_and_large_ones_keep_groups_whole():
    assert len(set(make_folds(np.arange(150), None, 0))) == 150
    groups = np.arange(400) // 4
    folds = make_folds(groups, None, 0)
    assert np.bincount(folds).tolist() == [40] * 10
    assert len(set(zip(groups, folds, strict=True))) == 100


def test_groups_stop_a_subject_from_being_recognised():
    rng = np.random.default_rng(0)
    subjects = np.arange(90) // 3
    x = rng.normal(size=(30, 20))[subjects] + rng.normal(0, 0.01, (90, 20))
    assert validate(x, design_of(subjects % 3, 3, np.arange(90))).value == 1
    assert validate(x, design_of(subjects % 3, 3, subjects)).value < 0.55


def test_a_held_out_label_does_not_reach_its_own_prediction():
    rng = np.random.default_rng(0)
    x, task = rng.normal(size=(12, 4)), design_of(np.arange(12) % 3, 3, np.arange(12))
    changed = replace(task, values=np.where(np.arange(12) == 0, 2, task.values))
    before, after = validate(x, task).outputs, validate(x, changed).outputs
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.allclose(before[1:], after[1:])


def test_shuffled_labellings_together_score_as_they_do_alone():
    rng = np.random.default_rng(0)
    x, task = rng.normal(size=(15, 4)), design_of(rng.normal(size=15), None, np.arange(15))
    labellings = list(shuffles(task, 5, 0))
    folds = make_folds(task.groups, None, 0)
    together = shuffled_scores(distances(x), task, folds, np.transpose(labellings))
    alone = [validate(x, replace(task, values=values)).value for values in labellings]
    np.testing.assert_allclose(together, alone)


def test_p_values_are_not_too_small_when_only_subjects_differ():
    rng = np.random.default_rng(0)
    subjects = np.arange(24) // 2
    task, folds = design_of(subjects % 2, 2, subjects), make_folds(subjects, 4, 0)
    found = []
    for seed in range(60):
        x = rng.normal(size=(12, 5))[subjects] + rng.normal(0, 0.1, (24, 5))
        labellings = np.transpose([task.values, *shuffles(task, 19, seed)])
        true, *shuffled = shuffled_scores(distances(x), task, folds, labellings)
        found.append(p_value(true, np.array(shuffled)))
    assert min(found) >= 1 / 20
    assert np.sum(np.array(found) <= 0.1) <= stats.binom.ppf(0.99, 60, 0.1)


def test_shuffles_keep_one_label_for_each_subject():
    groups = np.repeat(range(6), [1, 2, 3, 1, 2, 3])
    drawn = list(shuffles(design_of(groups % 2, 2, groups), 200, 0))
    assert all(len(set(zip(groups, values, strict=True))) == 6 for values in drawn)
    assert len({tuple(values) for values in drawn}) == 20  # six choose three


def test_shuffles_keep_a_paired_design():
    groups = np.arange(8) % 4
    drawn = list(shuffles(design_of(np.arange(8) // 4, 2, groups), 200, 0))
    assert all(np.all(values[:4] != values[4:]) for values in drawn)
    assert len({tuple(values) for values in drawn}) == 2**4


def test_the_interval_is_wilsons_and_counts_a_group_once():
    x = np.array([0, 0.1, 0.2, 0.3, 0.4, 5.5, 5, 5.1, 5.2, 5.3, 5.4, 5.6])[:, None]
    values = np.repeat([0, 1], 6)
    score = validate(x, design_of(values, 2, np.arange(12)))
    assert score.value == 11 / 12
    assert score.interval == pytest.approx(stats.binomtest(11, 12).proportion_ci(method="wilson"))

    grouped = validate(values[:, None] + x / 100, design_of(values, 2, np.arange(12) % 4))
    assert grouped.interval == pytest.approx(stats.binomtest(4, 4).proportion_ci(method="wilson"))


def test_r2_and_its_interval_agree_with_a_plain_bootstrap():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    values = 1e6 + x[:, 0] + rng.normal(0, 0.5, 60)
    score = validate(x, design_of(values, None, np.arange(60)))
    predicted = score.outputs[:, 0]
    assert score.value == pytest.approx(r2_score(values, predicted))
    draws = [r2_score(values[rows], predicted[rows]) for rows in rng.integers(60, size=(1000, 60))]
    assert score.interval == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.03)

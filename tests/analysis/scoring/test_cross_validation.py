from dataclasses import replace

import numpy as np

from monge.analysis.scoring._cross_validation import make_folds
from tests.analysis.synthetic import design_of, held_out


def accuracy(x, design):
    return np.mean(held_out(x, design).outputs.argmax(axis=1) == design.values)


def test_folds_keep_groups_whole_and_share_out_each_class():
    groups = np.arange(400) // 4
    design = design_of((groups < 20).astype(int), 2, groups)
    folds = make_folds(design, None, 0)
    assert np.bincount(folds).tolist() == [40] * 10
    assert np.bincount(folds, design.values).tolist() == [8] * 10
    assert len(set(zip(groups, folds, strict=True))) == 100
    assert len(set(make_folds(design.take(np.arange(28)), None, 0))) == 7


def test_groups_stop_a_subject_from_being_recognised(rng):
    subjects = np.arange(90) // 3
    x = rng.normal(size=(30, 20))[subjects] + rng.normal(0, 0.01, (90, 20))
    assert accuracy(x, design_of(subjects % 3, 3, np.arange(90))) > 0.95
    assert accuracy(x, design_of(subjects % 3, 3, subjects)) < 0.55


def test_a_held_out_value_does_not_reach_its_own_prediction(rng):
    x, age = rng.normal(size=(9, 4)), rng.normal(size=(9, 1))
    design = design_of(rng.normal(size=9), None, np.arange(9), covariates={"age": age})
    changed = replace(design, values=np.where(np.arange(9) == 0, 5, design.values))
    before, after = held_out(x, design).outputs, held_out(x, changed).outputs
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.allclose(before[1:], after[1:])

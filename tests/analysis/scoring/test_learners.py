"""The closed forms against scikit-learn refitting every split."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import KernelCenterer, StandardScaler

from monge.analysis.scoring._cross_validation import cross_validate, make_folds
from monge.analysis.scoring._learners import LEARNERS, FittedLearner, residual_operators
from tests.analysis.synthetic import design_of


def refit(learner, unit, train, targets, test):
    if learner.width is None:
        return Ridge(learner.ridge * unit).fit(train, targets).predict(test).reshape(len(test), -1)
    known, new = (rbf_kernel(x, train, gamma=1 / (learner.width * unit)) for x in (train, test))
    center = KernelCenterer().fit(known)
    model = TransformedTargetRegressor(
        KernelRidge(learner.ridge, kernel="precomputed"),
        transformer=StandardScaler(with_std=False),
    )
    return model.fit(center.transform(known), targets).predict(center.transform(new))


def refit_residuals(learner, unit, x, targets, groups):
    residuals = np.empty_like(targets)
    for train, test in LeaveOneGroupOut().split(x, groups=groups):
        residuals[test] = targets[test] - refit(learner, unit, x[train], targets[train], x[test])
    return residuals


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    classes = np.arange(14) % 3
    x = 30 * (rng.normal(size=(14, 5)) + 1.5 * np.eye(5)[classes]) + 100
    return x, classes, np.repeat([0, 1, 2, 3], [1, 3, 4, 6])


@pytest.mark.parametrize("learner", LEARNERS[::2], ids=str)
def test_held_out_errors_equal_refitting(problem, learner):
    x, classes, groups = problem
    targets = np.eye(3)[classes]
    squared = cdist(x, x, "sqeuclidean")
    for split in (groups, np.arange(len(x))):
        expected = refit_residuals(learner, 7000.0, x, targets, split)
        operators = dict(zip(LEARNERS, residual_operators(squared, 7000.0, split), strict=True))
        np.testing.assert_allclose(operators[learner] @ targets, expected, atol=1e-7)


@pytest.mark.parametrize("continuous", [False, True])
def test_nested_validation_equals_two_plain_loops(problem, continuous):
    x, classes, groups = problem
    task = (
        design_of(x[:, 0] ** 2 / 100, None, groups) if continuous else design_of(classes, 3, groups)
    )
    targets, squared = task.targets(task.values), cdist(x, x, "sqeuclidean")
    score = cross_validate(lambda train: squared, task, make_folds(groups, None, 0), 0)

    for train, test in LeaveOneGroupOut().split(x, groups=groups):
        unit = np.median(pdist(x[train], "sqeuclidean"))
        errors = [
            np.sum(refit_residuals(learner, unit, x[train], targets[train], groups[train]) ** 2)
            for learner in LEARNERS
        ]
        expected = refit(LEARNERS[np.argmin(errors)], unit, x[train], targets[train], x[test])
        np.testing.assert_allclose(score.outputs[test], expected, atol=1e-6)

        saved = FittedLearner.fit(squared[np.ix_(train, train)], targets[train], groups[train])
        np.testing.assert_allclose(saved.outputs(squared[np.ix_(test, train)]), expected, atol=1e-6)


def test_a_ring_around_a_core_is_learned_from_many_clouds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 2))
    outside = (np.hypot(*x.T) > 1.2).astype(int)
    squared = cdist(x, x, "sqeuclidean")
    fitted = FittedLearner.fit(squared[:850, :850], np.eye(2)[outside[:850]], np.arange(850))
    assert np.mean(fitted.outputs(squared[850:, :850]).argmax(axis=1) == outside[850:]) > 0.9

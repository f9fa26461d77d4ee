"""The closed forms against scikit-learn refitting every split."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import KernelCenterer, StandardScaler

from monge.analysis.scoring._learners import FittedLearner, learners_for, residual_operators
from tests.analysis.synthetic import design_of, held_out

LEARNERS = learners_for(design_of(np.zeros(1), None, np.zeros(1, int)))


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
        _, operator = residual_operators(squared, 7000.0, split, np.empty((14, 0)), [learner])
        expected = refit_residuals(learner, 7000.0, x, targets, split)
        np.testing.assert_allclose(operator @ targets, expected, atol=1e-7)


@pytest.mark.slow
def test_nested_validation_equals_two_plain_loops(problem):
    x, _, groups = problem
    targets = x[:, :1] ** 2 / 100
    outputs = held_out(x, design_of(targets[:, 0], None, groups)).outputs
    for train, test in LeaveOneGroupOut().split(x, groups=groups):
        unit = np.median(pdist(x[train], "sqeuclidean"))
        errors = [
            np.sum(refit_residuals(learner, unit, x[train], targets[train], groups[train]) ** 2)
            for learner in LEARNERS
        ]
        expected = refit(LEARNERS[np.argmin(errors)], unit, x[train], targets[train], x[test])
        np.testing.assert_allclose(outputs[test], expected, atol=1e-6)


def test_covariates_are_regressed_out_of_clouds_and_target_on_the_training_clouds(problem, rng):
    x, _, _ = problem
    age, values = rng.normal(size=(14, 2)), x[:, 0] / 30 + rng.normal(size=14)
    design = design_of(values, None, np.arange(14), covariates={"age": age})
    squared = cdist(x, x[:10], "sqeuclidean")
    fitted = FittedLearner.fit(squared[:10], design.take(np.arange(10)))
    x_left, plain = (LinearRegression().fit(age[:10], v[:10]).predict(age) for v in (x, values))
    x_left = x - x_left
    ridge = Ridge(fitted.learner.ridge * fitted.unit).fit(x_left[:10], (values - plain)[:10])
    expected = plain[10:] + ridge.predict(x_left[10:])
    np.testing.assert_allclose(fitted.outputs(squared[10:], age[10:])[:, 0], expected, atol=1e-3)


def learned(x, values, n_known):
    squared = cdist(x, x[:n_known], "sqeuclidean")
    fitted = FittedLearner.fit(
        squared[:n_known], design_of(values[:n_known], 2, np.arange(n_known))
    )
    return fitted.probabilities(fitted.outputs(squared[n_known:]))


@pytest.mark.slow
def test_a_ring_around_a_core_is_learned_from_many_clouds(rng):
    x = rng.normal(size=(900, 2))
    outside = (np.hypot(*x.T) > 1.2).astype(int)
    assert np.mean(learned(x, outside, 850).argmax(axis=1) == outside[850:]) > 0.9


def test_a_rare_class_is_recognised_as_often_as_a_common_one(rng):
    values, recalls = np.r_[[1] * 4, [0] * 16, [0, 1] * 100], []
    for _ in range(20):
        x = rng.normal(size=(220, 200)) + 4 * np.eye(200)[0] * values[:, None]
        right = learned(x, values, 20).argmax(axis=1) == values[20:]
        recalls.append([right[::2].mean(), right[1::2].mean()])
    assert np.min(np.mean(recalls, axis=0)) > 0.7


def test_probabilities_are_those_of_bayes_rule_for_equal_classes(rng):
    values = (np.arange(800) % 4 == 0).astype(int)
    x = rng.normal(1.5 * values)[:, None]
    truth = expit(1.5 * x[300:, 0] - 1.5**2 / 2)
    assert np.abs(learned(x, values, 300)[:, 1] - truth).mean() < 0.06

"""Short trainings against closed forms. The bounds lie well below what a wrong plan scores."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from monge.datasets import GaussianBridge, bw2_uvp, make_mixture_bridge
from monge.neural import ENOT, LightSB

A = np.array([[1.62127, 1.80607], [1.80607, 2.62873]])
B = np.array([[0.37789, -0.68061], [-0.68061, 3.87211]])
SHORT = {"n_rounds": 200, "width": 16, "learning_rate": 0.02, "random_state": 0}


def pair(diffusion=1.0):
    return GaussianBridge([1, 0], A, [0, 2], B, diffusion)


def fit(model, truth):
    return model.fit(truth.sample_source, truth.sample_target)


def scores(model, truth):
    """Of the plan and the middle of the path. Half the true diffusion scores 0.45 on the plan."""
    x = truth.sample_source(20_000, 1)
    middles, ends = model.trajectory(x, times=[0.5, 1], random_state=2).swapaxes(0, 1)
    plan = bw2_uvp(np.hstack([x, ends]), truth.plan_mean, truth.plan_cov)
    return plan, bw2_uvp(middles, *truth.marginal(0.5))


def drift_error(model, truth, t):
    x = np.random.default_rng(0).multivariate_normal(*truth.marginal(t), 2000)
    true = truth.drift(x, t)
    return np.square(model.drift(x, t) - true).mean() / true.var(axis=0).mean()


@pytest.fixture(scope="module")
def enot():
    return fit(ENOT(1.0, n_time_steps=16, **SHORT), pair())


@pytest.mark.slow
def test_regression_learns_the_plan_the_path_and_the_drift(enot):
    assert max(scores(enot, pair())) < 0.15
    assert drift_error(enot, pair(), 0.5) < 0.05
    assert enot.energy_curve_[-30:].mean() == pytest.approx(pair().energy, rel=0.1)


@pytest.mark.slow
def test_backpropagation_learns_the_path_as_well_as_the_plan():
    model = ENOT(1.0, training="backpropagation", n_time_steps=8, **SHORT | {"n_rounds": 120})
    assert max(scores(fit(model, pair()), pair())) < 0.25


@pytest.mark.slow
def test_no_diffusion_gives_the_monge_map():
    truth = pair(0)
    model, x = fit(ENOT(0, n_time_steps=3, **SHORT), truth), truth.sample_source(2000, 1)
    assert_allclose(model.sample(x), model.sample(x), rtol=0, atol=0)
    assert np.square(model.sample(x) - truth.sample(x)).sum(axis=1).mean() < 0.02 * np.trace(B)
    with pytest.raises(ValueError, match="diffusion above 0"):
        model.duality_gap(x)


@pytest.mark.slow
def test_a_restoring_prior_acts_as_more_diffusion():
    truth = pair(np.sinh(2) / 2)
    # The prior also weakens the drift's hold on the ends, which sets an undamped game swinging.
    settings = {"n_rounds": 300, "n_drift_updates": 3, "n_time_steps": 10, "random_state": 0}
    model = fit(ENOT(1.0, prior_drift=lambda x, t: -2 * x, **settings), truth)
    assert scores(model, truth)[0] < scores(model, pair())[0] / 3


class Steady(torch.nn.Module):
    """A constant drift, or the linear potential that has this gradient."""

    def __init__(self, *values):
        super().__init__()
        self.vector = torch.nn.Parameter(torch.tensor(values))

    def forward(self, x, t=None):
        return x @ self.vector if t is None else self.vector.expand_as(x)


@pytest.mark.parametrize(("drift", "gap"), [((0.2, 0.0), 0.0), ((0.0, 0.1), 0.025)])
def test_the_duality_gap_is_half_the_squared_error_of_a_constant_drift(drift, gap):
    networks = {"drift_network": Steady(*drift), "potential_network": Steady(0.2, 0.0)}
    model = ENOT(0.9, n_rounds=1, n_time_steps=3, learning_rate=1e-9, random_state=0, **networks)
    x = np.random.default_rng(0).standard_normal((300, 2))
    x = 3 * (x - x.mean(axis=0)) / x.std(axis=0)
    assert model.fit(x, x).duality_gap(x) == pytest.approx(9 * gap, rel=0.1, abs=1e-5)


def test_a_trained_drift_leaves_a_small_gap(enot):
    assert 0 < enot.duality_gap(pair().sample_source(100, 1), random_state=0) < 0.25


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")
def test_lightsb_needs_full_covariances_for_a_turned_gaussian():
    settings = {"n_components": 1, "n_rounds": 150, "learning_rate": 0.15, "random_state": 0}
    full = fit(LightSB(1.0, **settings), pair())
    assert max(scores(full, pair())) < 0.06
    assert max(drift_error(full, pair(), t) for t in (0, 0.5, 1)) < 0.01
    assert scores(fit(LightSB(1.0, covariance_type="diag", **settings), pair()), pair())[0] > 1


@pytest.mark.slow
@pytest.mark.parametrize("covariance_type", ["full", "diag"])
def test_lightsb_learns_a_mixture_plan_and_its_drift_leads_to_the_same_ends(covariance_type):
    truth, rng = make_mixture_bridge(2, random_state=0), np.random.default_rng(0)
    settings = {"n_components": 20, "n_rounds": 250, "learning_rate": 0.05, "random_state": 0}
    model = fit(LightSB(1.0, covariance_type=covariance_type, **settings), truth)
    starts = truth.sample_source(20, 1)
    means = model.sample(starts.repeat(500, axis=0)).reshape(20, 500, 2).mean(axis=1)
    true_means, true_covs = truth.conditional_moments(starts)
    assert np.square(means - true_means).mean() < 0.02 * true_means.var(axis=0).mean()

    start = starts[[np.trace(true_covs, axis1=1, axis2=2).argmax()]]
    x, n = start.repeat(1500, axis=0), 50
    for t in np.arange(n) / n:
        x = x + model.drift(x, t) / n + rng.normal(0, n**-0.5, x.shape)
    ends = model.sample(start.repeat(10_000, axis=0))
    assert bw2_uvp(x, ends.mean(axis=0), np.cov(ends.T)) < 1


@pytest.mark.slow
def test_the_image_networks_learn_to_draw_a_bar_and_keep_the_rest():
    rng = np.random.default_rng(0)
    source, target, new = rng.normal(0, 0.5, (3, 400, 1, 1)) + np.zeros((5, 6))
    target[:, 1] += 1
    model = ENOT(0.001, n_rounds=100, n_time_steps=2, width=4, learning_rate=0.01, random_state=0)
    truth = new + (np.arange(5) == 1)[:, None]
    # A shift of the mean grey would leave 0.16, and an unrelated target 0.5.
    assert np.square(model.fit(source, target).sample(new) - truth).mean() < 0.06

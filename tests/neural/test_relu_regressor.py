import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from monge import ConvergenceError
from monge.datasets import make_noisy_sphere
from monge.io import load_model, save_model
from monge.neural import ReLUAttentionRegressor


@pytest.mark.slow
def test_it_learns_a_curved_target_and_survives_saving(tmp_path):
    sample = make_noisy_sphere(800, dimension=1, n_features=4, random_state=0)
    X, y = 100 * sample.points + 1e4, 50 * np.cos(3 * sample.coordinates[:, 0])
    stream = torch.get_rng_state()
    model = ReLUAttentionRegressor(n_steps=200, random_state=0).fit(X[:500], y[:500])
    assert torch.equal(stream, torch.get_rng_state())
    assert model.score(X[500:], y[500:]) > 0.97
    assert LinearRegression().fit(X[:500], y[:500]).score(X[500:], y[500:]) < 0.1
    save_model(model, tmp_path / "model.safetensors")
    assert (load_model(tmp_path / "model.safetensors").predict(X) == model.predict(X)).all()


@pytest.mark.slow
def test_scikit_learn_conventions():
    small = ReLUAttentionRegressor(depth=1, n_steps=30, batch_size=32, learning_rate=0.03)
    check_estimator(small, on_skip=None)


@pytest.mark.parametrize("options", [{"n_heads": 3}, {"n_steps": 0}, {"device": "abacus"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ReLUAttentionRegressor(**options, random_state=0).fit(np.eye(4), np.arange(4))


def test_divergence_is_an_error():
    with pytest.raises(ConvergenceError, match="lower learning_rate"):
        ReLUAttentionRegressor(learning_rate=1e12, random_state=0).fit(np.eye(4), np.arange(4))

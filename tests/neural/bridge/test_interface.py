import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from torch import nn

from monge import Cloud, ConvergenceError, ConvergenceWarning
from monge.io import load_model, save_model
from monge.neural import ENOT, LightSB
from monge.neural._bridge.networks import VectorDrift

pytestmark = pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")

X, Y = np.random.default_rng(0).standard_normal((2, 200, 2)) * [[[1, 1]], [[1, 0.7]]]
tiny_enot = partial(ENOT, n_rounds=4, n_time_steps=3, batch_size=32, width=4, random_state=0)
tiny_lightsb = partial(LightSB, n_rounds=4, batch_size=32, random_state=0)
both = pytest.mark.parametrize("make", [tiny_enot, tiny_lightsb], ids=["ENOT", "LightSB"])


def ends(model, x=X):
    return model.sample(x, random_state=0)


@both
def test_a_seed_repeats_the_fit_and_leaves_the_global_stream_alone(make):
    state = torch.get_rng_state()
    model = make().fit(X, Y)
    assert_array_equal(model.sample(X), clone(model).fit(X, Y).sample(X))
    assert not np.allclose(model.sample(X), model.sample(X))
    assert not np.allclose(ends(model), ends(make(random_state=1).fit(X, Y)))
    assert torch.equal(state, torch.get_rng_state())


@both
@pytest.mark.parametrize("scale", [1e-8, 1e12])
def test_units_and_origins_do_not_matter(make, scale):
    plain, scaled = make().fit(X, Y), make().fit(scale * (X + 1e6), scale * (Y - 50))
    assert_allclose(ends(scaled, scale * (X + 1e6)) / scale + 50, ends(plain), atol=1e-3)
    assert scaled.diffusion_ / scale**2 == pytest.approx(np.mean([X.var(axis=0), Y.var(axis=0)]))


@both
def test_paths_run_from_the_starts_to_the_samples(make):
    model = make().fit(X, Y)
    paths = model.trajectory(X, random_state=0)
    assert paths.shape == (200, 21, 2)
    assert_array_equal(paths[:, 0], X)
    assert_array_equal(paths[:, -1], ends(model))
    fine = np.diff(model.trajectory(X, times=np.linspace(0, 1, 101)), axis=1)
    assert np.square(fine).sum(axis=1).mean() == pytest.approx(model.diffusion_, rel=0.08)


@both
@pytest.mark.parametrize("shape", [(), (1,), (5, 3), (2, 18, 4)])
def test_results_have_the_shape_and_type_of_the_starts(make, shape):
    x, y = np.random.default_rng(0).standard_normal((2, 12, *shape), dtype=np.float32)
    model = make(n_rounds=1).fit(torch.tensor(x), y)
    for result in (model.sample(x), model.drift(x, 0.5)):
        assert (result.shape, result.dtype) == (x.shape, np.float32)


@both
def test_points_without_weight_do_not_count(make):
    padded = Cloud(np.vstack([Y, Y + 100]), np.repeat([1, 0], len(Y)))
    assert_allclose(ends(make().fit(X, padded)), ends(make().fit(X, Y)), atol=1e-3)


@both
def test_saved_and_pickled_models_draw_the_same(make, tmp_path):
    model = make().fit(X, Y)
    save_model(model, tmp_path / "model")
    copies = load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    assert_array_equal([copy.sample(X) for copy in copies], [model.sample(X)] * 2)


@both
def test_a_checkpoint_resumes_to_the_same_model(make, tmp_path):
    save = partial(save_model, path=tmp_path / "checkpoint")
    whole = make().fit(X, Y, checkpoint=save, checkpoint_every=2)
    half = load_model(tmp_path / "checkpoint")
    assert not np.allclose(ends(half), ends(whole))
    assert_array_equal(ends(half.resume(X, Y)), ends(whole))
    with pytest.raises(ValueError, match="has finished"):
        half.resume(X, Y)


class Drift(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 2)

    def forward(self, x, t):
        return self.layer(torch.column_stack([x, t]))


@pytest.mark.parametrize("training", ["regression", "backpropagation"])
def test_a_users_networks_are_copied_trained_and_saved(training, tmp_path):
    torch.manual_seed(0)
    drift, potential = Drift(), nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))
    before = drift.layer.weight.clone()
    model = tiny_enot(drift_network=drift, potential_network=potential, prior_drift=Drift())
    model.set_params(training=training).fit(X, Y)
    assert torch.equal(drift.layer.weight, before)
    assert not np.allclose(
        model.drift(X, 0), clone(model).set_params(n_rounds=1).fit(X, Y).drift(X, 0)
    )
    save_model(model, tmp_path / "model")
    assert_array_equal(ends(load_model(tmp_path / "model", networks=[Drift])), ends(model))


def test_folding_the_time_into_the_weights_changes_nothing():
    rng = np.random.default_rng(0)
    network, x, times = VectorDrift(2, 5, rng), torch.tensor(X).float(), torch.tensor([0, 0.3, 1])
    for weight in network.parameters():
        weight.data = torch.tensor(rng.normal(0, 0.5, weight.shape)).float()
    for t, field in zip(times, network.at(times), strict=True):
        torch.testing.assert_close(field(x), network(x, t.expand(len(x))))


@both
def test_divergence_raises_and_keeps_the_earlier_fit(make):
    model = make().fit(X, Y)
    before = ends(model)
    with pytest.raises(ConvergenceError, match="diverged"):
        model.set_params(learning_rate=1e3).fit(X, Y)
    assert_array_equal(ends(model), before)
    with pytest.raises(ValueError, match="overflows"):
        model.sample(X * 1e40)


def test_a_missed_target_warns():
    with pytest.warns(ConvergenceWarning, match="misses the target"):
        tiny_enot().fit(X, Y / 10)


@pytest.mark.slow
def test_a_column_that_the_noise_swamps_is_named():
    x, y = (pd.DataFrame(one * [1e4, 1e-2], columns=["income", "share"]) for one in (X, Y))
    with pytest.warns(ConvergenceWarning, match="swamps the column 'share'"):
        LightSB(n_components=1, n_rounds=60, learning_rate=0.1, random_state=0).fit(x, y)


@both
def test_bad_input_is_named(make):
    named = pd.DataFrame(X, columns=["u", "v"])
    model = make().fit(named, Y)
    for call, message in [
        (lambda: make().fit(X, Y[:, :1]), "target has"),
        (lambda: make().fit(X, Y * np.nan), "target contains NaN"),
        (lambda: make().fit(X[:0], Y), "source must hold"),
        (lambda: make().fit(X[:1], Y[:1]), "single point"),
        (lambda: make().fit(lambda n, rng: X, Y), r"source\(32, rng\) returned"),
        (lambda: make(diffusion=-1).fit(X, Y), "diffusion"),
        (lambda: make(diffusion="auto").fit(X, Y), "diffusion"),
        (lambda: make(n_rounds=0).fit(X, Y), "n_rounds"),
        (lambda: make(device="abacus").fit(X, Y), "device 'abacus'"),
        (lambda: model.sample(X[0]), r"shape \(n, 2\)"),
        (lambda: model.sample(named[["v", "u"]]), "columns"),
        (lambda: model.trajectory(X, times=[0.5, 0.2]), "times"),
        (lambda: model.drift(X, 2), "t must"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        make().sample(X)


@pytest.mark.parametrize(
    ("model", "dim", "message"),
    [
        (tiny_enot(training="guessing"), 2, "training must"),
        (tiny_enot(prior_drift=lambda x, t: t), 2, "prior_drift must return"),
        (
            tiny_enot(potential_network=nn.Linear(2, 2)),
            2,
            "potential_network must give one number a row",
        ),
        (tiny_enot(), 8000, "2,048 features"),
        (tiny_lightsb(), 8000, "covariance_type='diag'"),
        (tiny_lightsb(diffusion=0), 2, "ENOT takes 0"),
    ],
)
def test_bad_settings_are_named(model, dim, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.eye(2, dim), np.eye(2, dim))

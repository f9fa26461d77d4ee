import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.manifolds import CENTERS, LEARNERS, approximation_errors, regression_error, slope
from monge.datasets import make_noisy_sphere, make_noisy_swiss_roll
from monge.io import load_model, save_model
from monge.manifold import BumpApproximator, ManifoldRegressor, OffManifoldWarning


@pytest.fixture(scope="module")
def circle():
    sample = make_noisy_sphere(300, dimension=1, n_features=6, random_state=0)
    y = np.sin(3 * sample.coordinates[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 300)
    return sample.points, y, ManifoldRegressor(random_state=0).fit(sample.points, y)


def test_the_approximator_follows_its_formula():
    rng = np.random.default_rng(0)
    centers, x = rng.random((6, 4)), rng.random(4)
    tangents = np.linalg.qr(rng.normal(size=(6, 4, 2)))[0].mT
    values, slopes, widths = rng.normal(size=6), rng.normal(size=(6, 2)), rng.uniform(1, 2, 6)
    bumps, pieces = [], []
    for k in range(6):
        along = tangents[k] @ (x - centers[k])
        across = x - centers[k] - along @ tangents[k]
        bumps.append(max(0, 1 - along @ along / widths[k] ** 2 - across @ across / 0.9**2))
        pieces.append(values[k] + slopes[k] @ along)
    assert 1 < np.count_nonzero(bumps) < 6
    model = BumpApproximator(centers, tangents, values, widths=widths, heights=0.9, slopes=slopes)
    assert model([x]) == pytest.approx([np.average(pieces, weights=bumps)], abs=1e-13)


@pytest.mark.slow
def test_approximation_error_falls_as_the_spacing_in_any_ambient_dimension():
    low, high = approximation_errors(3), approximation_errors(60)
    assert slope(CENTERS, low) == pytest.approx(-1, abs=0.15)
    assert slope(CENTERS, high) == pytest.approx(-1, abs=0.15)
    assert (np.divide(high, low) < 1.1).all()


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [1, 2])
def test_regression_error_does_not_grow_with_ambient_dimension(dimension):
    ours, neighbors = LEARNERS["ManifoldRegressor"], LEARNERS["k-NN"]
    low, high = (regression_error(ours, 500, dimension, D, seed=0) for D in (5, 50))
    assert high <= 1.5 * low
    assert low < regression_error(neighbors, 500, dimension, 5, seed=0)


@pytest.mark.slow
def test_dimension_and_spacing_follow_the_data(circle):
    X, _, smooth = circle
    assert smooth.dimension_ == 1
    assert smooth.spacing_ * smooth.n_centers_ == pytest.approx(2 * np.pi, rel=0.3)
    z = make_noisy_sphere(300, dimension=1, n_features=6, random_state=0).coordinates
    wavy = ManifoldRegressor(random_state=0).fit(X, np.sin(12 * np.arctan2(*z.T)))
    assert wavy.spacing_ < smooth.spacing_ / 1.5


@pytest.mark.slow
def test_bumps_do_not_bridge_the_turns_of_a_roll():
    roll = make_noisy_swiss_roll(1600, n_features=8, random_state=0)
    y = np.sin(np.hypot(*roll.coordinates[:, :2].T) * 1.5)
    model = ManifoldRegressor(random_state=0).fit(roll.points[:1200], y[:1200])
    assert model.score(roll.points[1200:], y[1200:]) > 0.99


def test_validation_error_estimates_the_error_on_new_data(circle):
    assert circle[2].validation_error_ == pytest.approx(0.1**2, rel=0.35)


def test_far_points_are_flagged_and_get_the_nearest_value(circle):
    X, _, model = circle
    assert model.covers(X).all()
    both = np.array([X[0], 50 * X[0]])
    assert model.covers(both).tolist() == [True, False]
    with pytest.warns(OffManifoldWarning, match="1 of 2"):
        predicted = model.predict(both)
    nearest = np.linalg.norm(model.approximator_.centers - both[1], axis=1).argmin()
    assert predicted[1] == model.approximator_.values[nearest]


@pytest.mark.slow
def test_units_and_offsets_change_nothing(circle):
    X, y, model = circle
    moved = ManifoldRegressor(random_state=0).fit(1e3 * X + 1e9, 1e-6 * y + 5)
    np.testing.assert_allclose(
        (moved.predict(1e3 * X + 1e9) - 5) * 1e6, model.predict(X), atol=1e-6
    )


def test_given_choices_are_kept(circle):
    X, y, _ = circle
    model = ManifoldRegressor(dimension=2, n_centers=17, degree=0, random_state=0).fit(X, y)
    assert model.approximator_.tangents.shape == (17, 2, 6)
    assert model.approximator_.slopes is None


def test_identical_rows_predict_their_mean():
    model = ManifoldRegressor().fit(np.ones((4, 3)), [1, 2, 3, 6])
    assert model.predict(np.ones((1, 3))) == pytest.approx([3])


def test_a_saved_model_predicts_the_same(circle, tmp_path):
    X, _, model = circle
    save_model(model, tmp_path / "model.safetensors")
    assert (load_model(tmp_path / "model.safetensors").predict(X) == model.predict(X)).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::monge.manifold.OffManifoldWarning")
def test_scikit_learn_conventions():
    check_estimator(ManifoldRegressor(), on_skip=None)


@pytest.mark.slow
def test_pytorch_is_not_needed():
    code = "import sys, monge.manifold, monge.datasets; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "options", [{"dimension": 7}, {"dimension": 0}, {"n_centers": 301}, {"degree": 2}]
)
def test_bad_options_are_named(circle, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ManifoldRegressor(**options).fit(*circle[:2])


@pytest.mark.parametrize(
    "change",
    [{"tangents": [[[2, 0]]]}, {"values": [1, 2]}, {"widths": 0}, {"slopes": [[1, 1]]}],
)
def test_an_inconsistent_approximator_is_refused(change):
    sound = {"centers": [[0, 0]], "tangents": [[[1, 0]]], "values": [1], "widths": 1, "heights": 1}
    with pytest.raises(ValueError, match=next(iter(change))):
        BumpApproximator(**sound | change)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::monge.manifold.OffManifoldWarning")
def test_a_faint_direction_that_the_target_follows_is_found_saved_and_exported(tmp_path):
    from monge.neural import export_transformer

    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(300, 6))
    X = (hidden * [100, 30, 10, 3, 1, 0.1]) @ rng.normal(size=(6, 20)) + 50
    y = np.tanh(hidden[:, -1]) + rng.normal(0, 0.03, 300)
    plain = ManifoldRegressor(directions=False, random_state=0).fit(X[:200], y[:200])
    save_model(ManifoldRegressor(random_state=0).fit(X[:200], y[:200]), tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert plain.score(X[200:], y[200:]) < 0.5 < 0.97 < model.score(X[200:], y[200:])
    assert abs(np.corrcoef(X @ model.directions_[:, 0], hidden[:, -1])[0, 1]) > 0.99
    np.testing.assert_allclose(export_transformer(model)(X[:50]), model.predict(X[:50]), atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_linear_target_of_many_features_is_found(seed):
    X, y = make_regression(300, 50, n_informative=30, noise=20, random_state=seed)
    model = ManifoldRegressor(random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.97


def test_directions_that_fit_only_noise_are_not_taken():
    rng = np.random.default_rng(0)
    model = ManifoldRegressor(random_state=0).fit(rng.normal(size=(80, 60)), rng.normal(size=80))
    assert model.directions_ is None and model.validation_error_ > 0.6


def test_an_odd_row_is_not_carried_far_beyond_the_targets():
    pytest.importorskip("torch")
    from monge.neural import export_transformer

    X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    y = np.c_[X[:, 0], 5 - 2 * X[:, 0]]
    model = ManifoldRegressor(directions=True, n_centers=1, random_state=0).fit(X, y)
    rows = np.array([[0.5, 0], [1.8, 0], [-1.8, 0]])
    low, high = y.min(axis=0) - np.ptp(y, axis=0) / 10, y.max(axis=0) + np.ptp(y, axis=0) / 10
    expected = [[0.5, 4], [high[0], low[1]], [low[0], high[1]]]
    np.testing.assert_allclose(model.predict(rows), expected, atol=1e-3)
    np.testing.assert_allclose(export_transformer(model)(rows), expected, atol=1e-3)

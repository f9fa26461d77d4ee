import warnings
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import monge
from monge.datasets import Diffusion, RunAndTumble
from monge.particles import NoisyVelocityWarning, extrapolate, forecast

pytestmark = pytest.mark.filterwarnings("error")


def quantiles(size, std=1.0):
    return norm.ppf((np.arange(size) + 0.5) / size, scale=std)


def diffused(size, window, dim=1, seed=0):
    rng = np.random.default_rng(seed)
    before = rng.normal(size=(size, dim))
    return before, rng.normal(before, window**0.5)


@pytest.mark.parametrize("smoothing", [None, "affine", "local"])
@pytest.mark.parametrize("dim", [1, 2, 5])
def test_an_affine_motion_goes_on_however_rows_are_shuffled(dim, smoothing):
    rng = np.random.default_rng(0)
    before, root = rng.normal(size=(200, dim)), rng.normal(size=(dim, dim))
    after = before @ (np.eye(dim) + root @ root.T) + 3
    shuffled = rng.permutation(before)
    later = extrapolate(shuffled, after, window=0.5, jump=2, smoothing=smoothing)
    np.testing.assert_allclose(later, after + 4 * (after - before), atol=1e-9)
    np.testing.assert_array_equal(extrapolate(shuffled, after, window=0.5, jump=0), after)


def test_unequal_counts_and_weights_use_mean_moves():
    later = extrapolate([0, 2, 10, 12], [3, 13], window=1, jump=1)
    np.testing.assert_allclose(later, [5, 15])
    later = extrapolate(monge.Cloud([0, 4], [3, 1]), monge.Cloud([2, 5]), window=1, jump=1)
    np.testing.assert_allclose(later, [[4], [8]])


def test_diffusion_follows_the_formula():
    later = extrapolate(*diffused(10_000, 0.1), window=0.1, jump=0.9)
    assert later.std() == pytest.approx(1 + 10 * (1.1**0.5 - 1), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("size", "window", "dim"), [(1000, 0.003, 1), (10_000, 0.001, 1), (1000, 0.01, 2)]
)
def test_a_short_window_is_warned_of(size, window, dim, seed):
    with pytest.warns(NoisyVelocityWarning, match="too short"):
        extrapolate(*diffused(size, window, dim, seed), window=window, jump=1)


@pytest.mark.parametrize("smoothing", ["affine", "local"])
def test_smoothing_mends_two_dimensions(smoothing):
    later = extrapolate(*diffused(2000, 0.1, 2), window=0.1, jump=0.9, smoothing=smoothing)
    assert later.std() == pytest.approx(2**0.5, abs=0.15)


def test_an_intricate_smooth_flow_is_no_noise():
    before = np.random.default_rng(0).uniform(0, 20, 3000)
    after = before + 0.01 * np.sin(3 * before)
    np.testing.assert_allclose(extrapolate(before, after, window=1, jump=1), 2 * after - before)


def test_a_jump_through_the_center_is_warned_of():
    with pytest.warns(UserWarning, match="through itself"):
        extrapolate(quantiles(50), quantiles(50, 0.9), window=1, jump=10)


@pytest.mark.parametrize(
    ("boundary", "bounds", "jump", "expected"),
    [
        ("reflect", (0, 10), 3, [4, 9]),
        ("reflect", (0, 10), 23, [4, 9]),
        ("reflect", (-np.inf, 10), 23, [-4, -11]),
        ("clip", (0, 10), 3, [4, 10]),
        ("periodic", (0, 10), 3, [4, 1]),
    ],
)
def test_walls(boundary, bounds, jump, expected):
    later = extrapolate([0, 7], [1, 8], window=1, jump=jump, bounds=bounds, boundary=boundary)
    np.testing.assert_allclose(later, expected)


@pytest.mark.parametrize("smoothing", [None, "local"])
def test_a_crowd_crosses_a_periodic_wall(smoothing):
    start = np.random.default_rng(0).normal(0, 0.05, (100, 2)) % 1
    walls = {"bounds": (0, 1), "boundary": "periodic", "smoothing": smoothing}
    result = forecast(lambda x: (x + 0.01) % 1, start, dt=1, until=70, window=2, jump=30, **walls)
    np.testing.assert_allclose(result.positions, (start + 0.7) % 1, atol=1e-9)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_first_order_and_second():
    def errors(order):
        for length in (1, 1 / 2, 1 / 4, 1 / 8):
            dt, start = 2**-14, quantiles(20)
            settings = {"window": dt, "jump": length - dt, "order": order}
            # The flow that carries a diffusing Gaussian.
            grow = lambda x, dt=dt, start=start: x * np.sqrt(1 + dt * (start[0] / x[0]) ** 2)  # noqa: E731
            yield forecast(grow, start, dt=dt, until=4, **settings).positions[0] / start[0] - 5**0.5

    np.testing.assert_allclose(list(errors(1)), [0.1074, 0.0489, 0.0234, 0.0115], atol=1e-4)
    second = np.abs(list(errors(2)))
    assert (second[:-1] / second[1:] > 3.5).all() and second[0] < 0.01


def test_the_correction_allows_for_the_burn_in():
    def fall(state):
        x, t = state
        return x + (t + 0.5), t + 1

    settings = {"window": 2, "burn_in": 3, "jump": 15, "order": 2}
    settings["set_positions"] = lambda state, x, time: (x, time)
    result = forecast(fall, (np.arange(5.0), 0), dt=1, until=40, **settings)
    np.testing.assert_allclose(result.positions, np.arange(5) + 40**2 / 2)
    assert result.n_steps == 20


State = namedtuple("State", "x tag")


@pytest.mark.parametrize("kind", [State, dict])
def test_hidden_state_is_kept_and_the_callers_is_not_changed(kind):
    state = (
        State(np.arange(4.0), "a") if kind is State else {"positions": np.arange(4.0), "tag": "a"}
    )

    def step(state):
        (state.x if kind is State else state["positions"])[:] += 1
        return state

    result = forecast(step, state, dt=0.1, until=2.3, burn_in=0.1, window=0.2, jump=0.7)
    np.testing.assert_allclose(result.positions, np.arange(4) + 23)
    np.testing.assert_allclose(result.times, [0, 1, 2, 2.3])
    np.testing.assert_allclose(result.jumps, [0.7, 0.7, 0])
    assert result.n_steps == 9 and result.self_matched[0] == 1
    assert (result.state.tag if kind is State else result.state["tag"]) == "a"
    assert (state.x if kind is State else state["positions"])[0] == 0


def test_the_count_may_change():
    result = forecast(lambda x: np.tile(x + 1, 2), np.arange(2.0), dt=1, until=10, window=1, jump=4)
    np.testing.assert_allclose(np.sort(result.positions), [10] * 4 + [11] * 4)
    assert np.isnan(result.self_matched).all()


def test_a_chosen_jump_saves_steps_within_its_tolerance():
    step = Diffusion(0.01, random_state=1)
    result = forecast(step, quantiles(20_000), dt=0.01, until=4, window=0.1, smoothing="affine")
    assert monge.wasserstein(result.positions, quantiles(20_000, 5**0.5)) < 0.2
    assert result.n_steps < 130 and np.nanmax(result.self_matched) < 0.01


def test_at_rest_a_chosen_jump_is_mostly_none():
    rng = np.random.default_rng(0)
    with pytest.warns(NoisyVelocityWarning, match="made no jump"):
        result = forecast(
            lambda x: rng.normal(0.99 * x, 0.0199**0.5), quantiles(2000), dt=1, until=100, window=2
        )
    assert np.median(result.jumps) == 0
    assert result.positions.std() == pytest.approx(1, abs=0.1)


def test_run_and_tumble_settles():
    step = RunAndTumble(random_state=0)
    result = forecast(step, step.start(quantiles(3000)), dt=step.dt, until=200, jump=0)
    assert 4.1 < result.positions.std() < 4.7 and result.n_steps == 4000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"until": 1.05}, "multiple of dt"),
        ({"window": 0.01}, "window must"),
        ({"jump": -1}, "jump must"),
        ({"order": 3}, "order must"),
        ({"smoothing": "spline"}, "smoothing must"),
        ({"bounds": (5, 9)}, "outside bounds"),
        ({"bounds": 3}, "bounds must"),
        ({"boundary": "periodic"}, "finite if periodic"),
        ({"step": lambda x: x * np.nan}, "NaN"),
        ({"step": lambda x: None}, "must return the state"),
        ({"state": {"x": 1}}, "no 'positions'"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    usual = {"step": lambda x: x + 1, "state": np.arange(3.0), "dt": 0.1, "until": 1}
    with pytest.raises((ValueError, TypeError), match=message):
        forecast(**usual | settings)


def test_errors_that_add_up_are_warned_of():
    start = np.random.default_rng(0).normal(size=(300, 2)) * [3, 1]
    turn = np.array([[np.cos(0.01), np.sin(0.01)], [-np.sin(0.01), np.cos(0.01)]])
    with pytest.warns(UserWarning) as caught:
        forecast(lambda x: x @ turn, start, dt=0.01, until=6.28, jump=0.2)
    assert any("may add up" in str(warning.message) for warning in caught)


def test_a_table_of_positions_stays_one():
    start = pd.DataFrame({"x": [0.0, 5], "y": [1.0, 1]})
    result = forecast(lambda t: t.assign(x=t.x + 1), start, dt=1, until=10, window=1, jump=4)
    pd.testing.assert_frame_equal(result.state, start.assign(x=start.x + 10))


@pytest.mark.slow
def test_jumps_that_a_stiff_simulator_undoes_are_taken_back():
    def settled(**settings):
        rng = np.random.default_rng(0)

        def step(x):
            return rng.normal(x + 0.005 * (-4 * x * (x * x - 1) - 0.5), 0.005**0.5)

        return forecast(step, 1 + quantiles(4000, 0.2), dt=0.005, until=6, window=0.1, **settings)

    with warnings.catch_warnings(action="ignore", category=NoisyVelocityWarning):
        result, truth = settled(order=2, smoothing="local"), settled(jump=0)
    assert result.n_taken_back > 0
    assert np.mean(result.positions > 0) == pytest.approx(np.mean(truth.positions > 0), abs=0.05)


def test_a_jump_to_where_the_simulator_fails_is_taken_back():
    def step(x):
        return np.where(x > 1.05, np.inf, np.minimum(x + 0.01, 1))

    with warnings.catch_warnings(action="ignore", category=NoisyVelocityWarning):
        result = forecast(step, np.linspace(-9, -8, 9), dt=1, until=1200, window=10, tolerance=9)
    assert result.n_taken_back > 0 and (result.positions == 1).all()


def test_the_estimated_error_of_given_jumps_is_the_real_one_for_a_falling_crowd():
    def fall(state):
        x, t = state
        return x + (t + 0.5) / 100, t + 1

    settings = {"window": 2, "jump": 18, "set_positions": lambda state, x, time: (x, time)}
    with pytest.warns(UserWarning, match="may add up to 360%"):
        result = forecast(fall, (np.array([-1.0, 1]), 0), dt=1, until=42, **settings)
    assert result.error == pytest.approx(42**2 / 200 - result.positions.mean())


def test_a_drift_that_one_window_loses_in_noise_is_read_across_several():
    rng = np.random.default_rng(0)
    start, drift = rng.normal(size=(200, 2)), np.array([0.001, 0])
    with warnings.catch_warnings(action="ignore", category=NoisyVelocityWarning):
        result = forecast(lambda x: rng.normal(x + drift, 0.01), start, dt=1, until=300, window=4)
    assert result.n_steps < 200
    assert (result.positions - start).mean(axis=0) == pytest.approx(300 * drift, abs=0.06)

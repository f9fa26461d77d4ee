import warnings

import numpy as np
import pytest

import monge
from monge.particles import forecast

pytestmark = pytest.mark.filterwarnings("error")
DT = 0.004


def rotation(x):
    return x[:, ::-1] * [-1, 1]


def damped(x):
    return rotation(x) - x * [0, 0.4]


def van_der_pol(x):
    return np.column_stack([x[:, 1], (1 - x[:, 0] ** 2) * x[:, 1] - x[:, 0]])


def flock(x):
    """Its particles forget their places in it, while the whole circles for ever."""
    center = x.mean(axis=0, keepdims=True)
    return rotation(center) + center - x


def compared(drift, until, variance=0.002, size=300, **settings):
    """A forecast, and its distance from a full simulation over the spread."""
    rng = np.random.default_rng(0)

    def step(x):
        return rng.normal(x + DT * drift(x), (DT * variance) ** 0.5)

    truth = rng.normal([2, 0], [1, 0.3], (size, 2))
    result = forecast(step, truth, dt=DT, until=until, **settings)
    for _ in range(round(until / DT)):
        truth = step(truth)
    return result, monge.wasserstein(result.positions, truth) / truth.var(axis=0).sum() ** 0.5


@pytest.mark.parametrize("order", [1, 2])
def test_a_rotating_crowd_keeps_its_orbit(order):
    result, error = compared(rotation, 6, order=order)
    assert error < 0.2 and error / 3 < result.error < 0.25
    radii = np.hypot(*result.snapshots[0].mean(axis=0)), np.hypot(*result.positions.mean(axis=0))
    assert radii[1] == pytest.approx(radii[0], rel=0.05)
    assert result.n_steps < 0.4 * order * 6 / DT


@pytest.mark.parametrize(("drift", "until"), [(damped, 8), (van_der_pol, 8), (rotation, 30)])
def test_an_oscillating_crowd_is_right_and_saves_steps(drift, until):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result, error = compared(drift, until)
    assert error > 0.2 or not caught
    assert error < 0.25 and result.n_steps < until / DT
    assert error / 2 < result.error < 2 * error


@pytest.mark.parametrize(
    ("drift", "settings"),
    [
        (rotation, {"jump": 0.12}),
        (rotation, {"jump": 0.72, "order": 2}),
        (flock, {"jump": 0.12, "variance": 0.5}),
    ],
)
def test_errors_do_not_cancel_round_an_orbit(drift, settings):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result, error = compared(drift, 6.28, **settings)
    assert any("may add up" in str(warning.message) for warning in caught)
    assert error / 2 < result.error < 2 * error


def test_a_window_of_a_whole_turn_is_not_taken_for_a_slow_motion():
    turn = np.array([[np.cos(0.1), np.sin(0.1)], [-np.sin(0.1), np.cos(0.1)]])
    start = np.random.default_rng(0).normal([2, 0], [1, 0.3], (100, 2))
    result = forecast(lambda x: x @ turn, start, dt=0.1, until=320)
    truth = start @ np.linalg.matrix_power(turn, 3200)
    assert monge.wasserstein(result.positions, truth) < 0.1


def test_an_error_that_the_system_forgets_is_not_warned_of():
    start = np.random.default_rng(0).normal(5, 0.1, 2000)
    rng = np.random.default_rng(1)
    settings = {"dt": 0.01, "until": 6, "window": 0.2, "jump": 0.4, "smoothing": "affine"}
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = forecast(lambda x: rng.normal(0.99 * x, 0.0199**0.5), start, **settings)
    assert not any("may add up" in str(warning.message) for warning in caught)
    assert result.positions.mean() == pytest.approx(5 * 0.99**600, abs=0.15)

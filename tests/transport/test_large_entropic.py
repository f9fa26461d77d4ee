"""Passes that skip pairs, or go through a lattice, against sums over all pairs in NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import monge
from tests.transport.test_large_exact import KINDS

pytestmark = pytest.mark.slow


def measure(solution, x, y, a, b, epsilon):
    """The marginals, the cost and the map of the plan of the potentials."""
    f, g = solution.potentials
    rows, columns, cost, images = [], 0, 0, []
    for part in np.array_split(np.arange(len(x)), len(x) // 16):
        costs = cdist(x[part], y, "sqeuclidean")
        plan = np.exp(np.maximum((f[part, None] + g - costs) / epsilon, -700)) * b
        images.append(plan @ y / plan.sum(axis=1, keepdims=True))
        rows.append(a[part] * plan.sum(axis=1))
        columns, cost = columns + a[part] @ plan, cost + a[part] @ (plan * costs).sum(axis=1)
    return np.concatenate(rows), columns, cost, np.concatenate(images)


@pytest.mark.parametrize(
    ("kind", "dim", "epsilon"),
    [("normal", 2, 0.05), ("blobs", 2, 0.05), ("heavy tails", 2, 0.3), ("surface", 3, 0.002)],
)
def test_the_stated_error_is_a_true_bound(rng, kind, dim, epsilon):
    x, y = KINDS[kind](rng, 8000, dim), KINDS[kind](rng, 7003, dim) + 0.5
    a, b = rng.dirichlet(np.ones(len(x))), np.r_[np.zeros(3), np.full(7000, 1 / 7000)]
    solution = monge.solve(x, y, a, b, epsilon=epsilon, tol=1e-5)
    rows, columns, cost, images = measure(solution, x, y, a, b, epsilon)
    assert np.abs(rows - a).sum() + np.abs(columns - b).sum() <= solution.marginal_error <= 1e-5
    assert solution.cost == pytest.approx(cost, rel=1e-6)
    np.testing.assert_allclose(solution.apply(y) / rows[:, None], images, atol=1e-7)


def test_far_clusters_settle_in_few_steps_when_the_plan_does_not_fit_in_memory(rng):
    x, y = KINDS["blobs"](rng, 8000, 3), KINDS["blobs"](rng, 8000, 3)
    solution = monge.solve(x, y, epsilon=0.05, tol=1e-4, memory_budget=2**24)
    weights = np.full(8000, 1 / 8000)
    rows, columns, *_ = measure(solution, x, y, weights, weights, 0.05)
    assert np.abs(rows - weights).sum() + np.abs(columns - weights).sum() <= 1e-4
    assert solution.n_iter < 100


@pytest.mark.parametrize("heavy", [0, 3])
def test_long_tails_take_few_steps_even_if_some_points_hold_most_of_the_mass(rng, heavy):
    x, y = rng.lognormal(0, 0.7, (2, 9000, 2))
    a, b = np.ones((2, 9000))
    a[:heavy] = 1e6
    a, b = a / a.sum(), b / b.sum()
    solution = monge.solve(x, y, a, b, epsilon=0.1, tol=1e-4)
    rows, columns, *_ = measure(solution, x, y, a, b, 0.1)
    assert np.abs(rows - a).sum() + np.abs(columns - b).sum() <= 1e-4
    assert solution.n_iter < 12


def test_a_cost_far_below_epsilon_keeps_its_digits(rng):
    x, y = rng.random((2, 8000, 2), np.float32)
    independent = x.var(axis=0).sum() + y.var(axis=0).sum() + ((x - y).mean(axis=0) ** 2).sum()
    solution = monge.solve(x, y, epsilon=1e6)
    assert (solution.cost, solution.value) == pytest.approx((independent,) * 2, rel=1e-4)


def test_apply_is_accurate_in_rows_whose_values_are_small(rng):
    x, y = rng.random((2, 12_000, 2))
    solution = monge.solve(x, y, epsilon=1e-3, tol=1e-3)
    (f, g), values = solution.potentials, np.exp(30 * y[:, 0]) - 1e-3
    plan = np.exp((f[:200, None] + g - cdist(x[:200], y, "sqeuclidean")) / 1e-3) / 12_000**2
    np.testing.assert_allclose(solution.apply(values)[:200], plan @ values, rtol=1e-7)


def test_three_dimensions_with_unequal_mass_and_any_threads(rng):
    x, y = rng.uniform(size=(2, 25_000, 3))
    one, many = (monge.solve(x, y**2, epsilon=0.05, rho=1, threads=k) for k in (1, 3))
    np.testing.assert_array_equal(one.potentials, many.potentials)
    f, g = one.potentials
    sums = np.exp((g - cdist(x[:200], y**2, "sqeuclidean")) / 0.05).mean(axis=1)
    np.testing.assert_allclose(f[:200], -0.05 / 1.05 * np.log(sums), atol=1e-7)

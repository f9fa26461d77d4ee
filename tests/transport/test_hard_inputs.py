"""Small inputs on which transport libraries have gone wrong, each with its neighbours.

Those about gradients are in tests/losses, and the one about Ctrl-C in test_process.py.
"""

import numpy as np
import pytest

import monge
from tests.transport.certificates import check_entropic, check_exact, cost_matrix, linear_program
from tests.transport.problems import weights


def test_a_translation_is_optimal_however_many_pivots_it_takes(rng):
    x = rng.random((4000, 2))
    assert monge.solve(x, x + 1).cost == pytest.approx(2, rel=1e-12)


@pytest.mark.parametrize("barrier", [1e8, 1e16, 1e32, 1e300, np.inf])
@pytest.mark.parametrize("epsilon", [0, 1e-3])
@pytest.mark.parametrize("a", [None, [0.25, 0.25, 0.5]])
def test_huge_costs_do_not_drown_small_ones(barrier, epsilon, a):
    costs = np.array([[1, 2, barrier], [2, 4, barrier], [barrier, barrier, 0]])
    cost = monge.solve_matrix(costs, a, a, epsilon=epsilon).cost
    assert cost == pytest.approx(4 / 3 if a is None else 1, rel=1e-5 if epsilon else 1e-14)


@pytest.mark.parametrize("constant", [0, -1e9, 100, 1e12])
@pytest.mark.parametrize("epsilon", [0, 0.01])
def test_negative_costs_and_added_constants(constant, epsilon):
    solution = monge.solve_matrix(constant - np.array([[10, 11], [11, 13]]), epsilon=epsilon)
    assert solution.cost - constant == pytest.approx(-11.5, abs=1e-3 if epsilon else 1e-12)
    np.testing.assert_allclose(solution.dense_plan(), np.eye(2) / 2, atol=1e-6)


@pytest.mark.parametrize("sharpness", [0, 1, 12])
@pytest.mark.parametrize(("n", "m"), [(5, 960), (960, 5), (30, 30)])
def test_totals_that_differ_by_rounding_are_equal(rng, sharpness, n, m):
    a = np.exp(sharpness * rng.normal(size=n)).astype(np.float32)
    a /= a.sum()
    b, costs = weights(rng, m), rng.random((n, m))
    # HiGHS has absolute tolerances, under which the lightest weights would fall.
    expected = linear_program(costs, 1e6 * a.astype(float), 1e6 * b, 1e6 - 0.2) / 1e6
    for first in (a, a.astype(float)):
        assert monge.solve_matrix(costs, first, b).cost == pytest.approx(expected, abs=1e-6)
        assert monge.solve_matrix(costs, first, b, epsilon=0.01).converged


@pytest.mark.slow
def test_more_pairs_than_an_int32_counts(rng):
    x = rng.random((50_000, 2))
    solution = monge.solve(x, rng.permutation(x) + np.array([0.3, -0.4]))
    assert solution.cost == pytest.approx(0.25, rel=1e-12)
    assert solution.sparse_plan().nnz == 50_000


@pytest.mark.parametrize("epsilon", [1e-2, 1e-3, 1e-6])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_kernel_that_underflows(epsilon, dtype):
    solution = monge.solve_matrix(np.array([[1, 2], [2, 1]], dtype), epsilon=epsilon)
    np.testing.assert_allclose(solution.dense_plan(), np.eye(2) / 2, atol=1e-6)
    assert solution.cost == pytest.approx(1)
    assert solution.value - 1 == pytest.approx(epsilon * np.log(2), rel=1e-5)


@pytest.mark.parametrize(("n", "epsilon"), [(50, 1e-4), (50, 1e-5), (50, 1e-3), (400, 1e-4)])
def test_a_shifted_line_at_small_epsilon(n, epsilon):
    x = np.linspace(0, 1, n)
    solution = monge.solve(x, x + 0.5, epsilon=epsilon)
    assert 0.25 - 1e-6 <= solution.cost <= 0.25 + epsilon * np.log(n)
    check_entropic(solution, cost_matrix(x, x + 0.5), epsilon=epsilon)


@pytest.mark.parametrize("epsilon", [0, 1e-4, 0.1, 10])
def test_zero_weights(epsilon, capfd):
    for a, b in (([0.5, 0, 0.5], [0, 1, 0]), ([0, 1, 0], [0.5, 0, 0.5])):
        solution = monge.solve([0, 1, 2], [0, 1, 2], a, b, epsilon=epsilon)
        assert (solution.cost, solution.value) == pytest.approx((1, 1))
        assert np.isfinite(solution.potentials).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("epsilon", [0.05, 0.005, 0.0005])
def test_the_potentials_rebuild_a_plan_with_the_right_marginals(rng, epsilon):
    x, y = rng.random((2, 100, 2))
    plan = check_entropic(monge.solve(x, y, epsilon=epsilon), cost_matrix(x, y), epsilon=epsilon)
    assert plan.sum() == pytest.approx(1)


@pytest.mark.parametrize(("cost", "epsilon", "rho"), [(1, 1, 1), (4, 0.01, 0.5), (-1, 2, 30)])
def test_the_unbalanced_value_keeps_its_mass_terms(cost, epsilon, rho):
    solution = monge.solve_matrix([[cost]], [1], [1], epsilon=epsilon, rho=rho)
    moved = np.exp(-cost / (epsilon + 2 * rho))
    assert solution.dense_plan()[0, 0] == pytest.approx(moved)
    assert solution.value == pytest.approx((epsilon + 2 * rho) * (1 - moved))


def test_nearly_hard_marginals():
    costs, a, b = 1 - np.eye(2), [0.3, 0.7], [0.7, 0.3]
    solution = monge.solve_matrix(costs, a, b, epsilon=0.01, rho=100)
    np.testing.assert_allclose(
        solution.dense_plan(), [[0.30149, 0], [0.395027, 0.30149]], atol=2e-6
    )
    assert solution.value == pytest.approx(0.398851, abs=1e-6)
    for rho in (100, 1e6):
        solution = monge.solve_matrix(costs, a, b, epsilon=0.01, rho=rho)
        check_entropic(solution, costs, a, b, epsilon=0.01, rho=rho)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9)])
@pytest.mark.parametrize("dim", [1, 3])
def test_a_large_offset(dtype, offset, dim):
    x = np.full((4, dim), offset, dtype)
    x[:, 0] += np.arange(4)
    y = x + dtype(0.5) * np.eye(dim, dtype=dtype)[0]
    assert monge.solve(x, y).cost == 0.25
    assert monge.solve(x, y, epsilon=0.01).cost == pytest.approx(0.25, rel=1e-3)
    assert monge.solve(x, y, cost="euclidean").cost == 0.5
    assert monge.sinkhorn_divergence(x, y, epsilon=0.5) == pytest.approx(0.25, rel=1e-3)


def test_clouds_far_from_each_other(rng):
    x, y = rng.random((2, 60, 2))
    near, far = monge.solve(x, y), monge.solve(x, y + 1e7)
    np.testing.assert_array_equal(far.dense_plan(), near.dense_plan())


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.int8, np.float16])
def test_integers_act_as_floats(dtype):
    x, y = np.array([0, 1], dtype), np.array([1, 3], dtype)
    assert monge.solve(x, y).cost == monge.solve(y, x).cost == 2.5
    assert monge.wasserstein(x, y) == pytest.approx(2.5**0.5)
    assert monge.sliced_wasserstein(x, y) == pytest.approx(2.5**0.5)


@pytest.mark.parametrize("options", [{}, {"epsilon": 0.05}, {"mass": 1.0}], ids=str)
def test_constant_costs(options):
    assert monge.solve([[1, 2]], [[1, 2]], **options).cost == 0
    assert monge.solve(np.zeros((5, 2)), np.ones((7, 2)), **options).cost == pytest.approx(2)
    assert monge.solve_matrix(np.zeros((3, 4)), **options).value == pytest.approx(0)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_unsorted_weighted_points_on_a_line(order):
    x, a = np.array([3, 0, 1])[order], np.array([0.5, 0.2, 0.3])[order]
    solution = monge.solve(x, [2, -1], a, [0.6, 0.4])
    assert solution.cost == pytest.approx(1.6)
    check_exact(solution, cost_matrix(x, [2, -1]), a, [0.6, 0.4])


def test_the_name_says_whether_the_root_is_taken():
    assert monge.solve([0], [3]).cost == 9
    assert monge.wasserstein([0], [3]) == monge.sliced_wasserstein([0], [3]) == 3
    assert monge.sinkhorn_divergence([0], [3], epsilon=1) == pytest.approx(9)

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import monge
from tests.transport.certificates import check_exact, cost_matrix, linear_program
from tests.transport.problems import (
    COSTS,
    clouds,
    matrix_problems,
    point_problems,
    stored_pairs,
    weights,
)


@pytest.mark.slow
@settings(max_examples=400)
@given(point_problems(), st.sampled_from(COSTS))
def test_points_agree_with_pot(problem, cost):
    x, y, a, b = problem
    solution, costs = monge.solve(x, y, a, b, cost=cost), cost_matrix(x, y, cost)
    check_exact(solution, costs, a, b)
    assert solution.cost == pytest.approx(ot.emd2(a, b, costs), rel=1e-9, abs=1e-14)


@pytest.mark.slow
@settings(max_examples=200)
@given(matrix_problems(), st.booleans(), st.sampled_from([None, 0.3, 1.0]))
def test_matrices_agree_with_a_linear_program(problem, sparse, mass):
    costs, a, b = problem
    given_costs = stored_pairs(costs) if sparse else costs
    optimum = linear_program(costs, a, b, mass)
    if optimum is None:
        with pytest.raises(monge.InfeasibleError):
            monge.solve_matrix(given_costs, a, b, mass=mass)
        return
    solution = monge.solve_matrix(given_costs, a, b, mass=mass)
    check_exact(solution, costs, a, b, mass=mass)
    assert solution.cost == pytest.approx(optimum, abs=1e-8)


@given(point_problems(), st.floats(0.01, 1), st.sampled_from([1, 2.5]))
def test_partial_transport_of_unequal_totals(problem, mass, total):
    x, y, a, b = problem
    solution = monge.solve(x, y, a, total * b, mass=mass)
    check_exact(solution, cost_matrix(x, y), a, total * b, mass=mass)


@given(point_problems(), st.sampled_from([-120, -9, 9, 120]), st.sampled_from([-50, 0, 50]))
def test_scales_of_costs_and_masses_do_not_matter(problem, length_digits, mass_digits):
    x, y, a, b = problem
    length, mass = 10.0**length_digits, 10.0**mass_digits
    expected = pytest.approx(monge.solve(x, y, a, b).cost, rel=1e-9, abs=1e-14)
    a, b, costs = mass * a, mass * b, cost_matrix(x, y) * length**2
    assert monge.solve(length * x, length * y, a, b).cost / length**2 / mass == expected
    assert monge.solve_matrix(costs, a, b).cost / length**2 / mass == expected


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize(("n", "m", "dim"), [(701, 533, 2), (90, 1301, 3), (410, 410, 19)])
def test_every_build_of_the_kernels(instruction_set, rng, cost, n, m, dim):
    x, y = clouds(rng, n, m, dim)
    a, b = weights(rng, n, "counts"), weights(rng, m)
    check_exact(monge.solve(x, y, a, b, cost=cost), cost_matrix(x, y, cost), a, b)


@pytest.mark.parametrize("n", [2, 33, 256, 257, 600])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_assignments_agree_with_scipy(instruction_set, rng, n, dtype):
    costs = rng.random((n, n)).astype(dtype)
    expected = costs[linear_sum_assignment(costs)].mean(dtype=float)
    assert monge.solve_matrix(costs).cost == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("cost", ["sqeuclidean", "cityblock"])
def test_many_ties(rng, cost):
    x, y = rng.integers(0, 4, (900, 3)), rng.integers(0, 5, (800, 3))
    check_exact(monge.solve(x, y, cost=cost), cost_matrix(x, y, cost))


def test_a_large_sparse_matrix(rng):
    n = 700
    costs = np.where(rng.random((n, n)) < 0.03, rng.integers(0, 50, (n, n)), np.inf)
    np.fill_diagonal(costs, 100)
    solution = monge.solve_matrix(stored_pairs(costs))
    check_exact(solution, costs)
    assert solution.cost == pytest.approx(costs[linear_sum_assignment(costs)].mean())


def test_a_function_as_the_cost(rng):
    x, y = clouds(rng, 30, 45, 3)
    solution = monge.solve(x, y, cost=lambda x, y: cost_matrix(x, y, "chebyshev"))
    check_exact(solution, cost_matrix(x, y, "chebyshev"))


@pytest.mark.parametrize(
    ("first", "second"), [((9,), (14,)), ((20, 24), (17, 5)), ((4, 5, 3),) * 2]
)
def test_grids(rng, first, second):
    a, b = (7 * weights(rng, np.prod(shape), "counts") for shape in (first, second))
    x, y = (np.indices(shape).reshape(len(shape), -1).T for shape in (first, second))
    check_exact(monge.solve_grid(a.reshape(first), b.reshape(second)), cost_matrix(x, y), a, b)


def test_the_thread_count_changes_no_bit(rng):
    x, y = clouds(rng, 3000, 2500, 4)
    one, *others = (monge.solve(x, y, threads=threads) for threads in (1, 2, 5))
    for other in others:
        assert other.cost == one.cost
        assert (other.sparse_plan() != one.sparse_plan()).nnz == 0


def test_a_warm_start_saves_pivots(rng):
    x, y = clouds(rng, 900, 1000, 12)
    cold = monge.solve(x, y)
    warm = monge.solve(x, y, init=cold)
    assert warm.cost == pytest.approx(cold.cost, rel=1e-12)
    assert warm.n_iter < cold.n_iter / 2


@pytest.mark.parametrize("size", [1, 1e12, 1e300])
@pytest.mark.parametrize("shape", [(60, 60), (70, 45)])
def test_a_useless_start_does_not_change_the_answer(rng, size, shape):
    x, y = clouds(rng, *shape, 2)
    f, g = size * rng.normal(size=len(x)), size * rng.normal(size=len(y))
    for init in ((f, g), (f, None), (None, g)):
        check_exact(monge.solve(x, y, init=init), cost_matrix(x, y))


def test_a_stopped_solve_does_not_pass_for_a_solved_one(rng):
    x, y = clouds(rng, 300, 400, 3)
    with pytest.raises(monge.ConvergenceError, match="max_iter") as caught:
        monge.solve(x, y, max_iter=5)
    assert not caught.value.solution.converged
    with pytest.warns(monge.ConvergenceWarning):
        assert not monge.solve(x, y, max_iter=5, strict=False).converged


@pytest.mark.parametrize("p", [1, 1.5, 2, 3])
@pytest.mark.parametrize("dim", [1, 3])
def test_wasserstein_takes_the_root(instruction_set, rng, p, dim):
    x, y = clouds(rng, 150, 170, dim)
    a, b = weights(rng, 150), weights(rng, 170)
    expected = ot.emd2(a, b, cost_matrix(x, y, "euclidean") ** p) ** (1 / p)
    assert monge.wasserstein(x, y, a, b, p=p) == pytest.approx(expected, rel=1e-10)
    assert monge.wasserstein(monge.Cloud(x, a), monge.Cloud(y, b), p=p) == pytest.approx(expected)

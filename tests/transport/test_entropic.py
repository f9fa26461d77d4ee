import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import monge
from monge import _core
from tests.transport.certificates import check_entropic, cost_matrix, linear_program
from tests.transport.problems import (
    COSTS,
    clouds,
    matrix_problems,
    point_problems,
    stored_pairs,
    weights,
)

SHARES = st.sampled_from([10, 0.1, 1e-2, 1e-3, 1e-4])


def solve_and_check(x, y, a=None, b=None, *, share, cost="sqeuclidean", settings=None, **terms):
    """Epsilon is `share` of the mean cost."""
    costs = cost_matrix(x, y, cost)
    epsilon = share * max(costs.mean(), 1e-6)
    solution = monge.solve(x, y, a, b, cost=cost, epsilon=epsilon, **terms, **settings or {})
    check_entropic(solution, costs, a, b, epsilon=epsilon, **terms)
    return solution


@pytest.mark.slow
@settings(max_examples=400)
@given(point_problems(), SHARES, st.sampled_from(COSTS))
def test_balanced(problem, share, cost):
    solve_and_check(*problem, share=share, cost=cost)


@pytest.mark.slow
@settings(max_examples=200)
@given(point_problems(), SHARES, st.sampled_from([0.1, 100.0, (1.0, 5.0), (np.inf, 1.0)]))
def test_unbalanced(problem, share, rho):
    x, y, a, b = problem
    unit = max(cost_matrix(x, y).mean(), 1e-6)
    solve_and_check(x, y, 3 * a, b, share=share, rho=unit * np.array(rho)[()])


@pytest.mark.slow
@settings(max_examples=200)
@given(point_problems(), SHARES, st.sampled_from([0.05, 0.6, 1.0]))
def test_partial(problem, share, mass):
    x, y, a, b = problem
    solve_and_check(x, y, a, 2 * b, share=share, mass=mass)


@pytest.mark.slow
@settings(max_examples=150)
@given(matrix_problems(), st.sampled_from([1, 0.01]), st.booleans())
def test_matrices_with_barred_pairs(problem, epsilon, sparse):
    costs, a, b = problem
    given_costs = stored_pairs(costs) if sparse else costs
    if linear_program(costs, a, b) is None:
        with pytest.raises(monge.InfeasibleError):
            monge.solve_matrix(given_costs, a, b, epsilon=epsilon)
    else:
        solution = monge.solve_matrix(given_costs, a, b, epsilon=epsilon)
        check_entropic(solution, costs, a, b, epsilon=epsilon)


def test_plans_agree_with_pot(rng):
    x, y = clouds(rng, 40, 55, 2)
    a, b, costs = weights(rng, 40), weights(rng, 55), cost_matrix(x, y)
    for terms, expected in (
        ({}, ot.sinkhorn(a, b, costs, 0.5, stopThr=1e-13)),
        ({"rho": 2.0}, ot.sinkhorn_unbalanced(a, b, costs, 0.5, 2.0, stopThr=1e-13)),
    ):
        plan = monge.solve(x, y, a, b, epsilon=0.5, tol=1e-10, **terms).dense_plan()
        np.testing.assert_allclose(plan, expected, atol=1e-10)


@pytest.mark.parametrize("budget", [0, 300_000, None], ids=["streamed", "tight", "free"])
@pytest.mark.parametrize("share", [0.05, 1e-3])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-4), (np.float64, 1e-6)])
def test_every_route_on_every_build(instruction_set, rng, budget, share, dtype, tol):
    x, y = (points.astype(dtype) for points in clouds(rng, 333, 291, 3))
    solution = solve_and_check(x, y, share=share, tol=tol, settings={"memory_budget": budget})
    assert solution.dense_plan().dtype == dtype


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.05, 1e-3, 1e-4])
@pytest.mark.parametrize("terms", [{}, {"rho": 1.0}, {"mass": 0.7}], ids=str)
@pytest.mark.parametrize(("dim", "cost"), [(2, "sqeuclidean"), (3, "euclidean"), (24, "cosine")])
def test_problems_large_enough_for_a_coarse_start(rng, share, terms, dim, cost):
    x, y = clouds(rng, 900, 700, dim)
    a, b = weights(rng, 900, "counts"), weights(rng, 700)
    solve_and_check(x, y, a, b, share=share, cost=cost, **terms)


@pytest.mark.parametrize("mass", [1, 1e5])
def test_large_problems_take_corrections_from_their_clusters(rng, mass):
    x, y = rng.normal(size=(4000, 2)), rng.uniform(-1.5, 2.5, (4100, 2))
    a, b = mass * rng.dirichlet(np.ones(4000)), mass * np.r_[np.zeros(100), np.full(4000, 1 / 4000)]
    solution = monge.solve(x, y, a, b, epsilon=0.05)
    sent, received = solution.apply(np.ones(4100)), solution.apply(np.ones(4000), transpose=True)
    assert np.abs(sent - a).sum() + np.abs(received - b).sum() < 1e-6 * mass
    assert solution.n_iter < 16  # over 30 without them


@pytest.mark.parametrize("share", [0.1, 1e-3])
@pytest.mark.parametrize("terms", [{}, {"rho": 30.0}, {"mass": 0.5}], ids=str)
@pytest.mark.parametrize(
    ("first", "second"), [((40,), (33,)), ((26, 31), (30, 22)), ((7, 9, 8),) * 2]
)
def test_grids(instruction_set, rng, share, terms, first, second):
    a, b = (weights(rng, np.prod(shape), "counts") for shape in (first, second))
    costs = cost_matrix(*(np.indices(s).reshape(len(s), -1).T for s in (first, second)))
    epsilon = share * costs.mean()
    solution = monge.solve_grid(a.reshape(first), b.reshape(second), epsilon=epsilon, **terms)
    check_entropic(solution, costs, a, b, epsilon=epsilon, **terms)


@pytest.mark.parametrize("terms", [{}, {"rho": 0.5}], ids=str)
def test_a_cloud_against_itself(rng, terms):
    x, a = rng.normal(size=(200, 2)), weights(rng, 200, "sharp")
    assert solve_and_check(x, x, a, a, share=1e-3, **terms).n_iter < 60


@pytest.mark.parametrize("length", [1e-100, 1e-4, 1e100])
def test_the_unit_of_length_does_not_matter(rng, length):
    x, y = clouds(rng, 50, 60, 2)
    plain = monge.solve(x, y, epsilon=0.02, tol=1e-9)
    scaled = monge.solve(length * x, length * y, epsilon=0.02 * length**2, tol=1e-9)
    assert scaled.value / length**2 == pytest.approx(plain.value, rel=1e-9)
    np.testing.assert_allclose(scaled.dense_plan(), plain.dense_plan(), atol=1e-9)


def test_a_warm_start_saves_iterations_and_a_useless_one_does_no_harm(rng):
    x, y = clouds(rng, 150, 170, 3)
    cold = solve_and_check(x, y, share=1e-3)
    assert solve_and_check(x, y, share=1e-3, settings={"init": cold}).n_iter <= 3
    for size in (1, 1e14):
        solve_and_check(x, y, share=1e-3, settings={"init": (None, size * rng.normal(size=170))})


def test_a_miss_is_loud_and_its_error_is_true(rng):
    x, y = clouds(rng, 80, 90, 2)
    with pytest.raises(monge.ConvergenceError, match="max_iter") as caught:
        monge.solve(x, y, epsilon=0.05, max_iter=8)
    last = caught.value.solution
    plan = last.dense_plan()
    error = np.abs(plan.sum(1) - 1 / 80).sum() + np.abs(plan.sum(0) - 1 / 90).sum()
    assert not last.converged and last.marginal_error == pytest.approx(error / plan.sum())
    with pytest.warns(monge.ConvergenceWarning):
        assert not monge.solve(x, y, epsilon=0.05, max_iter=8, strict=False).converged


@pytest.mark.parametrize("accuracy", [1e-4, 1e-11])
@pytest.mark.parametrize("dim", [1, 2, 3, 17])
def test_the_streamed_pass_keeps_its_accuracy(instruction_set, rng, accuracy, dim):
    x, y = clouds(rng, 37, 1100, dim)
    bias = np.where(rng.random(1100) < 0.1, -np.inf, rng.normal(size=1100))
    geometry = _core.Geometry.from_points(x, y, _core.Formula.sqeuclidean, 2.0)
    expected = logsumexp(np.log(2) * (bias - 1.5 * cost_matrix(x, y)), axis=1) / np.log(2)
    log_sums = _core.gibbs_log_sums(geometry, bias, 1.5, accuracy, 1)
    np.testing.assert_allclose(log_sums, expected, rtol=0, atol=accuracy)


class TestDivergence:
    def test_a_translation_costs_its_squared_length(self, rng):
        x, a = rng.normal(size=(70, 3)), weights(rng, 70)
        assert monge.sinkhorn_divergence(x, x, a, a, epsilon=0.3) == pytest.approx(0, abs=1e-10)
        assert monge.sinkhorn_divergence(x, x + 2, a, a, epsilon=0.3) == pytest.approx(12)

    def test_it_spans_from_exact_transport_to_the_distance_of_the_means(self, rng):
        x, y = clouds(rng, 40, 50, 2)
        sharp, smooth = (monge.sinkhorn_divergence(x, y, epsilon=e) for e in (1e-4, 1e5))
        assert sharp == pytest.approx(monge.solve(x, y).cost, abs=1e-3)
        assert smooth == pytest.approx(np.sum((x.mean(0) - y.mean(0)) ** 2), rel=1e-3)

    def test_unequal_masses_at_one_place_follow_the_closed_form(self):
        epsilon, rho = 0.5, 2.0
        power = (epsilon + rho) / (epsilon + 2 * rho)
        divergence = monge.sinkhorn_divergence([0], [0], [1], [3], epsilon=epsilon, rho=rho)
        assert divergence == pytest.approx((rho + epsilon / 2) * (3**power - 1) ** 2)

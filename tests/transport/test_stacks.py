import pickle

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import monge
from tests.transport.certificates import check_entropic, check_exact, cost_matrix
from tests.transport.problems import weights


@pytest.mark.parametrize("n", [1, 5, 33, 70])
def test_a_stack_of_assignments(rng, instruction_set, n):
    costs = rng.normal(size=(9, n, n))
    costs[1], costs[2] = rng.integers(3, size=(n, n)), 0
    costs[3, 1:, 0], costs[4, 1:, 0] = np.inf, 1e30
    solution = pickle.loads(pickle.dumps(monge.solve_matrix(costs, threads=2)))
    expected = [one[linear_sum_assignment(one)].mean() for one in costs]
    np.testing.assert_allclose(solution.cost, expected, rtol=1e-12)
    assert len(solution) == 9 and solution.converged and solution[-1].cost == solution.cost[8]
    for member, one, plan in zip(solution, costs, solution.dense_plan(), strict=True):
        check_exact(member, one)
        assert np.array_equal(member.dense_plan(), plan)


@pytest.mark.parametrize("options", [{}, {"mass": 0.5}, {"epsilon": 0.3}])
def test_a_stack_of_points_with_shared_and_own_arguments(rng, options):
    x, y = rng.normal(size=(4, 7, 2)), rng.normal(size=(5, 2))
    a, b = weights(rng, 7), np.array([weights(rng, 5) for _ in range(4)])
    solution = monge.solve(x, y, a, b, **options)
    costs = np.array([cost_matrix(one, y) for one in x])
    again = monge.solve_matrix(costs.tolist(), a, b, init=solution, **options)
    check = check_entropic if "epsilon" in options else check_exact
    for k in range(4):
        check(solution[k], costs[k], a, b[k], **options)
        check(again[k], costs[k], a, b[k], **options)
    plans = solution.dense_plan()
    np.testing.assert_allclose(solution.apply(b), np.einsum("kij,kj->ki", plans, b))
    np.testing.assert_allclose(solution.apply(a, transpose=True), a @ plans)
    np.testing.assert_array_equal(solution.barycentric_map()[2], solution[2].barycentric_map())


def test_errors_name_the_problem():
    costs = np.ones((3, 2, 2))
    with pytest.raises(ValueError, match="a has 2 entries for a stack of 3"):
        monge.solve_matrix(costs, np.ones((2, 2)))
    with pytest.raises(ValueError, match="problem 1: b has a negative"):
        monge.solve_matrix(costs, b=[[1, 0], [2, -1], [0, 1]])
    with pytest.raises(ValueError, match="cost is empty"):
        monge.solve_matrix(costs[:0])
    costs[2, 0] = np.inf
    with pytest.raises(monge.InfeasibleError, match="problem 2"):
        monge.solve_matrix(costs)
    costs[0, 0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        monge.solve_matrix(costs)

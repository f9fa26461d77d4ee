"""Problems of the shapes at which the solvers change their route, each held to its certificate."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import monge
from monge import _core
from tests.transport.certificates import check_entropic, check_exact, cost_matrix
from tests.transport.problems import clouds, weights

MATRICES = {
    "random": lambda rng, n: rng.random((n, n)),
    "single": lambda rng, n: rng.normal(size=(n, n)).astype(np.float32),
    "ties": lambda rng, n: rng.integers(5, size=(n, n)),
    "few ties": lambda rng, n: rng.integers(2 * n, size=(n, n)),
    "column constants": lambda rng, n: rng.random((n, n)) + 10 * rng.random(n),
    "products": lambda rng, n: np.outer(rng.random(n), rng.random(n)),
    "noisy products": lambda rng, n: np.outer(*rng.random((2, n))) + 1e-4 * rng.random((n, n)),
    "one dear column": lambda rng, n: rng.random((n, n)) + 1e3 * (np.arange(n) == 7),
    "barred": lambda rng, n: np.where(rng.random((n, n)) < 0.7, np.inf, rng.random((n, n))),
}


@pytest.mark.parametrize("kind", MATRICES)
@pytest.mark.parametrize("n", [70, 190, 370, 560])
def test_matrices_with_equal_and_unequal_weights(rng, instruction_set, kind, n):
    given = MATRICES[kind](rng, n)
    costs, rtol = given.astype(float), 1e-6 if kind == "single" else 1e-10
    solution = monge.solve_matrix(given)
    check_exact(solution, costs, rtol=rtol)
    assert solution.cost == pytest.approx(costs[linear_sum_assignment(costs)].mean(), rel=1e-12)
    a, b = weights(rng, n), weights(rng, n, "counts")
    check_exact(monge.solve_matrix(given, a, b), costs, a, b, rtol=rtol)


LINES = {
    "squares": lambda x, y: np.subtract.outer(x, y) ** 2,
    "lengths": lambda x, y: np.abs(np.subtract.outer(np.sort(x), np.sort(y))),
    "products": lambda x, y: np.outer(x, y),
    "repeats": lambda x, y: np.outer(np.sort(x).round(1), np.sort(y).round(1)),
}


@pytest.mark.parametrize("kind", LINES)
@pytest.mark.parametrize("shape", [(40, 40), (300, 170), (8, 3000)])
def test_a_matrix_of_costs_on_a_line_needs_no_pivots(rng, kind, shape):
    costs = LINES[kind](*(rng.normal(size=size) for size in shape))
    a, b = weights(rng, shape[0]), weights(rng, shape[1], "counts")
    check_exact(solution := monge.solve_matrix(costs, a, b), costs, a, b)
    assert solution.n_iter == 0


@pytest.mark.parametrize("change", [-50, np.inf])
def test_one_entry_can_take_a_matrix_off_its_line(change):
    costs = np.subtract.outer(np.arange(60.0), np.arange(60.0) + 0.25) ** 2
    costs[(21, 24) if change < 0 else (21, 21)] = change
    check_exact(solution := monge.solve_matrix(costs), costs)
    assert solution.cost == pytest.approx(costs[linear_sum_assignment(costs)].mean(), rel=1e-12)


WIDE = {
    "plain": lambda rng, x, y: (x, y),
    "offset": lambda rng, x, y: (x + 1e3, y + 1e3),
    "shared points": lambda rng, x, y: (x, np.r_[x[::2], y[1::2]]),
    "tight clusters": lambda rng, x, y: [
        x[rng.integers(3, size=len(x))] + 1e-3 * s for s in (x, y)
    ],
    "an outlier": lambda rng, x, y: (np.r_[1e4 * x[:1], x[1:]], y),
    "one axis": lambda rng, x, y: [s * np.r_[100, np.full(x.shape[1] - 1, 1e-2)] for s in (x, y)],
    "every 32nd axis": lambda rng, x, y: [s * (np.arange(x.shape[1]) % 32 == 0) for s in (x, y)],
    "signs": lambda rng, x, y: [
        np.resize(np.sign(x[:, 0]), (len(s), 1)) + 0.3 * np.sign(s) for s in (x, y)
    ],
    "tiny": lambda rng, x, y: (1e-18 * x, 1e-18 * y),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", WIDE)
@pytest.mark.parametrize(
    ("cost", "dtype"), [("sqeuclidean", np.float32), ("euclidean", float), ("cosine", float)]
)
def test_wide_points(rng, instruction_set, kind, cost, dtype):
    x, y = (side.astype(dtype) for side in WIDE[kind](rng, *clouds(rng, 250, 250, 331)))
    costs, rtol = cost_matrix(x, y, cost), 1e-6 if dtype == np.float32 else 1e-9
    solution = monge.solve(x, y, cost=cost, threads=2)
    check_exact(solution, costs, rtol=rtol)
    assert solution.cost == pytest.approx(
        costs[linear_sum_assignment(costs)].mean(), rel=1e-9, abs=0
    )
    assert solution.cost == monge.solve(x, y, cost=cost, threads=1).cost
    a, b = weights(rng, 40), weights(rng, 57)
    check_exact(monge.solve(x[:40], y[:57], a, b, cost=cost), costs[:40, :57], a, b, rtol=rtol)


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("share", [0.1, 0.01, 0.001])
def test_wide_entropic_error_is_no_less_than_the_true_one(rng, instruction_set, dtype, share):
    x, y = (side.astype(dtype) for side in clouds(rng, 90, 70, 1100))
    costs = cost_matrix(x, y)
    epsilon = share * costs.mean()
    solution = monge.solve(x, y, epsilon=epsilon)
    f, g = solution.potentials
    plan = np.exp((f[:, None] + g - costs) / epsilon) / costs.size
    error = abs(plan.sum(1) - 1 / 90).sum() + abs(plan.sum(0) - 1 / 70).sum()
    assert error <= solution.marginal_error + 1e-11 <= (1e-4 if dtype == np.float32 else 1e-6)
    assert solution.cost == pytest.approx((plan * costs).sum(), rel=1e-6)
    np.testing.assert_allclose(solution.apply(y), plan @ y, atol=1e-6)
    np.testing.assert_allclose(solution.apply(x, transpose=True), plan.T @ x, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize(("n", "m", "dim"), [(241, 48, 17), (250, 113, 96), (263, 321, 331)])
def test_the_matrix_of_many_wide_points(rng, instruction_set, dtype, n, m, dim):
    for change in (WIDE[kind] for kind in ("plain", "offset", "one axis", "signs")):
        x, y = (side.astype(dtype) for side in change(rng, *clouds(rng, n, m, dim)))
        points = _core.Geometry.from_wide_points(x, y, _core.Formula.sqeuclidean, 2)
        matrix, error, _ = points.cost_matrix(np.inf if dtype == np.float32 else 0, 2)
        costs = cost_matrix(x, y)
        assert matrix.dtype == dtype
        assert abs(matrix - costs).mean() <= error + 1e-14 * costs.mean()
        # A cost may be a sixteenth of the squared norms, and those sixteen roundings off.
        np.testing.assert_allclose(matrix, costs, rtol=16 * 16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("kind", ["plain", "signs", "one axis", "levels"])
def test_costs_in_single_precision_hide_no_error(rng, instruction_set, kind):
    """At about the least epsilon that allows them. Points of one level round alike throughout."""
    x, y = clouds(rng, 300, 200, 800)
    sides = [s[:, :1] + 0 * s for s in (x, y)] if kind == "levels" else WIDE[kind](rng, x, y)
    x, y = (side.astype(np.float32) for side in sides)
    points = _core.Geometry.from_wide_points(x, y, _core.Formula.sqeuclidean, 2)
    epsilon = 5e4 * points.cost_matrix(np.inf, 1)[1]
    solution = monge.solve(x, y, epsilon=epsilon)
    f, g = solution.potentials
    plan = np.exp((f[:, None] + g - cost_matrix(x, y)) / epsilon) / (300 * 200)
    error = abs(plan.sum(1) - 1 / 300).sum() + abs(plan.sum(0) - 1 / 200).sum()
    assert error <= solution.marginal_error <= 1e-4


@pytest.mark.parametrize("share", [0.1, 0.01])
def test_an_outlier_between_the_sampled_points_counts_in_the_error(rng, share):
    x, y = (side.astype(np.float32) for side in clouds(rng, 90, 70, 300))
    epsilon = share * cost_matrix(x, y).mean()
    y[1] *= 300
    solution, costs = monge.solve(x, y, epsilon=epsilon), cost_matrix(x, y)
    f, g = solution.potentials
    plan = np.exp((f[:, None] + g - costs) / epsilon) / costs.size
    error = abs(plan.sum(1) - 1 / 90).sum() + abs(plan.sum(0) - 1 / 70).sum()
    assert error <= solution.marginal_error + 1e-9 <= 1e-4


@pytest.mark.parametrize("offset", [0, -40, 1e3])
@pytest.mark.parametrize("epsilon", [1, 0.05])
def test_entropic_matrices_of_floats(rng, instruction_set, offset, epsilon):
    costs = (cost_matrix(*clouds(rng, 150, 530, 3)) + offset).astype(np.float32)
    a, b = weights(rng, 150), weights(rng, 530, "counts")
    solution = monge.solve_matrix(costs, a, b, epsilon=epsilon)
    f, g = solution.potentials
    plan = np.outer(a, b) * np.exp((f[:, None] + g - costs) / epsilon)
    assert abs(plan.sum(1) - a).sum() + abs(plan.sum(0) - b).sum() <= 1e-4


def test_wide_points_keep_to_the_memory_budget(rng, monkeypatch):
    x, y = clouds(rng, 60, 60, 200)
    monkeypatch.setattr(monge.transport._costs.PointCosts, "wide", None)
    check_exact(monge.solve(x, y, memory_budget=20_000), cost_matrix(x, y))
    check_entropic(monge.solve(x, y, epsilon=9, memory_budget=20_000), cost_matrix(x, y), epsilon=9)


LOPSIDED = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lattice": lambda rng, shape: rng.integers(40, size=shape).astype(float),
    "far clusters": lambda rng, shape: 100 * rng.integers(2, size=shape) + rng.normal(size=shape),
}


@pytest.mark.parametrize("kind", LOPSIDED)
@pytest.mark.parametrize("cost", ["sqeuclidean", "cityblock"])
@pytest.mark.parametrize("shift", [0, 0.4, 5])
@pytest.mark.parametrize(("n", "m"), [(75, 150), (600, 50), (19, 608)])
def test_each_point_takes_a_whole_number_of_others(rng, instruction_set, kind, cost, shift, n, m):
    x, y = LOPSIDED[kind](rng, (n, 3)), LOPSIDED[kind](rng, (m, 3)) + shift
    costs, most = cost_matrix(x, y, cost), max(n, m)
    check_exact(solution := monge.solve(x, y, cost=cost), costs)
    square = costs.repeat(most // n, axis=0).repeat(most // m, axis=1)
    assert solution.cost == pytest.approx(square[linear_sum_assignment(square)].mean(), rel=1e-12)
    for start in (solution, (None, solution.potentials[1]), (1e12 + rng.normal(size=n), None)):
        check_exact(monge.solve(x, y, cost=cost, init=start), costs)


def test_clouds_that_lie_on_each_other_need_fewer_paths_than_points(rng):
    assert monge.solve(rng.normal(size=(200, 3)), rng.normal(size=(1000, 3))).n_iter < 400


@pytest.mark.parametrize("kind", LOPSIDED)
@pytest.mark.parametrize("cost", ["sqeuclidean", "cityblock"])
@pytest.mark.parametrize("masses", ["uniform", "counts", "sharp"])
@pytest.mark.parametrize(("n", "m"), [(23, 3000), (2500, 1), (1800, 70)])
def test_few_against_many(rng, kind, cost, masses, n, m):
    x, y = LOPSIDED[kind](rng, (n, 3)), LOPSIDED[kind](rng, (m, 3))
    a, b, costs = weights(rng, n, masses), weights(rng, m, masses), cost_matrix(x, y, cost)
    solution = monge.solve(x, y, a, b, cost=cost)
    check_exact(solution, costs, a, b)
    check_exact(monge.solve_matrix(costs, a, b, init=solution), costs, a, b)


@pytest.mark.parametrize("options", [{}, {"rho": (2, np.inf)}, {"mass": 0.6}])
def test_few_against_many_with_entropy(rng, options):
    x, y = clouds(rng, 12, 9000, 2)
    a, b = weights(rng, 12), weights(rng, 9000, "counts")
    solution = monge.solve(x, y, a, b, epsilon=0.1, **options)
    check_entropic(solution, cost_matrix(x, y), a, b, epsilon=0.1, **options)


@pytest.mark.parametrize(
    "options", [{}, {"mass": 0.4}, {"epsilon": 0.5}, {"epsilon": 0.5, "rho": 2}]
)
@pytest.mark.parametrize("masses", ["uniform", "counts"])
def test_repeated_points(rng, options, masses):
    x, y = rng.integers(4, size=(900, 2)) * np.array([1, -1.0]), rng.binomial(5, 0.6, (700, 2))
    a, b = weights(rng, 900, masses), weights(rng, 700, masses)
    check = check_entropic if "epsilon" in options else check_exact
    check(monge.solve(x, y, a, b, **options), cost_matrix(x, y), a, b, **options)


def test_a_poor_start_is_dropped_and_a_good_one_saves_pivots(rng):
    x, y = clouds(rng, 900, 900, 3)
    start, nudged = monge.solve(x, y), y + 1e-3 * rng.normal(size=y.shape)
    assert monge.solve(x, 1.5 * y, init=start).n_iter == monge.solve(x, 1.5 * y).n_iter
    warm = monge.solve(x, nudged, init=start)
    check_exact(warm, cost_matrix(x, nudged))
    assert warm.n_iter < 0.7 * monge.solve(x, nudged).n_iter


@pytest.mark.parametrize("n", [150, 400, 700])
def test_a_matrix_starts_from_whichever_side_is_still_good(rng, n):
    x, y = clouds(rng, n, n, 3)
    start, costs = monge.solve_matrix(cost_matrix(x, y)), cost_matrix(x, y[::-1])
    warm = monge.solve_matrix(costs, init=start)
    check_exact(warm, costs)
    assert warm.n_iter < 0.7 * monge.solve_matrix(costs).n_iter


@pytest.mark.parametrize("n", [150, 400, 700])
@pytest.mark.parametrize("stretch", [1.3, 1.6])
def test_a_start_that_is_wrong_at_large_adds_no_steps(rng, n, stretch):
    x, y = clouds(rng, n, n, 3)
    costs = cost_matrix(x, stretch * y)
    warm = monge.solve_matrix(costs, init=monge.solve_matrix(cost_matrix(x, y)))
    check_exact(warm, costs)
    assert warm.n_iter <= 1.1 * monge.solve_matrix(costs).n_iter


@pytest.mark.parametrize("epsilon", [0.01, 0.001])
def test_far_clusters_at_a_small_epsilon_take_few_iterations(rng, epsilon):
    centers = 100 * rng.normal(size=(8, 2))
    x, y = (centers[rng.integers(8, size=300)] + 0.1 * rng.normal(size=(300, 2)) for _ in "xy")
    assert monge.solve(x, y, epsilon=epsilon, max_iter=3000).converged

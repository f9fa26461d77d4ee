"""Budgets, weights, powers and types at the ends of their ranges."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logsumexp
from sklearn.metrics.pairwise import haversine_distances

import monge
from tests.transport.certificates import check_entropic, check_exact, cost_matrix
from tests.transport.problems import clouds, weights


@pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [1, 2, 3, 10, 40])
@pytest.mark.parametrize("same", [False, True])
def test_a_fixed_budget_gives_a_plan_with_one_marginal_exact(rng, max_iter, same):
    x, y = rng.normal(size=(50, 2)), rng.normal(size=(60, 2))
    solution = monge.solve(x, x if same else y, epsilon=0.01, max_iter=max_iter, strict=False)
    plan = solution.dense_plan()
    assert solution.n_iter <= max_iter
    assert abs(plan.sum(0) - 1 / plan.shape[1]).sum() < 1e-6


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("share", [1e-13, 1e-17, 1e-20, 1e-200])
def test_a_light_point_far_away_counts(dim, share):
    far = (1e4 / share) ** 0.5
    x = np.outer([0, far], np.eye(dim)[0])
    assert monge.solve(x, x[:1], [1, share], [1]).cost == pytest.approx(1e4, rel=1e-9)
    assert monge.wasserstein(x[:1], x, [1], [1, share]) == pytest.approx(100, rel=1e-9)
    # Light points near each other trade first.
    assert monge.solve(x, x, [1, share], [1, share]).cost == 0
    if share < 1e-16:
        assert monge.solve(x, x, [1, 3 * share], [1, share]).cost == pytest.approx(2e4, rel=1e-9)


def test_named_columns_go_by_name(rng):
    table = pd.DataFrame(rng.normal(size=(30, 2)) + np.array([0, 9]), columns=["a", "b"])
    turned = table[["b", "a"]]
    assert monge.wasserstein(table, turned) == monge.sliced_wasserstein(table, turned) == 0
    assert monge.wasserstein(monge.Cloud(table), monge.Cloud(turned)) == 0
    assert monge.sinkhorn_divergence(table, turned, epsilon=1) < 1e-9
    np.testing.assert_allclose(monge.solve(table, table).barycentric_map(turned[:1]), table[:1])
    mean = monge.barycenter([table, turned], n_points=30, init=turned)
    assert mean.feature_names == ("a", "b") and monge.wasserstein(mean, table) < 1e-12
    assert monge.wasserstein(table, turned.set_axis(["B", "A"], axis=1)) == 0
    assert monge.wasserstein(table, table.set_axis(["u", "v"], axis=1)) == 0
    with pytest.raises(ValueError, match="y has the columns b, c where a, b"):
        monge.wasserstein(table, table.set_axis(["b", "c"], axis=1))


def test_named_columns_go_by_name_in_stacks_and_gaussians(rng):
    table = pd.DataFrame(rng.normal([0, 9, 4], [1, 2, 3], (30, 3)), columns=["a", "b", "c"])
    turned = table[["b", "c", "a"]]
    for other in ([turned, table], turned, monge.Cloud(turned), np.array([table, table])):
        assert not monge.solve([table, turned], other).cost.any()
    moments = table.mean(), table.cov()
    for other in (
        (turned.mean(), turned.cov()),
        (turned.mean(), turned.cov().to_numpy()),
        (turned.mean(), table.cov()),
    ):
        assert monge.gaussian_wasserstein(*moments, *other) < 1e-12


@pytest.mark.parametrize("names", [["lat", "lon"], ["Longitude", "Latitude"], ["lng", "lat"]])
def test_latitude_and_longitude_go_by_name(names):
    places = np.radians([[48.86, 2.35], [40.71, -74.0]])
    angle = haversine_distances(places)[0, 1]
    table = pd.DataFrame(places if names[0] == "lat" else places[:, ::-1], columns=names)
    x, y, options = table[:1], table[1:], {"cost": "great_circle"}
    assert monge.solve(x, y, **options).cost == pytest.approx(angle)
    for other in (["pickup_lat", "pickup_long"], ["decimalLatitude", "decimalLongitude"]):
        assert monge.solve(
            x, pd.DataFrame(places[1:], columns=other), **options
        ).cost == pytest.approx(angle)
    assert monge.solve([x, x], y, **options).cost == pytest.approx([angle, angle])
    assert monge.sinkhorn_divergence(x, y, epsilon=1, **options) == pytest.approx(angle)
    np.testing.assert_allclose(monge.solve(x, y, **options).barycentric_map(), y)


@pytest.mark.parametrize("epsilon", [1e6, 1e8, 1e9, 1e12, 1e30])
@pytest.mark.parametrize(("rho", "total"), [(None, 1), (None, 5), (None, 1e-3), (1, 1), (1e3, 1)])
def test_the_divergence_at_a_huge_epsilon_is_the_squared_shift(rng, epsilon, rho, total):
    x, a = rng.normal(size=(50, 2)), np.full(50, total / 50)
    found = monge.sinkhorn_divergence(x, x + np.array([0.01, 0]), a, a, epsilon=epsilon, rho=rho)
    assert found == pytest.approx(1e-4 * total, rel=1e-3)


def flat_value(costs, a, b, epsilon, rho):
    """By Sinkhorn's iteration and the primal objective, in terms that do not cancel."""

    def softmin(gaps, masses):
        means = np.expm1(-gaps / epsilon) @ masses / masses.sum()
        return -epsilon * (np.log(masses.sum()) + np.log1p(means))

    def entropy(logs):
        return logs * np.exp(logs) - np.expm1(logs)

    g = np.zeros(len(b))
    for _ in range(50):
        f = softmin(costs - g, b) / (1 + epsilon / rho[0])
        g = softmin(costs.T - f, a) / (1 + epsilon / rho[1])
    logs = (f[:, None] + g - costs) / epsilon
    value = a @ (np.exp(logs) * costs + epsilon * entropy(logs)) @ b
    for price, masses, potential in zip(rho, (a, b), (f, g), strict=True):
        value += price * masses @ entropy(-potential / price) if price < np.inf else 0
    return value


@pytest.mark.parametrize("epsilon", [1e7, 1e9, 1e12, 1e16, 1e20])
@pytest.mark.parametrize(
    ("totals", "rho"),
    [((3, 3), (1, 1)), ((0.1, 7), (100, 2)), ((1e3, 1e-2), (1e5, 1e5)), ((4, 1), (np.inf, 3))],
)
def test_soft_marginals_keep_the_value_at_a_huge_epsilon(rng, epsilon, totals, rho):
    x, y = clouds(rng, 30, 32, 2)
    a, b = totals[0] * rng.dirichlet(np.ones(30)), np.full(32, totals[1] / 32)
    expected = flat_value(cost_matrix(x, y, "sqeuclidean"), a, b, epsilon, rho)
    for sides, prices in (((x, y, a, b), rho), ((y, x, b, a), rho[::-1])):
        found = monge.solve(*sides, epsilon=epsilon, rho=prices)
        assert found.value == pytest.approx(expected, rel=1e-7)


def test_a_tiny_total_keeps_the_value_at_a_huge_epsilon(rng):
    x, a = rng.normal(size=(16, 2)), np.full(16, 1e-200 / 16)
    found = monge.solve(x, x + 1, a, a, epsilon=1e16).value
    assert found / 1e-200 == pytest.approx(1e16 * (200 * np.log(10) - 1))


def test_a_partial_plan_that_is_independent_pays_for_no_entropy(rng):
    x, y = clouds(rng, 16, 32, 2)
    a, b = np.full(16, 1 / 32), np.full(32, 1 / 128)
    found = monge.solve(x, y, a, b, epsilon=1e16, mass=1 / 8)
    assert found.value == pytest.approx(a @ cost_matrix(x, y, "sqeuclidean") @ b)


@pytest.mark.parametrize("total", [1, 5, 1e-3])
def test_the_value_counts_entropy_where_the_allowed_pairs_are_free(total):
    costs, a = np.where(np.eye(3), 0, np.inf), np.full(3, total / 3)
    expected = total * np.log(3 / total) - total + total**2
    for given in (costs, sparse.csr_array((np.zeros(3), np.diag_indices(3)))):
        assert monge.solve_matrix(given, a, a, epsilon=1).value == pytest.approx(expected)


@pytest.mark.parametrize("p", [3, 200, 5000])
@pytest.mark.parametrize("dim", [1, 3])
def test_large_powers_against_all_permutations(rng, p, dim):
    assert monge.wasserstein([0, 100], [1, 101], p=p) == pytest.approx(1)
    x = 100 * rng.integers(2, size=(6, 1)) + rng.normal(size=(6, dim))
    y = x + rng.normal(size=x.shape)
    logs = p * np.log(cost_matrix(x, y, "euclidean"))
    least = min(logsumexp(logs[range(6), order]) for order in permutations(range(6)))
    assert monge.wasserstein(x, y, p=p) == pytest.approx(np.exp((least - np.log(6)) / p))


@pytest.mark.parametrize("masses", ["uniform", "counts", "sharp"])
def test_the_distance_on_a_line_is_that_of_the_plan(rng, masses):
    x, y = clouds(rng, 400, 300, 1)
    a, b = 3 * weights(rng, 400, masses), 3 * weights(rng, 300, masses)
    costs = cost_matrix(x, y, "euclidean") ** 3
    check_exact(solution := monge.solve_matrix(costs, a, b), costs, a, b)
    assert monge.wasserstein(x, y, a, b, p=3) ** 3 == pytest.approx(solution.cost, rel=1e-10)


@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 3])
@pytest.mark.parametrize(("cost", "dim"), [("euclidean", 1), ("euclidean", 30), ("cityblock", 3)])
def test_any_power_of_a_distance(rng, instruction_set, p, cost, dim):
    x, y = clouds(rng, 210, 190, dim)
    costs = cost_matrix(x, y, cost) ** p
    check_exact(monge.solve(x, y, cost=cost, p=p), costs)
    epsilon = 0.05 * costs.mean()
    check_entropic(monge.solve(x, y, cost=cost, p=p, epsilon=epsilon), costs, epsilon=epsilon)


@pytest.mark.parametrize("p", [1, 2, 0.7])
@pytest.mark.parametrize("n", [40, 300])
def test_the_great_circle_cost(rng, instruction_set, p, n):
    x, y = (rng.uniform([-np.pi / 2, -4], [np.pi / 2, 4], (size, 2)) for size in (n, n + 9))
    costs = haversine_distances(x, y) ** p
    check_exact(monge.solve(x, y, cost="great_circle", p=p), costs)
    check_entropic(monge.solve(x, y, cost="great_circle", p=p, epsilon=0.1), costs, epsilon=0.1)


def test_angles_between_vectors_and_refusals():
    for other, angle in ([-2, -4, -6], np.pi), ([3, 0, -1], np.pi / 2), ([2, 4, 6], 0):
        assert monge.solve([[1, 2, 3]], [other], cost="great_circle").cost == pytest.approx(
            angle, 1e-14
        )
    with pytest.raises(ValueError, match="radians"):
        monge.solve([[48.9, 2.4]], [[0, 0]], cost="great_circle")
    with pytest.raises(ValueError, match="p is a power"):
        monge.solve([1], [2], cost="cosine", p=2)
    with pytest.raises(ValueError, match="p must be"):
        monge.solve([1], [2], p=0)


def test_tensors_of_any_kind():
    torch = pytest.importorskip("torch")
    from monge.losses import transport_loss

    x, y = torch.tensor([0.0, 1, 2], requires_grad=True), torch.tensor([1, 2, 4]).bfloat16()
    assert monge.solve(x, y, torch.full((3,), 1 / 3).bfloat16()).cost == pytest.approx(2, rel=1e-2)
    expected = monge.solve([0, 1, 2], [1, 2, 4], epsilon=0.5, rho=2).value
    options = {"epsilon": torch.tensor(0.5), "rho": torch.tensor(2.0)}
    assert monge.solve(x, y, **options).value == pytest.approx(expected, rel=1e-4)
    assert transport_loss(x, y, **options).item() == pytest.approx(expected, rel=1e-4)
    assert monge.solve([x[:, None]] * 2, [y[:, None]] * 2).cost == pytest.approx([2, 2])
    divergence = monge.sinkhorn_divergence(x, y, epsilon=torch.tensor(0.5).bfloat16())
    assert type(divergence) is float and divergence == monge.sinkhorn_divergence(x, y, epsilon=0.5)
    with pytest.raises(ValueError, match=r"pass epsilon\.detach"):
        transport_loss(x, y, epsilon=torch.tensor(0.5, requires_grad=True))


LINES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "long tails": lambda rng, n: rng.standard_cauchy(n),
    "few values": lambda rng, n: rng.integers(3, size=n).astype(float),
    "one value": lambda rng, n: np.full(n, rng.normal()),
}


@pytest.mark.parametrize("kind", LINES)
@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("n", [700, 40_000])
def test_counts_on_a_line_are_as_good_as_repeated_points(rng, instruction_set, kind, p, n):
    x, y = LINES[kind](rng, n), LINES[kind](rng, n // 2)
    a, b = (rng.multinomial(n, np.full(len(side), 1 / len(side))) for side in (x, y))
    gaps = np.sort(x.repeat(a)) - np.sort(y.repeat(b))
    expected = np.linalg.norm(gaps, p)
    assert monge.wasserstein(x, y, a, b, p=p) == pytest.approx(expected, rel=1e-11)


def test_a_distance_on_a_line_does_not_overflow():
    assert monge.wasserstein([0, 1e200], [1e200, 3e200]) == pytest.approx(2.5**0.5 * 1e200)
    assert monge.wasserstein([0], [1e160, -1e160]) == pytest.approx(1e160)


def test_many_channels_keep_the_light_rows_of_wide_points(rng):
    x, y = rng.normal(size=(2, 200, 100))
    x[0] += 3
    solution = monge.solve(x, y, epsilon=5, rho=5)
    one = solution.apply(np.ones(200))
    assert 0 < one[0] < 1e-25 * one.max()
    np.testing.assert_allclose(solution.apply(np.ones((200, 16)))[:, 0], one, rtol=1e-6)

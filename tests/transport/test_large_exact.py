"""Many points in few dimensions: pricing by the tree, and matching by shortest paths."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import monge


def assert_optimal(solution, x, y):
    """A certificate in near linear time: the least net cost is a nearest neighbour in d + 1."""
    plan, (f, g) = solution.sparse_plan().tocoo(), solution.potentials
    np.testing.assert_allclose(plan.sum(axis=1), 1 / len(x), rtol=1e-9)
    np.testing.assert_allclose(plan.sum(axis=0), 1 / len(y), rtol=1e-9)
    lifted = KDTree(np.c_[y, np.sqrt(g.max() - g)])
    partners = lifted.query(np.c_[x, np.zeros(len(x))])[1]
    least = np.square(x - y[partners]).sum(axis=1) - g[partners]
    cost = plan.data @ np.square(x[plan.row] - y[plan.col]).sum(axis=1)
    assert solution.cost == pytest.approx(cost, rel=1e-12)
    assert least.mean() + g.mean() == pytest.approx(cost, rel=1e-10)
    assert np.all(f - least <= 1e-11 * np.abs(f).max())


def blobs(rng, n, dim):
    return 3 * rng.normal(size=(5, dim))[rng.integers(5, size=n)] + rng.normal(0, 0.5, (n, dim))


def sphere(rng, n, dim):
    points = rng.normal(size=(n, dim))
    return points / np.linalg.norm(points, axis=1, keepdims=True) * rng.uniform(0.5, 2, dim)


KINDS = {
    "normal": lambda rng, n, dim: rng.normal(size=(n, dim)),
    "blobs": blobs,
    "surface": sphere,
    "heavy tails": lambda rng, n, dim: rng.standard_t(3, (n, dim)),
    "ties": lambda rng, n, dim: rng.integers(0, 20_000 ** (1 / dim), (n, dim)).astype(float),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "m", "dim"), [(7001, 7001, 2), (9500, 9500, 3), (4100, 4500, 2)])
def test_the_plan_is_optimal(rng, kind, n, m, dim):
    x, y = KINDS[kind](rng, n, dim), KINDS[kind](rng, m, dim) + 0.5
    assert_optimal(monge.solve(x, y), x, y)


@pytest.mark.slow
def test_threads_change_nothing(rng):
    x, y = rng.normal(size=(25_003, 2)), rng.uniform(size=(25_003, 2))
    one, many = (monge.solve(x, y, threads=threads) for threads in (1, 5))
    np.testing.assert_array_equal(one.potentials, many.potentials)
    assert (one.sparse_plan() != many.sparse_plan()).nnz == 0
    assert_optimal(many, x, y)


@pytest.mark.slow
def test_a_far_outlier_costs_the_rest_no_digits(rng):
    x, y = rng.normal(size=(2, 6500, 2))
    plain = monge.solve(x, y).cost
    x, y = (np.r_[side, [[1e9, 0]]] for side in (x, y))
    assert monge.solve(x, y).cost * 6501 / 6500 == pytest.approx(plain, rel=1e-10)

"""The compiled steps of sampling and alignment, against their definitions."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.stats import ortho_group

from monge import Cloud, _core
from monge.clouds._subsample import farthest_points


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[-1])


def orthogonal(dim, count):
    return ortho_group.rvs(dim, size=count, random_state=0)


def procrustes_by_svd(overlap, like):
    left, _, right = np.linalg.svd(overlap)
    left[:, -1] *= np.sign(np.linalg.det(left @ right @ like))
    return left @ right


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dim", [1, 2, 3, 7])
@pytest.mark.parametrize("lattice", [False, True])
def test_each_point_is_the_farthest_from_those_before(dim, lattice):
    points = np.random.default_rng(dim).normal(size=(700, dim)) * np.arange(1, dim + 1)
    points = points.round() if lattice else points
    chosen = farthest_points(Cloud(points), 150)
    assert len(chosen) == min(150, len(np.unique(points, axis=0)))
    gaps = np.minimum.accumulate(cdist(points[chosen], points))[:-1]
    np.testing.assert_allclose(gaps[np.arange(len(gaps)), chosen[1:]], gaps.max(axis=1))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("size", [5, 33, 9000])
def test_ties_on_a_grid_break_as_plain_arithmetic_does(size):
    points = 0.1 * np.random.default_rng(size).integers(25, size=(size, 3))
    points[0] = 0, -5, 0  # the outermost, and it makes y the longest side
    expected, gaps = [0], np.inf
    while len(expected) < 400:
        x, y, z = (points - points[expected[-1]]).T
        if not (gaps := np.minimum(gaps, x * x + y * y + z * z)).any():
            break
        expected.append(np.lexsort((points[:, 1], -gaps))[0])
    assert _core.farthest_around(points, np.zeros(3), True, 400).tolist() == expected


@pytest.mark.parametrize("scale", [1e-150, 1e-25, 1, 1e45, 1e120])
@pytest.mark.parametrize("thinnest", [1, 1e-2, 1e-4, 1e-9, -1e-4, -0.4])
def test_the_best_rotation_at_any_scale_and_thinness(scale, thinnest):
    first, second = Rotation.random(2, rng=1).as_matrix()
    overlap = scale * first * [1, max(thinnest, 0.5), thinnest] @ second
    (found,) = _core.procrustes(overlap[None], np.eye(3)[None])
    np.testing.assert_allclose(found, first @ second, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("dim", "rank"), [(2, 0), (2, 1), (2, 2), (3, 0), (3, 1), (3, 2), (3, 3)])
def test_the_best_rotation_of_each_hand_is_found_even_for_flat_shapes(dim, rank):
    rng, like = np.random.default_rng(0), orthogonal(dim, 40)
    overlaps = rng.normal(size=(40, dim, rank)) @ rng.normal(size=(40, rank, dim))
    found = _core.procrustes(overlaps, like)
    expected = np.array(list(map(procrustes_by_svd, overlaps, like)))
    np.testing.assert_allclose(found @ found.mT - np.eye(dim), 0, atol=1e-13)
    np.testing.assert_allclose(np.linalg.det(found), np.linalg.det(like))
    np.testing.assert_allclose(((found - expected) * overlaps).sum(axis=(1, 2)), 0, atol=1e-12)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("dim", "n", "m"), [(2, 5, 64), (3, 33, 20), (3, 64, 70)])
def test_a_step_turns_to_fit_the_nearest_points_of_both_directions(dim, n, m):
    rng, starts = np.random.default_rng(n), orthogonal(dim, 8)
    x, y = rng.normal(size=(n, dim)), rng.normal(size=(m, dim))
    a, b = rng.dirichlet(np.ones(n)), rng.dirichlet(np.ones(m))
    rotations, costs = _core.match_closest_points(x, y, a, b, starts, 1)
    for start, rotation, cost in zip(starts, rotations, costs, strict=True):
        distances, pairs = cdist(x @ start.T, y), np.zeros((n, m))
        pairs[np.arange(n), distances.argmin(axis=1)] += a
        pairs[distances.argmin(axis=0), np.arange(m)] += b
        expected = procrustes_by_svd(y.T @ pairs.T @ x, start)
        np.testing.assert_allclose(rotation, expected, atol=1e-10)
        assert cost == pytest.approx(np.vdot(pairs, cdist(x @ expected.T, y, "sqeuclidean")))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("dim", "n_sites"), [(2, 1), (2, 9), (3, 64)])
def test_mass_gathers_at_the_centre_of_each_cell(dim, n_sites):
    rng = np.random.default_rng(n_sites)
    points, weights = 1e6 + rng.normal(size=(300, dim)), rng.dirichlet(np.ones(300))
    sites = np.vstack([points[:n_sites], np.zeros(dim)])  # the last gets nothing
    centers, masses = _core.gather_mass(points, weights, sites)
    shares = np.eye(n_sites)[cdist(points, sites).argmin(axis=1)].T * weights
    np.testing.assert_allclose(masses, shares.sum(axis=1))
    np.testing.assert_allclose(centers, shares @ points / masses[:, None], rtol=0, atol=1e-7)


@pytest.mark.parametrize("dim", [2, 3])
def test_refined_poses_cost_what_their_best_matching_does(dim):
    rng, weights = np.random.default_rng(dim), np.full(40, 1 / 40)
    x, truth = rng.exponential([3, 2, 1][:dim], (40, dim)), orthogonal(dim, 2)[0]
    x -= x.mean(axis=0)
    y = rng.permutation(x) @ truth.T
    near = procrustes_by_svd(truth + 0.1 * rng.normal(size=(dim, dim)), truth)
    starts = np.array([truth * [-1, 1, 1][:dim], near, near])
    rotations, costs = _core.refine_poses(x, y, weights, weights, starts)
    np.testing.assert_allclose(rotations[0], truth, atol=1e-9)
    assert np.linalg.det(rotations[1] @ truth) == pytest.approx(-1)
    for rotation, cost in zip(rotations, costs, strict=True):
        squared = cdist(x @ rotation.T, y, "sqeuclidean")
        assert cost == pytest.approx(squared[linear_sum_assignment(squared)].mean(), 0.01, 1e-9)


def test_poses_within_thirty_degrees_of_a_cheaper_one_are_dropped():
    turns = Rotation.from_euler("z", [[29], [0], [31], [60], [0]], degrees=True).as_matrix()
    turns[4, :, 0] *= -1
    assert _core.best_distinct(turns, np.array([2.0, 1, 3, 4, 5]), 9).tolist() == [1, 2, 4]

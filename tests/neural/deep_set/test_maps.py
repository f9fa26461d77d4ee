"""The convex networks against autograd, known maps and closed forms."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from scipy.spatial.distance import pdist

from benchmarks._known_maps import KnownMap
from monge import Cloud, ConvergenceError
from monge.neural import DeepSetLOTEmbedding
from monge.neural._deep_set.convex import gradient, potential, stack_maps

QUICK = {"n_steps": 8, "n_matchings": 1, "random_state": 0}
TRAINERS = pytest.mark.parametrize("trainer", ["regression", "minmax"])


def known_problem(dim, count, rng):
    truths = [KnownMap.draw(dim, rng) for _ in range(count)]
    clouds = [truth(rng.standard_normal((1000, dim))) for truth in truths]
    points = rng.standard_normal((4000, dim))
    return clouds, points, np.array([truth(points) for truth in truths])


def error(found, exact):
    return np.mean(np.square(found - exact).mean(axis=1).sum(1) / exact.var(axis=1).sum(1))


@pytest.mark.slow
@pytest.mark.parametrize(("dim", "most"), [(2, 0.005), (7, 0.025)])
def test_regression_recovers_known_maps_and_their_distances(dim, most, rng):
    clouds, points, exact = known_problem(dim, 8, rng)
    maps = DeepSetLOTEmbedding(random_state=0).fit(clouds).maps(clouds)
    found = np.array([one(points) for one in maps])
    assert error(found, exact) < most
    assert np.abs(pdist(found.reshape(8, -1)) / pdist(exact.reshape(8, -1)) - 1).mean() < 0.02


@pytest.mark.slow
def test_the_game_learns_what_no_affine_map_can(rng):
    truth = KnownMap(0.3 * np.eye(1), np.zeros(1), np.ones((1, 1)), np.zeros(1))
    cloud, points = truth(rng.standard_normal((2000, 1))), rng.standard_normal((4000, 1))
    (found,) = DeepSetLOTEmbedding(trainer="minmax", random_state=0).fit([cloud]).maps([cloud])
    affine = error(cloud.mean() + cloud.std() * points[None], truth(points)[None])
    assert error(found(points)[None], truth(points)[None]) < affine / 3


@TRAINERS
def test_a_map_is_the_gradient_of_a_convex_function(trainer, rng):
    clouds = [rng.lognormal(size=(50, 3))]
    maps = DeepSetLOTEmbedding(trainer=trainer, **QUICK).fit(clouds).maps(clouds)
    stack = stack_maps(maps, torch.device("cpu"), torch.float64)
    points = torch.tensor(rng.normal(0, 2, (4000, 3)), requires_grad=True)
    (expected,) = torch.autograd.grad(potential(stack, points).sum(), points)
    images = gradient(stack, points)[0]
    torch.testing.assert_close(images, expected)
    assert ((images[:2000] - images[2000:]) * (points[:2000] - points[2000:])).sum(dim=1).min() > 0
    assert min(stack["U"].min(), stack["w"].min()) >= 0


def test_gaussians_lie_at_the_distance_of_their_means_and_roots(rng):
    factors, means = rng.normal(size=(2, 3, 3)), rng.normal(size=(2, 3))
    clouds = rng.standard_normal((2, 5000, 3)) @ factors + means[:, None]
    roots = [sqrtm(factor.T @ factor) for factor in factors]
    expected = np.hypot(np.linalg.norm(means[0] - means[1]), np.linalg.norm(roots[0] - roots[1]))
    vectors = DeepSetLOTEmbedding(random_state=0).fit_transform(clouds)
    assert np.linalg.norm(vectors[0] - vectors[1]) == pytest.approx(expected, rel=0.03)


@TRAINERS
def test_a_map_follows_shifts_and_scalings_and_ignores_order_and_company(trainer, rng):
    cloud, other, points = rng.lognormal(size=(60, 2)), rng.normal(size=(35, 2)), np.eye(2)
    embedding = DeepSetLOTEmbedding(trainer=trainer, **QUICK).fit([cloud])
    alone = embedding.maps([cloud])[0](points)
    assert_array_equal(embedding.maps([rng.permutation(cloud)])[0](points), alone)
    _, in_company, moved = embedding.maps([other, cloud, 1e6 * cloud - 3e6])
    assert_allclose(in_company(points), alone, atol=1e-4)
    assert_allclose(moved(points) / 1e6 + 3, alone, atol=1e-4)


def test_weights_count_as_repeated_points(rng):
    points, counts = rng.normal(size=(30, 2)), rng.integers(4, size=30)
    clouds = [Cloud(points, counts), points.repeat(counts, axis=0), points]
    weighted, repeated, plain = DeepSetLOTEmbedding(**QUICK).fit_transform(clouds)
    assert np.linalg.norm(weighted - repeated) < 1e-3 < 0.1 < np.linalg.norm(weighted - plain)


@TRAINERS
def test_flat_clouds_and_single_points_keep_their_place(trainer, rng):
    line = np.column_stack([rng.normal(size=40), np.full(40, 5.0)])
    clouds = [line, [[1.0, 2.0]]]
    embedding = DeepSetLOTEmbedding(trainer=trainer, standardize=True, **QUICK).fit(clouds)
    flat, point = (one(embedding.reference_) for one in embedding.maps(clouds))
    assert_allclose(flat.mean(axis=0), line.mean(axis=0), atol=0.05)
    assert flat[:, 1].std() < 0.3 * flat[:, 0].std()
    assert (point == [1, 2]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 1e9}, "diverged"),
        ({"learning_rate": 1e9, "trainer": "minmax"}, "diverged"),
        ({"trainer": "dual"}, "trainer must be"),
        ({"width": 0}, "width"),
        ({"device": "abacus"}, "device 'abacus'"),
    ],
)
def test_divergence_and_bad_options_are_errors(options, message, rng):
    with pytest.raises(ConvergenceError if message == "diverged" else ValueError, match=message):
        DeepSetLOTEmbedding(**QUICK | options).fit_transform([rng.normal(size=(20, 2))])

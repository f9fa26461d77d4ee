import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from monge.datasets import make_noisy_sphere, make_noisy_swiss_roll, make_noisy_torus
from monge.manifold import intrinsic_dimension


def sphere(dimension, noise, n=2000, n_features=30):
    options = {"dimension": dimension, "n_features": n_features, "noise": noise}
    return make_noisy_sphere(n, **options, random_state=7).points


def test_the_neighbor_estimate_follows_its_formula():
    X = np.random.default_rng(0).normal(size=(200, 4))
    radii = np.sort(cdist(X, X), axis=1)[:, 1:11]
    expected = 1 / np.log(radii[:, -1:] / radii[:, :-1]).mean()
    assert intrinsic_dimension(X, n_neighbors=10) == pytest.approx(expected, rel=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize(("dimension", "inflated"), [(1, 6.3), (2, 4.7), (4, 5.4)])
def test_close_neighbors_see_the_tube_but_the_default_sees_the_manifold(dimension, inflated):
    assert intrinsic_dimension(sphere(dimension, 0)) == pytest.approx(dimension, rel=0.04)
    noisy = sphere(dimension, 0.3)
    assert intrinsic_dimension(noisy, n_neighbors=20) == pytest.approx(inflated, rel=0.06)
    assert intrinsic_dimension(noisy) == dimension


@pytest.mark.slow
def test_other_noisy_manifolds():
    assert intrinsic_dimension(sphere(1, 0.6)) == 1
    assert intrinsic_dimension(sphere(2, 0.3, n=400, n_features=300)) == 2
    for make in (make_noisy_swiss_roll, make_noisy_torus):
        assert intrinsic_dimension(make(2000, n_features=10, random_state=7).points) == 2


@pytest.mark.parametrize("n_clusters", [1, 2, 10, 30])
def test_separate_clusters_do_not_pass_for_a_line(n_clusters):
    X, _ = make_blobs(1500, 5, centers=n_clusters, random_state=0)
    assert 3.5 < intrinsic_dimension(X) <= 5


def test_copies_order_offset_and_units_change_nothing():
    X = sphere(2, 0, n=300, n_features=4)
    expected = intrinsic_dimension(X)
    for same in (np.vstack([X, X[:100]]), X[::-1], X + 1e6, X * 1e-200):
        assert intrinsic_dimension(same) == pytest.approx(expected, rel=1e-6)


def test_equidistant_points_give_a_finite_estimate():
    assert 1 <= intrinsic_dimension(np.eye(6)) <= 6


@pytest.mark.parametrize(
    ("X", "options", "name"),
    [
        (np.ones((9, 2)), {}, "X"),
        ([[0], [1], [np.nan]], {}, "X"),
        (np.eye(5), {"n_neighbors": 5}, "n_neighbors"),
        (np.eye(5), {"n_neighbors": 1}, "n_neighbors"),
    ],
)
def test_bad_arguments_are_named(X, options, name):
    with pytest.raises(ValueError, match=name):
        intrinsic_dimension(X, **options)

import numpy as np
import ot
import pytest

import monge
from tests.transport.certificates import cost_matrix
from tests.transport.problems import weights

BINS = np.linspace(-4, 4, 80)
COSTS = cost_matrix(BINS, BINS)


def gaussian(mean, deviation):
    density = np.exp(-((BINS - mean) ** 2) / (2 * deviation**2))
    return density / density.sum()


def test_scaled_translates_average_their_scales_and_shifts(rng):
    x = rng.normal(size=(60, 2))
    clouds = [x - 2, rng.permutation(3 * x + 6)]
    center = monge.barycenter(clouds, n_points=60, coefficients=[3, 1], random_state=0)
    assert monge.wasserstein(center, 1.5 * x) < 1e-12


def test_on_a_line_the_quantiles_are_averaged(rng):
    samples = rng.exponential(size=(4, 50)) * np.arange(1, 5)[:, None]
    center = monge.barycenter(samples, n_points=25, random_state=0)
    expected = np.sort(samples).reshape(4, 25, 2).mean(axis=(0, 2))
    np.testing.assert_allclose(np.sort(center.points[:, 0]), expected)


def test_weighted_clouds_reach_the_fixed_point_of_pot(rng):
    clouds = [monge.Cloud(rng.normal(size=(n, 3)), weights(rng, n)) for n in (30, 41, 17)]
    start = rng.normal(size=(12, 3))
    center = monge.barycenter(clouds, n_points=12, init=start, tol=0)
    expected = ot.lp.free_support_barycenter(
        [cloud.points for cloud in clouds], [cloud.weights for cloud in clouds], start, stopThr=0
    )
    np.testing.assert_allclose(center.points, expected, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("debias", [True, False])
def test_histograms_agree_with_pot(instruction_set, rng, debias):
    histograms = np.stack([weights(rng, 12) for _ in range(3)])
    costs, shares = cost_matrix(range(12), range(12)), np.array([0.2, 0.5, 0.3])
    peer = ot.bregman.barycenter_debiased if debias else ot.bregman.barycenter
    # POT's default method starts from an unweighted mean, and so misses with unequal coefficients.
    expected = peer(histograms.T, costs, 0.8, shares, method="sinkhorn_log", stopThr=1e-12)
    center = monge.histogram_barycenter(
        histograms, costs, epsilon=0.8, coefficients=shares, debias=debias, tol=1e-10
    )
    np.testing.assert_allclose(center, expected, atol=1e-8)


@pytest.mark.parametrize("epsilon", [0.3, 0.02])
@pytest.mark.parametrize("debias", [True, False])
def test_only_plain_entropy_blurs_gaussians(epsilon, debias):
    histograms = 5 * np.stack([gaussian(-1.5, 0.4), gaussian(1.5, 0.4)])
    center = monge.histogram_barycenter(histograms, COSTS, epsilon=epsilon, debias=debias)
    variance = 0.16 if debias else 0.16 + epsilon / 2
    assert np.abs(center / 5 - gaussian(0, variance**0.5)).sum() < 5e-3


def test_a_miss_and_bad_histograms_are_loud():
    histograms = np.stack([gaussian(-2, 0.3), gaussian(1, 0.6)])
    with pytest.raises(monge.ConvergenceError):
        monge.histogram_barycenter(histograms, COSTS, epsilon=0.01, max_iter=2)
    with pytest.raises(ValueError, match="equal totals"):
        monge.histogram_barycenter(histograms * [[1], [2]], COSTS, epsilon=0.1)
    with pytest.raises(ValueError, match="symmetric"):
        monge.histogram_barycenter(histograms, np.triu(COSTS), epsilon=0.1)

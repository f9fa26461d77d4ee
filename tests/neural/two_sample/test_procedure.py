from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import binom
from torch import nn

from monge import Cloud, ConvergenceError
from monge.datasets import make_four_blobs, make_hard_mixture
from monge.io import load_model, save_model
from monge.neural import two_sample_test

X, Y = np.random.default_rng(0).normal(size=(2, 60, 3))
SHIFTED = Y + np.array([2, 0, 0])
QUICK = {"n_steps": 10, "n_permutations": 39}


def assert_level(pvalues):
    """At a level that a few runs can tell from a test that mostly rejects."""
    assert np.sum(np.array(pvalues) <= 0.2) <= binom.ppf(0.999, len(pvalues), 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["network", "ntk"])
def test_the_level_holds_in_100_dimensions_of_any_scale_with_unequal_sizes(method):
    samples = np.random.default_rng(1).normal(size=(60, 50, 100)) * np.geomspace(1e-8, 1e8, 100)
    assert_level(
        [
            two_sample_test(rows[:35], rows[35:], method=method, random_state=seed, **QUICK).pvalue
            for seed, rows in enumerate(samples)
        ]
    )


@pytest.mark.slow
def test_dependent_rows_need_their_groups():
    rng = np.random.default_rng(2)
    labels = np.arange(64) // 8
    studies = rng.normal(size=(30, 2, 8, 1, 3)) + 0.3 * rng.normal(size=(30, 2, 8, 8, 3))

    def pvalues(groups, count):
        samples = studies.reshape(30, 2, 64, 3)[:count]
        return [
            two_sample_test(*s, groups=groups, random_state=rng, **QUICK).pvalue for s in samples
        ]

    assert_level(pvalues((labels, labels + 8), 30))
    assert max(pvalues(None, 5)) <= 0.1


def test_pairing_finds_a_shift_that_is_small_beside_the_differences_between_subjects():
    rng = np.random.default_rng(3)
    x, y = (rng.normal(size=(16, 1, 2)) + 0.1 * rng.normal(size=(2, 16, 20, 2))).reshape(2, -1, 2)
    labels = np.arange(320) // 20
    paired = two_sample_test(x, y + 0.2, groups=(labels, labels), random_state=0)
    assert paired.pvalue < 0.01
    assert set(labels[paired.held_out[0]]).isdisjoint(labels[~paired.held_out[1]])
    assert two_sample_test(x, y + 0.2, groups=(labels, labels + 16), random_state=0).pvalue > 0.2


@pytest.mark.slow
def test_the_network_finds_the_hard_mixture():
    x, y = make_hard_mixture(random_state=0)
    assert np.abs(np.cov(x.T) - np.cov(y.T)).max() < 0.08
    result = two_sample_test(x, y, kernels=False, n_permutations=199, random_state=0)
    assert result.pvalue == 1 / 200
    assert result.statistic_by_time[0] < 3 < result.statistic_by_time[-1]


@pytest.mark.slow
def test_kernels_find_the_wider_blob_and_their_witness_points_at_it():
    result = two_sample_test(*make_four_blobs(800, random_state=0), random_state=0)
    assert (result.pvalue, result.decided_by) == (0.002, "kernels")
    center, rim = result.witness([[-20, -20], [-20, -23.5]])
    assert center > 0.15
    assert rim < -0.15


@pytest.mark.parametrize("method", ["network", "ntk"])
def test_the_witness_estimates_the_contrast_of_the_densities(method):
    rng = np.random.default_rng(4)
    x, y = rng.normal(1, size=900), rng.normal(-1, size=500)
    result = two_sample_test(x, y, method=method, kernels=False, random_state=0)
    grid = np.linspace(-2, 2, 21)
    assert np.abs(result.witness(grid) - np.tanh(grid)).mean() < 0.15
    assert [held.sum() for held in result.held_out] == [450, 250]


def test_the_witness_of_a_wide_kernel_is_not_flattened():
    x, y = np.random.default_rng(6).normal(size=(2, 400, 3))
    labels = np.arange(400) % 4
    y[:, 0] += 2
    result = two_sample_test(x, y, groups=(labels, labels + 4), random_state=0)
    assert result.decided_by == "kernels"
    assert np.abs(result.witness(X) - np.tanh(1 - X[:, 0])).mean() < 0.25


def test_units_and_one_wild_value_change_nothing():
    usual = two_sample_test(X, SHIFTED, random_state=0)
    scale = np.array([1e-9, 1e200, 3])
    rescaled = two_sample_test((X + 50) * scale, (SHIFTED + 50) * scale, random_state=0)
    assert rescaled.statistic == pytest.approx(usual.statistic, rel=1e-3)
    np.testing.assert_allclose(rescaled.witness((X + 50) * scale), usual.witness(X), atol=1e-3)
    wild = np.vstack([SHIFTED, [1e9, 0, 0]])
    assert two_sample_test(X, wild, random_state=0).pvalue == usual.pvalue == 0.002


@pytest.mark.parametrize("method", ["network", "ntk"])
def test_constant_data_give_no_evidence(method):
    result = two_sample_test(np.full((30, 2), 0.1), np.full((20, 2), 0.1), method=method)
    assert (result.pvalue, result.statistic) == (1, 0)


def test_too_few_groups_are_reported_and_four_a_side_can_just_reject():
    labels = np.arange(60)
    with pytest.warns(UserWarning, match="about 1/10 or more"):
        few = two_sample_test(X, Y + 9, groups=(labels % 3, labels % 3 + 3), random_state=0)
    assert few.pvalue == pytest.approx(1 / 10, abs=0.03)
    enough = two_sample_test(X, Y + 9, groups=(labels % 4, labels % 4 + 4), random_state=0)
    assert enough.pvalue == pytest.approx(1 / 35, abs=0.015)


@pytest.mark.slow
def test_an_own_network_takes_images_repeats_saves_and_is_left_alone(tmp_path):
    x, y = np.random.default_rng(5).normal(size=(2, 80, 1, 4, 4))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = nn.Sequential(nn.Conv2d(1, 4, 3), nn.Dropout(), nn.Flatten(), nn.Linear(16, 1))
    weight, stream = network[0].weight.clone(), torch.get_rng_state()
    options = {"network": network, "kernels": False, "random_state": 0}
    with torch.no_grad():
        first, second = (two_sample_test(x, y + 1, **options) for _ in range(2))
    assert first.pvalue == 0.001
    assert first.statistic == second.statistic
    assert torch.equal(network[0].weight, weight)
    assert torch.equal(torch.get_rng_state(), stream)
    save_model(first, tmp_path / "test.safetensors")
    loaded = load_model(tmp_path / "test.safetensors")
    np.testing.assert_array_equal(loaded.witness(x), first.witness(x))
    assert two_sample_test(x, y + 1, learning_rate=1e-12, **options).pvalue == 1


def test_saved_results_keep_opening():
    results, witnessed = load_model(Path(__file__).with_name("results.safetensors"))
    assert [result.decided_by for result in results] == ["network", "network", "kernels"]
    for result, values in zip(results, witnessed, strict=True):
        np.testing.assert_allclose(result.witness(X), values, atol=1e-4)
        assert result.pvalue < 0.05
        assert result.witness(X).mean() - result.witness(SHIFTED).mean() > 0.3


@pytest.mark.parametrize("n_steps", [1, 20])
def test_divergence_is_an_error_and_not_a_discovery(n_steps):
    network = nn.Sequential(nn.Linear(3, 8), nn.Linear(8, 1))
    with pytest.raises(ConvergenceError, match="diverged"):
        two_sample_test(X, Y, network=network, learning_rate=1e30, n_steps=n_steps)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y[:, :2], {}, r"rows of y have shape \(2,\)"),
        (Y[:1], {}, "y needs 2 rows"),
        (Y[:0], {}, "y must have shape"),
        (Y * np.nan, {}, "y contains NaN"),
        (Y * 1e30, {"standardize": False}, "too large"),
        (Cloud(Y, np.arange(60)), {}, "y has unequal weights"),
        (pd.DataFrame(Y, columns=list("bac")), {}, "y has the columns"),
        (Y, {"groups": np.arange(120)}, "groups must be a pair"),
        (Y, {"groups": (range(60), range(59))}, r"groups\[1\] must label each"),
        (Y, {"groups": (range(60), [0] * 60)}, "y needs 2 groups"),
        (Y, {"groups": (range(60), [pd.NA, *range(59)])}, "missing label"),
        (Y, {"groups": (range(60), np.full(60, np.nan))}, "missing label"),
        (Y, {"method": "mmd"}, "method must be"),
        (Y, {"method": "ntk", "network": nn.Linear(3, 1)}, "network is for"),
        (Y, {"network": nn.Linear(3, 2)}, "one number a row"),
        (Y, {"network": nn.ReLU()}, "no trainable"),
        (Y, {"train_fraction": 1}, "train_fraction"),
        (Y, {"n_permutations": 0}, "n_permutations"),
        (Y, {"device": "abacus"}, "device 'abacus' cannot be used"),
    ],
)
def test_bad_arguments_are_named(y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        two_sample_test(pd.DataFrame(X, columns=list("abc")), y, **options)

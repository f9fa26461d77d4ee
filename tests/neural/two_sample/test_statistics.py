"""The parts of the test against formulas written out in full."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import permutation_test

from monge.neural._two_sample import kernels
from monge.neural._two_sample.calibration import calibrate, calibrate_scores
from monge.neural._two_sample.design import make_design


def test_one_time_gives_the_exact_permutation_pvalue(rng):
    scores = rng.normal(size=12) + np.repeat([0.8, 0], [5, 7])
    exact = permutation_test(
        (scores[:5], scores[5:]), lambda a, b: a.mean() - b.mean(), alternative="greater"
    )
    design, _ = make_design(None, 5, 7, rng)
    found = calibrate_scores(scores[:, None], design, 50_000, rng)
    assert found.pvalue == pytest.approx(exact.pvalue, abs=0.005)


@pytest.mark.slow
def test_choosing_the_best_time_keeps_the_level_where_the_first_significant_one_does_not(rng):
    design, _ = make_design(None, 50, 50, rng)
    jointly, naively = [], []
    for _ in range(2000):
        scores = rng.normal(size=(100, 10)).cumsum(axis=1)
        found = calibrate_scores(scores, design, 99, rng)
        jointly.append(found.pvalue <= 0.05)
        naively.append(found.z.max() > 1.645)
    assert 0.035 <= np.mean(jointly) <= 0.065
    assert np.mean(naively) > 0.1


def test_the_pvalues_of_all_labellings_are_uniform(rng):
    signs = [np.isin(range(8), chosen) - 0.5 for chosen in combinations(range(8), 4)]
    statistics = np.array(signs) @ rng.normal(size=(8, 5))
    pvalues = [calibrate(np.roll(statistics, -row, axis=0)).pvalue for row in range(70)]
    np.testing.assert_allclose(np.sort(pvalues), np.arange(1, 71) / 70)


def test_round_off_is_no_evidence(rng):
    design, _ = make_design(None, 50, 50, rng)
    assert calibrate_scores(1e-6 * design.signs[:, None], design, 99, rng).pvalue == 1


@pytest.mark.parametrize("group_size", [1, 3])
def test_kernel_statistics_are_the_unbiased_mmd_between_groups(group_size, rng):
    n, m = 6, 9
    points = rng.normal(size=((n + m) * group_size, 3))
    labels = np.arange(n + m).repeat(group_size)
    groups = np.split(labels, [n * group_size])
    design, units = make_design(groups, *map(len, groups), rng)
    kernel = np.exp(-cdist(points, points, "sqeuclidean") / (2 * 1.3**2))
    kernel = kernel.reshape(n + m, group_size, n + m, group_size).mean(axis=(1, 3))
    np.fill_diagonal(kernel, 0)
    factors = np.array([1 / (n * (n - 1)), 1 / (m * (m - 1)), 2 / (n * m)])
    expected = factors @ [kernel[:n, :n].sum(), kernel[n:, n:].sum(), -kernel[:n, n:].sum()]
    found = kernels.discrepancies(points, units, design, np.array([1.3]), 1, rng)[0, 0]
    assert found / 4 * factors.sum() == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_blocks_of_tied_rows_keep_the_level_and_still_see_a_difference(monkeypatch, rng):
    monkeypatch.setattr(kernels, "_MOST_PAIRS", 70**2)
    design, units = make_design(None, 60, 60, rng)

    def pvalue(points):
        found = kernels.discrepancies(points, units, design, np.array([0.3, 1]), 39, rng)
        return calibrate(found).pvalue

    null = [pvalue(rng.integers(3, size=(120, 2)).astype(float)) for _ in range(400)]
    assert 0.02 <= np.mean(np.array(null) <= 0.05) <= 0.08
    assert pvalue(rng.normal(size=(120, 2)) * np.repeat([1, 3], 60)[:, None]) == 1 / 40


def test_partners_only_swap_and_are_split_together(rng):
    design, units = make_design((list("aabcdex"), list("edcbayz")), 7, 7, rng)
    names = np.array(list("aabcdexedcbayz"))
    rows, sizes = units.rows(design.units)
    unit_names = names[rows[sizes.cumsum() - 1]]
    signs = np.vstack(list(design.labellings(2000, rng)))
    for name in "abcde":
        assert not signs[:, unit_names == name].sum(axis=1).any()
    assert len(np.unique(signs, axis=0)) == design.count_labellings(1000) == 2**5 * 3
    train, held_out = (set(names[units.rows(part.units)[0]]) for part in design.split(0.5, rng))
    assert not train & held_out
    assert train | held_out == set(names)

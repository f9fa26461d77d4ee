"""The tests of abundance and shifts, against statsmodels and on studies with no effect."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

from monge.analysis._linear_model import LinearModel
from monge.analysis.findings._populations.control import control_first
from monge.analysis.findings._populations.differences import abundance_tests, q_values, shift_tests
from monge.analysis.findings._populations.moderated import fit, moderate
from tests.analysis.synthetic import design_of

ROWS = np.arange(24)


def unmoderated(design, values):
    return moderate(fit(LinearModel.of(design), values), np.empty((values.shape[1], 0)))


def test_effects_are_those_of_least_squares_with_the_larger_of_two_errors(rng):
    treated, batches, age = (ROWS < 7).astype(int), ROWS % 3, rng.normal(size=(24, 1))
    design = design_of(treated, 2, ROWS, batches=batches, covariates={"age": age})
    values = rng.normal(size=(24, 6)) * np.where(treated, 2, 1)[:, None] ** np.linspace(-1, 1, 6)
    found, columns = unmoderated(design, values), np.c_[treated, age, np.eye(3)[batches]]
    for k, column in enumerate(values.T):
        fits = [
            sm.OLS(column, columns).fit(cov_type=kind, use_t=True) for kind in ("nonrobust", "HC2")
        ]
        wider = max(fits, key=lambda one: one.bse[0])
        expected = wider.params[0], *wider.conf_int()[0], wider.pvalues[0]
        assert_allclose([found.effect[k], found.low[k], found.high[k], found.p[k]], expected)


def test_pairs_give_the_paired_t_test(rng):
    values = rng.normal(size=(24, 3)) + 10 * rng.normal(size=(12, 3))[ROWS // 2]
    found = unmoderated(design_of(ROWS % 2, 2, ROWS // 2), values)
    assert_allclose(found.p, stats.ttest_rel(values[1::2], values[::2]).pvalue)


def test_the_samples_of_one_subject_count_once(rng):
    values = rng.normal(size=(24, 3))
    means = values.reshape(8, 3, 3).mean(axis=1)
    found = unmoderated(design_of(ROWS // 12, 2, ROWS // 3), values)
    assert_allclose(found.p, stats.ttest_ind(means[4:], means[:4]).pvalue)


def test_of_several_classes_the_farthest_from_control_is_given(rng):
    values = rng.normal(0, 0.1, (24, 2)) + np.array([[0, 0], [1, -3], [2, 1]])[ROWS % 3]
    found = unmoderated(design_of(ROWS % 3, 3, ROWS), values)
    assert_allclose([found.contrast, found.effect], [[1, 0], [2, -3]], atol=0.15)
    assert (found.p < 1e-15).all()


def test_a_batch_that_is_the_label_leaves_nothing_to_test(rng):
    design = design_of(ROWS % 2, 2, ROWS, batches=ROWS % 2)
    assert np.isnan(unmoderated(design, rng.normal(size=(24, 2))).p).all()


def test_moderation_keeps_its_level_and_adds_power_with_three_against_three(rng):
    trend = rng.normal(size=20_000)
    values = rng.normal(size=(6, 20_000)) * np.exp(trend) * np.sqrt(8 / rng.chisquare(8, 20_000))
    values[3:, :2000] += 5 * np.exp(trend[:2000])
    design = design_of(ROWS[:6] // 3, 2, ROWS[:6])
    p = moderate(fit(LinearModel.of(design), values), trend[:, None]).p
    assert np.mean(p[2000:] < 0.01) == pytest.approx(0.01, abs=0.003)
    assert np.mean(p[:2000] < 0.001) > 2 * np.mean(
        stats.ttest_ind(values[:3], values[3:]).pvalue[:2000] < 0.001
    )


def test_unequal_numbers_of_cells_are_no_effect(rng):
    totals = np.where(ROWS % 2, 700, 7000)
    counts = rng.poisson(totals[:, None] * np.geomspace(3e-4, 1e-2, 4000)).astype(float)
    found = abundance_tests(design_of(ROWS % 2, 2, ROWS), counts, totals)
    assert abs(found.effect.mean()) < 0.01
    assert np.mean(found.p < 0.05) < 0.075


def test_the_effect_is_the_log2_ratio_of_shares():
    totals = 10_000 * (1 + ROWS % 5)
    counts = (totals * np.where(ROWS % 2, 0.08, 0.01) * (1 + ROWS // 2 / 100))[:, None]
    found = abundance_tests(design_of(ROWS % 2, 2, ROWS), counts, totals)
    assert found.effect == pytest.approx([3], abs=0.02)


def test_a_shift_is_tested_on_the_samples_that_have_the_population(rng):
    counts, means = np.full((24, 2), 50.0), rng.normal(size=(24, 2, 2))
    counts[:4, 0], counts[1::2, 1], means[..., 1] = 0, 0, 0
    design = design_of(ROWS % 2, 2, ROWS)
    p = shift_tests(design, counts, means * counts[..., None], np.ones((2, 2))).p
    assert p[0, 0] == pytest.approx(stats.ttest_ind(means[5::2, 0, 0], means[4::2, 0, 0]).pvalue)
    assert np.isnan(p.ravel()[1:]).all()  # a constant marker; a population that one class lacks


def test_two_families_share_the_false_discovery_rate(rng):
    one, other = rng.random(30) ** 4, np.append(rng.random(9), np.nan)
    q, other_q = q_values(one, other)
    assert list(q < 0.05) == list(multipletests(one, 0.025, "fdr_bh")[0])
    assert np.isnan(other_q[-1])
    assert_allclose(q_values(one, other * np.nan)[0], multipletests(one, method="fdr_bh")[1])


@pytest.mark.parametrize(
    ("classes", "given", "control"),
    [
        (["BCR-XL", "Reference"], None, "Reference"),
        (["stim", "unstim"], None, "unstim"),
        (["COVID", "Healthy donor"], None, "Healthy donor"),
        (["HD", "WT"], None, "WT"),
        (["low dose", "vehicle"], None, "vehicle"),
        (["COVID", "HD"], None, "HD"),
        (["a", "pregnant"], None, "a"),
        (["a", "control"], "A", "a"),
        (["0", "1"], 1, "1"),
    ],
)
def test_the_control_is_named_or_recognised(classes, given, control):
    design = design_of(ROWS % 2, 2, ROWS)
    design.classes[:] = classes
    ordered = control_first(design, given)
    assert ordered.classes[0] == control
    assert [ordered.classes[code] for code in ordered.values[:2]] == classes

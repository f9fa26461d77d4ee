import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from monge.analysis._linear_model import LinearModel
from monge.analysis.findings._variance import variance_table
from monge.study._design import standardized
from tests.analysis.synthetic import design_of


def relabellings(design):
    model = LinearModel.of(design)
    values = model.averaged(design.values).round()
    return values[model.permutations(300, 0)[:, model.units]]


def test_permutations_keep_one_label_for_each_subject():
    groups = np.repeat(range(6), [1, 2, 3, 1, 2, 3])
    drawn = relabellings(design_of(groups % 2, 2, groups))
    assert all(len(set(zip(groups, values, strict=True))) == 6 for values in drawn)
    assert len(np.unique(drawn, axis=0)) == 20  # six choose three


def test_permutations_keep_pairs_and_batches():
    drawn = relabellings(design_of(np.arange(8) // 4, 2, np.arange(8) % 4))
    assert (drawn[:, :4] != drawn[:, 4:]).all() and len(np.unique(drawn, axis=0)) == 2**4
    values, plates = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.arange(8) // 4
    drawn = relabellings(design_of(values, 2, np.arange(8), batches=plates))
    assert (drawn[:, :4].sum(axis=1) == 1).all() and len(np.unique(drawn, axis=0)) == 4 * 4


def test_a_paired_effect_is_the_paired_t_test(rng):
    y = rng.normal(size=(12, 3))
    found = LinearModel.of(design_of(np.arange(12) // 6, 2, np.arange(12) % 6)).effects(y)
    expected = stats.ttest_rel(y[6:], y[:6])
    np.testing.assert_allclose(found.p, expected.pvalue)
    np.testing.assert_allclose((found.estimates / found.errors)[0], expected.statistic)


def test_the_variance_table_is_the_sum_of_statsmodels_anovas(rng):

    facts = pd.DataFrame({"label": np.arange(30) % 3, "batch": rng.integers(4, size=30)})
    facts["age"] = rng.normal(facts["label"])
    y = rng.normal(facts[["label", "age", "batch"]].to_numpy() * [1, 0.5, 0])
    fits = (ols("y ~ C(label) + age + C(batch)", facts.assign(y=one)).fit() for one in y.T)
    sums = sum(anova_lm(fit, typ=2) for fit in fits).loc[
        ["C(label)", "age", "C(batch)", "Residual"]
    ]
    more = {
        "batches": facts["batch"].to_numpy(),
        "covariates": {"age": standardized(facts["age"].to_numpy())},
    }
    table = pd.DataFrame(
        variance_table(y, design_of(facts["label"].to_numpy(), 3, np.arange(30), **more), 999, 0)
    )
    assert table["term"].tolist() == ["label", "age", "batch", "residual"]
    np.testing.assert_allclose(table["df"], sums["df"] / 3)
    np.testing.assert_allclose(table["share"], sums["sum_sq"] / (30 * y.var(axis=0).sum()))
    squares = (sums["sum_sq"] / sums["df"]).to_numpy()
    np.testing.assert_allclose(table["f"][:3], squares[:3] / squares[3])
    # With round noise, the summed statistic follows F with the summed degrees of freedom.
    exact = stats.f.sf(table["f"][:3], sums["df"][:3], sums["df"].iloc[3])
    np.testing.assert_allclose(table["p"][:3], exact, atol=0.05)


def test_in_pairs_a_column_that_no_pair_differs_in_is_tested_between_them(rng):
    donors, age = np.arange(16) // 2, standardized(np.arange(16) // 2 * 1.0)
    y = rng.normal(age[:, 0] + np.arange(16) % 2)[:, None]
    design = design_of(np.arange(16) % 2, 2, donors, covariates={"age": age})
    label, by_age, *_ = variance_table(y, design, 99, 0)
    assert label.f == pytest.approx(stats.ttest_rel(y[::2, 0], y[1::2, 0]).statistic ** 2)
    line = stats.linregress(age[::2, 0], y.reshape(8, 2).mean(axis=1))
    assert by_age.f == pytest.approx((line.slope / line.stderr) ** 2)

"""The test on data frames with gaps, categories and dates."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import mannwhitneyu

from monge.io import load_model, save_model
from monge.neural import two_sample_test

QUICK = {"method": "ntk", "n_permutations": 199, "random_state": 0}


def people(seed, n=120):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "name": [f"person {seed}.{row}" for row in range(n)],
            "pay": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "home": rng.choice(["own", "rent", "other", None], n),
            "since": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(365, size=n), "D"),
        }
    )


CHANGES = {
    "gaps": lambda y: y.assign(pay=y.pay.mask(y.index < 50)),
    "category": lambda y: y.assign(home=y.home.replace("own", "boat")),
    "dates": lambda y: y.assign(since=y.since + pd.Timedelta(days=100)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_change_is_found_and_witnessed(change):
    x, y = people(0), CHANGES[change](people(1))
    result = two_sample_test(x, y, **QUICK)
    assert result.pvalue == 0.01
    scores = result.witness(people(2)), result.witness(CHANGES[change](people(3)))
    assert mannwhitneyu(*scores, alternative="greater").pvalue < 0.001


@pytest.mark.slow
def test_the_level_holds():
    pvalues = [
        two_sample_test(people(seed, 25), people(seed + 1000, 15), **QUICK).pvalue
        for seed in range(60)
    ]
    assert np.mean(np.less_equal(pvalues, 0.2)) < 0.3 and np.mean(pvalues) > 0.45


def test_the_type_that_holds_a_column_does_not_matter(tmp_path):
    x, y = people(0), people(1)
    expected = two_sample_test(x, y, **QUICK)
    retyped = y.astype({"pay": "Float64", "home": "category", "since": str})
    polars = pl.DataFrame(y.astype(object).where(y.notna(), None).to_dict("list"))
    for other in (retyped, polars):
        assert two_sample_test(x, other, **QUICK).statistic == pytest.approx(expected.statistic)
    save_model(expected, tmp_path / "result.safetensors")
    loaded = load_model(tmp_path / "result.safetensors")
    np.testing.assert_allclose(loaded.witness(polars), expected.witness(y))


def test_a_column_of_two_kinds_is_named():
    with pytest.raises(ValueError, match="'pay' holds numbers in x, but text in y"):
        two_sample_test(people(0), people(1).assign(pay="high"))

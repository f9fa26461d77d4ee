"""The repair of continuous columns, judged on rows that it was not fitted on."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.linalg import sqrtm
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from monge.io import load_model, save_model
from monge.tables import OTClean


def draw(make, seed, n=3000):
    rng = np.random.default_rng(seed)
    group = rng.random(n) < 0.3
    return pd.DataFrame({"group": group, **make(group, *rng.normal(size=(3, n)))})


def repaired(make, right, given=(), left="group", **settings):
    cleaner = OTClean(left, right, given, random_state=0, **settings).fit(draw(make, 0))
    assert cleaner.solver_ == "map"
    new = draw(make, 1)
    return new, cleaner.transform(new)


def test_normal_groups_get_the_known_map():
    new, fixed = repaired(lambda g, a, b, c: {"pay": np.where(g, 3 + 2 * a, a)}, "pay")
    assert fixed[~new.group].equals(new[~new.group])
    assert np.abs(fixed.pay - (new.pay - 3) / 2)[new.group].mean() < 0.08


def test_a_difference_in_how_columns_go_together_is_removed():
    def opposed(g, a, b, c):
        return {"a": a, "b": np.where(g, -0.8, 0.8) * a + 0.6 * b}

    _, fixed = repaired(opposed, ["a", "b"])
    assert fixed[fixed.group].a.corr(fixed.b) == pytest.approx(0.8, abs=0.06)


def test_a_change_of_correlation_is_shared_among_the_columns():
    def pair(g, a, b, c):
        return {"a": a, "b": np.where(g, b, 0.8 * a + 0.6 * b)}

    new, fixed = repaired(pair, ["a", "b"])
    # From the identity, the optimal map between Gaussians is the root of the covariance.
    expected = new.loc[new.group, ["a", "b"]].to_numpy() @ sqrtm([[1, 0.8], [0.8, 1]])
    assert np.abs(fixed.loc[new.group, ["a", "b"]] - expected).mean().max() < 0.1


def test_many_scores_of_few_values_are_repaired_on_new_rows():
    def scores(g, a, b, c):
        own = np.array([a, b, c, a * b, b * c]) + 0.6 * g
        return dict(zip("vwxyz", (5 + 2 * own).round().clip(0, 10), strict=True))

    new, fixed = repaired(scores, list("vwxyz"))
    before, after = (
        roc_auc_score(new.group, one[list("vwxyz")].sum(axis=1)) for one in (new, fixed)
    )
    assert before > 0.75 and after == pytest.approx(0.5, abs=0.03)


def test_what_a_continuous_given_column_explains_stays():
    def explained(g, a, b, c):
        return {"years": a + g, "pay": 2 * (a + g) + 1.5 * g + b}

    new, fixed = repaired(explained, "pay", "years")
    assert (new.pay - fixed.pay)[new.group].mean() == pytest.approx(1.5, abs=0.15)


def test_a_continuous_column_can_be_hidden():
    new, fixed = repaired(lambda g, a, b, c: {"age": a, "pay": a + b}, "pay", left="age")
    assert abs(fixed.pay.corr(fixed.age)) < 0.06
    assert fixed.pay.corr(new.pay - new.age) > 0.97


def mixed(g, a, b, c):
    return {
        "debt": np.maximum(0, 100 * (a + g)).astype(np.int32),
        "pay": np.where(b > 1.5 - g, np.nan, c + g).astype(np.float32),
        "home": np.where(c > g, "own", "rent"),
    }


def test_zeros_gaps_and_categories_are_matched_too():
    new, fixed = repaired(mixed, ["debt", "pay", "home"])
    assert fixed.dtypes.equals(new.dtypes)
    signs = fixed.assign(zero=fixed.debt == 0, gap=fixed.pay.isna(), own=fixed.home == "own")
    assert np.ptp(signs.groupby("group")[["zero", "gap", "own"]].mean(), axis=0).max() < 0.06
    for name in ("debt", "pay"):
        assert ks_2samp(*(one.dropna() for _, one in fixed.groupby("group")[name])).statistic < 0.07


def test_correlations_are_matched_past_gaps_and_given_columns_and_saved(tmp_path):
    def gappy(g, a, b, c):
        return {"years": c, "a": np.where(b > 2, np.nan, a + c), "b": np.where(g, b, a + b / 2) + c}

    table, new = draw(gappy, 0), draw(gappy, 1)
    cleaner = OTClean("group", ["a", "b"], "years", random_state=0).fit(table)
    fixed = cleaner.transform(new)
    correlations = [
        (one.a - one.years).corr(one.b - one.years) for _, one in fixed.groupby("group")
    ]
    assert np.ptp(correlations) < 0.1 and fixed.years.equals(new.years)
    save_model(cleaner, tmp_path / "model.safetensors")
    assert load_model(tmp_path / "model.safetensors").transform(new).equals(fixed)


@pytest.mark.parametrize("kind", ["pandas", "zoned", "polars"])
def test_dates_are_repaired_as_their_day_numbers_are(kind):
    def days(g, a, b, c):
        return {"hired": np.where(b < 2, (300 * (a + g)).round(), np.nan)}

    def dated(table):
        hired = pd.to_datetime(table.hired.to_numpy().astype("M8[D]"), utc=kind == "zoned")
        if kind == "polars":
            return pl.DataFrame({"group": table.group.tolist(), "hired": hired.to_numpy("M8[D]")})
        return table.assign(hired=hired)

    new, expected = repaired(days, "hired")
    fixed = (
        OTClean("group", "hired", random_state=0).fit(dated(draw(days, 0))).transform(dated(new))
    )
    assert fixed["hired"].dtype == dated(new)["hired"].dtype
    found, wanted = (pd.to_datetime(one["hired"].to_list()) for one in (fixed, dated(expected)))
    assert abs(found - wanted).mean() < pd.Timedelta(days=2)
    assert (new.hired - expected.hired)[new.group].mean() > 250


def test_a_date_that_stands_for_no_end_is_the_latest():
    def ends(g, a, b, c):
        days = [date(2020, 1, 1) + timedelta(round(300 * one)) for one in a + g]
        return {"end": np.where(a + g > 1.5, date.max, days)}

    _, fixed = repaired(ends, "end")
    assert np.ptp((fixed.end == date.max).groupby(fixed.group).mean()) < 0.05


def test_a_partial_repair_moves_its_share_of_the_rows():
    new, fixed = repaired(lambda g, a, b, c: {"pay": a + 2 * g}, "pay", strength=0.4)
    assert (new.pay != fixed.pay)[new.group].mean() == pytest.approx(0.4, abs=0.05)


def test_unknown_groups_and_categories_are_left_and_reported():
    table = draw(mixed, 0, 500).astype({"group": str})
    cleaner = OTClean("group", ["pay", "home"], random_state=0).fit(table)
    new = pd.DataFrame(
        {"group": ["?", "True", "True"], "pay": 99.0, "home": ["own", "boat", "own"]}
    )
    repair = cleaner.repair(new)
    assert list(repair.unseen) == [0, 1] and repair.table.home[1] == "boat"
    assert repair.table.pay[0] == 99 and not (repair.table.pay[1:] > table.pay.max()).any()
    assert cleaner.transform(new[:0]).shape == (0, 3)


def test_a_saved_map_and_polars_give_the_same_rows(tmp_path):
    table = draw(mixed, 0, 500)
    cleaner = OTClean("group", ["debt", "pay", "home"], random_state=0).fit(table)
    assert cleaner.dependence_after_ < cleaner.dependence_before_ / 10
    save_model(cleaner, tmp_path / "model.safetensors")
    assert (
        load_model(tmp_path / "model.safetensors").transform(table).equals(cleaner.transform(table))
    )
    other = pl.DataFrame(table.to_dict("list"))
    fixed = cleaner.transform(other)
    assert fixed.schema == other.schema
    assert np.corrcoef(fixed["debt"], cleaner.transform(table).debt)[0, 1] > 0.9


def test_a_table_whose_states_are_all_common_keeps_the_exact_plan():
    table = draw(lambda g, a, b, c: {"age": (5 * a + g).round()}, 0)
    assert OTClean("group", "age").fit(table).solver_ == "exact"

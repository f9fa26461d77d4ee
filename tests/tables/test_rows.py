"""What a repair does to a user's table."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from monge.io import load_model, save_model
from monge.tables import OTClean, conditional_mutual_information


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    sex, job = rng.integers(2, size=4000), rng.integers(3, size=4000)
    return pd.DataFrame(
        {
            "note": [f"={n}" for n in range(4000)],
            "sex": np.array(["f", "m"])[sex],
            "job": job.astype(np.int8),
            "level": rng.binomial(2, 0.2 + 0.3 * sex + 0.1 * job),
            "pay": rng.normal(sex + job).astype(np.float32),
        },
        index=rng.integers(100, size=4000),
    )


def dependence(table, right="level", **options):
    return conditional_mutual_information(table, "sex", right, "job", **options)


TYPES = {
    "int16": lambda s: s.astype("int16"),
    "text": lambda s: s.astype(str),
    "bool": lambda s: s > 0,
    "gaps": lambda s: s.where(s > 0),
    "nullable": lambda s: s.where(s > 0).astype("Int64"),
    "text with gaps": lambda s: s.astype(str).where(s > 0),
    "category": lambda s: s.astype(pd.CategoricalDtype([2, 7, 0, 1])),
    "dates": lambda s: pd.to_datetime(s, unit="D", utc=True),
    "months": lambda s: pd.to_datetime(40 * s, unit="D").dt.to_period("M"),
    "waits": lambda s: pd.to_timedelta(s, unit="h"),
    "ranges": lambda s: pd.cut(s, [-1, 0, 1, 2]),
}


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("role", ["level", "job"])
def test_a_saved_repair_does_the_same(people, kind, role, tmp_path):
    people[role] = TYPES[kind](people[role].astype(int))
    model = OTClean("sex", "level", "job", random_state=0).fit(people)
    save_model(model, tmp_path / "model")
    found = load_model(tmp_path / "model").transform(people)
    pd.testing.assert_frame_equal(found, model.transform(people))


@pytest.mark.parametrize("kind", TYPES)
def test_all_else_comes_back_untouched(people, kind):
    people["level"] = TYPES[kind](people.level)
    original = people.copy()
    repair = OTClean("sex", "level", "job", random_state=0).fit(people).repair(people)
    pd.testing.assert_frame_equal(people, original)
    pd.testing.assert_frame_equal(repair.table.drop(columns="level"), people.drop(columns="level"))
    assert repair.table.level.dtype == people.level.dtype
    assert dependence(repair.table) < 1e-4 < 0.02 < dependence(people)
    old, new = (np.array([*map(str, one.level)]) for one in (people, repair.table))
    assert list(repair.edits.row) == list(np.flatnonzero(old != new))
    for side, table in (("before", people), ("after", repair.table)):
        cells = table.level.iloc[repair.edits.row]
        assert list(repair.edits[side]) == [None if pd.isna(cell) else cell for cell in cells]


@pytest.mark.parametrize(
    "dtype", [pl.Int16, pl.Float32, pl.String, pl.Categorical, pl.Enum(["2", "1", "0"]), pl.Boolean]
)
def test_polars_comes_back_as_polars(people, dtype):
    table = pl.DataFrame(people.to_dict("list"))
    level = pl.when(pl.col("pay") > -0.5).then(pl.col("level"))
    level = level if dtype == pl.Boolean else level.cast(pl.String)
    table = table.with_columns(level.cast(dtype))
    original = table.clone()
    repaired = OTClean("sex", "level", "job", random_state=0).fit_transform(table)
    assert table.equals(original) and repaired.schema == table.schema
    assert repaired.drop("level").equals(table.drop("level"))
    assert dependence(repaired) < 1e-4
    as_pandas = pd.DataFrame(table.to_dict(as_series=False))
    assert dependence(table) == pytest.approx(dependence(as_pandas))


def test_an_order_may_be_declared_or_listed(people):
    expected = OTClean("sex", "level", "job").fit(people).cost_
    names = ["low", "mid", "high"]
    people["level"] = np.array(names)[people.level]
    assert OTClean("sex", "level", "job").fit(people).cost_ < 0.9 * expected
    assert OTClean("sex", "level", "job", costs={"level": names}).fit(
        people
    ).cost_ == pytest.approx(expected)
    people["level"] = pd.Categorical(people.level, names, ordered=True)
    doubled = OTClean("sex", "level", "job", column_weights={"level": 2}).fit(people)
    assert doubled.cost_ == pytest.approx(2 * expected)


def test_binned_columns_get_values_of_their_own(people):
    cleaner = OTClean("sex", ["pay", "level"], "job", bins={"pay": 4}, random_state=0).fit(people)
    repaired, edges = cleaner.transform(people), cleaner.bin_edges_
    assert list(np.bincount(np.digitize(people.pay, edges["pay"]))) == [1000] * 4
    assert dependence(repaired, ["pay", "level"], bins=edges) < 2e-3
    assert repaired.pay.dtype == np.float32 and repaired.pay.isin(people.pay).all()
    moved = np.digitize(repaired.pay, edges["pay"]) != np.digitize(people.pay, edges["pay"])
    assert list(repaired.pay != people.pay) == list(moved)


@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_a_partial_repair_makes_its_share_of_the_edits(people, strength):
    whole = OTClean("sex", "level", "job").fit(people)
    part = clone(whole).set_params(strength=strength, random_state=0).fit(people)
    repair = part.repair(people)
    assert len(repair.edits) == pytest.approx(strength * whole.changed_share_ * 4000, abs=12)
    assert dependence(repair.table) == pytest.approx(part.dependence_after_, abs=1e-3)


def test_rows_that_come_one_at_a_time_are_repaired_too():
    table = pd.DataFrame({"x": [0] * 4 + [1] * 8, "y": [0] * 4 + [0, 1] * 4})
    cleaner = OTClean("x", "y", costs={"y": "nominal"}, random_state=0).fit(table)
    rows = (pd.DataFrame({"x": [0], "y": [0]}, index=[n]) for n in range(120))
    assert 0.35 < np.mean([cleaner.transform(row).y.item() for row in rows]) < 0.65


def test_states_never_seen_are_left_and_reported(people):
    cleaner = OTClean("sex", "level", "job", unseen="keep").fit(
        people.query("not (sex == 'f' and level == 2)")
    )
    new = pd.DataFrame({"sex": ["f", "?", "m", "m"], "level": [2, 0, 0, None], "job": 0})
    assert list(cleaner.repair(new).unseen) == [0, 1, 3]
    with pytest.warns(UserWarning, match="3 of 4 rows"):
        repaired = cleaner.transform(new)
    pd.testing.assert_frame_equal(repaired.drop(2), new.drop(2))
    assert cleaner.transform(new[:0]).shape == (0, 3)


def test_a_new_combination_of_known_values_is_drawn_from_its_stratum(people):
    known = people.query("not (sex == 'f' and level == 2)")
    cleaner = OTClean("sex", "level", "job", random_state=0).fit(known)
    new = pd.DataFrame({"sex": ["f"] * 1000 + ["?", "f"], "level": 2, "job": [0] * 1001 + [9]})
    repair = cleaner.repair(new)
    assert len(repair.unseen) == 1002 and list(repair.table.level[1000:]) == [2, 2]
    shares = [
        t.level.value_counts(normalize=True).sort_index()
        for t in (repair.table[:1000], cleaner.transform(known).query("job == 0"))
    ]
    np.testing.assert_allclose(*shares, atol=0.01)


def test_a_type_that_cannot_hold_an_edit_is_refused(people):
    cleaner = OTClean("sex", "level", "job").fit(people)
    men = people.query("sex == 'm' and level == 2").astype({"level": "category"})
    with pytest.raises(ValueError, match="cannot hold"):
        cleaner.transform(men)


def test_saved_and_shuffled_give_the_same_repair(people, tmp_path):
    cleaner = OTClean("sex", ["level", "pay"], "job", bins={"pay": 3}, random_state=0).fit(people)
    save_model(cleaner, tmp_path / "model.safetensors")
    shuffled = clone(cleaner).fit(people.sample(frac=1, random_state=0))
    for other in (
        load_model(tmp_path / "model.safetensors"),
        pickle.loads(pickle.dumps(cleaner)),
        shuffled,
    ):
        pd.testing.assert_frame_equal(other.transform(people), cleaner.transform(people))


def test_thin_strata_are_pointed_out(people):
    with pytest.warns(UserWarning, match="bin the given columns"):
        OTClean("sex", "level", "note").fit(people)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"right": "pay", "solver": "exact"},
            r"values, and the limit is 1,000.*bins=\{'pay': 10\}",
        ),
        ({"right": "note"}, r"possible edits.*'note' \(4,000 values\)"),
        ({"right": "pay", "bins": {"pay": 900}, "given": "note"}, "states.*bin or merge"),
        ({"right": "Level"}, "no column 'Level'"),
        ({"given": "sex"}, "more than once"),
        ({"right": []}, "at least one"),
        ({"editable": "job"}, "all the columns of left"),
        ({"editable": ["level", "pay"]}, "editable names"),
        ({"editable": ["level", "job"], "solver": "exact"}, "exact solver"),
        ({"editable": ["level", "job"], "solver": "map"}, "the map needs"),
        ({"right": "note", "solver": "map"}, "not numbers, and the limit"),
        ({"solver": "fast"}, "solver must"),
        ({"strength": 1.5}, "strength"),
        ({"bins": {"sex": 2}}, "does not hold numbers"),
        ({"bins": {"level": [2, 1]}}, "rising"),
        ({"costs": {"level": [0, 1]}}, r"leaves out \[2\]"),
        ({"costs": {"level": lambda a, b: a - b}}, "positive"),
        ({"editable": "sex", "costs": {"sex": "ordered"}}, "list of their values"),
        ({"column_weights": {"level": 0}}, "positive"),
    ],
)
def test_bad_settings_name_their_cause(people, settings, message):
    with pytest.raises(ValueError, match=message):
        OTClean("sex", "level", "job").set_params(**settings).fit(people)

"""`monge.analyze` on every kind of source, against the command."""

import inspect
import json
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import typer

import monge
from monge.cli._app import app
from monge.io import read_cloud
from tests.analysis.synthetic import analyze, read_csv, two_classes

QUICK = {"reference_points": 12, "permutations": 19}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The folder, its clouds, its label table and the command's summary."""
    folder = tmp_path_factory.mktemp("blobs") / "study"
    summary = analyze(folder, *two_classes(folder)).json
    table = pd.read_csv(folder / "labels.csv")
    return folder, [read_cloud(folder / name) for name in table["file"]], table, summary


def cells_of(clouds, table):
    parts = (pd.DataFrame(one.points, columns=["u", "v"]).assign(file=one.name) for one in clouds)
    return pd.concat(parts).merge(table)


def as_anndata(cells):
    notes = cells[["file", "kind"]].rename(index=str)
    return pytest.importorskip("anndata").AnnData(cells[["u", "v"]].rename(index=str), obs=notes)


CALLS = {
    "folder": lambda folder, clouds, table: (folder, {"labels": folder / "labels.csv"}),
    "folder, frame": lambda folder, clouds, table: (str(folder), {"labels": table[::-1]}),
    "folder, index": lambda folder, clouds, table: (folder, {"labels": table.set_index("file")}),
    "folder, dict": lambda folder, clouds, table: (
        folder,
        {"labels": dict(table[::-1].to_numpy())},
    ),
    "folder, values": lambda folder, clouds, table: (folder, {"labels": list(table["kind"])}),
    "clouds by name": lambda folder, clouds, table: (clouds, {"labels": table[::-1]}),
    "arrays": lambda folder, clouds, table: ([c.points for c in clouds], {"labels": table["kind"]}),
    "frame": lambda folder, clouds, table: (cells_of(clouds, table), {"sample": "file"}),
    "anndata": lambda folder, clouds, table: (
        as_anndata(cells_of(clouds, table)),
        {"sample": "file"},
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_every_source_gives_the_commands_result(study, call):
    source, keywords = CALLS[call](*study[:3])
    found = monge.analyze(source, **keywords, **QUICK)
    for key in ("scores", "p_value", "confusion", "classes"):
        assert found.summary[key] == study[3][key]
    expected = read_csv(study[0].parent / "out/embedding.csv")
    np.testing.assert_allclose(found.embedding.iloc[:, 1:], expected.iloc[:, 1:], atol=1e-12)


def test_labels_that_could_be_matched_in_two_ways_are_refused(study):
    _, clouds, table, _ = study
    arrays, backwards = [one.points for one in clouds], table["kind"][::-1]
    with pytest.raises(ValueError, match="index is out of order"):
        monge.analyze(arrays[::-1], labels=backwards)
    numbered = cells_of(clouds, table.assign(patient=range(5, 13))).drop(columns=["file", "kind"])
    with pytest.raises(ValueError, match="sort in one order as text"):
        monge.analyze(numbered, sample="patient", labels=list(table["kind"]))


@pytest.mark.parametrize("kind", ["range", "dict"])
def test_numbered_samples_get_the_labels_of_their_numbers(study, kind):
    _, clouds, table, _ = study
    numbered = cells_of(clouds, table.assign(patient=range(5, 13))).drop(columns=["file", "kind"])
    labels = pd.Series(list(table["kind"]), pd.RangeIndex(5, 13))
    if kind == "dict":  # with one key mistyped
        labels = labels.rename({12: 21}).to_dict()
    with warnings.catch_warnings(action="ignore"):
        found = monge.analyze(numbered, sample="patient", labels=labels, **QUICK).predictions
    given = dict(zip(found["file"].astype(int), found["label"], strict=True))
    assert given == {number: labels.get(number, "") for number in range(5, 13)}


@pytest.mark.slow
def test_the_result_is_saved_shown_and_used(study, tmp_path):
    _, clouds, table, _ = study
    found = monge.analyze(clouds, labels=table, view="moments", **QUICK)
    found.save(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text()) == found.summary
    assert found.summary["view"] == "moments" and found.model._vectors.shape == (8, 5)
    assert "`reference_points`" in found._repr_html_()
    for new in (clouds, cells_of(clouds, table)):
        predicted = found.model.predict(new, sample=None if new is clouds else "file")
        assert predicted["prediction"].tolist() == table["kind"].tolist()
        assert predicted["probability_far"].round().tolist() == [0, 1] * 4


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"reference_points": 0}, "`reference_points` must be from 1"),
        ({"points": "many"}, "`points` must be an integer"),
        ({"center": "no"}, "`center` must be True or False"),
        ({"labels": [1, 2]}, "`labels` has 2 entries for 8 clouds"),
        ({"target": "kind"}, "give `labels` too"),
        ({"view": "best"}, "`view` must be 'lot', "),
    ],
)
def test_errors_name_the_keyword(study, keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        monge.analyze(study[1], **keywords)


def test_each_flag_is_a_keyword():
    flags = {one.name for one in typer.main.get_command(app).commands["analyze"].params}
    assert flags ^ set(inspect.signature(monge.analyze).parameters) == {
        "folder",
        "source",
        "as_json",
    }


@pytest.mark.slow
def test_subpackages_load_on_first_use():
    program = (
        "import monge; monge.clouds.Align, monge.io.read_cloud; assert not hasattr(monge, 'x')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.slow
def test_importing_monge_does_not_load_the_main_job():
    program = "import sys, monge; sys.exit(bool({'pandas', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.filterwarnings("ignore")
def test_polars_serves_wherever_pandas_does():
    polars = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    wells = np.repeat(list("abcdef"), 50)
    u, v = np.random.default_rng(0).normal(size=(2, 300))
    cells = {"u": u + 3 * (wells > "c"), "v": v, "well": wells}
    facts = {"well": list("fedcba"), "state": ["ill"] * 3 + ["well"] * 3}
    found = []
    for frame in (pd.DataFrame, polars.DataFrame):
        options = {"sample": "well", "target": "state", "reference_points": 5, "permutations": 0}
        model = monge.analyze(frame(cells), labels=frame(facts), **options).model
        found.append(model.predict(frame(cells), sample="well"))
        with pytest.raises(ValueError, match="several samples in the column 'well'"):
            model.predict([frame(cells)])
    assert list(found[1].prediction) == ["well"] * 3 + ["ill"] * 3
    pd.testing.assert_frame_equal(*found)


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_a_column_that_its_unit_drowns_is_named(unit):
    polars = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    area, roundness = np.random.default_rng(0).normal(size=(2, 300))
    columns = {"area": area + 50, "roundness": unit * roundness, "flat": np.full(300, 0.1)}
    table = polars.DataFrame(columns | {"well": np.arange(300) % 6})
    with warnings.catch_warnings(action="ignore"):
        messages = monge.analyze(table, sample="well", reference_points=5).summary["warnings"]
    named = [message.partition(" is over")[0] for message in messages if "spread of" in message]
    assert named == ["The spread of 'roundness'"] * (unit < 1)

"""`monge.analyze` on every kind of source, against the command."""

import inspect
import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from threadpoolctl import threadpool_info

import monge
from monge._base.saving import saved
from monge.analysis.views import VIEWS
from monge.analysis.views._view import View
from monge.cli._app import app
from monge.io import load_model, read_cloud
from tests.analysis.synthetic import analyze, read_csv, two_classes, write_cytometry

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
    "folder, stems": lambda folder, clouds, table: (
        folder,
        {"labels": {Path(name).stem: kind for name, kind in table[::-1].to_numpy()}},
    ),
    "folder, paths": lambda folder, clouds, table: (
        folder,
        {"labels": {folder / name: kind for name, kind in table[::-1].to_numpy()}},
    ),
    "arrays, named series": lambda folder, clouds, table: (
        [c.points for c in clouds],
        {"labels": table.set_index("file")["kind"]},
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


@pytest.mark.parametrize("kind", ["range", "dict", "mistyped", "floats"])
def test_numbered_samples_get_the_labels_of_their_numbers(study, kind):
    _, clouds, table, _ = study
    numbered = cells_of(clouds, table.assign(patient=range(5, 13))).drop(columns=["file", "kind"])
    labels = pd.Series(list(table["kind"]), pd.RangeIndex(5, 13))
    if kind == "dict":  # with one key mistyped
        labels = labels.rename({12: 21}).to_dict()
    if kind == "mistyped":
        labels = labels.rename({12: 21})[::-1]
    if kind == "floats":
        labels = labels.rename(float)[::-1]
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
        ({"labels": {"x": 1, "y": 2}}, "`labels` names none of the clouds"),
        ({"group": np.arange(8)}, "`group` takes a name, not ndarray"),
        ({"target": pd.Series(range(8))}, "`target` takes a name, not Series"),
        ({"reference": np.eye(2)}, "`reference` takes a name"),
        *(
            ({"labels": pd.DataFrame({"y": [0, 1] * 4}), key: "z"}, f"no column 'z'.*`{key}`")
            for key in ("target", "group", "batch", "covariates", "file_column")
        ),
        ({"view": "best"}, "`view` must be 'lot', "),
    ],
)
def test_errors_name_the_keyword(study, keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        monge.analyze(study[1], **keywords)


def test_a_column_given_as_labels_is_pointed_to_target(study):
    with pytest.raises(FileNotFoundError, match=r"`labels`.*give it as `target`"):
        monge.analyze(study[1], labels="kind")


def test_an_order_of_labels_that_is_in_doubt_gets_a_warning(study, tmp_path):
    folder, clouds, table, _ = study
    backwards = table[["kind"]][::-1]
    for source, labels in [(folder, backwards["kind"]), ([c.points for c in clouds], backwards)]:
        with pytest.warns(UserWarning, match="although its index is out of order"):
            monge.analyze(source, labels=labels, **QUICK)
    for number, cloud in enumerate(clouds, 5):
        np.save(tmp_path / f"scan{number}.npy", cloud.points)
    with pytest.warns(UserWarning, match="as text sorts them, 'scan10.npy'"):
        monge.analyze(tmp_path, labels=list(table["kind"]), **QUICK)


def test_numbered_files_get_the_labels_of_their_numbers(study, tmp_path):
    _, clouds, table, summary = study
    for number, cloud in enumerate(clouds, 101):
        np.save(tmp_path / f"{number}.npy", cloud.points)
    labels = table["kind"].set_axis(range(101, 109))[::-1]
    found = monge.analyze(tmp_path, labels=labels, **QUICK)
    assert found.summary["scores"] == summary["scores"]


def test_a_tensor_of_labels_holds_numbers(study):
    labels = pytest.importorskip("torch").linspace(0, 1, 8)
    assert monge.analyze(study[1], labels=labels, **QUICK).summary["task"] == "regress"


def test_columns_may_go_by_numbers(study):
    cells = cells_of(*study[1:3]).set_axis(pd.Index([400.5, 401.5, 2, 3], object), axis=1)
    found = monge.analyze(cells, sample=2, target=3, channels=[400.5, 401.5], **QUICK)
    assert found.summary["scores"] == study[3]["scores"]


def test_predict_takes_one_cloud_and_tables_whose_samples_share_names(study):
    _, clouds, table, _ = study
    model, cells = monge.analyze(clouds, labels=table, **QUICK).model, cells_of(clouds, table)
    swapped = cells.assign(
        file=cells["file"].map(dict(zip(table.file, table.file[::-1], strict=True)))
    )
    found = model.predict([cells, swapped], sample="file")["prediction"].tolist()
    assert found == [*table["kind"], *table["kind"][::-1]]
    assert model.predict(clouds[1])["prediction"].tolist() == [table["kind"][1]]
    with pytest.raises(ValueError, match="no names, so 'u', 'v' cannot be found"):
        model.predict(clouds[1].points)
    with pytest.raises(TypeError, match=r"`source`\[0\] is a path"):
        monge.analyze(list(table.file))
    unnamed = monge.analyze([one.points for one in clouds], labels=table["kind"], **QUICK).model
    assert unnamed.predict(clouds[1].points)["prediction"].tolist() == [table["kind"][1]]


@pytest.mark.slow
def test_calls_in_threads_leave_the_process_as_it_was(study):
    def settings():
        return warnings.filters[:], [pool["num_threads"] for pool in threadpool_info()]

    def run(points):
        return monge.analyze(study[1], labels=study[2], reference_points=points).summary["scores"]

    expected, before = [run(5), run(40)], settings()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [5, 40])) == expected
    assert settings() == before


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_results_are_saved_from_another_working_folder(tmp_path, monkeypatch):
    write_cytometry(tmp_path / "study")
    monkeypatch.chdir(tmp_path)
    found = monge.analyze("study", exclude="*.csv", write_cells=True, **QUICK)
    monkeypatch.chdir(tmp_path / "study")
    found.save(tmp_path / "out")
    assert len(list((tmp_path / "out/cells").rglob("*.*"))) == found.summary["n_clouds"]


@saved("tests.MedianView")
@dataclass(frozen=True)
class MedianView(View):
    title = "Medians"
    compared_by = "their medians"

    @classmethod
    def fit(cls, training, settings):
        return cls()

    def describe(self, specimen):
        return {"vector": np.median(specimen.cloud.points, axis=0)}


@pytest.mark.slow
def test_a_new_view_is_a_class_and_a_line_in_the_table(study, tmp_path, monkeypatch):
    monkeypatch.setitem(VIEWS, "medians", MedianView)
    _, clouds, table, _ = study
    found = monge.analyze(clouds, labels=table, view="medians", out=tmp_path, **QUICK)
    assert found.summary["scores"]["medians"]["accuracy"] == 1
    assert "Samples were compared by their medians" in (tmp_path / "report.html").read_text("utf-8")
    predicted = load_model(tmp_path / "model.safetensors").predict(clouds)
    assert predicted["prediction"].tolist() == table["kind"].tolist()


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

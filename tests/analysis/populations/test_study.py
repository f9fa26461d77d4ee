"""Studies of cells from files to findings, with a planted population and a planted shift."""

import warnings

import flowio
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import monge
from monge.analysis.findings._populations.naming import describe_by_markers
from monge.io import load_model, read_cloud
from monge.report._populations.words import sentences
from monge.study._cells.cell_types import coded_types
from tests.analysis.synthetic import analyze, write_labels

MARKERS = ["CD3", "CD20", "CD57", "pS6"]
LEVELS = {"T": [4, 0, 0, 1], "B": [0, 4, 0, 1], "rare": [0, 0, 4, 1]}
QUICK = {"reference_points": 12, "permutations": 0, "points": 100}


def sample(donor, treated, seed=0):
    """Treatment makes the rare cells ten times as many, and raises pS6 in B cells by 1."""
    rng = np.random.default_rng([donor, treated, seed])
    kinds = rng.permutation(
        np.repeat(list(LEVELS), [1000 - 9 * donor, 400, (4 + donor) * 10**treated])
    )
    values = rng.normal([LEVELS[kind] for kind in kinds], 0.3)
    values[kinds == "B", 3] += treated
    about = {"sample": f"d{donor}_{treated}", "donor": f"d{donor}", "kind": kinds}
    return pd.DataFrame(values, columns=MARKERS).assign(**about, state=["rest", "drug"][treated])


def table(seed=0):
    parts = [sample(donor, treated, seed) for donor in range(5) for treated in (0, 1)]
    return pd.concat(parts).sample(frac=1, random_state=0).reset_index(drop=True)


def run(source, out=None, **keywords):
    design = {"sample": "sample", "target": "state", "group": "donor"}
    with warnings.catch_warnings(action="ignore"):
        return monge.analyze(source, out=out, **(design | QUICK | keywords))


def write_fcs(path, cells):
    events = np.c_[5 * np.sinh(cells[MARKERS]), pd.factorize(cells["kind"], sort=True)[0] + 1]
    channels = ["Nd142Di", "Sm147Di", "Er168Di", "Yb172Di", "gate"]
    with path.open("wb") as file:
        flowio.create_fcs(file, events.ravel(), channels, opt_channel_names=[*MARKERS, ""])


def write_folder(folder, write=write_fcs, suffix=".fcs"):
    folder.mkdir()
    rows = []
    for name, cells in table().groupby("sample"):
        write(folder / f"{name}{suffix}", cells)
        rows.append([name + suffix, *cells[["donor", "state"]].iloc[0]])
    labels = write_labels(folder, **pd.DataFrame(rows, columns=["file", "donor", "state"]))
    return "--labels", labels, "--target", "state", "--group", "donor", "--points", 100


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder of FCS files, its results and their summary."""
    folder = tmp_path_factory.mktemp("cells") / "study"
    flags = ("--state-channels", "ps6", "--drop-channels", "gate", "--write-cells")
    return folder, folder.parent / "out", analyze(folder, *write_folder(folder), *flags).json


@pytest.mark.slow
def test_the_planted_population_and_shift_lead_the_findings(files):
    _, out, summary = files
    assert (summary["view"], summary["accuracy"]["populations"]) == ("populations", 1)
    assert summary["populations"]["n_cells"] == len(table())
    first = pd.read_csv(out / "populations.csv").iloc[0]
    assert first["description"].startswith("CD57+")
    assert (first["class"], first["control"]) == ("drug", "rest")
    assert first["effect_low"] < np.log2(10) < first["effect_high"] + 0.2
    assert first["q"] < 0.001
    assert_allclose(first[MARKERS].astype(float), LEVELS["rare"], atol=0.1)
    shares = table().eval("kind == 'rare'").groupby(table()["sample"]).mean()
    assert_allclose(pd.read_csv(out / "abundances.csv")[str(first["population"])], shares)
    assert first["share_drug"] == pytest.approx(shares[1::2].mean())
    shifts = pd.read_csv(out / "shifts.csv")
    in_b_cells = shifts[(shifts["marker"] == "pS6") & (shifts["description"] == "CD20+ CD3-")]
    assert_allclose(in_b_cells["effect"], 1, atol=0.2)
    assert in_b_cells["q"].min() < 1e-4
    assert "pS6 is higher by" in (out / "report.html").read_text()


def test_a_state_marker_defines_no_population(files):
    found = pd.read_csv(files[1] / "populations.csv")
    b_cells = found[(found["CD20"] > 3) & (found["CD3"] < 1) & (found["cells"] > 100)]
    assert len(b_cells) > 1
    assert b_cells["effect"].abs().max() < 0.7
    assert not found["description"].str.contains("pS6").any()


def test_a_larger_population_is_the_sum_of_its_members_and_of_its_two_parts(files):
    found = pd.read_csv(files[1] / "populations.csv", index_col="population")
    sums = [found["cells"][list(map(int, own.split()))].sum() for own in found["members"]]
    assert sums == list(found["cells"])
    by_parent = found.groupby("parent")["cells"].sum()
    assert list(by_parent) == list(found["cells"][by_parent.index])


def test_written_files_keep_events_and_stains_and_add_two_channels(files):
    folder, out, _ = files
    written = flowio.FlowData(out / "cells/d2_1.fcs")
    events = written.as_array(preprocess=False)
    assert (written.pnn_labels[5:], written.pns_labels[:4]) == (["population", "score"], MARKERS)
    assert_allclose(events[:, :5], read_cloud(folder / "d2_1.fcs").points)
    shares = pd.read_csv(out / "abundances.csv", index_col="file").loc["d2_1.fcs"]
    numbers, counts = np.unique(events[:, 5].astype(int), return_counts=True)
    assert_allclose(shares[list(map(str, numbers))], counts / len(events))
    is_rare = events[:, 4] == 3
    assert events[is_rare, 6].min() > 2.5 > 1 > events[~is_rare, 6].max()


def test_the_saved_model_counts_the_cells_of_new_files(files, tmp_path):
    for treated in (0, 1):
        write_fcs(tmp_path / f"{treated}.fcs", sample(3, treated, seed=1))
    found = load_model(files[1] / "model.safetensors").predict([tmp_path])
    assert list(found["prediction"]) == ["rest", "drug"]


@pytest.mark.slow
def test_a_tables_own_types_are_its_populations(tmp_path):
    cells = table()
    cells.loc[:9, "kind"] = None
    analysis = run(cells, tmp_path, cell_type="Kind", control="drug", write_cells=True)
    found = pd.read_csv(tmp_path / "populations.csv", index_col="population")
    assert found["cells"].to_dict() == cells["kind"].value_counts().to_dict() | {"(no type)": 10}
    medians = cells.groupby("kind")[MARKERS].median()
    assert_allclose(found.loc[medians.index, MARKERS], medians, atol=1e-6)
    assert (found.index[0], found["class"].iloc[0]) == ("rare", "rest")
    assert found["effect"].iloc[0] == pytest.approx(-3.2, abs=0.2)
    shifts = pd.read_csv(tmp_path / "shifts.csv").query("q < 0.05")
    assert shifts[["population", "marker"]].to_numpy().tolist() == [["B", "pS6"]]
    written = pd.read_csv(tmp_path / "cells.csv")
    assert list(written["population"]) == list(cells["kind"].fillna("(no type)"))
    assert list(written["sample"]) == list(cells["sample"])
    predicted = analysis.model.predict(table(seed=1), sample="sample")["prediction"]
    assert list(predicted) == ["rest", "drug"] * 5
    renamed = analysis.model.predict(sample(0, 0).replace({"B": "b cell"}), sample="sample")
    assert renamed.loc[0, ["untyped", "unusual"]].tolist() == [pytest.approx(400 / 1404), True]


def test_types_that_look_alike_are_one():
    names = ["naïve T", "nai\u0308ve\u00a0T ", "2.0", "2"]
    assert list(coded_types(np.arange(4), names)) == ["naïve T", "naïve T", "2", "2"]


def write_csv(path, cells):
    cells[[*MARKERS, "kind"]].rename(columns={"kind": "gate"}).to_csv(path, index=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "suffix", "rare"), [(write_fcs, ".fcs", "3"), (write_csv, ".csv", "rare")]
)
def test_types_are_read_from_a_channel_or_a_column_of_each_file(tmp_path, write, suffix, rare):
    flags = write_folder(tmp_path / "study", write, suffix)
    summary = analyze(tmp_path / "study", *flags, "--cell-type", "gate").json
    assert (summary["dimensions"], summary["populations"]["n_populations"]) == (4, 3)
    assert summary["populations"]["abundance"][0]["population"] == rare
    assert not any("left out" in warning for warning in summary["warnings"])
    assert "no column 'other'" in analyze(tmp_path / "study", *flags, "--cell-type", "other").error


@pytest.mark.slow
def test_cells_of_an_anndata_join_its_table_by_name(tmp_path):
    cells = table().rename(index=lambda row: f"cell{row}")
    data = pytest.importorskip("anndata").AnnData(cells[MARKERS], obs=cells.drop(columns=MARKERS))
    run(data, tmp_path, write_cells=True)
    joined = data.obs.join(pd.read_csv(tmp_path / "cells.csv", index_col="cell"), rsuffix="_")
    assert joined["description"].str.startswith("CD57+").equals(joined["kind"] == "rare")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"control": "placebo"}, "`control` must be one of 'drug', 'rest'"),
        ({"state_channels": ["pErk"]}, "`state_channels`: there is no channel 'pErk'"),
        ({"state_channels": MARKERS}, "leaves no channel"),
        ({"cell_type": "CD3"}, "different values"),
        ({"preset": "expression"}, "AnnData"),
    ],
)
def test_bad_choices_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        run(table(), **keywords)


@pytest.mark.slow
def test_stimulation_raises_ps6_in_b_cells(data, tmp_path):
    folder = data / "cytometry/bcrxl"
    design = {"sample": None, "target": "condition", "group": "subject", "reference_points": None}
    summary = run(folder, tmp_path, labels=folder / "labels.csv", **design).summary
    assert summary["accuracy"]["populations"] >= 0.95
    found = pd.read_csv(tmp_path / "populations.csv")
    b_cells = found["population"][
        (found["CD20"] > 2) & (found["CD3"] < 1) & (found["share"] > 0.03)
    ]
    shifts = pd.read_csv(tmp_path / "shifts.csv").query("marker == 'pS6' and q < 0.05")
    assert shifts["effect"][shifts["population"].isin(b_cells)].max() > 1
    leading = summary["populations"]["shifts"][0]
    assert (leading["marker"], leading["population"] in set(b_cells)) == ("pS6", True)


@pytest.mark.slow
def test_a_state_marker_is_named_before_a_larger_shift_in_another():
    cells = table()
    cells.loc[(cells["kind"] == "T") & (cells["state"] == "drug"), "CD3"] += 2
    shifts = run(cells, cell_type="kind", state_channels=["pS6"]).summary["populations"]["shifts"]
    assert [(one["population"], one["marker"]) for one in shifts] == [("B", "pS6"), ("T", "CD3")]


def test_a_sentence_rounds_to_two_digits_but_never_to_a_ratio_of_one():
    ratios = {"effect": 0.93, "effect_low": 0.851, "effect_high": 0.9987}
    effects = {name: np.log2(ratio) for name, ratio in ratios.items()}
    found = {"population": "B", "class": "drug", "shares": {"drug": 0.009333, "rest": 0.01004}}
    about = {"n_cells": 9, "n_finest": 2, "n_populations": 2, "tested": True, "control": "rest"}
    about |= {"abundance": [found | effects | {"q": 0.04}], "shifts": []}
    assert sentences({"populations": about})[1].endswith(
        "0.93% of cells against 1% in rest"
        " (typical ratio 0.93, 95% interval 0.85 to 0.999, q = 0.04)."
    )


@pytest.mark.parametrize("name", ["CD4", "145Nd_CD4", "Nd145Di CD4", "CD4(Nd145)Dd"])
def test_a_description_names_the_marker_without_its_metal(name):
    medians, masses = np.array([[4.0], [0.0]]), np.array([0.5, 0.5])
    found = describe_by_markers(medians, masses, np.array([2.0]), np.array([2.0]), [name])
    assert found == ["CD4+", "CD4-"]

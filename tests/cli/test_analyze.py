"""What `monge analyze` finds and writes."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from monge import Cloud
from monge.clouds import LOTEmbedding
from monge.io import read_cloud, write_cloud
from tests.analysis.synthetic import (
    QUICK,
    STAINS,
    analyze,
    hill,
    monge,
    read_csv,
    two_classes,
    write_blobs,
    write_cytometry,
    write_labels,
    write_scans,
)

pytestmark = pytest.mark.usefixtures("without_figures")


def warned(summary, words):
    return any(words in warning for warning in summary["warnings"])


@pytest.mark.slow
def test_scans_in_any_pose_are_classified_by_their_folders(scans):
    _, out, summary = scans
    assert summary["accuracy"] == {"lot": 1, "sliced": 1, "moments": 1, "warp": 1, "chance": 0.5}
    assert summary["classes"] == ["high", "low"]
    assert summary["confusion"] == [[4, 0], [0, 4]]
    assert summary["clusters"]["adjusted_rand_index"] == 1
    assert summary["diagnostics"]["mirrored"] == 4
    assert summary["warnings"] == []
    assert json.loads((out / "summary.json").read_text()) == summary


def test_written_poses_superimpose_the_original_meshes(scans):
    folder, out, _ = scans
    poses = read_csv(out / "poses.csv").set_index("file").filter(like="low", axis=0)
    posed = []
    for name, pose in poses.iterrows():
        rotation = pose.filter(regex="^r_").to_numpy(float).reshape(3, 3)
        shift = pose.filter(regex="^t_").to_numpy(float)
        posed.append((read_cloud(folder / name).points @ rotation.T + shift) / pose["divisor"])
    assert np.abs(posed - np.mean(posed, axis=0)).max() < 0.08
    np.testing.assert_allclose(poses["size"] / poses["size"].iloc[0], [1, 1.1, 1.2, 1.3], rtol=0.01)


def test_corresponding_points_have_each_scans_size_in_both_formats(scans):
    _, out, _ = scans
    points = read_csv(out / "corresponding_points.csv")[["x", "y", "z"]].to_numpy()
    radii = np.sqrt(points.reshape(8, 12, 3).var(axis=1).sum(axis=1))
    np.testing.assert_allclose(radii, read_csv(out / "poses.csv")["size"], rtol=0.1)
    lines = (out / "corresponding_points.tps").read_text().splitlines()
    assert (lines[0], lines[13], len(lines)) == ("LM3=12", "ID=high/high0.ply", 8 * 14)
    np.testing.assert_allclose(np.loadtxt(lines[1:13]), points[:12])


@pytest.mark.slow
def test_cytometry_drops_technical_channels_whatever_their_order(cytometry):
    _, out, summary = cytometry
    assert summary["choices"]["channels"] == ["Nd142Di", "Sm147Di", "Er168Di"]
    assert summary["choices"]["cofactor"] == 5
    assert summary["accuracy"]["lot"] == 1
    assert summary["channel_shares"]["Er168Di"] > 0.9
    assert summary["channel_shares"]["Nd142Di"] < 0.3
    folds = read_csv(out / "predictions.csv")["fold"].to_numpy()
    assert len(set(folds)) == 4
    assert np.array_equal(folds[::2], folds[1::2])


def test_generated_samples_are_in_the_instruments_units(cytometry):
    _, out, _ = cytometry
    for name, erk in (("barycenter_1_rest", 2), ("barycenter_2_stim", 4), ("halfway_1_2", 3)):
        sample = read_cloud(out / "generated" / f"{name}.fcs")
        assert np.arcsinh(sample.points / 5).mean(axis=0) == pytest.approx([2, 2, erk], abs=0.08)


@pytest.mark.slow
def test_channels_are_chosen_by_stain(cytometry, tmp_path):
    folder = cytometry[0]
    flags = ("--channels", "cd3, PERK,BC1", "--drop-channels", "BC1", "--cofactor", 0)
    choices = monge("analyze", folder, "--out", tmp_path, "--json", *QUICK, *flags).json["choices"]
    assert (choices["channels"], choices["cofactor"]) == (["Nd142Di", "Er168Di"], 0)


@pytest.mark.slow
def test_a_panel_or_batch_that_gives_the_label_away_is_reported(study):
    flags = write_cytometry(study, stains_when_stimulated=[*STAINS[:4], "CD19", *STAINS[5:]])
    summary = analyze(study, *flags, "--batch", "plate").json
    assert warned(summary, "given away by the staining panel")
    assert warned(summary, "given away by the batch column 'plate'")
    assert warned(summary, "'Sm147Di' carries different stains")
    assert not warned(analyze(study, *flags, "--batch", "donor").json, "batch column")


@pytest.mark.slow
def test_translated_clouds_have_exact_distances_and_one_mode(study):
    points = np.random.default_rng(0).normal(size=(12, 2))
    shifts = np.array([0.0, 1, 3, 20, 21, 24])
    for i, shift in enumerate(shifts):
        write_cloud(points + shift * np.array([0.6, 0.8]), study / f"{i}.npy")
    summary, out = analyze(study).json, study.parent / "out"
    vectors = read_csv(out / "embedding.csv").set_index("file").to_numpy()
    np.testing.assert_allclose(cdist(vectors, vectors), np.abs(shifts[:, None] - shifts), atol=1e-8)
    assert summary["accuracy"] is None
    assert summary["diagnostics"]["lot_over_w2"] == pytest.approx({"median": 1, "min": 1, "max": 1})
    assert summary["mode_shares"] == pytest.approx([1])
    assert read_csv(out / "predictions.csv")["cluster"].tolist() == [1, 1, 1, 2, 2, 2]
    low, high = (np.load(out / f"generated/mode_1_{end}.npy") for end in ("minus", "plus"))
    np.testing.assert_allclose(np.linalg.norm(high - low, axis=1), 4 * shifts.std(ddof=1))


@pytest.mark.slow
def test_a_continuous_target_is_regressed_and_gaps_are_predicted(study):
    ages = np.arange(20, 48, 2)
    names = write_blobs(study, ages / 2)
    table = write_labels(study, file=names, age=[*ages[:6], "NA", *ages[7:]])
    summary = analyze(study, "--labels", table).json
    assert (summary["task"], summary["n_scored"], summary["p_value"]) == ("regress", 13, 1 / 20)
    assert summary["r2"]["lot"] > 0.98
    assert summary["left_out"]["unlabelled"] == ["s06.csv"]
    predicted = pd.read_csv(study.parent / "out/predictions.csv")["prediction"]
    assert predicted[6] == pytest.approx(32, abs=1)


@pytest.mark.slow
def test_what_cannot_be_scored_is_named_and_still_predicted(study):
    names = write_blobs(study, [0, 6] * 3 + [0, 0, 6, 6])
    labels = ["NA", "007"] * 3 + ["rare", "rare", "", "007"]
    table = write_labels(study, file=[*names[:-1], "lost.csv"], kind=labels)
    summary = analyze(study, "--labels", table).json
    assert (summary["classes"], summary["n_scored"]) == (["007", "NA"], 6)
    assert summary["left_out"] == {
        "unlabelled": ["s08.csv"],
        "not_in_table": ["s09.csv"],
        "small_classes": {"rare": ["s06.csv", "s07.csv"]},
        "rows_without_file": ["lost.csv"],
        "bad_files": [],
        "passed_over": [],
    }
    predictions = read_csv(study.parent / "out/predictions.csv")
    assert predictions["prediction"][6:].tolist() == ["NA", "NA", "007", "007"]
    assert predictions["scored"].tolist() == [True] * 6 + [False] * 4


@pytest.mark.slow
def test_class_references_never_see_a_held_out_cloud(study, monkeypatch):
    seen, fit = [], LOTEmbedding.fit

    def spy(self, X, y=None):
        if y is not None:
            seen.append({cloud.name for cloud in X})
        return fit(self, X, y)

    monkeypatch.setattr(LOTEmbedding, "fit", spy)
    flags = ("--reference", "class_barycenters", "--folds", 4, "--permutations", 1)
    assert analyze(study, *two_classes(study), *flags).json["accuracy"]["lot"] == 1
    table = read_csv(study.parent / "out/predictions.csv")
    training = [set(table["file"][table["fold"] != fold]) for fold in range(1, 5)]
    assert seen == [*training, *training, set(table["file"])]
    predicted = monge("predict", study.parent / "out", study / "s01.csv", "--json").json
    assert predicted["predictions"][0]["prediction"] == "far"


@pytest.mark.slow
@pytest.mark.parametrize("reference", ["gaussian", "kmeans", "s00.csv"])
def test_other_references(study, reference, monkeypatch):
    monkeypatch.chdir(study)
    summary = analyze(study, *two_classes(study), "--reference", reference).json
    assert (summary["choices"]["reference"], summary["accuracy"]["lot"]) == (reference, 1)


@pytest.mark.slow
def test_epsilon_loses_more_spread_and_a_large_one_is_reported(study):
    flags = two_classes(study)
    summaries = [analyze(study, *flags, "--epsilon", value).json for value in (0, 1, 100)]
    lost = [summary["diagnostics"]["lost_spread"]["median"] for summary in summaries]
    assert lost[0] < lost[1] < 0.9 < lost[2]
    assert [warned(summary, "collapses") for summary in summaries] == [False, False, True]


@pytest.mark.slow
def test_odd_units_symmetric_shapes_and_copies_are_reported(study):
    write_scans(study, count=3)
    write_cloud(1000 * hill(0.5, np.random.default_rng(9)).points, study / "low/microns.xyz")
    write_cloud(np.mgrid[:7, :5, :3].reshape(3, -1).T, study / "box.xyz")
    (study / "low/copy.ply").write_bytes((study / "low/low0.ply").read_bytes())
    summary = analyze(study).json
    assert list(summary["diagnostics"]["odd_sizes"]) == ["low/microns.xyz"]
    assert summary["diagnostics"]["doubtful_poses"] == []  # the poses of a box are all alike
    assert warned(summary, "identical: 'low/copy.ply', 'low/low0.ply'. None was held out")
    folds = read_csv(study.parent / "out/predictions.csv").set_index("file")["fold"]
    assert folds["low/copy.ply"] == folds["low/low0.ply"]


@pytest.mark.slow
def test_a_copy_that_is_held_out_with_its_original_does_no_harm(study):
    names = write_blobs(study, [0, 6] * 4)
    (study / "s02.csv").write_bytes((study / "s00.csv").read_bytes())
    table = write_labels(study, file=names, kind=list("ab" * 4), donor=list("pqprstuv"))
    summary = analyze(study, "--labels", table, "--group", "donor").json
    assert warned(summary, "identical: 's00.csv', 's02.csv'. None was held out while")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "preset"), [(["FSC-A", "CD3", "Time"], "cytometry"), (["x", "y", "z"], "scan")]
)
def test_tables_that_look_like_cells_or_scans_are_offered_the_preset(study, columns, preset):
    for i, points in enumerate(np.random.default_rng(0).normal(size=(3, 20, 3))):
        write_cloud(Cloud(points, feature_names=columns), study / f"{i}.csv")
    assert warned(analyze(study).json, f"--preset {preset}")
    assert not warned(analyze(study, "--preset", "none").json, "--preset")


@pytest.mark.slow
def test_ink_on_paper_is_inverted_and_comes_back_as_an_image(study):
    for i in range(3):
        for label in ("tall", "wide"):
            paper = np.full((16, 16), 255, np.uint8)
            paper[2 : 12 + i, 7:9] = 0
            (study / label).mkdir(exist_ok=True)
            Image.fromarray(paper if label == "tall" else paper.T).save(study / label / f"{i}.png")
    summary = analyze(study).json
    assert (summary["choices"]["invert"], summary["accuracy"]["lot"]) == (True, 1)
    tall = read_cloud(study.parent / "out/generated/barycenter_1_tall.png", invert=True)
    width, height = np.ptp(tall.points, axis=0)
    assert height > 2 * width


@pytest.mark.slow
def test_the_seed_alone_decides_the_result(study):
    flags = (*two_classes(study), "--points", 20)
    embeddings = []
    for seed, jobs in ((1, 1), (1, 2), (2, 1)):
        assert analyze(study, *flags, "--seed", seed, "--jobs", jobs).status == 0
        embeddings.append((study.parent / "out/embedding.csv").read_bytes())
    assert embeddings[0] == embeddings[1] != embeddings[2]


@pytest.mark.slow
def test_every_choice_is_printed_with_its_flag(cytometry, tmp_path):
    printed = monge("analyze", cytometry[0], "--out", tmp_path).out
    flags = "preset points sampling center scale align mirrors channels cofactor reference epsilon"
    assert [flag for flag in flags.split() if f"--{flag}" not in printed] == []
    assert "arcsinh(x / 5)" in printed
    assert "Time, Event_length, Pd102Di, Ir191Di" in printed
    assert str(tmp_path / "report.html") in printed


@pytest.mark.slow
def test_labels_stay_text_in_file_names_tables_and_the_terminal(study):
    labels = ("=1+1/../../x", "[bold]\x1b[2Jy")
    out = study.parent / "out"
    assert analyze(study, *two_classes(study, labels)).json["classes"] == list(labels)
    assert {path.name for path in study.parent.iterdir()} == {"study", "out"}
    assert len(list((out / "generated").glob("barycenter_*.csv"))) == 2
    assert read_csv(out / "predictions.csv")["label"][0] == "'=1+1/../../x"
    assert r"[bold]\x1b[2Jy" in monge("predict", out, study / "s01.csv").out


@pytest.mark.slow
@pytest.mark.parametrize("dim", [1, 5])
def test_single_points_in_any_dimension(study, dim):
    for i in range(6):
        write_cloud(
            Cloud(np.full((1, dim), 10 * (i % 2) + i / 10)), study / "ab"[i % 2] / f"{i}.npy"
        )
    assert analyze(study).json["accuracy"]["lot"] == 1

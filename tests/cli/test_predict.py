import numpy as np
import pytest

from monge.clouds import Normalize
from monge.io import save_model, write_cloud
from tests.analysis.synthetic import (
    STAINS,
    analyze,
    monge,
    read_csv,
    write_blobs,
    write_labels,
    write_sample,
    write_scans,
)


def predict(*arguments):
    return monge("predict", *arguments, "--json").json["predictions"]


def test_new_scans_in_new_poses_get_their_labels(scans, study):
    write_scans(study, count=2, seed=1)
    table = study.parent / "labels.csv"
    rows = predict(scans[1] / "model.safetensors", study, "--out", table)
    assert [row["prediction"] for row in rows] == ["high", "high", "low", "low"]
    assert read_csv(table)["prediction"].tolist() == ["high", "high", "low", "low"]
    assert "exists" in monge("predict", scans[1], study, "--out", table).error


@pytest.mark.slow
def test_a_training_file_is_prepared_exactly_as_it_was(study):
    write_labels(study, file=write_blobs(study, [0, 0, 0, 9, 9]), note=["to pass over"] * 5)
    assert analyze(study, "--points", 15, "--cofactor", 2, "--seed", 3).status == 0
    rows = predict(study.parent / "out", study)
    assert [row["nearest"] for row in rows] == [f"s0{i}.csv" for i in range(5)]
    assert [row["distance"] for row in rows] == pytest.approx([0] * 5, abs=1e-9)
    assert [row["prediction"] for row in rows] == ["cluster 1"] * 3 + ["cluster 2"] * 2


def test_channels_are_matched_by_name_and_changes_are_reported(cytometry, study):
    rng, model = np.random.default_rng(1), cytometry[1]
    write_sample(study / "reordered.fcs", 1, rng, order=[5, 4, 3])
    write_sample(study / "lacking.fcs", 1, rng, order=[3, 4])
    write_sample(study / "restained.fcs", 0, rng, stains=[*STAINS[:4], "CD19", *STAINS[5:]])
    assert "lacking.fcs: there is no channel 'Er168Di'" in monge("predict", model, study).error
    result = monge("predict", model, study, "--skip-bad", "--json")
    assert [row["prediction"] for row in result.json["predictions"]] == ["stim", "rest"]
    assert [row["unusual"] for row in result.json["predictions"]] == [False, False]
    assert "Skipped" in result.err
    assert "'CD19 for CD20'" in result.err


def test_a_cloud_unlike_all_the_training_clouds_is_flagged(scans, study):
    write_cloud(np.random.default_rng(0).normal(size=(100, 3)), study / "ball.xyz")
    result = monge("predict", scans[1], study / "ball.xyz", "--json")
    assert result.json["predictions"][0]["unusual"]
    assert "not to be trusted" in result.err


def test_wrong_models_and_files_end_in_one_line(scans, study):
    model, flat = scans[1] / "model.safetensors", study / "flat.xyz"
    write_cloud(np.eye(2), flat)
    assert "has 2 dimensions, against 3" in monge("predict", model, flat).error
    assert "No such file" in monge("predict", model, study / "absent.ply").error
    (study / "cut").write_bytes(model.read_bytes()[:-9])
    assert "not a readable model" in monge("predict", study / "cut", flat).error
    save_model(Normalize(), study / "other")
    assert "holds a Normalize" in monge("predict", study / "other", flat).error

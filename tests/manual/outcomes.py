"""What each command must make of the files of study_files.py."""

import json
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monge.io import load_model
from tests.manual.study_files import true_class


def value(command, flag, default=None):
    return command[command.index(flag) + 1] if flag in command else default


def analyze(command, printed):
    out = Path(value(command, "--out"))
    table = pd.read_csv(out / "predictions.csv", dtype=str)
    assert len(table) == 8
    assert list(table["prediction"]) == [true_class(name) for name in table["file"]]
    summary = json.loads((out / "summary.json").read_text("utf-8"))
    assert summary["scores"][summary["view"]]["accuracy"] == 1
    if "--group" in command:
        assert (table.groupby(table["file"].str[:2])["fold"].nunique() == 1).all()
    assert str(out / "report.html") in printed
    assert table["file"][0] in (out / "report.html").read_text("utf-8")
    assert load_model(out / "model.safetensors").target in ("genus", "condition")


def predict(command, printed):
    if command[1] == "response":
        assert_stimulated(pd.read_csv(value(command, "--out")))
        return
    shown = pd.read_csv(StringIO(printed), sep=r"\s+", dtype=str)
    if "--sample" in command:
        names = [str(patient) for patient in range(8)]
    else:
        names = [word for word in command if word.endswith((".ply", ".fcs"))]
    assert list(shown.get("sample", shown["file"])) == names
    assert list(shown["prediction"]) == list(map(true_class, names))
    if "--out" in command:
        assert list(pd.read_csv(value(command, "--out"))["prediction"]) == list(shown["prediction"])


def assert_stimulated(cells):
    markers = np.arcsinh(cells.select_dtypes("number") / 5).mean()
    assert len(cells) == 80
    assert markers.to_numpy() == pytest.approx([2, 2, 4], abs=0.3)  # CD3, CD20 and pErk


def bridge(command, printed):
    out = Path(value(command, "--out"))
    assert_stimulated(pd.read_csv(out / "predictions.csv"))
    distance = json.loads((out / "summary.json").read_text("utf-8"))["distance"]
    assert max(distance["bridge"], distance["mean_shift"]) < distance["unmoved"] / 2


def distance(command, printed):
    assert float(printed) == pytest.approx(5, rel=1e-4)


def compare(command, printed):
    assert float(re.match(r"p = (\S+)", printed)[1]) < 0.1
    page = Path(value(command, "--out", "comparison.html")).read_text("utf-8")
    assert Path(command[1]).name in page


def label(command, printed):
    nodes = pd.read_csv(value(command, "--out")).sort_values("node")
    assert list(nodes["label"]) == ["cat"] * 11 + ["dog"] * 11
    assert list(nodes["status"]) == ["given", *["predicted"] * 20, "given"]
    assert nodes["suggested"].count() == int(value(command, "--suggest"))


def repair(command, printed):
    out = Path(value(command, "--out"))
    before, after = pd.read_csv(command[1]), pd.read_csv(out)
    gaps = [np.ptp(table.groupby("sex")["contract"].mean().to_numpy()) for table in (before, after)]
    assert gaps[0] > 0.5
    assert gaps[1] < 0.05
    edits = len(pd.read_csv(out.with_suffix(".edits.csv")))
    assert (before != after).sum().to_dict() == {"sex": 0, "contract": edits, "job": 0, "age": 0}


def faults(command, printed):
    out = Path(value(command, "--out"))
    found = pd.read_csv(out / "faults.csv")
    assert sorted(found["strike"] % 180) == pytest.approx([30, 120], abs=1)
    assert list(found["length"]) == pytest.approx([22, 22], abs=1.5)
    first, second = pd.read_csv(out / "events.csv")["fault"].to_numpy().reshape(2, 150)
    assert {np.median(first), np.median(second)} == {1, 2}
    assert len(json.loads((out / "faults.geojson").read_text("utf-8"))["features"]) == 2
    assert "query.csv" in (out / "map.html").read_text("utf-8")


CHECKS = {
    check.__name__: check
    for check in (analyze, predict, bridge, distance, compare, label, repair, faults)
}

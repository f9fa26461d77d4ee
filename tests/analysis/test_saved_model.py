"""Models saved by version 0.1.0 must open in every later one. Never write them again.

Two were made by `monge analyze` with 12 reference points from `write_scans` and
`write_cytometry`, and the files beside them by the same functions with other seeds.
"large" is from a table of 1,010 samples, so many that the learner uses landmarks.
"populations" is in format 2, from the study in populations/test_study.py.
"corrected" is in format 2, with two batches and a common count.
"""

from pathlib import Path

import pandas as pd
import pytest

from monge.analysis import AnalysisModel
from monge.io import load_model

SAVED = Path(__file__).parent / "saved"


@pytest.mark.filterwarnings("ignore:Each cloud is corrected")
@pytest.mark.parametrize("study", ["scans", "cytometry", "large", "populations", "corrected"])
def test_an_old_model_predicts_as_it_did(study, monkeypatch):
    monkeypatch.chdir(SAVED / study)
    model = load_model("model.safetensors")
    expected = pd.read_csv("expected.csv", dtype={"nearest": str, "batch": str})
    assert isinstance(model, AnalysisModel)
    pd.testing.assert_frame_equal(model.predict(expected["file"]), expected, atol=1e-3)

"""Studies as they were published; skipped without MONGE_DATA."""

import pytest

from tests.analysis.synthetic import monge

pytestmark = pytest.mark.usefixtures("without_figures")


def run(folder, out, *flags):
    return monge(
        "analyze", folder, "--labels", folder / "labels.csv", "--out", out, "--json", *flags
    )


@pytest.mark.slow
def test_stimulation_is_found_from_the_markers_alone(data, tmp_path):
    flags = ("--target", "condition", "--group", "subject", "--points", 500)
    summary = run(data / "cytometry/bcrxl", tmp_path, *flags).json
    assert summary["accuracy"]["lot"] >= 0.95
    assert len(summary["choices"]["channels"]) == 24
    assert not any(name.startswith("BC") for name in summary["choices"]["channels"])
    assert summary["validation"]["folds"] == 8


@pytest.mark.slow
def test_a_panel_that_differs_by_label_is_reported(data, tmp_path):
    flags = ("--target", "hiv", "--batch", "stain_PE-Cy7-A", "--preset", "cytometry")
    summary = run(data / "cytometry/hiv", tmp_path, *flags).json
    assert summary["choices"]["dropped_channels"] == ["Time"]
    assert any("given away by the batch column" in warning for warning in summary["warnings"])

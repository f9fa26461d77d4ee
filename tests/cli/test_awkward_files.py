"""What the commands make of files as instruments and spreadsheets write them."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.synthetic import monge
from tests.cli.test_faults import catalogue
from tests.io.clouds.test_fcs import EVENTS, fcs

pytestmark = pytest.mark.usefixtures("without_figures")
TRIANGLES = pd.DataFrame({"from": [1, 1, 2, 3, 4, 4, 5], "to": [2, 3, 3, 4, 5, 6, 6]})


def save_sheets(path, **tables):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name="Other", index=False)
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name, index=False)
    return path


def save_pair(folder, events, **keywords):
    """Two samples whose first channels are 3 apart."""
    paths = folder / "a.fcs", folder / "b.fcs"
    for path, shift in zip(paths, (0, 3), strict=True):
        path.write_bytes(fcs(np.float32(np.add(events, [shift, 0, 0])).tobytes(), **keywords))
    return paths


def test_gaps_matter_only_in_the_channels_that_are_used(tmp_path):
    paths = save_pair(tmp_path, EVENTS * [1, 1, np.nan])
    assert float(monge("distance", *paths, "--channels", "A,B").out) == pytest.approx(3)
    assert "NaN or infinity in 'C'" in monge("distance", *paths).error


def test_the_preset_transforms_nothing_twice_and_leaves_out_counters(tmp_path):
    paths = save_pair(tmp_path, EVENTS, raw="transformation/custom/")
    result = monge("distance", *paths, "--preset", "cytometry")
    assert float(result.out) == pytest.approx(3)
    assert result.err.count("transformed in R") == 1
    paths[1].write_bytes(fcs())
    assert "different scales" in monge("distance", *paths, "--preset", "cytometry").err
    paths = save_pair(tmp_path, EVENTS, P1N="Event")
    assert float(monge("distance", *paths, "--preset", "cytometry").out) == pytest.approx(0)


@pytest.mark.parametrize(
    ("known", "classes"), [([0, -1, -1, -1, -1, 1.0], "01"), ([-1, *[None] * 4, 1], ["-1", "1"])]
)
def test_a_graph_and_its_labels_in_one_workbook(tmp_path, known, classes):
    labels = pd.DataFrame({"node": range(1, 7), "label": known})
    book, out = save_sheets(tmp_path / "g.xlsx", E=TRIANGLES, L=labels), tmp_path / "out.csv"
    assert monge("label", book, book, "--sheet", "E,L", "--out", out).status == 0
    assert list(pd.read_csv(out, dtype=str)["label"]) == list(np.repeat(list(classes), 3))


def test_a_workbook_is_repaired_as_its_text_is(tmp_path):
    table = pd.DataFrame({"sex": [*"ffffmmmmmmmm"], "pay": [1.5] * 4 + [1.5, 2.25] * 4})
    table.to_csv(tmp_path / "in.csv", index=False)
    save_sheets(tmp_path / "in.xlsx", Pay=table)
    for suffix in ("csv", "xlsx"):
        files = tmp_path / f"in.{suffix}", "--out", tmp_path / f"out.{suffix}"
        monge("repair", *files, "--left", "sex", "--right", "pay", "--sheet", "pay")
    repaired = pd.read_excel(tmp_path / "out.xlsx", "Pay")
    pd.testing.assert_frame_equal(repaired, pd.read_csv(tmp_path / "out.csv"))
    assert not repaired.equals(table)


@pytest.mark.slow
def test_a_catalogue_in_a_workbook(tmp_path):
    book = save_sheets(tmp_path / "c.xlsx", Events=catalogue())
    summary = monge("faults", book, "--sheet", "Events", "--out", tmp_path / "out", "--json").json
    assert len(summary["faults"]) == 2


@pytest.mark.slow
def test_workbooks_are_compared_as_their_text_is(tmp_path):
    rng = np.random.default_rng(0)
    for name in "ab":
        table = pd.DataFrame(rng.normal(size=(24, 2)).round(3), columns=["u", "v"])
        table["donor"] = np.repeat([f"{name}{n}" for n in range(6)], 4)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        save_sheets(tmp_path / f"{name}.xlsx", Cells=table)
    flags = "--sheet", "Cells", "--group", "donor", "--method", "ntk", "--no-page"
    text, book = (
        monge("compare", tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}", *flags)
        for suffix in ("csv", "xlsx")
    )
    assert (book.status, book.out.replace("xlsx", "csv")) == (0, text.out)

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import ks_2samp

from monge.neural import two_sample_test
from tests.analysis.synthetic import monge

RNG = np.random.default_rng(0)
A, B = (pd.DataFrame(RNG.normal(size=(120, 3)), columns=["u", "v", "w"]) for _ in range(2))
B["v"] += 1.5


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    A.to_csv("a.csv", index=False)
    B.to_csv("b.csv", index=False)


def summary(*arguments):
    return monge("compare", *arguments, "--json", "--no-page").json


@pytest.mark.slow
def test_the_command_gives_the_pvalue_of_the_function_and_names_the_channel(tmp_path):
    found = summary("a.csv", "b.csv", "--seed", 3)
    expected = two_sample_test(A, B, random_state=3)
    assert found["pvalue"] == expected.pvalue
    assert found["statistic"] == pytest.approx(expected.statistic)
    assert [channel["reliance"] > 0.5 for channel in found["channels"]] == [False, True, False]
    assert found["channels"][1]["gap"] == pytest.approx(ks_2samp(A.v, B.v).statistic)
    assert not (tmp_path / "comparison.html").exists()
    assert monge("compare", "a.csv", "b.csv").out.startswith(
        "p = 0.002\nThe samples differ, most in v.\n"
    )
    assert "No difference" in monge("compare", "a.csv", "b.csv", "--drop-channels", "v").out
    assert "No difference is shown" in (tmp_path / "comparison.html").read_text("utf-8")


@pytest.mark.slow
def test_the_command_ends_with_nothing_on_standard_error():
    command = [sys.executable, "-m", "monge", "compare", "a.csv", "b.csv", "--no-page"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_result():
    B[["w", "u", "v"]].rename(columns=str.upper).to_csv(
        "excel.csv", sep=";", decimal=",", encoding="utf-16"
    )
    assert summary("a.csv", "excel.csv") == summary("a.csv", "b.csv")


def test_a_row_of_totals_is_pointed_out():
    pd.concat([B, B.sum().to_frame().T]).round(4).to_csv("totals.csv", index=False)
    assert "holds totals" in monge("compare", "a.csv", "totals.csv", "--no-page").err


@pytest.mark.slow
@pytest.mark.parametrize("subjects", [np.arange(120) // 15, np.repeat(list("stuvwxyz"), 15)])
def test_a_column_of_groups_equals_a_folder_of_files(subjects, tmp_path):
    for name, table in (("a", A), ("b", B)):
        table.assign(Subject=subjects).to_csv(f"{name}.csv", index=False)
        (tmp_path / name).mkdir()
        for subject, rows in table.groupby(subjects):
            rows.to_csv(f"{name}/{subject}.csv", index=False)
    result = monge("compare", "a.csv", "b.csv", "--group", "subject", "--json", "--no-page")
    assert result.err == ""
    assert result.json == summary("a", "b")
    assert (result.json["groups"], result.json["paired_groups"]) == ([8, 8], 8)
    assert result.json["pvalue"] < 0.05
    assert summary("a", "b", "--points", 5)["points"] == [40, 40]


def test_bad_input_ends_in_one_line_and_loses_nothing(tmp_path):
    A.rename(columns={"w": "other"}).to_csv("other.csv", index=False)
    A.assign(Weight=range(120)).to_csv("heavy.csv", index=False)
    A[:1].to_csv("short.csv", index=False)
    A.assign(subject=["", *"ab" * 59, "a"]).to_csv("gap.csv", index=False)
    Image.fromarray(np.arange(16, dtype=np.uint8).reshape(4, 4)).save("image.png")
    before = (tmp_path / "b.csv").read_bytes()
    for arguments, message in [
        (("a.csv", "b.csv", "--out", "b.csv"), "is not a page of monge compare"),
        (("a.csv", "b.csv", "--out", "."), "must name a file"),
        (("a.csv", "absent.csv"), "absent.csv: No such file"),
        (("a.csv", "."), "two files or two folders"),
        (("a.csv", "other.csv"), "lacks 'w'"),
        (("a.csv", "short.csv"), "short.csv: a comparison needs 2 rows"),
        (("heavy.csv", "heavy.csv"), "named 'weight'"),
        (("image.png", "image.png"), "weighted"),
        (("a.csv", "b.csv", "--group", "who"), "no column 'who'"),
        (("gap.csv", "gap.csv", "--group", "subject"), "row 1 has no 'subject'"),
        (("a.csv", "b.csv", "--method", "t"), "--method must be"),
        (("a.csv", "b.csv", "--preset", "scan"), "--preset must be"),
        (("a.csv", "b.csv", "--permutations", 0), "--permutations must be"),
    ]:
        assert message in monge("compare", *arguments).error
    assert (tmp_path / "b.csv").read_bytes() == before
    assert not (tmp_path / "comparison.html").exists()


@pytest.mark.slow
def test_stimulated_cells_differ_most_in_a_marker_that_differs_alone(data):
    files = sorted((data / "cytometry/bcrxl").glob("*patient2*"))
    found = summary(*files, "--points", 400)
    assert (found["pvalue"], found["cofactor"], len(found["channels"])) == (0.002, 5, 24)
    assert max(found["channels"], key=lambda channel: channel["reliance"])["gap"] > 0.4


@pytest.mark.slow
def test_the_page_draws_offline_and_keeps_names_as_text(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    name = "</script><b>v&amp;</b>"
    for file, table in (("a.csv", A), ("<i>.csv", B)):
        table.rename(columns={"v": name}).to_csv(file, index=False)
    assert monge("compare", "a.csv", "<i>.csv").status == 0
    address, faults, requests = (tmp_path / "comparison.html").as_uri(), [], []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.wait_for_selector("body.drawn")
        assert page.locator(".plot.js-plotly-plot").count() == 5
        assert page.locator("#pvalue").text_content() == "0.002"
        assert "<i>.csv" in page.locator(".lead").text_content()
        assert page.locator("#channels td").first.text_content() == name
        assert page.locator("#by-witness .xtitle").text_content() == name
        page.select_option("#across", "witness")
        page.wait_for_selector("#by-witness .xtitle:text('witness')")
    assert (faults, requests) == ([], [address])


@pytest.fixture
def records():
    rng = np.random.default_rng(1)
    for name, table, homes in (("a", A, ["own", "rent", ""]), ("b", A[::-1], ["own", "<b>boat"])):
        table = table.assign(
            name=[f"{name}{row}" for row in range(120)],
            file=name,
            pay=np.where(rng.random(120) < 0.1, np.nan, rng.integers(900, size=120)),
            home=rng.choice(homes, 120),
            since=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(365, size=120), "D"),
        )
        table.to_csv(f"{name}.csv", index=False)
    return table


@pytest.mark.slow
def test_gaps_categories_and_dates_take_part(records):
    result = monge("compare", "a.csv", "b.csv", "--json")
    assert "left out: 'name', 'file'" in result.err and result.json["pvalue"] == 0.002
    channels = {channel["name"]: channel for channel in result.json["channels"]}
    assert max(channels, key=lambda name: channels[name]["reliance"]) == "home"
    boats = np.mean(records.home != "own")
    assert channels["home"]["most_changed"] == {
        "value": "<b>boat",
        "shares": [0, pytest.approx(boats)],
    }
    assert channels["pay"]["missing"][1] == pytest.approx(records.pay.isna().mean())
    assert channels["since"]["medians"][1] == str(records.since.median().date())
    assert summary("a.csv", "b.csv", "--drop-channels", "home")["pvalue"] > 0.05


@pytest.mark.slow
@pytest.mark.parametrize("dates", ["%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_records_saved_another_way_give_the_same_result(records, dates):
    other = records.assign(home=records.home.replace("own", "Own"))[records.columns[::-1]]
    other.to_csv("excel.csv", sep=";", decimal=",", na_rep="NA", date_format=dates, index=False)
    quick = "--method", "ntk", "--permutations", 99
    found, clean = (summary("a.csv", name, *quick) for name in ("excel.csv", "b.csv"))
    assert found["statistic"] == pytest.approx(clean["statistic"])


def test_doubtful_columns_are_named(records):
    records.assign(since="01/02/2020").to_csv("dates.csv", index=False)
    records.assign(pay="high").to_csv("words.csv", index=False)
    assert "the day or the month" in monge("compare", "a.csv", "dates.csv").error
    assert "'pay' holds 'high', but numbers" in monge("compare", "a.csv", "words.csv").error

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from tests.analysis.synthetic import monge

HEADER = ["id", "Note", "Sex", "Pay"]
# Two of the four women must move up for their pay to be as the men's.
ROWS = [
    [f"00{n}", note, sex, pay]
    for n, (note, sex, pay) in enumerate(
        [('é, "b"', "f", "1.50"), ("two\nlines", "f", "1.50"), ("=1+1", "f", "1.50")]
        + [("NA", "f", "1.50")]
        + [("x", "m", "1.50"), ("y", "m", "2.25")] * 4
    )
]


def text_of(rows, delimiter=",", end="\n", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def repair(tmp_path):
    def run(content, *flags, name="in.csv", out="out.csv"):
        (tmp_path / name).write_bytes(content)
        sides = "--left", "sex", "--right", "PAY"
        return monge("repair", tmp_path / name, *sides, "--out", tmp_path / out, *flags)

    return run


FORMS = {
    "plain": lambda rows: text_of(rows).encode(),
    "no last newline": lambda rows: text_of(rows).encode()[:-1],
    "quoted": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL).encode(),
    "Excel": lambda rows: text_of(rows, end="\r\n").encode("utf-8-sig"),
    "European": lambda rows: text_of(rows, ";", "\r\n").replace(".", ",").encode("cp1252"),
    "tabs": lambda rows: text_of(rows, "\t").encode("utf-16"),
    "big-endian": lambda rows: ("\ufeff" + text_of(rows)).encode("utf-16-be"),
    "title": lambda rows: b"Staff\n\n" + text_of(rows, end="\n\n").encode(),
    "padded": lambda rows: text_of(rows, end=" \n").replace(",f,", ", f ,  ").encode(),
    "spaces": lambda rows: text_of(rows, " ").replace(" f ", "   f  ").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_no_byte_changes_but_those_of_the_edits(repair, tmp_path, form):
    assert repair(FORMS["plain"]([HEADER, *ROWS])).status == 0
    expected = list(csv.reader((tmp_path / "out.csv").open(newline="")))
    assert sorted(row[3] for row in expected[1:5]) == ["1.50", "1.50", "2.25", "2.25"]
    assert [row[:3] for row in expected] == [row[:3] for row in [HEADER, *ROWS]]

    summary = repair(FORMS[form]([HEADER, *ROWS]), "--json").json
    assert (tmp_path / "out.csv").read_bytes() == FORMS[form](expected)
    assert (summary["edited_cells"], summary["dependence"]["after"]["observed"]) == (
        2,
        pytest.approx(0),
    )
    assert summary["dependence"]["before"]["observed"] > summary["dependence"]["before"]["shuffled"]


def test_the_edits_are_listed_by_line_and_stay_text(repair, tmp_path):
    content = b"sex,pay\nf,a\n\nf\n" + b"m,=b\n" * 5
    result = repair(gzip.compress(content), name="in.csv.gz", out="out.csv.gz")
    assert "Edited 2 cells in 2 of 7 rows" in result.out
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).startswith(
        b"sex,pay\nf,=b\n\nf,=b\n"
    )
    listed = (tmp_path / "out.edits.csv").read_text().split()
    assert listed == ["line,column,before,after", "2,pay,a,'=b", "4,pay,,'=b"]


def test_an_independent_table_is_copied(repair, tmp_path):
    content = b"sex,pay\nf,1\nm,1.0\n"
    assert repair(content, "--json").json["edited_cells"] == 0
    assert (tmp_path / "out.csv").read_bytes() == content


def test_doubtful_values_are_pointed_out(repair):
    result = repair("sex,pay\né,1\ne\u0301,2\nm,3\nM,#DIV/0!\n".encode())
    assert "count as different: 'm', 'M'" in result.err
    assert "'pay' has no order, since it holds '#DIV/0!'" in result.err


def test_bins_and_orders(repair, tmp_path):
    rows = [("f", n, "low") for n in range(1200)] + [("m", n + 600, "top") for n in range(1200)]
    content = text_of([["sex", "pay", "rank"], *rows, ("m", "NA", "mid")]).encode()
    assert "--bins COLUMN=N" in repair(content, "--solver", "exact").error
    summary = repair(content, "--bins", "pay=600,1200", "--json").json
    assert summary["dependence"]["after"]["observed"] < 1e-3
    # With squared steps, both sexes meet in the middle.
    assert repair(content, "--right", "rank", "--order", "Rank=low,mid,top").status == 0
    assert (tmp_path / "out.csv").read_text().count("mid") == 2401


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--out {}/in.csv", "overwrite the input"),
        ("--edits {}/link.csv", "overwrite the input"),
        ("--edits {}/out.csv", "different files"),
        ("--given age", "no column 'age'"),
        ("--bins pay", "--bins takes"),
        ("--order sex=f,m", "--order names"),
        ("--strength 2", "strength"),
    ],
)
def test_bad_requests_write_nothing(repair, tmp_path, flags, cause):
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    content = FORMS["plain"]([HEADER, *ROWS])
    assert cause in repair(content, *flags.format(tmp_path).split()).error
    assert (tmp_path / "in.csv").read_bytes() == content
    assert not (tmp_path / "out.csv").exists()


def test_an_order_may_name_a_text_with_a_comma(repair, tmp_path):
    rows = [("f", "low")] * 4 + [("m", "top")] * 4 + [("m", "so, so")]
    content = text_of([["sex", "pay"], *rows]).encode()
    assert repair(content, "--order", 'pay=low, "so, so", top').status == 0
    assert (tmp_path / "out.csv").read_text().count('"so, so"') == 9


def test_other_quotes_are_part_of_a_name(repair):
    content = text_of([["id", "Note", "Sex", '"Q" pay'], *ROWS]).encode()
    assert repair(content, "--right", '"Q" pay', "--json").json["right"] == ['"Q" pay']


def test_a_list_of_edits_is_packed_if_its_name_says_so(repair, tmp_path):
    repair(text_of([HEADER, *ROWS]).encode(), "--edits", tmp_path / "edits.csv.gz")
    assert gzip.decompress((tmp_path / "edits.csv.gz").read_bytes()).startswith(b"line,column,")


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y"])
def test_dates_keep_their_order_and_spelling(repair, tmp_path, spelling):
    days = pd.date_range("2020-01-01", periods=500).strftime(spelling)
    rows = [["f", day] for day in days[200:400]] + [["m", day] for day in days[:300]]
    repair(text_of([["sex", "pay"], *rows, ["f", "NA"], ["m", "NA"]]).encode())
    table = pd.read_csv(tmp_path / "out.csv")
    dates = pd.to_datetime(table.pay, format=spelling)
    assert np.ptp(dates.groupby(table.sex).mean()) < pd.Timedelta(days=10)
    assert dates[:200].dropna().is_monotonic_increasing


def test_long_identifiers_stay_apart(repair):
    rows = [f"{10**18 + n},{'fm'[n]},{n}\n" for n in (0, 1)] * 20
    content = "".join(["site,sex,pay\n", *rows]).encode()
    assert repair(content, "--given", "site", "--json").json["edited_cells"] == 0
    assert "fall into one bin" in repair(content, "--bins", "pay=5,9").err


def test_a_users_file_is_not_taken_for_the_list_of_edits(repair, tmp_path):
    (tmp_path / "out.edits.csv").write_text("mine")
    assert "is not a list of edits" in repair(b"sex,pay\nf,1\nm,2\n").error
    assert (tmp_path / "out.edits.csv").read_text() == "mine"

import datetime

import openpyxl
import pandas as pd
import pytest

from monge.io import FileFormatError, read_cloud
from monge.io.tables._patch import write_patched
from monge.io.tables._table import read_table

ROWS = [["file", "dose", "day"], ["é.ply", 1.234, datetime.date(2024, 2, 1)], ["b", 2, None]]
TEXTS = {"file": ["é.ply", "b"], "dose": ["1.234", "2"], "day": ["2024-02-01", ""]}


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.XLSX")
        return tmp_path / "book.XLSX"

    return write


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Study of teeth"], [], *ROWS],
        [[], [None, "Study of\nteeth"], *([None, *row] for row in ROWS), [], [None, None, " "]],
    ],
    ids=["clean", "title", "set off from the corner"],
)
def test_a_sheet_gives_what_its_text_would(workbook, rows):
    assert read_table(workbook(Labels=rows)).to_dict("list") == TEXTS


def test_sheets_are_chosen_by_name_or_number(workbook):
    path = workbook(Cells=[["a", "b"], [1.5, 2], [3, 4]], Labels=ROWS)
    for sheet in ("labels", "3"):
        assert read_table(path, sheet=sheet).to_dict("list") == TEXTS
    with pytest.warns(UserWarning, match="'Cells' is read; `sheet` can name 'Labels'"):
        cloud = read_cloud(path)
    assert (cloud.points.tolist(), cloud.feature_names) == ([[1.5, 2], [3, 4]], ("a", "b"))
    with pytest.raises(FileFormatError, match="no sheet 'x'; the sheets are 'Sheet', 'Cells'"):
        read_table(path, sheet="x")


def test_a_cover_page_is_passed_over(workbook):
    with pytest.warns(UserWarning, match="'Labels' is read"):
        table = read_table(workbook(About=[["Exported"], ["today"]], Labels=ROWS))
    assert table.to_dict("list") == TEXTS


def test_codes_keep_the_zeros_that_excel_shows(workbook):
    path = workbook(Labels=[["subject", "class"], [7, "a"]])
    book = openpyxl.load_workbook(path)
    book["Labels"]["A2"].number_format = "000"
    book.save(path)
    assert list(read_table(path)["subject"]) == ["007"]


def test_faults(workbook, save, monkeypatch):
    with pytest.raises(FileFormatError, match="not a readable Excel workbook"):
        read_table(save("text.xlsx", "a,b\n1,2\n"))
    with pytest.raises(FileFormatError, match="every sheet is empty"):
        read_table(workbook())
    with pytest.raises(FileFormatError, match="line 4: column 'b' holds '#DIV/0!'"):
        read_cloud(workbook(Cells=[["a", "b"], [1, 2], [], [3, "#DIV/0!"]]))
    monkeypatch.setattr("monge.io.tables._parsing.workbook._MOST_CELLS", 8)
    with pytest.raises(FileFormatError, match="limit of 8 cells"):
        read_table(workbook(Labels=ROWS))


def test_a_patched_workbook_keeps_types_and_other_sheets(workbook, tmp_path):
    path = workbook(Notes=[["kept"]], Data=[["Title"], [], ["a", "b"], [1.5, "=x"], [2, "07"]])
    book = openpyxl.load_workbook(path)
    book["Data"]["B4"].data_type = "s"
    book.save(path)
    table = read_table(path, sheet="Data", by_line=True)
    changes = [(4, "a", "2.5"), (5, "a", "1.5"), (4, "b", "07"), (5, "b", "=x")]
    for name in ("out.xlsx", "out.csv"):
        write_patched(table, changes, tmp_path / name, encoding=None, sheet="Data")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert list(book["Data"].values)[3:] == [(2.5, "07"), (1.5, "=x")]
    assert (book["Data"]["B5"].data_type, book["Notes"]["A1"].value) == ("s", "kept")
    text = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert text.to_dict("list") == {"a": ["2.5", "1.5"], "b": ["07", "'=x"]}

import numpy as np
import pytest

from monge.io import FileFormatError, read_cloud
from monge.io.tables._table import find_column, parse_numbers, read_table
from monge.io.tables._variables import read_variable

ROWS = [
    ["file", "genus name", "subject", "age"],
    ["tooth 1.ply", "Lémur", "007", "1.5"],
    ["b.ply", "NA", "008", ""],
    ["c.ply", "Größe", "009", "-22.25"],
]


def test_every_form_gives_the_clean_table(save, form):
    table = read_table(save("labels.csv", form(ROWS)))
    assert list(table.columns) == ROWS[0]
    assert table.iloc[:, :3].to_numpy().tolist() == [row[:3] for row in ROWS[1:]]
    np.testing.assert_array_equal(parse_numbers(table["age"]), [1.5, np.nan, -22.25])


@pytest.mark.parametrize("label", ["−2.25", "盔己咀扳", "Ливу", "µm", "\x1b[32mLémur", "\x1b[2J\a"])
def test_short_utf8_tables_are_not_taken_for_a_code_page(save, label):
    assert list(read_table(save("t.csv", f"a,b\n1.5,{label}\n0.5,2\n"))["b"]) == [label, "2"]


def test_a_short_windows_table_is_not_taken_for_utf16(save):
    table = read_table(save("t.csv", "µm,µg\nµm,µm\n".encode("cp1252")))
    assert list(table.columns) == ["µm", "µg"]


@pytest.mark.parametrize("n_rows", [2, 30, 300])
@pytest.mark.parametrize("title", ["", "Exported from a scanner\n", "Teeth, run two\n\n"])
@pytest.mark.parametrize(
    ("mark", "cell"),
    [
        *[(mark, "Smith, J.") for mark in "\t;|"],
        *[(mark, "Primates;Hominidae;Pan") for mark in "\t,|"],
        *[(mark, "a|b|c|d") for mark in "\t,;"],
        *[(mark, "St John's Wood") for mark in "\t,;"],
    ],
)
def test_a_mark_within_every_cell_is_no_separator(save, n_rows, title, mark, cell):
    rows = [["file name", "kind", "note"]]
    rows += [[f"scan {n}.ply", cell, "x" * (n % 2)] for n in range(n_rows)]
    table = read_table(save("t.csv", title + "".join(mark.join(row) + "\n" for row in rows)))
    assert [list(table.columns), *table.to_numpy().tolist()] == rows


@pytest.mark.parametrize("n_rows", [4, 30])
@pytest.mark.parametrize(
    ("head", "row"),
    [("id x y z\n", "p -15,900 7,5 54,25\n"), ("A scan\nx, y, z\n", "-15.9, 7.5, 54.25\n")],
)
def test_commas_and_spaces_together(save, n_rows, head, row):
    cloud = read_cloud(save("t.txt", head + row * n_rows))
    assert cloud.points.tolist() == [[-15.9, 7.5, 54.25]] * n_rows


def test_a_stray_mark_at_the_end_of_rows_costs_no_coordinate(save):
    with pytest.raises(FileFormatError, match="no column holds coordinates"):
        read_cloud(save("t.csv", "x,y,z;\n" + "1.2,3.4,5.6;\n" * 40))


def test_another_code_page_is_given_by_name(save):
    path = save("t.csv", "file,genus\na,Лемур\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251")["genus"][0] == "Лемур"
    with pytest.raises(FileFormatError, match="line 2: the text is not in the encoding utf-8"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"x, ""y""\nz",1\n', {"a": ['x, "y"\nz'], "b": ["1"]}),
        ("a,b,c\n1\n2,3\n4\n5\n", {"a": [*"1245"], "b": ["", "3", "", ""], "c": [""] * 4}),
        (
            "My study\na,b\nx 1.ply,p q\ny 2.ply,r s\n",
            {"a": ["x 1.ply", "y 2.ply"], "b": ["p q", "r s"]},
        ),
        ("a;b\nx;p|q|r\ny;s|t|u\n", {"a": ["x", "y"], "b": ["p|q|r", "s|t|u"]}),
        ("a b\nx p\n# pause\ny q\n", {"a": ["x", "y"], "b": ["p", "q"]}),
        ("a,b\n//host/x,p\n# pause\ny,q\n", {"a": ["//host/x", "y"], "b": ["p", "q"]}),
        (
            "a;b\nx;Aix, France\ny;Ulm, Germany\n",
            {"a": [*"xy"], "b": ["Aix, France", "Ulm, Germany"]},
        ),
        ("a,b\nx,p;q\ny,r;s\n", {"a": ["x", "y"], "b": ["p;q", "r;s"]}),
        (",b\nx,p\ny,q\n", {"column 1": ["x", "y"], "b": ["p", "q"]}),
        ("file\nmy a\nmy b\n", {"file": ["my a", "my b"]}),
        ("My study\na;b\nx 1;p q\ny 2;r s\n", {"a": ["x 1", "y 2"], "b": ["p q", "r s"]}),
        ("a, b\nx 1, p q\ny 2, r s\n", {"a": ["x 1", "y 2"], "b": ["p q", "r s"]}),
        ("x,y\t\n1,2\t\n3,4\t\n", {"x": ["1", "3"], "y": ["2", "4"]}),
        ("x y\n100 200\n400 500\t\n", {"x": ["100", "400"], "y": ["200", "500"]}),
        ("id,tags\n1,2;3\n4,5;6\n", {"id": ["1", "4"], "tags": ["2;3", "5;6"]}),
        ('a,b c\nx,1\ny,"p\nq r\ns t\nu v"\n', {"a": [*"xy"], "b c": ["1", "p\nq r\ns t\nu v"]}),
        (
            "a b,c\nx,1\nNotes\nby us\nin May\n",
            {"a b": ["x", "Notes", "by us", "in May"], "c": ["1", "", "", ""]},
        ),
        ("a|1|x\tb|2|y\nc|3|x\td|4|y\n", {"a|1|x": ["c|3|x"], "b|2|y": ["d|4|y"]}),
        ("Run,A1\nx, y, z\n 1,-2, 3\n 4,-5, 6\n", {"x": [*"14"], "y": ["-2", "-5"], "z": [*"36"]}),
        ("a b 0,1\nb c 0,2\n", {"a": ["b"], "b": ["c"], "0,1": ["0,2"]}),
        ("id, dose\n0,30 mg\n1,31 mg\n", {"id": [*"01"], "dose": ["30 mg", "31 mg"]}),
        ("a,b\nx,(none)\ny,3\nz,4\n", {"a": [*"xyz"], "b": ["(none)", "3", "4"]}),
        ("a,b\nm,1\nf,2\nm,3\n", {"a": [*"mfm"], "b": [*"123"]}),
        ("#id,b\nx,p\n", {"#id": ["x"], "b": ["p"]}),
        ("a,b\ntooth 1,5\ntooth 2,6\n", {"a": ["tooth 1", "tooth 2"], "b": ["5", "6"]}),
        ("a\tb\tc\n1\t\t3\n\t5\t6\n", {"a": ["1", ""], "b": ["", "5"], "c": ["3", "6"]}),
        ("a,b\n\nx,NA\ny,1\nz,2\n", {"a": [*"xyz"], "b": ["NA", "1", "2"]}),
        ("Teeth, run two\n\na,b\ny,1\nz,2\n", {"a": [*"yz"], "b": ["1", "2"]}),
        ("a b\nx wt\ny 1\nz 2\n", {"a": [*"xyz"], "b": ["wt", "1", "2"]}),
        ("```csv\na,b\nx,1\ny,2\n```\n", {"a": [*"xy"], "b": ["1", "2"]}),
        ("a,b\nx,1\ntotal,2\ntotal,3\n", {"a": ["x", "total", "total"], "b": [*"123"]}),
        ("a,b\nx,p\ny,q\nsum,r\n", {"a": ["x", "y", "sum"], "b": [*"pqr"]}),
    ],
)
def test_awkward_tables(save, text, expected):
    assert read_table(save("t.csv", text)).to_dict("list") == expected


@pytest.mark.parametrize("n", [2, 99, 100, 750])
@pytest.mark.parametrize("footer", ["Total;{n},0;\n", ';;\n"GRAND TOTAL";;{n}\n;;\n\n'])
def test_a_last_row_of_totals_is_left_out_and_named(save, n, footer):
    path = save("t.csv", "id;a;b\n" + "x;1,0;1\n" * n + footer.format(n=n))
    for read in (lambda: read_table(path).iloc[:, 2:].astype(int), lambda: read_cloud(path).points):
        with pytest.warns(
            UserWarning, match=r"t\.csv, line \d+: this last row is taken for totals"
        ):
            values = read()
        assert len(values) == n
        assert np.all(values == 1)


@pytest.mark.parametrize("mark", [",", ";", "\t", " "])
@pytest.mark.parametrize("units", [("mm", "mm"), ("[bar]", "µmol/L"), ("%", "years"), ("-", "-")])
def test_a_row_of_units_is_left_out_and_named(save, mark, units):
    rows = [("a", "b"), units, ("1", "2"), ("3", "4")]
    path = save("t.csv", "".join(mark.join(row) + "\n" for row in rows))
    with pytest.warns(UserWarning, match=r"t\.csv, line 2: this row is taken for units"):
        table, cloud = read_table(path), read_cloud(path)
    assert table.to_dict("list") == {"a": [*"13"], "b": [*"24"]}
    assert cloud.feature_names == ("a", "b")
    assert cloud.points.tolist() == [[1, 2], [3, 4]]


def test_a_word_that_turns_numbers_into_categories_is_named(save):
    column = read_table(save("t.csv", "a,b\nx,furlongs\ny,1\nz,2\n"))["b"]
    with pytest.warns(UserWarning, match="'b' counts as categories, as it holds 'furlongs'"):
        assert read_variable([column])[0].kind == "category"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv: the file is empty"),
        ("\n , \n", "no rows"),
        ("a,b\n", "line 1: the table has a header but no rows"),
        ("a,a\n1,2\n", "line 1: 2 columns are named 'a'"),
        ("a,b\nx,1\n\ny,1,5\nz,2\nw,3\n", "line 4: expected 2 cells but found 3.*decimal comma"),
        ("file,age\nx,1,5\ny,2,5\n", "line 2: expected 2 cells but found 3.*decimal comma"),
        ("file,who\nx,Lee, A\ny,Roy, B\n", "line 2: expected 2 cells but found 3.*needs quotes"),
        ("id,kind,age\nx,wild,1\ny,ko, het,2\nz,ko, hom,3\n", "line 3: expected 3 cells"),
        ('a,b\nx,1\ny,"2\nz,3\n', "line 3: a quotation mark is opened and never closed"),
        ("a b c\nx y z\nx z\nx y z\nx y z\n", "line 3: expected 3 cells but found 2"),
        (b"a,b\nx\0,12\n", "not text"),
        (b"PK\x03\x04\x14\x00", "workbook"),
    ],
)
def test_faults_name_the_line_and_cause(save, content, message):
    with pytest.raises(FileFormatError, match=message):
        read_table(save("t.csv", content))


def test_columns_are_found_in_any_case(save):
    table = read_table(save("t.csv", "File,Genus  Name,x,X\n1,2,3,4\n"))
    assert find_column(table, " genus name") == "Genus  Name"
    assert find_column(table, "X") == "X"
    with pytest.raises(FileFormatError, match="any of the columns 'x', 'X'"):
        find_column(table, "x ")
    with pytest.raises(FileFormatError, match=r"t\.csv: there is no column 'age'.*'File', 'Genus"):
        find_column(table, "age")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "-2e3"], [1, np.nan, -2000]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234,5", "1\u00a0000,25", "−1"], [1234.5, 1000.25, -1]),
        (["1.234", "5"], [1.234, 5]),
        (["1.5", "NA"], [1.5, np.nan]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(parse_numbers(cells), expected)


@pytest.mark.parametrize(
    "cells", [["a", "1"], ["007", "010"], ["1", "NA"], ["", ""], ["1_0"], ["1.5", "2,5"], ["nan"]]
)
def test_labels_are_not_numbers(cells):
    assert parse_numbers(cells) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\nx,"1,234"\ny,5\n', r"t\.csv: in column 'b', '1,234' could be 1\.234 or 1234"),
        ("a;b\nx;1.234\ny;567\n", r"'1\.234' could be 1\.234 or 1234"),
        ("a,b\nx,inf\ny,1.5\n", "column 'b' holds infinity"),
    ],
)
def test_doubtful_numbers_are_not_guessed(save, text, message):
    with pytest.raises(FileFormatError, match=message):
        parse_numbers(read_table(save("t.csv", text))["b"])

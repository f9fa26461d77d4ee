import pickle
import tracemalloc

import numpy as np
import pytest

from monge.io import FileFormatError, read_cloud
from monge.io.clouds._formats import read_source

NAMES = ["FSC-A", "Pacific Blue", "µ", "Time"]
ROWS = [["1.5", "-2.25", "3", "0"], ["0.125", "1e-3", "1234.5", "1"], ["7", "8.5", "-9.75", "2"]]
POINTS = [[1.5, 2.5], [3.5, 4.5]]


@pytest.mark.parametrize("header", [True, False])
def test_every_form_gives_the_clean_cloud(save, form, header):
    cloud = read_cloud(save("Cells.CSV", form([NAMES] * header + ROWS)))
    assert cloud.points.tolist() == [list(map(float, row)) for row in ROWS]
    assert cloud.feature_names == (tuple(NAMES) if header else None)
    assert cloud.name == "Cells.CSV"


def test_rows_past_the_sample_are_read_like_the_first(save, form, monkeypatch):
    monkeypatch.setattr("monge.io.clouds._points._BATCH_CELLS", 100)
    cloud = read_cloud(save("t.csv", form([NAMES] + ROWS * 90)))
    assert cloud.points.tolist() == [list(map(float, row)) for row in ROWS] * 90


def test_a_quoted_line_break_may_fall_between_batches(save, monkeypatch):
    monkeypatch.setattr("monge.io.clouds._points._BATCH_CELLS", 9)
    path = save("t.csv", "id,a,b\n" + "x,1.5,2.5\n" * 200 + '"x\ny",3.5,4.5\n' * 5)
    assert read_cloud(path).points.tolist() == POINTS[:1] * 200 + POINTS[1:] * 5


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",a,b\n0,1.5,2.5\n1,3.5,4.5\n", "ab"),
        ("ID,a,b\n7,1.5,2.5\n8,3.5,4.5\n", "ab"),
        ("a,cell index\n1.5,2.5\n3.5,4.5\n", ["a", "cell index"]),
        ('"a" "b"\n"1" 1.5 2.5\n"2" 3.5 4.5\n', "ab"),
        (",0,1\n0,1.5,2.5\n1,3.5,4.5\n", "01"),
        ("0,1\n1.5,2.5\n3.5,4.5\n", "01"),
        ("# saved today\n# a b\n1.5 2.5\n# pause\n3.5 4.5\n", "ab"),
        ("//a,b\n1.5,2.5\n3.5,4.5\n", "ab"),
        ("Teeth, second run\n\na,b\n1.5,2.5\n3.5,4.5\n", "ab"),
        ("a 1    b 2\n1.5    2.5\n3.5    4.5\n", ["a 1", "b 2"]),
        ("a,488\n1.5,2.5\n3.5,4.5\n", ["a", "488"]),
    ],
)
def test_headers_and_row_labels(save, text, names):
    cloud = read_cloud(save("t.txt", text))
    assert cloud.points.tolist() == POINTS
    assert cloud.feature_names == tuple(names)


@pytest.mark.parametrize("header", ["type,a,b\n", ""])
def test_text_columns_are_left_out_with_a_warning(save, header):
    with pytest.warns(UserWarning, match="'type'" if header else "'column 1'"):
        cloud = read_cloud(save("t.csv", header + "T cell,1.5,2.5\nB cell,3.5,4.5\n"))
    assert cloud.points.tolist() == POINTS


def test_a_column_with_gaps_can_be_left_to_the_caller(save, monkeypatch):
    monkeypatch.setattr("monge.io.clouds._points._BATCH_CELLS", 90)
    path = save("t.csv", "a,note,b\n" + "1.5,7,2.5\n3.5,NA,4.5\n" * 150)
    source = read_source(path, allow_flaws=True)
    assert source.cloud.points[:, [0, 2]].tolist() == POINTS * 150
    assert list(source.flaws) == [1]
    assert "line 3: column 'note' holds 'NA'" in str(source.flaws[1])


def test_weight_column(save):
    path = save("t.csv", "a,Weight,b\n1.5,1,2.5\n3.5,3,4.5\n")
    cloud = read_cloud(path)
    assert (cloud.points.tolist(), cloud.weights.tolist()) == (POINTS, [0.25, 0.75])
    assert read_cloud(path, weight_column=None).feature_names == ("a", "Weight", "b")


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3\n4 5 6\n",
        "1 2 3 0 0 1 255 0 0\n4 5 6 0 1 0 0 255 0\n",
        "1 2 3\t0 0 1\n4 5 6\t0 1 0\n",
        "1 2 3 nan nan nan\n4 5 6 0 1 0\n",
        "//R,Z,Y,X\n9,3,2,1\n9,6,5,4\n",
    ],
)
def test_xyz_keeps_the_position_alone(save, text):
    cloud = read_cloud(save("t.xyz", text))
    assert cloud.points.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert cloud.feature_names is None


def test_decimal_option_settles_a_doubt(save):
    path = save("t.tsv", "a\tb\n7\t8\n1,234\t5\n")
    with pytest.raises(FileFormatError, match=r"line 3: '1,234' could be 1\.234 or 1234"):
        read_cloud(path)
    assert read_cloud(path, decimal=",").points[1, 0] == 1.234
    assert read_cloud(path, decimal=".").points[1, 0] == 1234
    assert read_cloud(save("u.csv", "x\n1,5\n2,5\n"), decimal=",").points.tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "line 1: the file has no points"),
        ("a,b\n1,2\n\n3,NaN\n", "line 4: column 'b' holds 'NaN'"),
        ("a,b\n1,NA\n3,NA\n", "line 2: column 'b' holds 'NA'"),
        ("a,b\n1,2\n3,1e999\n", "line 3: column 'b' holds '1e999'"),
        ("1,,3\n4,5,6\n", "line 1: column 2 is empty"),
        ("1.5,2.5x\n4,5\n", "line 1: column 2 holds '2.5x', which is not a number"),
        ("1,2,3x\n4,5,6\n", "line 1: column 3 holds '3x'"),
        ("1.5,oops\n" + "4,5\n" * 3, "line 1: column 2 holds 'oops'"),
        ("a,b\nell,ell\n1,2\n3,4\n", "line 2: column 'a' holds 'ell'"),
        ("a,b\n1,2\n3,1_0\n", "line 3: column 'b' holds '1_0'"),
        ("1 2 3\n4 5 6\n7 8\n", "line 3: expected 3 cells but found 2"),
        ("1 2 3\n" * 500 + "1 2 3 4\n", "line 501: expected 3 cells but found 4"),
        ("1.5,2\n" * 500 + "\n1,nan\n", "line 502: column 2 holds 'nan'"),
        ("1,5;2\n" * 500 + "1.5;2\n", "line 501: column 1 holds '1.5'"),
        ("1;2\n" * 500 + "1.234;2\n", "line 501: '1.234' could be"),
        ("a;b\n1,5;2\n3;4.5\n", "line 3: column 'b' holds '4.5', but the decimal mark is ','"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: expected 2 cells but found 4.*decimal comma"),
        ("x\n1,5\n2,5\n", "line 2: expected 1 cells? but found 2.*decimal comma"),
        ("a,weight\n1,-1\n2,3\n", "'weight' is negative"),
        ("Some words here.\nAnd more words.\n", "no column holds coordinates"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_name_the_line_and_cause(save, text, message):
    with pytest.raises(FileFormatError, match=message) as caught:
        read_cloud(save("bad.csv", text))
    assert "bad.csv" in str(pickle.loads(pickle.dumps(caught.value)))


@pytest.mark.slow
def test_long_table_is_exact_and_never_held_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr("monge.io.clouds._points._BATCH_CELLS", 1000)
    monkeypatch.setattr("monge.io._text._HEAD_BYTES", 10_001)
    points = np.random.default_rng(0).normal(size=(20_000, 8))
    path = tmp_path / "t.csv"
    np.savetxt(path, points, delimiter=",", encoding="utf-16")
    read_cloud(path)  # imports and caches are not counted
    tracemalloc.start()
    cloud = read_cloud(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(cloud.points, points)
    assert peak < 2.5 * points.nbytes


def test_real_tables_agree_with_numpy(data):
    cells, shape = data / "cytometry/hiv/s01.csv", data / "shapes/chair/chair_001.xyz"
    assert np.array_equal(read_cloud(cells).points, np.loadtxt(cells, delimiter=",", skiprows=1))
    assert np.array_equal(read_cloud(shape).points, np.loadtxt(shape))

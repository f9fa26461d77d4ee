import csv
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monge.io.output._write import atomic_path, safe_filename, write_json, write_table, write_tps


def test_a_failed_write_leaves_the_old_file_alone(tmp_path, save):
    path = save("a.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_permissions_are_those_of_an_ordinary_write(tmp_path, save):
    private = save("private.json", "")
    private.chmod(0o600)
    write_json(private, 1)
    write_json(tmp_path / "new.json", 1)
    assert private.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "new.json").stat().st_mode == save("plain", "").stat().st_mode


def test_json_is_strict(tmp_path):
    data = {np.int64(1): np.array([[1.5, np.nan]]), "b": (np.True_, Path("é"), -np.inf)}
    write_json(tmp_path / "a.json", data)
    expected = {"1": [[1.5, None]], "b": [True, "é", None]}
    assert json.loads((tmp_path / "a.json").read_bytes()) == expected


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "@a", "\t+a", "-/-", "a;=b", "-1.5", "é\r,", None]
    frame = pd.DataFrame({"=name": texts, "value": [-1.5] * 7 + [np.nan]})
    write_table(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        names, values = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'@a", "'\t+a", "'-/-", "a;'=b", "-1.5", "é\r,", "")
    assert values == ("value", *["-1.5"] * 7, "")


def test_tps(tmp_path):
    path = tmp_path / "a.tps"
    write_tps(path, ["a b", "c\nLM=1"], [[[1, 2, 3]], [[4, 5, 6.5]]])
    assert path.read_text() == "LM3=1\n1.0 2.0 3.0\nID=a_b\nLM3=1\n4.0 5.0 6.5\nID=c_LM_1\n"
    write_tps(path, ["a"], np.zeros((1, 2, 2)))
    assert path.read_text() == "LM=2\n0.0 0.0\n0.0 0.0\nID=a\n"
    with pytest.raises(ValueError, match="share one shape"):
        write_tps(path, ["a"], np.zeros((1, 2, 4)))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Lémur sp.", "Lémur_sp"),
        ("../a\\b:c", "a_b_c"),
        ("-rf", "rf"),
        ("CD4-", "CD4-"),
        ("..", "unnamed"),
        ("NUL", "_NUL"),
        ("é" * 200, "é" * 60),
    ],
)
def test_safe_filename(text, name):
    assert safe_filename(text) == name


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"": [np.nan, 0.5]},
        {'a,"b"': ["x\ty", 'say "1,\n2"', None], "n": [1, 2, 3], "is": [True, False, True]},
        {"x": [np.inf, -np.inf, np.nan], 7: pd.array([1, None, 3], "Int64")},
    ],
)
def test_cells_are_quoted_as_pandas_quotes_them(tmp_path, columns, separator):
    frame, path = pd.DataFrame(columns), tmp_path / ("a.csv" if separator == "," else "a.tsv")
    write_table(frame, path)
    expected = frame.to_csv(index=False, sep=separator, lineterminator="\r\n")
    assert path.read_bytes().decode() == expected

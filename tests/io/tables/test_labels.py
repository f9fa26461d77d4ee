from pathlib import Path

import pandas as pd
import pytest

from monge.io import FileFormatError
from monge.io.tables._labels import LabelMatch, match_labels

ROOT = Path("/study/teeth")


def match(files, names, **options):
    table = pd.DataFrame(names if isinstance(names, dict) else {"genus": "x", "scan": names})
    return match_labels([ROOT / name for name in files], ROOT, table, **options)


@pytest.mark.parametrize(
    "name",
    [
        "meshes/é.1.ply",
        "é.1.ply",
        "é.1",
        "Meshes\\É.1.PLY",
        "./meshes/e\u0301.1",
        "C:\\elsewhere\\meshes\\é.1.ply",
    ],
)
def test_a_file_is_found_however_it_is_named(name):
    found = match(["meshes/other.ply", "meshes/é.1.ply"], ["gone.ply", "", name])
    assert found == LabelMatch([None, 2], ["gone.ply"], "scan")


@pytest.mark.parametrize(
    ("files", "names", "rows"),
    [
        (["cat/1.png", "dog/1.png"], ["dog/1", "cat/1"], [1, 0]),
        (["cat/1.png", "cat/2.png"], ["dog/1", "cat/2"], [None, 1]),
        (["a.ply", "old/a.ply"], ["old/a.ply", "a.ply"], [1, 0]),
        (["a.ply", "A.ply"], ["A", "a"], [1, 0]),
        (["a.ply", "a.stl"], ["a.stl", "a.ply"], [1, 0]),
        (["1.ply"], ["jaws/1.ply", "teeth/1.ply"], [1]),
    ],
)
def test_the_closest_name_wins(files, names, rows):
    assert match(files, names).rows == rows


@pytest.mark.parametrize(
    ("files", "names", "message"),
    [
        (["cat/1.png", "dog/1.png"], ["1"], "'1' could be any of 'cat/1.png', 'dog/1.png'"),
        (["m/a.ply"], ["A", "m/a.ply"], "'m/a.ply' has several rows: 'A', 'm/a.ply'"),
        (["a.ply"], ["b.ply"], "no column names the files, such as 'a.ply'"),
        (["a.ply", "b.ply"], {"left": ["a", "b"], "right": ["b", "a"]}, "'left', 'right' all"),
    ],
)
def test_doubt_is_an_error(files, names, message):
    with pytest.raises(FileFormatError, match=message):
        match(files, names)


def test_the_file_column_is_the_one_so_named_or_given():
    table = {"twin": ["b", "a"], "File": ["a", "b"]}
    assert match(["a.ply", "b.ply"], table).rows == [0, 1]
    assert match(["a.ply", "b.ply"], table, file_column="TWIN").rows == [1, 0]

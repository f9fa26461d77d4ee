import numpy as np
import pytest

from monge import Cloud
from monge.io import FileFormatError
from monge.io.landmarks._files import read_landmarks
from monge.study._landmarks import join_landmarks, on_specimen

NAMES = ["wild/A J.ply", "wild/b.ply", "lab/b.ply", "lab/c.1.ply"]
SCAN = Cloud(np.mgrid[10:20, 10:20, :10].reshape(3, -1).T)


def join(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return join_landmarks([folder / name for name in files], NAMES, 3, None)


@pytest.mark.parametrize(
    ("name", "row"), [("a_j", 0), ("C:\\scans\\A J.STL", 0), ("lab/b", 2), ("c.1_landmarks", 3)]
)
def test_specimens_are_found_as_people_name_them(tmp_path, name, row):
    found = join(tmp_path, {"all.tps": f"LM3=1\n1 2 3\nID={name}\nLM3=1\n1 2 3\nID=gone\n"})
    assert (list(found.given), found.strays) == ([row], ("gone",))


def test_landmarks_are_matched_by_label_or_else_by_order(tmp_path):
    first = {"a j.csv": "label,x,y,z\np,1,1,1\nq,2,2,2\n"}
    found = join(tmp_path, first | {"c.1.csv": "label,x,y,z\nq,3,3,3\n"})
    assert found.labels == ("p", "q")
    np.testing.assert_array_equal(found.given[3].readings[0][:, 0], [np.nan, 3])
    found = join(tmp_path, first | {"c.1.csv": "label,x,y,z\nc-1,3,3,3\nc-2,4,4,4\n"})
    assert found.labels == ("1", "2")
    np.testing.assert_array_equal(found.given[3].readings[0][:, 0], [3, 4])


def test_labels_that_only_partly_agree_are_remarked_on(tmp_path):
    files = {"a j.csv": "label,x,y,z\nF-1,1,1,1\nF-2,2,2,2\n"}
    files["c.1.csv"] = "label,x,y,z\nF-2,1,1,1\nF-3,2,2,2\n"
    with pytest.warns(UserWarning, match="has none called 'F-3'"):
        assert join(tmp_path, files).labels == ("F-1", "F-2", "F-3")


def test_labels_match_in_any_case_unless_a_specimen_tells_them_apart(tmp_path):
    first = {"a j.csv": "label,x,y,z\nTip,1,1,1\nbase,2,2,2\n"}
    found = join(tmp_path, first | {"c.1.csv": "label,x,y,z\nbase,3,3,3\ntip,4,4,4\n"})
    assert found.labels == ("Tip", "base")
    np.testing.assert_array_equal(found.given[3].readings[0][:, 0], [4, 3])
    found = join(tmp_path, first | {"c.1.csv": "label,x,y,z\ntip,3,3,3\nTip,4,4,4\n"})
    assert found.labels == ("Tip", "base", "tip")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.csv": "1,2,3\n"}, "could be any of 'lab/b.ply', 'wild/b.ply'"),
        ({"F.csv": "1,2,3\n"}, "no specimen is called 'F'"),
        ({"c.1.csv": "1,2\n"}, "have 2 coordinates, but the specimens have 3"),
        ({"c.1.csv": "1,2,3\n", "c.1.txt": "1 2 3\n"}, "has landmarks in .*c.1.csv too"),
        ({"c.1.fcsv": "u,1,2,3\n", "a j.fcsv": "v,1,2,3\nw,1,2,3\n"}, "labels do not say"),
        ({"c.1.csv": "x,y,z\n1,2,3\nNA,NA,NA\n"}, "landmark '2' is placed nowhere"),
    ],
)
def test_landmarks_that_cannot_be_joined_are_refused(tmp_path, files, message):
    with pytest.raises(FileFormatError, match=message):
        join(tmp_path, files)


def placed(folder, name, text):
    (folder / name).write_text(text)
    return on_specimen(read_landmarks(folder / name)[0], SCAN, "a.ply").tolist()


def test_the_scan_settles_axes_and_units(tmp_path):
    assert placed(tmp_path, "lps.fcsv", "v,12,14,3\n") == [[12, 14, 3]]
    assert placed(tmp_path, "ras.fcsv", "v,-12,-14,3\n") == [[12, 14, 3]]
    assert placed(tmp_path, "a.tps", "LM3=1\n120 140 30\nSCALE=0.1\n") == [[12, 14, 3]]
    with pytest.raises(FileFormatError, match="do not lie on it"):
        placed(tmp_path, "a.csv", "120,140,30\n")
    with pytest.raises(FileFormatError, match=r"landmark '3' of 'a\.ply' lies far"):
        placed(tmp_path, "a.csv", "12,14,3\n13,14,3\n0,0,0\n")

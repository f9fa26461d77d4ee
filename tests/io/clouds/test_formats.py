import io
import os

import flowio
import numpy as np
import pytest
import trimesh

from monge import Cloud
from monge.io import FileFormatError, read_cloud, write_cloud
from monge.io.clouds._formats import file_kind

POINTS = np.random.default_rng(0).normal(size=(4, 3)) * [1e-12, 1, 1e6]
FACES = [[0, 1, 2], [0, 2, 3]]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_kinds():
    names = ["a.STL", "a.xyz", "a.b.Tsv", "a.npy", "a.fcs", "a.jpeg", "a.md", "ply"]
    kinds = ["mesh", "points", "table", "array", "fcs", "image", None, None]
    assert list(map(file_kind, names)) == kinds


@pytest.mark.parametrize("faces", [FACES, None])
@pytest.mark.parametrize("suffix", ["ply", "obj", "OFF"])
def test_meshes_are_written_exactly(tmp_path, suffix, faces):
    path = tmp_path / f"a.{suffix}"
    write_cloud(Cloud(POINTS, faces=faces), path)
    np.testing.assert_array_equal(read_cloud(path).points, POINTS)
    if faces:
        mesh = trimesh.load(path, process=False)
        np.testing.assert_array_equal(mesh.vertices, POINTS)
        assert mesh.faces.tolist() == read_cloud(path).faces.tolist() == FACES


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("suffix", ["xyz", "csv", "tsv", "npy", "ply"])
def test_points_are_written_exactly(tmp_path, suffix, dtype):
    write_cloud(POINTS.astype(dtype), tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(read_cloud(tmp_path / f"a.{suffix}").points, POINTS.astype(dtype))


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_tables_keep_names_and_weights(tmp_path, suffix):
    names = ("CD3, bright", "µ", "a;b")
    write_cloud(Cloud(POINTS, [1, 2, 3, 4], feature_names=names), tmp_path / f"a.{suffix}")
    cloud = read_cloud(tmp_path / f"a.{suffix}")
    assert cloud.feature_names == names
    np.testing.assert_allclose(cloud.weights, [0.1, 0.2, 0.3, 0.4])


def test_fcs_is_written_for_other_readers(tmp_path):
    write_cloud(Cloud(POINTS, feature_names=["A", "B/C", "D"]), tmp_path / "a.fcs")
    peer = flowio.FlowData(tmp_path / "a.fcs")
    assert peer.pnn_labels == ["A", "B/C", "D"]
    np.testing.assert_array_equal(peer.as_array(), POINTS.astype(np.float32))
    assert (POINTS.max(axis=0) < peer.pnr_values).all()


def test_any_channel_name_is_read_back(tmp_path):
    names = ("/x", "µ|y\\", "z//")
    write_cloud(Cloud(np.asfortranarray(POINTS), feature_names=names), tmp_path / "a.fcs")
    cloud = read_cloud(tmp_path / "a.fcs")
    assert cloud.feature_names == names
    np.testing.assert_array_equal(cloud.points, POINTS.astype(np.float32))


@pytest.mark.parametrize(("name", "message"), [("a.png", "3 dimensions"), ("a.stl", "must end in")])
def test_what_cannot_be_written_leaves_nothing(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        write_cloud(POINTS, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", npy(np.array([{}, {}])), "Python objects"),
        ("a.npy", npy(POINTS)[:-1], "not a readable NPY file"),
        ("a.npy", npy(np.zeros((0, 3))), "empty"),
        ("a.npy", npy(np.zeros((2, 2, 2))), r"\(2, 2, 2\)"),
        ("a.npy", npy(np.array([1, np.inf])), "point 2 holds NaN or infinity"),
        ("a.npy", npy(np.array([1j])), "real numbers"),
        ("a.docx", b"x", r"must end in one of \.ply"),
        ("a.xyz", b"1 " * 2_200_000, "longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_name_the_cause(save, name, content, message):
    with pytest.raises(FileFormatError, match=message):
        read_cloud(save(name, content))


def test_a_file_past_the_limit_is_refused_unread(save):
    path = save("a.ply", "ply")
    os.truncate(path, 3 * 10**9)
    with pytest.raises(FileFormatError, match="the limit is 2 GB"):
        read_cloud(path)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_cloud(tmp_path / "a.ply")
    with pytest.raises(FileFormatError, match="a folder"):
        read_cloud(tmp_path)

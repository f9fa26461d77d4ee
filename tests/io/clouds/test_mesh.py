import struct

import numpy as np
import pytest
import trimesh

from monge.io import FileFormatError, read_cloud

# A square of area 4 and a triangle of area 3 on its edge.
VERTICES = [[0, 0, 0], [2, 0, 0], [2, 2, 0], [0, 2, 0], [0, 0, 3]]
TRIANGLES = [[0, 1, 2], [0, 2, 3], [0, 1, 4]]
POLYGONS = [[0, 1, 2, 3], [0, 1, 4]]
WEIGHTS = np.array([7, 5, 4, 2, 3]) / 21


def lines(rows, start="", end=""):
    return "".join(start + " ".join(map(str, row)) + end + "\n" for row in rows)


def counted(faces):
    return [[len(face), *face] for face in faces]


def ply(faces, order=None, count=5):
    form = {None: "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = (
        f"ply\nformat {form} 1.0\ncomment Modèle\ncomment TextureFile none.png\n"
        f"element vertex {count}\nproperty float x\nproperty float y\nproperty float z\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    if order is None:
        return header + lines(VERTICES, end=" 9 9 9") + lines(counted(faces))
    body = [struct.pack(order + "3f3B", *vertex, 9, 9, 9) for vertex in VERTICES]
    body += [struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces]
    return header.encode("cp1252") + b"".join(body)


def off(faces, start="OFF\n"):
    return f"{start}5 {len(faces)} 0\n" + lines(VERTICES) + "# faces\n" + lines(counted(faces))


def facets(faces):
    return "".join(
        "facet normal 0 0 0\n outer loop\n"
        + lines([VERTICES[i] for i in face], "  vertex ")
        + " endloop\nendfacet\n"
        for face in faces
    )


OBJ = lines(VERTICES, "v ") + "f 1 2 3 4\nf 1 2 5\n"
STL = f"solid vertex normals\n{facets(TRIANGLES)}endsolid\n"
BINARY_STL = struct.pack("<80sI", b"solid, but binary", 3) + b"".join(
    struct.pack("<12x9f2x", *np.ravel([VERTICES[i] for i in face])) for face in TRIANGLES
)
MESHES = {
    "text.ply": ply(TRIANGLES),
    "polygons.ply": ply(POLYGONS),
    "blank-lines.ply": ply(TRIANGLES).replace("\n", "\n\n"),
    "little.ply": ply(TRIANGLES, "<"),
    "big.PLY": ply(TRIANGLES, ">"),
    "little-polygons.ply": ply(POLYGONS, "<"),
    "big-polygons.ply": ply(POLYGONS, ">"),
    "last-line-end.ply": ply(TRIANGLES, "<") + b"\n",
    "carriage-returns.ply": ply(TRIANGLES, "<").replace(b"\n", b"\r"),
    "plain.off": off(POLYGONS),
    "run-on.off": off(TRIANGLES, "OFF"),
    "colours.off": "COFF\n5 2 0\n" + lines(VERTICES + counted(POLYGONS), end=" 0.5 0.5 0.5 1"),
    "plain.obj": OBJ,
    "tabs.obj": OBJ.replace(" ", "\t").replace("f\t1", "f \\\n1"),
    "seams.obj": "mtllib none.mtl\n"
    + lines(VERTICES, "v ", " 1 0 0")
    + "vt 0 0\nvt 1 1\nvn 0 0 1\nusemtl a\nf 1/1/1 2/1/1 3/1/1 4/1/1\nusemtl b\nf 1/2 2/2 5/2\n",
    "objects.obj": f"o a\n{lines(VERTICES[:4], 'v ')}f -4 -3 -2 -1\n"
    + "o b\nv 0 0 0\nv 2 0 0\nv 0 0 3\nf -3 -2 -1\n",
    "text.stl": STL,
    "solids.stl": f"solid\n{facets(TRIANGLES[:1])}endsolid\nsolid\n{facets(TRIANGLES[1:])}endsolid",
    "two-words.stl": STL.replace("endsolid", "END SOLID scan"),
    "binary.stl": BINARY_STL,
    "line-end.stl": BINARY_STL + b"\r\n",
    "padded.stl": BINARY_STL.ljust(512, b"\0"),
}


@pytest.mark.parametrize("name", MESHES)
def test_every_format_gives_one_cloud(save, name):
    cloud = read_cloud(save(name, MESHES[name]))
    assert cloud.points.tolist() == VERTICES
    np.testing.assert_allclose(cloud.weights, WEIGHTS, rtol=1e-14)
    assert sorted(map(sorted, cloud.faces.tolist())) == sorted(TRIANGLES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["text.ply", "plain.off", "plain.obj", "text.stl"])
def test_text_as_windows_saves_it(save, name, encoding):
    cloud = read_cloud(save(name, MESHES[name].replace("\n", "\r\n").encode(encoding)))
    np.testing.assert_allclose(cloud.weights, WEIGHTS)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.ply", ply([])), ("b.ply", ply([], ">")), ("a.off", off([])), ("a.obj", OBJ.split("f")[0])],
)
def test_points_without_faces_weigh_equally(save, name, content):
    cloud = read_cloud(save(name, content))
    assert (cloud.points.tolist(), cloud.weights.tolist()) == (VERTICES, [0.2] * 5)
    assert cloud.faces is None


def test_a_vertex_on_no_face_keeps_its_place_and_weighs_nothing(save):
    cloud = read_cloud(save("a.ply", ply([[0, 1, 2, 3]], "<")))
    np.testing.assert_allclose(cloud.weights, np.array([2, 1, 2, 1, 0]) / 6)


@pytest.mark.parametrize(
    ("name", "content", "weights"),
    [
        ("a.obj", "v 1 nan 3\n" + lines(VERTICES, "v ") + "f 1 2 3\nf 2 3 4 5\nf 2 3 6\n", WEIGHTS),
        ("a.ply", ply([], count=6) + "-inf -inf inf 0 0 0\n", [0.2] * 5),
        ("a.xyz", "nan nan nan\n" + lines(VERTICES), [0.2] * 5),
    ],
    ids=["faces", "no faces", "table"],
)
def test_points_that_were_not_measured_are_left_out(save, name, content, weights):
    with pytest.warns(UserWarning, match="NaN or infinity in 1 of its 6 points"):
        cloud = read_cloud(save(name, content))
    assert cloud.points.tolist() == VERTICES
    np.testing.assert_allclose(cloud.weights, weights)


def test_text_keeps_more_digits_than_its_declared_type(save):
    text = ply(TRIANGLES).replace("0 0 3 9", "512345.678 5412345.678 3 9")
    assert read_cloud(save("a.ply", text)).points[4].tolist() == [512345.678, 5412345.678, 3]


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_weights_do_not_depend_on_units(save, scale):
    text = lines(np.array(VERTICES) * scale, "v ") + "f 1 2 3 4\nf 1 2 5\n"
    np.testing.assert_allclose(read_cloud(save("a.obj", text)).weights, WEIGHTS)


@pytest.mark.parametrize(
    "name", ["text.ply", "little.ply", "big-polygons.ply", "plain.off", "text.stl", "binary.stl"]
)
def test_no_truncation_passes(save, name):
    content = MESHES[name] if isinstance(MESHES[name], bytes) else MESHES[name].strip().encode()
    for end in range(len(content) - 1, 0, -3):
        with pytest.raises(FileFormatError, match=name):
            read_cloud(save(name, content[:end]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ply", ply(TRIANGLES, count=10**12), "promises 1,000,000,000,000"),
        ("a.ply", ply(TRIANGLES, "<", count=10**12), "promises 1,000,000,000,000"),
        ("a.ply", ply(TRIANGLES, count=4), "line 22: there are more rows"),
        ("a.ply", ply([[0, 1, 5]]), "a face refers to a vertex outside"),
        ("a.ply", ply(TRIANGLES).replace("vertex_indices", "corners"), "no vertex_indices"),
        ("a.ply", ply(TRIANGLES).replace("_indices", "_indexes"), "no vertex_indices"),
        ("a.off", "OFF\n999999999999 0 0\n1 2 3\n", "promises 999,999,999,999 vertices"),
        ("a.off", "OFF\n1 0 0\n1 2 3\n4 5 6\n", "line 4: there are more rows"),
        ("a.obj", "v 1 2 3\nv 1 2\n", "line 2: 'v 1 2' is not a vertex"),
        ("a.obj", "v 1 nan 3\n", "every point holds NaN"),
        ("a.off", "OFF\n2 0 0\n1 2 3\n4 5\n", "not a readable OFF file"),
        ("a.off", "4OFF\n1 0 0\n1 2 3 4\n", "in three dimensions"),
        ("a.stl", BINARY_STL + BINARY_STL[-50:], "miscounts"),
        ("a.obj", OBJ + "f 0 1 2\n", "a face refers to a vertex outside"),
        ("a.obj", OBJ.split("f")[0] + "f 1 1 2\n", "no area"),
        ("a.obj", "# nothing\n", "no vertices"),
        ("a.stl", bytes(84), "no vertices"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_the_cause(save, name, content, message):
    with pytest.raises(FileFormatError, match=message):
        read_cloud(save(name, content))


def test_teeth_agree_with_trimesh_and_across_formats(data):
    cloud = read_cloud(data / "teeth/meshes/j14.ply")
    mesh = trimesh.load(data / "teeth/meshes/j14.ply", process=False)
    np.testing.assert_array_equal(cloud.points, mesh.vertices)
    np.testing.assert_allclose(cloud.weights, mesh.faces_sparse @ mesh.area_faces / 3 / mesh.area)
    original = read_cloud(data / "teeth/original_off/j14_sas.off")
    np.testing.assert_allclose(original.points, cloud.points, rtol=1e-6)

"""Surface meshes as clouds whose vertices weigh their share of the area."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.off import load_off
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary
from trimesh.geometry import triangulate_quads

from monge import _core
from monge.io._errors import check_size, fault, quoted, reading
from monge.io._text import read_text
from monge.io.clouds._ply import read_ply
from monge.io.clouds._points import measured_points
from monge.transport import Cloud

_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50

Mesh = dict[str, Any]  # as trimesh's loaders return it: "vertices" and perhaps "faces"


def read_mesh(path: Path, *, encoding: str | None) -> Cloud:
    check_size(path, gigabytes=2)
    suffix = path.suffix.lower()
    with reading(path, f"{suffix[1:].upper()} file"):
        mesh = _READERS[suffix](path, encoding)
        vertices = np.asarray(mesh.get("vertices", ()), np.float64)
        faces = triangulate_quads(mesh.get("faces", ()))
    if not len(vertices):
        raise fault(path, "the file has no vertices")
    if vertices.shape[1:] != (3,):
        raise fault(path, "a vertex must have three coordinates")
    if len(faces) and (faces.min() < 0 or faces.max() >= len(vertices)):
        raise fault(path, f"a face refers to a vertex outside the {len(vertices):,} of the file")
    if not (kept := measured_points(path, vertices)).all():
        vertices = vertices[kept]
        faces = faces.reshape(-1, 3)
        faces = (kept.cumsum() - 1)[faces[kept[faces].all(axis=1)]]
    if not len(faces):
        return Cloud(vertices, name=path.name)
    if suffix in (".obj", ".stl"):
        vertices, faces = _merge_repeats(vertices, faces)
    weights = _core.vertex_areas(vertices, faces)
    if not weights.any():
        raise fault(path, "the faces have no area")
    return Cloud(vertices, weights, name=path.name, faces=faces)


def _merge_repeats(vertices: NDArray[Any], faces: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Join vertices at exactly one position, keeping their order. A tolerance would need units."""
    _, first, inverse = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
    rank = first.argsort().argsort()
    return vertices[np.sort(first)], rank[inverse.ravel()][faces]


def _statements(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """Numbered lines, without comments and blanks."""
    lines = enumerate(read_text(path, encoding).split("\n"), 1)
    return [(number, text) for number, line in lines if (text := line.partition("#")[0].strip())]


def _read_off(path: Path, encoding: str | None) -> Mesh:
    """trimesh would return the faces that are there, however many were promised."""
    lines = _statements(path, encoding)
    header = re.fullmatch(r"(?:ST)?C?N?OFF([\d\s]*)", lines.pop(0)[1].upper() if lines else "")
    if header is None:
        raise fault(path, "the file does not begin as an OFF file of text in three dimensions does")
    counts = header[1] or lines.pop(0)[1]
    n_vertices, n_faces = map(int, counts.split()[:2])
    if min(n_vertices, n_faces) < 0 or len(lines) < n_vertices + n_faces:
        promise = f"{n_vertices:,} vertices and {n_faces:,} faces"
        raise fault(path, f"the file is cut short: its header promises {promise}")
    if extra := lines[n_vertices + n_faces :]:
        raise fault(path, "there are more rows than the header promises", extra[0][0])
    for number, line in lines[n_vertices:]:
        size, *corners = line.split()
        if not size.isdigit() or len(corners) < int(size):
            raise fault(path, f"{quoted(line)} is not a face", number)
    text = "\n".join(["OFF", counts, *(line for _, line in lines)])
    return load_off(io.StringIO(text.replace(",", ".")))


def _read_obj(path: Path, encoding: str | None) -> Mesh:
    """Positions and faces alone.

    trimesh counts negative indices from the end of the file instead of from the face, which
    scrambles files of several objects, and it reorders vertices at texture seams.
    """
    vertices: list[tuple[float, float, float]] = []
    faces = []
    carried = ""
    for number, line in _statements(path, encoding):
        line, carried = carried + line, ""
        if line.endswith("\\"):
            carried = line[:-1] + " "
            continue
        keyword, *words = line.split()
        try:
            if keyword == "v":
                x, y, z = (float(word.replace(",", ".")) for word in words[:3])
                vertices.append((x, y, z))
            elif keyword == "f":
                a, b, c, *more = (int(word.partition("/")[0]) for word in words)
                faces.append([i + len(vertices) if i < 0 else i - 1 for i in (a, b, c, *more)])
        except ValueError:
            kind = "vertex" if keyword == "v" else "face"
            raise fault(path, f"{quoted(line)} is not a {kind}", number) from None
    return {"vertices": vertices, "faces": faces}


def _read_stl(path: Path, encoding: str | None) -> Mesh:
    """trimesh takes no padding after binary triangles, and mistakes names in text for keywords."""
    content = path.read_bytes()
    count = int.from_bytes(content[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    end = _STL_HEADER_BYTES + count * _STL_TRIANGLE_BYTES
    rest = content[end:]
    if end <= len(content) and (len(rest) < _STL_TRIANGLE_BYTES or not rest.strip(b"\0 \r\n")):
        return load_stl_binary(io.BytesIO(content[:end]))
    # A binary header may begin with "solid" too.
    if not re.search(rb"(?is)solid.*(facet|end ?solid)", content[:1024].replace(b"\0", b"")):
        raise fault(path, "the file is cut short, or its header miscounts the triangles")
    text = read_text(path, encoding).lower().replace(",", ".")
    if not re.match(r"\s*end\s*solid", text.rstrip().rpartition("\n")[2]):
        raise fault(path, "the file is cut short: it does not end with endsolid")
    corners = re.findall(r"(?m)^[ \t]*(vertex.*)", text)
    if len(corners) != 3 * len(re.findall(r"(?m)^[ \t]*facet", text)):
        raise fault(path, "a facet does not have three vertices")
    return load_stl_ascii(io.StringIO("\n".join(["solid", *corners, "endsolid"])))


_READERS = {".ply": read_ply, ".off": _read_off, ".obj": _read_obj, ".stl": _read_stl}

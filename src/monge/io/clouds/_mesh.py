"""Surface meshes as clouds whose vertices weigh their share of the area."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.off import load_off
from trimesh.exchange.stl import HeaderError, load_stl_ascii, load_stl_binary
from trimesh.geometry import triangulate_quads

from monge.io._errors import check_size, fault, quoted, reading
from monge.io._text import read_text
from monge.io.clouds._ply import read_ply
from monge.transport import Cloud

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
    if not (finite := np.isfinite(vertices).all(axis=1)).all():
        raise fault(path, f"vertex {finite.argmin() + 1} holds NaN or infinity")
    if not len(faces):
        return Cloud(vertices, name=path.name)
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise fault(path, f"a face refers to a vertex outside the {len(vertices):,} of the file")
    if suffix in (".obj", ".stl"):
        vertices, faces = _merge_repeats(vertices, faces)
    weights = _vertex_areas(vertices, faces)
    if not weights.any():
        raise fault(path, "the faces have no area")
    return Cloud(vertices, weights, name=path.name, faces=faces)


def _vertex_areas(vertices: NDArray[Any], faces: NDArray[Any]) -> NDArray[Any]:
    """A third of the area of the faces around each vertex, up to a common factor."""
    edges = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
    edges /= np.abs(edges).max() or 1  # areas neither overflow nor vanish in odd units
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    return np.bincount(faces.ravel(), np.repeat(areas, 3), len(vertices))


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
    lines = _statements(path, encoding)
    if not lines or "OFF" not in lines[0][1].upper():
        raise fault(path, "the file does not begin with OFF")
    variant, _, counts = lines.pop(0)[1].upper().partition("OFF")
    if variant.removeprefix("ST").removeprefix("C").removeprefix("N") or "BINARY" in counts:
        raise fault(path, "only OFF files in text and in three dimensions can be read")
    counts = counts or lines.pop(0)[1]
    n_vertices, n_faces = map(int, counts.split()[:2])
    # trimesh would return the faces that are there, however many were promised.
    if min(n_vertices, n_faces) < 0 or len(lines) < n_vertices + n_faces:
        promise = f"{n_vertices:,} vertices and {n_faces:,} faces"
        raise fault(path, f"the file is cut short: its header promises {promise}")
    if extra := lines[n_vertices + n_faces :]:
        raise fault(path, "there are more rows than the header promises", extra[0][0])
    for index, (number, line) in enumerate(lines):
        words = line.split()
        is_face = index >= n_vertices
        if (is_face and not words[0].isdigit()) or len(words) <= (int(words[0]) if is_face else 2):
            raise fault(path, f"{quoted(line)} is not a {'face' if is_face else 'vertex'}", number)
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
    with path.open("rb") as file:
        try:
            return load_stl_binary(file)
        except HeaderError:
            file.seek(0)
            start = file.read(1024).replace(b"\0", b"").lower()
    # A binary header may begin with "solid" too.
    if b"solid" not in start or (b"facet" not in start and b"endsolid" not in start):
        raise fault(path, "the file is cut short, or its header miscounts the triangles")
    lines = [line.lower() for _, line in _statements(path, encoding)]
    if not lines[-1].startswith("endsolid"):
        raise fault(path, "the file is cut short: it does not end with endsolid")
    # One solid, and no names for trimesh to mistake for keywords.
    corners = [line.replace(",", ".") for line in lines if line.startswith("vertex")]
    if len(corners) != 3 * sum(line.startswith("facet") for line in lines):
        raise fault(path, "a facet does not have three vertices")
    return load_stl_ascii(io.StringIO("\n".join(["solid", *corners, "endsolid"])))


_READERS = {".ply": read_ply, ".off": _read_off, ".obj": _read_obj, ".stl": _read_stl}

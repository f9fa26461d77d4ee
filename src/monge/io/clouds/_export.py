"""Write a cloud in the format that a file's suffix names."""

from __future__ import annotations

import io
from collections.abc import Mapping
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from monge._base.checks import as_count
from monge.io._errors import AnyPath
from monge.io._text import folded
from monge.io.clouds._fcs_keywords import HEADER_BYTES
from monge.io.clouds._image import MAX_PIXELS, render
from monge.io.output._write import atomic_path, write_table
from monge.transport._cloud import Cloud, as_cloud

_DIMENSIONS = {".ply": (3,), ".obj": (3,), ".off": (3,), ".xyz": (2, 3), ".png": (2,)}
_SUFFIXES = (*_DIMENSIONS, ".csv", ".tsv", ".npy", ".fcs")
_PLY_TYPES = {"float32": "float", "float64": "double", "uint8": "uchar"}


def write_cloud(
    cloud: Cloud | ArrayLike, path: AnyPath, *, shape: tuple[int, int] | None = None
) -> None:
    """Write a cloud as PLY, OBJ, OFF, XYZ, CSV, TSV, NPY, FCS or PNG, going by the suffix.

    PLY, OBJ and OFF keep the faces. Only CSV, TSV and PNG keep the weights.

    Parameters
    ----------
    cloud : Cloud or array of shape (n, d)
    path : str or path
    shape : (height, width), optional
        For PNG: the image's size, the points being pixel positions as `read_cloud` gives them.
        By default the cloud is scaled to span 256 pixels.
    """
    cloud = as_cloud(cloud, "cloud")
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise ValueError(f"path must end in one of {', '.join(_SUFFIXES)}, not {suffix!r}")
    if cloud.dim not in _DIMENSIONS.get(suffix, (cloud.dim,)):
        raise ValueError(f"a {suffix} file cannot hold {cloud.dim} dimensions; use .csv or .npy")
    if suffix in (".csv", ".tsv"):
        _write_delimited(cloud, path)
        return
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if suffix == ".png":
            render(cloud, None if shape is None else _as_shape(shape)).save(file, "PNG")
        elif suffix == ".npy":
            np.save(file, cloud.points)
        elif suffix == ".fcs":
            write_fcs(cloud, file)
        elif suffix == ".ply":
            write_ply(cloud, file)
        else:
            _write_lines(cloud, file, suffix)


def _as_shape(shape: tuple[int, int]) -> tuple[int, int]:
    sides = [as_count(side, "shape") for side in shape]
    if len(sides) != 2 or sides[0] * sides[1] > MAX_PIXELS:
        raise ValueError(f"shape must be (height, width), of at most {MAX_PIXELS:,} pixels")
    return sides[0], sides[1]


def _names(cloud: Cloud) -> list[str]:
    return list(cloud.feature_names or (f"x{i + 1}" for i in range(cloud.dim)))


def _write_delimited(cloud: Cloud, path: AnyPath) -> None:
    names, values = _names(cloud), cloud.points
    if np.ptp(cloud.weights) > 0:
        if "weight" in map(folded, names):
            raise ValueError("a feature is named 'weight', the column that the weights need")
        names, values = [*names, "weight"], np.column_stack([values, cloud.weights])
    write_table(pd.DataFrame(values, columns=names), path)


def write_fcs(cloud: Cloud, file: BinaryIO | GzipFile, extra: Mapping[str, object] = {}) -> None:
    """`extra` holds further keywords, without their dollar signs."""
    if np.abs(cloud.points).max() > np.finfo(np.float32).max:
        raise ValueError("the cloud's values are too large for the 32-bit floats of an FCS file")
    events = cloud.points.astype("<f4", order="C")
    keywords: dict[str, object] = {"MODE": "L", "DATATYPE": "F", "BYTEORD": "1,2,3,4"}
    keywords |= {"PAR": cloud.dim, "TOT": len(cloud)}
    for key in ("NEXTDATA", "BEGINANALYSIS", "ENDANALYSIS", "BEGINSTEXT", "ENDSTEXT"):
        keywords[key] = 0
    for n, (name, top) in enumerate(zip(_names(cloud), events.max(axis=0), strict=True), 1):
        keywords[f"P{n}N"] = name.replace("\f", " ") or f"P{n}"
        # Programs clip at the stated range.
        keywords |= {f"P{n}B": 32, f"P{n}E": "0,0", f"P{n}R": max(int(top), 0) + 1}

    def text(first: int, last: int) -> bytes:
        """Parted by form feeds: a delimiter that names may hold cannot always be escaped."""
        pairs = {**keywords, **extra} | {"BEGINDATA": f"{first:020}", "ENDDATA": f"{last:020}"}
        return "".join(["\f", *(f"${key}\f{value}\f" for key, value in pairs.items())]).encode()

    first = HEADER_BYTES + len(text(0, 0))
    last = first + events.nbytes - 1
    offsets = (HEADER_BYTES, first - 1, *((first, last) if last < 10**8 else (0, 0)), 0, 0)
    file.write(b"FCS3.1    " + b"%8d" * 6 % offsets + text(first, last))
    file.write(events.data)
    file.write(b"00000000")  # no checksum


def write_ply(cloud: Cloud, file: io.BufferedWriter, **properties: np.ndarray) -> None:
    """In the cloud's own precision: trimesh would round to float32."""
    columns = dict(zip("xyz", cloud.points.T, strict=True)) | properties
    layout = [(name, values.dtype.newbyteorder("<")) for name, values in columns.items()]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
    header += [f"property {_PLY_TYPES[kind.name]} {name}" for name, kind in layout]
    faces = np.empty(0 if cloud.faces is None else len(cloud.faces), "u1, (3,)<i4")
    if len(faces):
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        faces["f0"], faces["f1"] = 3, cloud.faces
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.write(np.rec.fromarrays(list(columns.values()), dtype=layout).tobytes())
    file.write(faces.tobytes())


def _write_lines(cloud: Cloud, file: io.BufferedWriter, suffix: str) -> None:
    """XYZ, OBJ or OFF, with every digit: trimesh would round small coordinates away."""
    faces = np.empty((0, 3), int) if cloud.faces is None else cloud.faces
    if suffix == ".off":
        file.write(f"OFF\n{len(cloud)} {len(faces)} 0\n".encode())
    start = "v " if suffix == ".obj" else ""
    np.savetxt(file, cloud.points.astype(np.float64), fmt=start + " ".join(["%s"] * cloud.dim))
    if suffix == ".obj":
        np.savetxt(file, faces + 1, fmt="f %d %d %d")
    elif suffix == ".off":
        np.savetxt(file, faces, fmt="3 %d %d %d")

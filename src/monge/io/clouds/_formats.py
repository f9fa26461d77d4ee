"""Which reader a file goes to."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from monge._base.checks import check_choice
from monge.io._errors import AnyPath, check_size, fault, reading
from monge.io.clouds._fcs import read_fcs
from monge.io.clouds._image import read_image
from monge.io.clouds._mesh import read_mesh
from monge.io.clouds._points import read_points
from monge.transport import Cloud

Kind = Literal["mesh", "points", "table", "array", "fcs", "image"]

_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "mesh": (".ply", ".off", ".obj", ".stl"),
    "points": (".xyz",),
    "table": (".csv", ".tsv", ".txt"),
    "array": (".npy",),
    "fcs": (".fcs",),
    "image": (".png", ".jpg", ".jpeg"),
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}


@dataclass(frozen=True)
class Source:
    """A cloud with what its file says about it.

    `stains` has an entry for each channel of an FCS file, "" where there is none. `compensated`
    says that a spillover matrix was applied in reading. `image_shape` is height and width.
    """

    cloud: Cloud
    kind: Kind
    stains: tuple[str, ...] | None = None
    image_shape: tuple[int, int] | None = None
    instrument: str | None = None
    compensated: bool = False


def file_kind(path: AnyPath) -> Kind | None:
    """What a file holds, going by its suffix; None if that is not a format of clouds."""
    return _KINDS.get(Path(path).suffix.lower())


def read_cloud(
    path: AnyPath,
    *,
    compensate: bool = True,
    invert: bool = False,
    encoding: str | None = None,
    decimal: str | None = None,
    weight_column: str | None = "weight",
) -> Cloud:
    """Read a mesh, a table of points, a cytometry sample or an image as a cloud.

    Parameters
    ----------
    path : str or path
        A PLY, OFF, OBJ, STL, XYZ, CSV, TSV, TXT, NPY, FCS, PNG or JPEG file.
    compensate : bool
        Apply an FCS file's spillover matrix.
    invert : bool
        Let an image's dark pixels carry the mass, instead of its bright ones.
    encoding : str, optional
        The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    decimal : "." or ",", optional
        The decimal mark of a table, if its numbers leave that in doubt.
    weight_column : str or None
        The column of a table that holds the points' masses, if there is one of that name.

    Raises
    ------
    FileFormatError
        If the file is damaged, empty or ambiguous, or holds NaN or infinity.
    """
    return read_source(
        path,
        compensate=compensate,
        invert=invert,
        encoding=encoding,
        decimal=decimal,
        weight_column=weight_column,
    ).cloud


def read_source(
    path: AnyPath,
    *,
    compensate: bool = True,
    invert: bool = False,
    encoding: str | None = None,
    decimal: str | None = None,
    weight_column: str | None = "weight",
) -> Source:
    """Like `read_cloud`, but keep what else the file says."""
    check_choice(decimal, "decimal", (None, ".", ","))
    path = Path(path)
    check_size(path, gigabytes=8)
    match kind := file_kind(path):
        case "mesh":
            return Source(read_mesh(path, encoding=encoding), kind)
        case "points" | "table":
            cloud = read_points(
                path,
                spatial=kind == "points",
                encoding=encoding,
                decimal=decimal,
                weight=weight_column,
            )
            return Source(cloud, kind)
        case "array":
            return Source(_as_cloud(path, _read_array(path)), kind)
        case "fcs":
            sample = read_fcs(path, compensate=compensate)
            cloud = _as_cloud(path, sample.events, sample.channels)
            return Source(cloud, kind, sample.stains, None, sample.instrument, sample.compensated)
        case "image":
            cloud, shape = read_image(path, invert=invert)
            return Source(cloud, kind, image_shape=shape)
    raise fault(path, f"the name must end in one of {', '.join(_KINDS)}")


def _read_array(path: Path) -> Any:
    # Mapping compares the header with the file's size before any memory is taken, and refuses
    # arrays of objects, which would be unpickled.
    with reading(path, "NPY file"):
        return np.array(np.lib.format.open_memmap(path, mode="r"))


def _as_cloud(path: Path, points: Any, names: tuple[str, ...] | None = None) -> Cloud:
    try:
        return Cloud(points, name=path.name, feature_names=names)
    except (TypeError, ValueError) as error:
        cause = str(error)
        if "NaN" in cause:
            row, *column = np.argwhere(~np.isfinite(points))[0]
            where = f" in {names[column[0]]!r}" if names else ""
            cause = f"point {row + 1} holds NaN or infinity{where}"
        raise fault(path, cause) from error

"""Which reader a file goes to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from monge._base.checks import check_choice
from monge.io._errors import AnyPath, FileFormatError, check_size, fault, reading
from monge.io.clouds._fcs import read_fcs
from monge.io.clouds._image import read_image
from monge.io.clouds._points import read_points
from monge.io.tables._parsing.workbook import WORKBOOK_SUFFIXES
from monge.transport import Cloud

Kind = Literal["mesh", "points", "table", "array", "fcs", "image"]

_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "mesh": (".ply", ".off", ".obj", ".stl"),
    "points": (".xyz",),
    "table": (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES),
    "array": (".npy",),
    "fcs": (".fcs", ".lmd"),
    "image": (".png", ".jpg", ".jpeg"),
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}


@dataclass(frozen=True)
class Source:
    """A cloud with what its file says about it.

    `stains` has an entry for each channel of an FCS file, "" where there is none, and `ranges`
    the top of its scale in the cloud's units, NaN where that is unknown. `compensated` says that
    a spillover matrix was applied in reading, and `transformed` that the file came with an
    arcsinh or the like applied. `image_shape` is height and width. `flaws` says what is wrong
    with each column, by position, that must be left out; the cloud holds zeros for its bad values.
    """

    cloud: Cloud
    kind: Kind
    stains: tuple[str, ...] | None = None
    image_shape: tuple[int, int] | None = None
    instrument: str | None = None
    compensated: bool = False
    transformed: bool = False
    ranges: tuple[float, ...] | None = None
    flaws: Mapping[int, FileFormatError] = field(default_factory=dict)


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
    sheet: str | None = None,
    weight_column: str | None = "weight",
) -> Cloud:
    """Read a mesh, a table of points, a cytometry sample or an image as a cloud.

    Parameters
    ----------
    path : str or path
        A PLY, OFF, OBJ, STL, XYZ, CSV, TSV, TXT, XLSX, NPY, FCS, LMD, PNG or JPEG file.
    compensate : bool
        Apply an FCS file's spillover matrix.
    invert : bool
        Let an image's dark pixels carry the mass, instead of its bright ones.
    encoding : str, optional
        The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    decimal : "." or ",", optional
        The decimal mark of a table, if its numbers leave that in doubt.
    sheet : str, optional
        The name or number of a workbook's sheet. By default the first that holds a table is read.
    weight_column : str or None
        The column of a table that holds the points' masses, if there is one of that name.

    Returns
    -------
    Cloud
        Named after the file. A table or an FCS file gives it `feature_names`, and a mesh `faces`.

    Raises
    ------
    FileFormatError
        If the file is damaged, empty or ambiguous, or holds NaN or infinity.

    Examples
    --------
    >>> from monge.io import write_cloud
    >>> write_cloud([[0, 0, 0], [1, 2, 3]], "scan.ply")
    >>> read_cloud("scan.ply").points.tolist()
    [[0.0, 0.0, 0.0], [1.0, 2.0, 3.0]]
    """
    return read_source(
        path,
        compensate=compensate,
        invert=invert,
        encoding=encoding,
        decimal=decimal,
        sheet=sheet,
        weight_column=weight_column,
    ).cloud


def read_source(
    path: AnyPath,
    *,
    compensate: bool = True,
    invert: bool = False,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    weight_column: str | None = "weight",
    allow_flaws: bool = False,
) -> Source:
    """Like `read_cloud`, but keep what else the file says.

    With `allow_flaws`, the caller answers for leaving out the columns in the result's `flaws`.
    """
    check_choice(decimal, "decimal", (None, ".", ","))
    path = Path(path)
    check_size(path, gigabytes=8)
    match kind := file_kind(path):
        case "mesh":
            from monge.io.clouds._mesh import read_mesh  # trimesh is slow to import

            return Source(read_mesh(path, encoding=encoding), kind)
        case "points" | "table":
            cloud, flaws = read_points(
                path,
                spatial=kind == "points",
                encoding=encoding,
                decimal=decimal,
                sheet=sheet,
                weight=weight_column,
                allow_flaws=allow_flaws,
            )
            return Source(cloud, kind, flaws=flaws)
        case "array":
            return Source(_read_array(path), kind)
        case "fcs":
            return _read_events(path, compensate, allow_flaws)
        case "image":
            cloud, shape = read_image(path, invert=invert)
            return Source(cloud, kind, image_shape=shape)
    raise fault(path, f"the name must end in one of {', '.join(_KINDS)}")


def _read_array(path: Path) -> Cloud:
    # Mapping compares the header with the file's size before any memory is taken, and refuses
    # arrays of objects, which would be unpickled.
    with reading(path, "NPY file"):
        points = np.array(np.lib.format.open_memmap(path, mode="r"))
    try:
        return Cloud(points, name=path.name)
    except (TypeError, ValueError) as error:
        cause = str(error)
        if "NaN" in cause:
            cause = f"point {np.argwhere(~np.isfinite(points))[0, 0] + 1} holds NaN or infinity"
        raise fault(path, cause) from error


def _read_events(path: Path, compensate: bool, allow_flaws: bool) -> Source:
    found = read_fcs(path, compensate=compensate)
    flaws = {}
    try:
        cloud = Cloud(found.events, name=path.name, feature_names=found.channels)
    except ValueError:  # looking first would cost every good file a pass
        bad = ~np.isfinite(found.events)
        for column in np.flatnonzero(bad.any(axis=0)).tolist():
            row, name = bad[:, column].argmax() + 1, found.channels[column]
            flaws[column] = fault(path, f"point {row} holds NaN or infinity in {name!r}")
            if not allow_flaws:
                raise flaws[column] from None
        found.events[bad] = 0
        cloud = Cloud(found.events, name=path.name, feature_names=found.channels)
    return Source(
        cloud,
        "fcs",
        stains=found.stains,
        instrument=found.instrument,
        compensated=found.compensated,
        transformed=found.transformed,
        ranges=found.ranges,
        flaws=flaws,
    )

"""A weighted point cloud."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monge._base.checks import Floats, as_points, as_weights
from monge._base.saving import saved
from monge.transport._names import column_names


@saved("Cloud", "points weights name feature_names faces")
class Cloud:
    """Points with weights: a scan, a sample of cells, the lit pixels of an image.

    Parameters
    ----------
    points : array of shape (n, d), or (n,) for points on a line
        Finite coordinates. Float32 stays float32; all else becomes float64.
    weights : array of shape (n,), optional
        Non-negative masses, equal by default. A cloud is a probability distribution, so they
        are scaled to total 1.
    name : str, optional
    feature_names : sequence of d strings, optional
        What the coordinates are, such as cytometry channels. By default a DataFrame's columns.
    faces : integer array of shape (k, 3), optional
        Triangles, when the points are the vertices of a mesh.

    Attributes
    ----------
    points, weights, name, feature_names, faces
        The arguments once they are checked. `points` has shape (n, d), and `weights` total 1.

    Examples
    --------
    >>> Cloud([[0, 0], [1, 2]], [1, 3]).weights
    array([0.25, 0.75])
    """

    __slots__ = ("faces", "feature_names", "name", "points", "weights")

    def __init__(
        self,
        points: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        name: str | None = None,
        feature_names: Sequence[str] | None = None,
        faces: ArrayLike | None = None,
    ) -> None:
        self.points: Floats = as_points(points, "points")
        masses = as_weights(weights, len(self.points), "weights")
        self.weights: Floats = masses / masses.sum()
        self.name = name
        self.feature_names = (
            column_names(points) if feature_names is None else tuple(map(str, feature_names))
        )
        if self.feature_names is not None and len(self.feature_names) != self.dim:
            raise ValueError(
                f"feature_names has {len(self.feature_names)} names for {self.dim} coordinates"
            )
        self.faces = None if faces is None else _as_faces(faces, len(self.points))

    def _restored(self) -> None:
        # Only a check: scaling the weights again would change their last bits.
        Cloud(self.points, self.weights, feature_names=self.feature_names, faces=self.faces)

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return int(self.points.shape[1])

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        name = "" if self.name is None else f", name={self.name!r}"
        return f"Cloud({len(self)} points in {self.dim} dimensions{name})"


def as_cloud(cloud: Any, name: str) -> Cloud:
    """Pass a `Cloud` through, and give an array equal weights."""
    return (
        cloud
        if isinstance(cloud, Cloud)
        else Cloud(as_points(cloud, name), feature_names=column_names(cloud))
    )


def _as_faces(faces: ArrayLike, n_points: int) -> NDArray[np.int64]:
    triangles = np.asarray(faces)
    if triangles.ndim != 2 or triangles.shape[1] != 3 or triangles.dtype.kind not in "iu":
        raise ValueError("faces must be an integer array of shape (k, 3)")
    if triangles.size and (triangles.min() < 0 or triangles.max() >= n_points):
        raise ValueError(f"faces must refer to points 0 to {n_points - 1}")
    return triangles.astype(np.int64, copy=False)

"""The warp's vectors as whole surfaces, for the files and the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from monge._base.checks import Flags, Floats, Integers
from monge.analysis._run import Results
from monge.analysis.findings._differences import LEVEL
from monge.analysis.views._warp import WarpView, pose_of
from monge.clouds._warp.mesh import coarsened
from monge.clouds._warp.vectors import in_space
from monge.transport import Cloud

_N_NEAR, _SHAPES_AT_ONCE = 4, 32


@dataclass(frozen=True)
class Mould:
    """The template's mesh or outline, ready to take the shape of any vector.

    `unit` turns the vectors' lengths into the files' units, for a specimen of median size.
    """

    view: WarpView
    vertices: Floats
    faces: Integers | None
    values: Floats
    unit: float

    @classmethod
    def of(cls, results: Results, most_vertices: int | None = None) -> Self:
        described = results.views["warp"]
        view, shape = described.view, described.view.template.shape
        vertices, faces = shape.points, shape.faces
        if most_vertices is not None and faces is not None:
            vertices, faces = coarsened(vertices, faces, most_vertices)
        elif most_vertices is not None:
            vertices = vertices[:most_vertices]
        values = view.template.spline.values(in_space(vertices))
        unit = float(np.median(described.records["size"])) if view.warp.scale else 1.0
        return cls(view, vertices, faces, values, unit)

    def shapes(self, vectors: Sequence[Floats] | Floats) -> Floats:
        """The vertices, in the files' units. Of a difference of vectors, how they move."""
        warps = self.unit * np.reshape(vectors, (-1, self.values.shape[1], self.vertices.shape[1]))
        return np.tensordot(warps, self.values, (1, 1)).mT

    def clouds(self, vectors: Sequence[Floats]) -> Iterator[Cloud]:
        for first in range(0, len(vectors), _SHAPES_AT_ONCE):
            for points in self.shapes(vectors[first : first + _SHAPES_AT_ONCE]):
                yield Cloud(points, faces=self.faces)

    def nearest_points(self, count: int) -> Integers:
        """For each vertex, the nearest among the template's first points."""
        return KDTree(self.view.template.surface.points[:count]).query(in_space(self.vertices))[1]


def posed(results: Results, row: int, cloud: Cloud) -> Cloud:
    """Points of a specimen's file, turned and moved as its warp was. They keep their size."""
    return pose_of(results.views["warp"].records, row).apply(cloud)


def distances_from_mean(results: Results, row: int, posed_points: Floats) -> Floats:
    """How far each point lies from its counterpart on the mean, in the vectors' own units."""
    described = results.views["warp"]
    pair = np.array([described.vectors[row], results.findings["warp"].mean])
    own, mean = described.view.points(pair)
    divisor = described.records["size"][row] if described.view.warp.scale else 1
    return interpolated(np.linalg.norm(own - mean, axis=1), own, posed_points / divisor)


def tested_vertices(results: Results, mould: Mould) -> tuple[Floats, Flags]:
    """The share of each vertex's variation that the target explains, and whether it is sure."""
    tested = results.findings["warp"].differences
    sites = mould.view.template.surface.points[: len(tested.explained)]
    explained = interpolated(tested.explained, sites, in_space(mould.vertices))
    return explained, tested.p_values[mould.nearest_points(len(sites))] <= LEVEL


def interpolated(values: Floats, sites: Floats, points: Floats) -> Floats:
    """Weights fall to zero at the next site, so that colours have no seams."""
    gaps, near = KDTree(sites).query(points, _N_NEAR + 1)
    weights = (1 - gaps[:, :-1] / gaps[:, -1:].clip(min=np.finfo(float).tiny)) + 1e-9
    return np.average(values[near[:, :-1]], axis=1, weights=weights)

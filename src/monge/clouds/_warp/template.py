"""The surface that is bent onto every specimen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from monge import _core
from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.clouds._sketch import Sketch
from monge.clouds._warp.mesh import rim_of
from monge.clouds._warp.spline import Spline
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.vectors import directions
from monge.transport import Cloud

_SKETCH_POINTS = 128
# The first, coarse match is by transport between a few points.
TRANSPORTED_POINTS, _TRANSPORT_FUNCTIONS, _TRANSPORT_STIFFNESS = 96, 16, 0.3
# The compiled kernels take functions and points in blocks of this many.
_BLOCK = 16
_POINTS_A_FUNCTION, _MOST_FUNCTIONS = 8, 384
_NEIGHBORS = 8
_SMALL_STEP = 1e-4


@saved("clouds.Template", caches="tables basis smoother sketch neighbors inland")
@dataclass(frozen=True)
class Template:
    """`surface` has the points that are matched, and `shape` is the whole mesh or outline."""

    surface: Surface
    shape: Cloud
    spline: Spline

    @classmethod
    def of(cls, surface: Surface, shape: Cloud) -> Template:
        """For a surface whose points are spread."""
        count = min(len(surface.points) // _POINTS_A_FUNCTION, _MOST_FUNCTIONS)
        return cls(surface, shape, Spline.over(surface.points, max(count // _BLOCK, 1) * _BLOCK))

    def __len__(self) -> int:
        return len(self.surface.points)

    def __getstate__(self) -> dict[str, Any]:
        """Without the tables, which are large and quickly made again."""
        return {"surface": self.surface, "shape": self.shape, "spline": self.spline}

    @property
    def dim(self) -> int:
        return self.shape.dim

    @cached_property
    def tables(self) -> Floats:
        """Values, and slopes along two tangents: a row for each function, padded with zeros."""
        points, normals = self.surface.points, self.surface.normals
        first = directions(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        values, tangents = self.spline.values(points), (first, np.cross(normals, first))
        changes = [self.spline.values(points + _SMALL_STEP * t) - values for t in tangents]
        # Rows are read faster if they begin on a cache line, and an odd number of lines apart.
        width = _BLOCK * (-(-len(self) // _BLOCK) | 1)
        size = 3 * values.shape[1] * width
        room = np.zeros(size + _BLOCK, np.float32)
        tables = room[-room.ctypes.data // room.itemsize % _BLOCK :][:size].reshape(3, -1, width)
        used = tables[:, :, : len(self)].mT
        used[0], used[1:] = values, np.divide(changes, _SMALL_STEP)
        return tables

    @cached_property
    def basis(self) -> Floats:
        """The functions' values, a row for each point."""
        return self.tables[0, :, : len(self)].T.astype(np.float64, order="C")

    @cached_property
    def smoother(self) -> Floats:
        """From moves of the transported points to the broad, stiff warp that follows them best."""
        basis = self.basis[:TRANSPORTED_POINTS, :_TRANSPORT_FUNCTIONS]
        prices = _TRANSPORT_STIFFNESS * len(basis) * self.spline.prices[:_TRANSPORT_FUNCTIONS]
        return np.linalg.solve(basis.T @ basis + np.diag(prices), basis.T)

    @cached_property
    def sketch(self) -> Sketch:
        return sketch_of(self.surface, self.dim)

    @cached_property
    def neighbors(self) -> Integers:
        """Each point and those around it."""
        return KDTree(self.surface.points).query(self.surface.points, _NEIGHBORS)[1]

    @cached_property
    def inland(self) -> Floats:
        """How far each point lies from the rim of an open surface; infinity if there is no rim."""
        vertices, faces = self.shape.points, self.shape.faces
        rim = np.empty((0, 3)) if faces is None else rim_of(vertices, faces)
        return KDTree(rim).query(self.surface.points)[0]

    def bent(self, coefficients: Floats) -> Floats:
        """Each point beside its normal."""
        return _core.bent_template(self.tables, len(self), np.ascontiguousarray(coefficients))

    def coefficients_for(self, points: Floats) -> Floats:
        """The warp that brings the template's points nearest to these."""
        moves = points - self.surface.points
        return self.spline.identity + self.basis.T @ moves / len(self)

    def shape_under(self, coefficients: Floats) -> Cloud:
        whole = np.pad(self.shape.points, [(0, 0), (0, 3 - self.dim)])
        moved = self.spline.move(whole, coefficients)[:, : self.dim]
        return Cloud(moved, self.shape.weights, faces=self.shape.faces)

    def moved(self, coefficients: Floats) -> Template:
        points, normals = map(np.ascontiguousarray, np.hsplit(self.bent(coefficients), 2))
        surface = replace(self.surface, points=points, normals=normals)
        return Template.of(surface, self.shape_under(coefficients))


def sketch_of(spread: Surface, dim: int) -> Sketch:
    return Sketch.of(Cloud(spread.points[:, :dim]), _SKETCH_POINTS)

"""A mesh, a scan without faces or an outline, as many points with normals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from monge import _core
from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.clouds._geometry import support
from monge.clouds._outline import even_outline
from monge.clouds._subsample import farthest_points
from monge.clouds._warp.vectors import directions, dots, in_space, lengths, mean_of
from monge.transport import Cloud

# For each unit of area at unit radius, so that a folded surface is sampled as finely as any.
_SAMPLES_AN_AREA, _SAMPLES = 800, (6_000, 30_000)
_OUTLINE_SAMPLES = 1_500
_NEIGHBORS = 12
_FEWEST_POINTS = 32
_CANDIDATES_A_POINT = 3
_EVEN_POINTS = 1000
# Opposite normals count as twice this far apart, so that both sides of a thin wall get points.
_SIDES_APART = 0.08


@saved("clouds.Surface", caches="rows facing mean_normal")
@dataclass(frozen=True)
class Surface:
    """Points in random order, at a root mean square distance of 1 from the origin.

    In the file they lie at `center + radius * points`. Normals point outwards if `oriented`, and
    otherwise to either side. An outline's `area` is 0, and `start` is the bearing of its first
    point from the centre.
    """

    points: Floats
    normals: Floats
    oriented: bool
    area: float
    center: Floats
    radius: float
    start: float = 0.0

    @classmethod
    def of(cls, cloud: Cloud, seed: int) -> Surface:
        rng = np.random.default_rng(seed)
        if cloud.dim == 2:
            return _from_outline(cloud, rng)
        if cloud.faces is not None and len(cloud.faces):
            return _from_mesh(_core.MeshSurface(cloud.points, cloud.faces), rng)
        return _from_points(cloud, rng)

    @cached_property
    def rows(self) -> Floats:
        """Each point beside its normal, as the core takes them."""
        return np.hstack([self.points, self.normals])

    def spread(self, count: int) -> Surface:
        """Up to `count` of the points, such that any first few of them cover the surface evenly."""
        scales = np.repeat([1, _SIDES_APART * self.oriented], 3)
        return self.take(
            farthest_points(Cloud(self.rows[: _CANDIDATES_A_POINT * count] * scales), count)
        )

    def even_cloud(self, dim: int) -> Cloud:
        """Points spread by position alone, as `Align` is given them."""
        cloud = Cloud(self.points[:, :dim])
        return Cloud(cloud.points[farthest_points(cloud, _EVEN_POINTS)])

    def take(self, rows: Integers | slice) -> Surface:
        return replace(self, points=self.points[rows], normals=self.normals[rows])

    def posed(self, rotation: Floats, like: Surface) -> Surface:
        """Turned. A sheet too flat to have an outside then faces the same way as `like`."""
        is_reversed = self.facing is not None and rotation @ self.facing @ like.mean_normal < 0
        turn = np.zeros((6, 6))
        turn[:3, :3], turn[3:, 3:] = rotation.T, -rotation.T if is_reversed else rotation.T
        return _of_rows(
            self.rows @ turn, self.oriented, self.area, self.center, self.radius, self.start
        )

    @cached_property
    def mean_normal(self) -> Floats:
        return mean_of(self.rows)[3:]

    @cached_property
    def facing(self) -> Floats | None:
        """A sheet's mean normal; None for a surface that curls around its centre."""
        curl = np.einsum("ik,ik", self.points, self.normals, order="F") / len(self.rows)
        return self.mean_normal if self.oriented and lengths(self.mean_normal) > curl else None


def _of_rows(rows: Floats, *others: Any) -> Surface:
    """Its points and normals are views of the rows, so nothing is copied."""
    surface = Surface(rows[:, :3], rows[:, 3:], *others)
    vars(surface)["rows"] = rows
    return surface


def _from_mesh(mesh: _core.MeshSurface, rng: np.random.Generator) -> Surface:
    if not mesh.area:
        raise ValueError("its faces have no area")
    count = int(np.clip(_SAMPLES_AN_AREA * mesh.area, *_SAMPLES))
    faces = rng.permutation(mesh.faces_at((np.arange(count) + rng.random(count)) / count))
    rows = mesh.points_on(faces, rng.standard_exponential((count, 3)))
    return _of_rows(rows, mesh.oriented, mesh.area, np.array(mesh.center), mesh.radius)


def _from_points(cloud: Cloud, rng: np.random.Generator) -> Surface:
    """Each normal is across the plane of a point's neighbours."""
    points = rng.permutation(support(cloud).points)[: _SAMPLES[1]].astype(np.float64)
    _, distinct = np.unique(points, axis=0, return_index=True)
    points = points[np.sort(distinct)]
    if len(points) < _FEWEST_POINTS:
        raise ValueError(f"a surface without faces needs {_FEWEST_POINTS} distinct points or more")
    reaches, near = KDTree(points).query(points, _NEIGHBORS)
    offsets = points[near] - points[near].mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(offsets.mT @ offsets)[1][:, :, 0]
    # Scanners crowd their points unevenly, so each stands for the area around it, within reason.
    areas = np.pi * reaches[:, -1] ** 2 / _NEIGHBORS
    areas = areas.clip(max=np.quantile(areas, 0.95))
    order = np.argsort(rng.exponential(size=len(points)) / areas)
    center = np.average(points, axis=0, weights=areas)
    radius = float(np.sqrt(np.average(dots(points - center, points - center), weights=areas)))
    area = float(areas.sum()) / radius**2
    return Surface((points[order] - center) / radius, normals[order], False, area, center, radius)


def _from_outline(cloud: Cloud, rng: np.random.Generator) -> Surface:
    points = in_space(even_outline(cloud, _OUTLINE_SAMPLES).points)
    # Over a fiftieth of the way round, which rounds off the corners between digitised points.
    reach = _OUTLINE_SAMPLES // 100
    tangents = np.roll(points, -reach, axis=0) - np.roll(points, reach, axis=0)
    normals = directions(np.cross(tangents, [0, 0, 1]))
    center = points.mean(axis=0)
    radius = float(np.sqrt(dots(points - center, points - center).mean()))
    order = rng.permutation(len(points))
    points = (points - center) / radius
    start = float(np.arctan2(points[0, 1], points[0, 0]))
    return Surface(points[order], normals[order], True, 0.0, center, radius, start)

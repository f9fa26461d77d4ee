"""A mesh, a scan without faces or an outline, as many points with normals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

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


@saved("clouds.Surface", caches="rows")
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
        candidates = slice(_CANDIDATES_A_POINT * count)
        sides = self.normals[candidates] * (_SIDES_APART * self.oriented)
        return self.take(farthest_points(Cloud(np.hstack([self.points[candidates], sides])), count))

    def even_cloud(self, dim: int) -> Cloud:
        """Points spread by position alone, as `Align` is given them."""
        cloud = Cloud(self.points[:, :dim])
        return Cloud(cloud.points[farthest_points(cloud, _EVEN_POINTS)])

    def take(self, rows: Integers | slice) -> Surface:
        return replace(self, points=self.points[rows], normals=self.normals[rows])

    def posed(self, rotation: Floats, like: Surface) -> Surface:
        """Turned. A sheet too flat to have an outside then faces the same way as `like`."""
        normals, facing = self.normals @ rotation.T, self.facing
        if facing is not None and rotation @ facing @ mean_of(like.normals) < 0:
            normals = -normals
        return replace(self, points=self.points @ rotation.T, normals=normals)

    @property
    def facing(self) -> Floats | None:
        """A sheet's mean normal; None for a surface that curls around its centre."""
        mean, curl = mean_of(self.normals), np.vdot(self.points, self.normals) / len(self.points)
        return mean if self.oriented and lengths(mean) > curl else None


def _from_mesh(mesh: _core.MeshSurface, rng: np.random.Generator) -> Surface:
    if not mesh.area:
        raise ValueError("its faces have no area")
    count = int(np.clip(_SAMPLES_AN_AREA * mesh.area, *_SAMPLES))
    faces = rng.permutation(mesh.faces_at((np.arange(count) + rng.random(count)) / count))
    points, normals = mesh.points_on(faces, rng.dirichlet(np.ones(3), count))
    return Surface(points, normals, mesh.oriented, mesh.area, np.array(mesh.center), mesh.radius)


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

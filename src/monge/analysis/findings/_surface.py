"""A mesh that follows generated points, so that a barycentre can be seen as a surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RBFInterpolator

from monge._base.checks import Floats, Integers
from monge.analysis._evidence import Evidence
from monge.clouds._warp.mesh import coarsened

_MOST_VERTICES = 6000
# Transport maps are rough, so the spline passes near its points, not through them.
_SMOOTHING = 0.5


@dataclass(frozen=True)
class Surface:
    """One specimen's mesh, and the spline that moves it with its corresponding points."""

    name: str
    vertices: Floats
    faces: Integers
    anchors: Floats
    influence: Floats

    @property
    def facing(self) -> Floats:
        """The mean normal by area: near zero if the surface is closed, else towards its front."""
        a, b, c = self.vertices[self.faces.T]
        normals = np.cross(b - a, c - a)
        return normals.sum(axis=0) / (np.linalg.norm(normals, axis=1).sum() or 1)

    def displacement(self, moves: Floats) -> Floats:
        """How the vertices move when the corresponding points make these moves."""
        return self.influence @ moves

    def warped_to(self, points: Floats) -> Floats:
        return self.vertices + self.displacement(points - self.anchors)


def typical_surface(evidence: Evidence, corresponding: Floats) -> Surface | None:
    """The mesh of the cloud that lies nearest to all the others."""
    study, vectors = evidence.study, evidence.views["lot"].vectors
    meshes = [row for row, specimen in enumerate(study.specimens) if specimen.has_faces]
    if not meshes or study.preparing.cofactor or study.dim != 3 or "warp" in evidence.views:
        return None
    row = meshes[np.square(vectors - vectors.mean(axis=0)).sum(axis=1)[meshes].argmin()]
    (specimen,) = evidence.specimens([row])
    mesh = specimen.prepare(specimen.read_whole().cloud)
    return fit_surface(study.names[row], mesh.points, np.asarray(mesh.faces), corresponding[row])


def fit_surface(name: str, vertices: Floats, faces: Integers, anchors: Floats) -> Surface | None:
    """None if the anchors lie in a plane, where a spline in space is not determined."""
    spread = np.linalg.svd(anchors - anchors.mean(axis=0), compute_uv=False)
    if len(anchors) < 10 or spread[-1] < 1e-6 * spread[0]:
        return None
    vertices, faces = coarsened(vertices, faces, _MOST_VERTICES)
    unit = np.linalg.norm(spread) / np.sqrt(len(anchors))
    spline = RBFInterpolator(anchors / unit, np.eye(len(anchors)), smoothing=_SMOOTHING)
    return Surface(name, vertices, faces, anchors, spline(vertices / unit))

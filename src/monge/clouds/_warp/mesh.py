"""The outside and the rim of a triangle mesh, and a coarser copy of it."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from monge._base.checks import Floats, Integers
from monge.clouds._warp.vectors import lengths

# In radii, around the opening.
_LARGE_OPENING = 3.0


def face_normals(vertices: Floats, faces: Integers) -> Floats:
    """As long as the faces are large."""
    corners = vertices.T.take(faces.T, axis=1)  # by coordinate, which is several times as fast
    x, y, z = corners[:, 1:] - corners[:, :1]
    return np.array([u[0] * v[1] - v[0] * u[1] for u, v in ((y, z), (z, x), (x, y))]).T / 2


def rim_of(vertices: Floats, faces: Integers) -> Floats:
    """The vertices of the large openings, of a mesh of unit radius. Scans have small holes too."""
    vertices, faces = _joined(vertices, faces)
    ends = np.sort([faces.ravel(), np.roll(faces, 1, axis=1).ravel()], axis=0)
    uses = csr_array((np.ones(ends.shape[1]), ends), (len(vertices),) * 2)
    open_edges = uses == 1
    _, openings = connected_components(open_edges, directed=False)
    tails, heads = open_edges.nonzero()
    around = np.bincount(openings[tails], lengths(vertices[tails] - vertices[heads]), len(vertices))
    return vertices[around[openings] > _LARGE_OPENING]


def coarsened(vertices: Floats, faces: Integers, most: int) -> tuple[Floats, Integers]:
    """At most `most` vertices, by merging those that share a cell of a grid and are joined in it.

    The two sides of a thin wall share cells but not edges, so they stay apart and no hole opens.
    """
    used, faces = np.unique(faces, return_inverse=True)
    vertices, faces = vertices[used], faces.reshape(-1, 3)
    if len(vertices) <= most:
        return vertices, faces
    vertices, faces = _joined(vertices, faces)
    tails, heads = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    side = np.sqrt(lengths(face_normals(vertices, faces)).sum() / most)
    while True:
        cells = np.floor((vertices - vertices.min(axis=0)) / side)
        inner = (cells[tails] == cells[heads]).all(axis=1)
        joins = csr_array((np.ones(inner.sum()), (tails[inner], heads[inner])), (len(cells),) * 2)
        _, merged = connected_components(joins, directed=False)
        kept = merged[faces]
        kept = kept[(kept != np.roll(kept, 1, axis=1)).all(axis=1)]
        used, kept = np.unique(kept, return_inverse=True)
        if len(used) <= most:
            break
        side *= max(np.sqrt(len(used) / most), 1.05)
    sums = np.column_stack([np.bincount(merged, axis) for axis in vertices.T])
    return (sums / np.bincount(merged)[:, None])[used], kept.reshape(-1, 3).astype(np.int64)


def wound_outwards(vertices: Floats, faces: Integers) -> Integers:
    """So that their normals point away from the origin on the whole."""
    volume = np.vdot(vertices.take(faces[:, 0], 0), face_normals(vertices, faces))
    return faces[:, :: 1 if volume >= 0 else -1].copy()


def _joined(vertices: Floats, faces: Integers) -> tuple[Floats, Integers]:
    """Some files give each face its own vertices."""
    vertices, rows = np.unique(vertices, axis=0, return_inverse=True)
    return vertices, rows.ravel()[faces]

"""Made-up specimens whose vertices correspond by construction."""

from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from monge import Cloud

# In radii: under half an edge of the meshes, whose vertices are the truth.
NEAR = 0.06
_KNOBS = np.array([[1, 0.2, 0.3], [-0.3, 1, 0.5], [-0.5, -0.4, 1], [-1, 0.1, -0.6]])
_KNOBS = _KNOBS / np.linalg.norm(_KNOBS, axis=1, keepdims=True)


@cache
def _sphere():
    sphere = trimesh.creation.icosphere(3)
    return np.array(sphere.vertices), np.array(sphere.faces)


def tips():
    """The vertices at the tips of the four knobs."""
    return (_sphere()[0] @ _KNOBS.T).argmax(axis=0)


def potato(stretch=1.0, bump=0.45, shear=0.0, *, symmetric=False):
    """An ellipsoid with four unlike knobs. `bump` is the height of the second."""
    directions, faces = _sphere()
    seen = np.c_[directions[:, 0], np.abs(directions[:, 1]), directions[:, 2]]
    nearness = (seen if symmetric else directions) @ directions[tips()].T
    radii = 1 + np.exp(14 * (nearness - 1)) @ [0.6, bump, 0.9, 0.3]
    points = radii[:, None] * directions * [1.5 * stretch, 1, 0.75]
    points[:, 2] += shear * points[:, 0] ** 2
    return Cloud(points, faces=faces)


def potatoes(count, **same):
    rng = np.random.default_rng(0)
    shapes = rng.uniform([0.9, 0.3, -0.04], [1.15, 0.6, 0.04], (count, 3))
    return [potato(*shape, **same) for shape in shapes]


def tossed(cloud, seed, *, mirrored=False):
    """In another pose, place and size."""
    rng = np.random.default_rng(seed)
    turn = Rotation.from_quat(rng.normal(size=4)).as_matrix() * (-1 if mirrored else 1)
    points = rng.uniform(5, 20) * cloud.points @ turn + rng.normal(0, 100, 3)
    return Cloud(points, faces=cloud.faces[:, :: -1 if mirrored else 1])


def cut(cloud, heights, share):
    """Without the faces at the highest `share` of the vertices."""
    kept = heights <= np.quantile(heights, 1 - share)
    return Cloud(cloud.points, faces=cloud.faces[kept[cloud.faces].all(axis=1)])


def radius(cloud):
    return np.sqrt(cloud.points.var(axis=0).sum())


def leaf(lobe=0.2, width=1.0, count=120):
    """A closed curve with no symmetry, whose first point is its tip."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    knobs = np.exp(12 * (np.cos(angles[:, None] - [0, 1.9, 4.0]) - 1)) @ [0.7, lobe, -0.3]
    return (1 + knobs)[:, None] * np.c_[1.4 * np.cos(angles), width * np.sin(angles)]

"""Closed curves in the plane, from points in order or from the pixels of a silhouette."""

from __future__ import annotations

from typing import Any

import numpy as np
from contourpy import contour_generator
from scipy import ndimage
from scipy.spatial import KDTree

from monge._base.checks import Floats
from monge.transport import Cloud

_MOST_PIXELS = 100_000_000
# In pixels: enough to take the steps out of a slanting edge.
_BLUR = 1.0


def even_outline(cloud: Cloud, n_points: int) -> Cloud:
    """Points at equal steps along the outline, anticlockwise."""
    if cloud.dim != 2:
        raise ValueError(f"an outline has 2 coordinates, not {cloud.dim}")
    corners = _traced(cloud) if _is_image(cloud) else cloud.points.astype(np.float64)
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if len(corners) < 3 or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise ValueError("an outline must enclose some area")
    if not _is_in_order(corners):
        raise ValueError("the points are not in order around an outline")
    ring = np.vstack([corners, corners[:1]])
    if _signed_area(ring) < 0:
        ring = ring[::-1]
    along = np.r_[0, np.linalg.norm(np.diff(ring, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, along[-1], n_points, endpoint=False)
    points = np.column_stack([np.interp(steps, along, axis) for axis in ring.T])
    return Cloud(points, name=cloud.name, feature_names=cloud.feature_names)


def _is_image(cloud: Cloud) -> bool:
    """Pixels are whole numbers, row after row, whereas a closed curve goes both up and down."""
    rises = np.diff(cloud.points[:, 1])
    by_rows = (rises <= 0).all() or (rises >= 0).all()
    are_adjacent = np.mean(np.abs(np.diff(cloud.points, axis=0)).sum(axis=1) == 1) > 0.25
    return bool(len(cloud) > 8 and by_rows and are_adjacent and not (cloud.points % 1).any())


def _traced(pixels: Cloud) -> Floats:
    """The edge of the largest blot, halfway between its shade and the ground's."""
    corner = pixels.points.min(axis=0) - 4 * _BLUR
    x, y = (pixels.points - corner).astype(np.intp).T
    shape = (y.max() + int(5 * _BLUR), x.max() + int(5 * _BLUR))
    if shape[0] * shape[1] > _MOST_PIXELS:
        raise ValueError(f"the silhouette spans more than the limit of {_MOST_PIXELS:,} pixels")
    shades = np.zeros(shape, np.float32)
    shades[y, x] = pixels.weights / pixels.weights.max()
    spanned = shades[y.min() : y.max() + 1, x.min() : x.max() + 1]
    blots, _ = ndimage.label(shades > _threshold(spanned), np.ones((3, 3)))
    # Filling first lets a drawn line count by the area that it encloses.
    blots, _ = ndimage.label(ndimage.binary_fill_holes(blots))
    largest = blots == 1 + np.bincount(blots.ravel())[1:].argmax()
    smooth = ndimage.gaussian_filter(largest.astype(np.float32), _BLUR)
    lines: Any = contour_generator(z=smooth, line_type="Separate").lines(0.5)
    return corner + np.asarray(max(lines, key=len, default=np.empty((0, 2))))


def _threshold(shades: Floats) -> float:
    """Midway between the mean shades on its two sides (Ridler and Calvard, 1978)."""
    if not np.ptp(shades):
        return 0.0
    level = (shades.min() + shades.max()) / 2
    for _ in range(5):
        level = (shades[shades > level].mean() + shades[shades <= level].mean()) / 2
    return float(level)


def _is_in_order(corners: Floats) -> bool:
    """Whether most points have the one before or after them among their nearest."""
    count = len(corners)
    _, near = KDTree(corners).query(corners, min(5, count))
    steps = (near - np.arange(count)[:, None]) % count
    return bool(np.isin(steps, (1, count - 1)).any(axis=1).mean() > 0.7)


def _signed_area(ring: Floats) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2

"""Lay bumps over a sample, and fit their pieces by ridge regression."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin

from monge._base.checks import Floats
from monge.manifold._approximator import BumpApproximator, blended_features

_PENALTIES = np.logspace(-5, 2, 15)
_MOST_HELD_OUT = 4000
_ENTRIES_AT_ONCE = 2**20
_CROWDED = 0.05  # features with this share of entries multiply faster as a dense matrix


@dataclass(frozen=True, eq=False, slots=True)
class Fit:
    approximator: BumpApproximator
    spacing: float
    error: float


def fit_bumps(X: Floats, y: Floats, centers: Floats, tangents: Floats, *, linear: bool) -> Fit:
    """The pieces that fit y, with the penalty of least leave-one-out squared error."""
    count, dimension, _ = tangents.shape
    spacings, widths, heights = _radii(X, centers, tangents)
    blank = BumpApproximator(centers, tangents, np.zeros(count), widths=widths, heights=heights)
    # Slopes are penalised by their rise over a width, which has the units of the values.
    units = np.ones((count, 1 + linear * dimension))
    units[:, 1:] /= widths[:, None]

    def features(points: Floats) -> Any:
        return blended_features(blank, points, linear=linear).multiply(units.reshape(1, -1)).tocsr()

    mean = y.mean(axis=0)
    targets = (y - mean).reshape(len(y), -1)
    gram, moments = np.zeros((units.size, units.size)), np.zeros((units.size, targets.shape[1]))
    height = max(_ENTRIES_AT_ONCE // units.size, 500)
    for start in range(0, len(X), height):  # Ctrl-C waits for each product to end
        block = features(X[start : start + height])
        if block.nnz > _CROWDED * block.shape[0] * units.size:
            block = block.toarray()
        gram += block.T @ block
        moments += block.T @ targets[start : start + height]
    strengths, modes = np.linalg.eigh(gram)
    loadings = modes.T @ moments
    shrinkages = 1 / (np.maximum(strengths, 0) + _PENALTIES[:, None])
    held_out = slice(None, None, 1 + len(X) // _MOST_HELD_OUT)
    scores = features(X[held_out]) @ modes
    errors = [
        np.mean(
            np.square((targets[held_out] - scores @ (s[:, None] * loadings)).T / (1 - leverage))
        )
        for s, leverage in zip(shrinkages, shrinkages @ np.square(scores).T, strict=True)
    ]
    best = int(np.argmin(errors))
    pieces = units.reshape(-1, 1) * (modes @ (shrinkages[best, :, None] * loadings))
    pieces = pieces.reshape(*units.shape, *y.shape[1:])
    fitted = replace(blank, values=mean + pieces[:, 0], slopes=pieces[:, 1:] if linear else None)
    return Fit(fitted, float(np.median(spacings)), float(errors[best]))


def _radii(X: Floats, centers: Floats, tangents: Floats) -> tuple[Floats, Floats, Floats]:
    """Spacings, widths and heights. A point's nearest bump is at least 0.3 there."""
    count, dimension, _ = tangents.shape
    cells = pairwise_distances_argmin(X, centers)
    offsets = X - centers[cells]
    along = np.sqrt(sum((offsets * tangents[cells, j]).sum(axis=1) ** 2 for j in range(dimension)))
    across = np.sqrt(np.maximum((offsets**2).sum(axis=1) - along**2, 0))
    longest, tallest = np.zeros(count), np.full(count, np.quantile(across, 0.95))
    np.maximum.at(longest, cells, along)
    np.maximum.at(tallest, cells, across)
    if count == 1:
        spacings = np.array([2 * longest[0] or 1.0])
    else:
        spacings = np.sort(cdist(centers, centers), axis=1)[:, 1 : 1 + 2 * dimension].mean(axis=1)
    widths = 1.5 * np.maximum(spacings, longest)
    return spacings, widths, np.maximum(2 * tallest, spacings)

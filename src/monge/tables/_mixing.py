"""Give every group the correlations of the reference group, by the least move of all columns.

Ordered columns become normal scores, and those go through the optimal map between two Gaussians.
Moving the columns one after another would put the whole change on the last of them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from monge._base.checks import Floats
from monge._base.matrices import gaussian_map, matrix_power
from monge._base.saving import saved
from monge.tables._columns import Column
from monge.tables._frames import Codes

_FEWEST_ROWS, _ROWS_A_COLUMN = 30, 3
# Columns that nearly repeat each other have a direction of no spread, which must not be stretched.
_LEAST_VARIANCE = 1e-3
_LEAST_TAIL = 1e-4
_CLEAR = 3  # in standard errors


@saved("tables.MapMixing")
@dataclass(frozen=True, eq=False)
class Mixing:
    """It moves the columns `indices`, whose levels begin at the quantiles in `bounds`.

    `trend` predicts their scores from a design. What is left is multiplied by a group's matrix.
    """

    indices: Codes
    bounds: list[Floats]
    trend: Floats
    groups: Codes
    matrices: Floats

    def move(self, design: Floats, levels: Codes, within: Floats) -> tuple[Codes, Floats]:
        """New levels and places for all columns. Gaps and unknown values stay."""
        levels, within = levels.copy(), within.copy()
        scores = _scores(self.bounds, levels[self.indices], within[self.indices])
        residuals = np.nan_to_num(scores - design @ self.trend)
        for group, matrix in zip(self.groups, self.matrices, strict=True):
            members = (group == levels[: len(group)].T).all(axis=1)
            quantiles = ndtr(scores[members] + residuals[members] @ matrix - residuals[members])
            for index, bounds, own in zip(self.indices, self.bounds, quantiles.T, strict=True):
                rows, own = np.flatnonzero(members)[own >= 0], own[own >= 0]
                place = np.interp(own, bounds, np.arange(len(bounds)))
                levels[index, rows] = np.minimum(place, len(bounds) - 2)
                within[index, rows] = place - levels[index, rows]
        return levels, within


def fit_mixing(
    columns: dict[int, Column], reference: Codes, design: Floats, levels: Codes, within: Floats
) -> Mixing | None:
    """For the editable `columns`. None if no group's correlations differ by more than chance."""
    sizes = {
        index: np.bincount(levels[index], minlength=count)[:count] + 0.5
        for index, column in columns.items()
        if column.ordered and (count := len(column.levels) - (column.levels[-1] is None)) > 2
    }
    hidden, indices = levels[: len(reference)].T, np.array(list(sizes), np.intp)
    groups, members, counts = np.unique(hidden, axis=0, return_inverse=True, return_counts=True)
    is_large = counts >= max(_FEWEST_ROWS, _ROWS_A_COLUMN * len(indices))
    is_reference = (groups == reference).all(axis=1)
    if len(indices) < 2 or not (is_large & is_reference).any():
        return None
    bounds = [np.r_[0, own.cumsum()] / own.sum() for own in sizes.values()]
    scores = _scores(bounds, levels[indices], within[indices])
    filled = np.nan_to_num(scores)
    trend = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ filled)
    residuals = np.nan_to_num(scores - design @ trend)
    target = residuals[members.ravel() == is_reference.argmax()]
    found = {
        group: matrix
        for group in np.flatnonzero(is_large & ~is_reference)
        if (matrix := _matrix(residuals[members.ravel() == group], target)) is not None
    }
    if not found:
        return None
    return Mixing(indices, bounds, trend, groups[list(found)], np.array(list(found.values())))


def _scores(bounds: list[Floats], levels: Codes, within: Floats) -> Floats:
    """A column of normal scores for each row of `levels`. Gaps and unknown values are NaN."""
    quantiles = [
        np.where(
            (level >= 0) & (level < len(own) - 1),
            np.interp(level + place, np.arange(len(own)), own),
            np.nan,
        )
        for own, level, place in zip(bounds, levels, within, strict=True)
    ]
    return np.asarray(ndtri(np.clip(quantiles, _LEAST_TAIL, 1 - _LEAST_TAIL)).T)


def _matrix(source: Floats, target: Floats) -> Floats | None:
    """None unless the correlations clearly differ. Each column keeps its spread."""
    (spreads, own), (_, wanted) = _correlations(source), _correlations(target)
    dim, whitening = len(spreads), matrix_power((own + wanted) / 2, -0.5)
    difference = np.sum((whitening @ (own - wanted) @ whitening) ** 2)
    chance = dim * (dim - 1) * (1 / len(source) + 1 / len(target))
    if difference <= chance * (1 + 2 * _CLEAR / dim):
        return None
    return gaussian_map(own, wanted) * spreads / spreads[:, None]


def _correlations(residuals: Floats) -> tuple[Floats, Floats]:
    """Also the standard deviations."""
    covariance = np.cov(residuals.T) + _LEAST_VARIANCE * np.eye(residuals.shape[1])
    spreads = np.sqrt(covariance.diagonal())
    return spreads, covariance / spreads / spreads[:, None]

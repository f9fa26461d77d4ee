"""The directions in which a target changes, each stretched by how fast it does.

A kernel regression is fitted, the mean outer product of its gradients gives a new metric, and that
repeats (the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin).
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression

from monge._base.checks import Floats
from monge._base.progress import track
from monge.manifold._dimension import MOST_DIMENSIONS

FEWEST_ROWS = 40
_MOST_ROWS_TRIED, _MOST_ROWS = 600, 1000
_FOLDS, _ROUNDS = 3, 3
_SHARPNESS, _PENALTIES = (0.03, 0.15, 0.75), np.logspace(-6, 1, 8)
_LEAST_STRETCH = 0.1  # of the largest, for a direction to be kept


@dataclass(frozen=True, eq=False)
class _KernelRidge:
    points: Floats
    coefficients: Floats
    rate: float

    @classmethod
    def tuned(cls, points: Floats, y: Floats) -> _KernelRidge:
        """With the width and the penalty of least leave-one-out error."""
        squared, trials = cdist(points, points, "sqeuclidean"), []
        for rate in np.divide(_SHARPNESS, points.var(axis=0).sum() or 1):
            strengths, modes = np.linalg.eigh(np.exp(-rate * squared))
            for inverse in 1 / (strengths.clip(0) + _PENALTIES[:, None]):
                coefficients = modes @ (inverse[:, None] * (modes.T @ y))
                error = np.mean((coefficients.T / (modes**2 @ inverse)) ** 2)
                trials.append((error, cls(points, coefficients, rate)))
        return min(trials, key=lambda trial: trial[0])[1]

    def kernel(self, points: Floats) -> Floats:
        return np.exp(-self.rate * cdist(points, self.points, "sqeuclidean"))

    def gradients(self) -> Floats:
        """Of each output at each point, up to a factor."""
        kernel, x = self.kernel(self.points), self.points
        return np.vstack([kernel * c @ x - (kernel @ c)[:, None] * x for c in self.coefficients.T])


def choose_directions(X: Floats, y: Floats) -> tuple[Floats, float]:
    """A matrix to multiply centred rows by, and the held-out squared error that it allows."""
    rows = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]
    X, y = X[rows], (y - y.mean(axis=0)).reshape(len(y), -1)[rows]
    folds, errors = np.arange(min(len(X), _MOST_ROWS_TRIED)), np.zeros((2, _ROUNDS + 1))
    for fold in track(range(_FOLDS), description="Choosing directions"):
        train, held_out = folds[folds % _FOLDS != fold], folds[fold::_FOLDS]
        for start, frame in enumerate(_starts(X[train], y[train])):
            for turn, (directions, model) in enumerate(_refined(frame, X[train], y[train])):
                predicted = model.kernel(X[held_out] @ directions) @ model.coefficients
                errors[start, turn] += np.mean((predicted - y[held_out]) ** 2) / _FOLDS
    if X.shape[1] > MOST_DIMENSIONS:  # the kernel can use all the features, but the bumps cannot
        errors[0, 0] = np.inf
    start, turn = divmod(int(errors.argmin()), _ROUNDS + 1)
    steps = islice(_refined(_starts(X, y)[start], X, y), turn, None)
    return next(steps)[0], float(errors.min())


def _starts(X: Floats, y: Floats) -> list[Floats]:
    """Standardised features, and whitened partial least squares for those that move together."""
    spreads = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    count = min(MOST_DIMENSIONS, np.linalg.matrix_rank(X / spreads), len(X) // 8)
    with warnings.catch_warnings(action="ignore"):  # that fewer components already explain y
        rotations = PLSRegression(max(count, 1)).fit(X / spreads, y).x_rotations_ / spreads[:, None]
    sizes = (X @ rotations).std(axis=0)
    return [np.diag(1 / spreads), rotations / np.where(sizes > 1e-9, sizes, np.inf)]


def _refined(frame: Floats, X: Floats, y: Floats) -> Iterator[tuple[Floats, _KernelRidge]]:
    points, stretch = X @ frame, np.eye(frame.shape[1])
    for _ in range(_ROUNDS + 1):
        model = _KernelRidge.tuned(points @ stretch, y)
        yield frame @ stretch, model
        _, rates, axes = np.linalg.svd(model.gradients() @ stretch.T, full_matrices=False)
        # The root is gentler than the rates themselves, which drop weak directions too early.
        factors = np.sqrt(rates / (rates[0] or 1))
        kept = min(max(np.sum(factors > _LEAST_STRETCH), 1), MOST_DIMENSIONS)
        stretch = axes[:kept].T * factors[:kept]

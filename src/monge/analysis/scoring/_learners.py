"""Kernel ridge learners that choose among themselves by leaving out their own training clouds.

Each learner needs only squared distances between embedded clouds, and its predictions are linear
in the targets. So holding clouds out has a closed form (Allen's PRESS statistic), and hundreds of
shuffled targets cost one matrix product. Classes are learned as indicator columns.

Targets have shape (clouds, sets, columns): a set is one labelling, true or shuffled.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.analysis._geometry import distance_unit

# Choosing takes cubic time for every learner, and gains little from more clouds than this.
_MOST_CLOUDS_FOR_CHOICE = 800
_SETS_AT_ONCE = 16
_WIDTHS = (None, 2.0, 0.5)
_RIDGES = (10.0, 1.0, 0.1, 0.01, 0.001)


@saved("analysis.Learner")
@dataclass(frozen=True)
class Learner:
    """Ridge regression with a free intercept; linear if `width` is None, else Gaussian.

    `width` is a multiple of the training clouds' median squared distance.
    """

    width: float | None
    ridge: float

    def kernel(self, squared_distances: Floats, unit: float) -> Floats:
        if self.width is None:
            # With a free intercept this gives the same fit as the dot product.
            return squared_distances / (-2 * unit)
        return np.exp(squared_distances / (-self.width * unit))

    def __str__(self) -> str:
        kind = "linear" if self.width is None else f"Gaussian kernel of width {self.width:g}"
        return f"{kind}, ridge {self.ridge:g}"


LEARNERS = tuple(Learner(width, ridge) for width in _WIDTHS for ridge in _RIDGES)


def bordered(kernel: Floats, ridge: float) -> Floats:
    """The matrix of the equations for the dual coefficients and, last, the intercept."""
    n = len(kernel)
    system = np.ones((n + 1, n + 1))
    system[:n, :n] = kernel
    system[np.diag_indices(n)] += ridge
    system[n, n] = 0
    return system


def residual_operators(
    squared_distances: Floats, unit: float, groups: Integers
) -> Iterator[Floats]:
    """For each learner, the matrix from targets to their errors with each group held out."""
    names, sizes = np.unique(groups, return_counts=True)
    shared = [np.flatnonzero(groups == name) for name in names[sizes > 1]]
    for width in _WIDTHS:
        # One decomposition serves every ridge. Centring takes the place of the intercept.
        kernel = Learner(width, 0).kernel(squared_distances, unit)
        kernel -= kernel.mean(axis=0)
        spectrum, basis = np.linalg.eigh(kernel - kernel.mean(axis=1, keepdims=True))
        basis -= basis.mean(axis=0)
        for ridge in _RIDGES:
            scaled = basis / np.sqrt(spectrum.clip(min=0) + ridge)
            inverse = scaled @ scaled.T
            operator = inverse / np.diag(inverse)[:, None]
            for members in shared:
                rows = inverse[members]
                operator[members] = np.linalg.solve(rows[:, members], rows)
            yield operator


def choose(squared_distances: Floats, unit: float, targets: Floats, groups: Integers) -> Integers:
    """For each set of targets, the index of the learner with the least held-out squared error."""
    if len(groups) > _MOST_CLOUDS_FOR_CHOICE:
        kept = np.random.default_rng(0).choice(len(groups), _MOST_CLOUDS_FOR_CHOICE, replace=False)
        squared_distances = squared_distances[np.ix_(kept, kept)]
        targets, groups = targets[kept], groups[kept]
    n, n_sets, _ = targets.shape
    if np.all(groups == groups[0]):
        groups = np.arange(n)
    if n == 1:
        return np.zeros(n_sets, dtype=np.intp)
    operators = residual_operators(squared_distances, unit, groups)
    centered = np.ascontiguousarray((targets - targets.mean(axis=0)).transpose(1, 0, 2))
    if n_sets == 1:
        return np.argmin([[np.square(one @ centered[0]).sum() for one in operators]], axis=1)
    # The error ‖RY‖² is the inner product of RᵀR and YYᵀ, so each is formed once for all pairs.
    forms = np.empty((len(LEARNERS), n * n))
    for form, operator in zip(forms, operators, strict=True):
        form[:] = (operator.T @ operator).ravel()
    blocks = np.array_split(centered, -(-n_sets // _SETS_AT_ONCE))
    errors = [(block @ block.mT).reshape(len(block), -1) @ forms.T for block in blocks]
    return np.concatenate(errors).argmin(axis=1)


def fit_predict(
    train_to_train: Floats, test_to_train: Floats, targets: Floats, groups: Integers
) -> tuple[Floats, Integers]:
    """Choose and fit a learner for each set of targets; return test outputs and the choices."""
    unit = distance_unit(train_to_train)
    choices = choose(train_to_train, unit, targets, groups)
    outputs = np.empty((len(test_to_train), *targets.shape[1:]))
    for index in np.unique(choices):
        learner = LEARNERS[index]
        system = bordered(learner.kernel(train_to_train, unit), learner.ridge)
        queries = np.vstack([learner.kernel(test_to_train, unit).T, np.ones(len(test_to_train))])
        weights = np.linalg.solve(system, queries)[:-1].T
        outputs[:, choices == index] = np.tensordot(weights, targets[:, choices == index], axes=1)
    return outputs, choices


@saved("analysis.FittedLearner")
@dataclass(frozen=True)
class FittedLearner:
    """A learner fitted to one labelling."""

    learner: Learner
    unit: float
    coefficients: Floats
    intercept: Floats

    @classmethod
    def fit(cls, squared_distances: Floats, targets: Floats, groups: Integers) -> FittedLearner:
        """Choose and fit as inside a fold; `targets` has shape (clouds, columns)."""
        unit = distance_unit(squared_distances)
        learner = LEARNERS[choose(squared_distances, unit, targets[:, None], groups)[0]]
        system = bordered(learner.kernel(squared_distances, unit), learner.ridge)
        solution = np.linalg.solve(system, np.vstack([targets, np.zeros(targets.shape[1])]))
        return cls(learner, unit, solution[:-1], solution[-1])

    def outputs(self, squared_distances: Floats) -> Floats:
        """Outputs for clouds at these squared distances from the training clouds."""
        kernel = self.learner.kernel(squared_distances, self.unit)
        return kernel @ self.coefficients + self.intercept

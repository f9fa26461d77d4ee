"""Check the two sides of a problem, and choose the form in which to hold them."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monge import _core
from monge._base.checks import Floats, as_finite, as_number, as_points, as_weights, check_choice
from monge.transport._cloud import Cloud
from monge.transport._costs import directions
from monge.transport._gromov.energies import Energy, MatrixEnergy, PointEnergy
from monge.transport._gromov.spaces import (
    MatrixSpace,
    PointSpace,
    Space,
    hidden_points,
    require_matrix,
)
from monge.transport._problem import (
    CostFunction,
    evaluate_cost,
    require_equal,
    weight_rounding,
)

_COSTS = ("sqeuclidean", "euclidean", "cityblock", "cosine", "precomputed")
_FEWEST_WORTH_FACTORING = 150
_BAND = 64


@dataclass
class Side:
    """Checked points and weights. With the cost "precomputed", `values` is the matrix."""

    values: Floats
    weights: Floats
    cost: str | CostFunction
    name: str
    weight_rounding: float

    @classmethod
    def checked(cls, given: Any, weights: Any, cost: Any, name: str, weights_name: str) -> Side:
        if not callable(cost):
            check_choice(cost, "cost", _COSTS)
        if cost == "precomputed":
            values = as_finite(_densified(given), name)
            if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
                raise ValueError(
                    f'with cost="precomputed", {name} must be a square matrix, '
                    f"but its shape is {values.shape}"
                )
        else:
            if isinstance(given, Cloud):
                given, weights = given.points, given.weights if weights is None else weights
            values = as_points(given, name).copy()
        masses = as_weights(weights, len(values), weights_name).copy()
        return cls(values, masses, cost, name, weight_rounding(weights))

    def costs_from(self, points: Floats) -> Floats:
        """The costs from these points to the side's own."""
        own = self.values.astype(np.float64, copy=False)
        if callable(self.cost):
            costs = evaluate_cost(self.cost, points, own).values
            return as_finite(costs, "the result of cost").astype(np.float64, copy=False)
        from scipy.spatial.distance import cdist

        if self.cost == "cosine":
            directions(points, "points")
        return cdist(points, own, self.cost)

    @cached_property
    def space(self) -> Space:
        if self.cost == "sqeuclidean":
            return PointSpace.of(self.values, self.weights)
        if self.cost == "cosine":  # 1 - cos is half the squared chord
            return PointSpace.of(directions(self.values, self.name) / math.sqrt(2), self.weights)
        require_matrix(len(self.values))
        given = self.cost == "precomputed"
        matrix = self.values if given else self.costs_from(self.values.astype(np.float64))
        rounding = 2e-6 if matrix.itemsize == 4 else 1e-12
        matrix = matrix.astype(np.float64, copy=False)
        if not given and not callable(self.cost):
            return MatrixSpace.of(matrix, self.weights, symmetric=True)
        if len(matrix) >= _FEWEST_WORTH_FACTORING:
            points = hidden_points(matrix, rounding)
            if points is not None:
                return PointSpace.of(points, self.weights)
        return MatrixSpace.of(matrix, self.weights, symmetric=_is_symmetric(matrix))


def equalize(x: Side, y: Side) -> Side:
    """y with the total weight of x, if they differ by rounding alone."""
    rounding = max(x.weight_rounding, y.weight_rounding)
    require_equal(x.weights.sum(), y.weights.sum(), rounding, "normalise them, or give rho or mass")
    ratio = x.weights.sum() / y.weights.sum()
    if abs(ratio - 1) <= 1e-15:
        return y
    return Side(y.values, y.weights * ratio, y.cost, y.name, rounding)


def energy_of(x: Side, y: Side, cross_cost: Any, alpha: Any, *, balanced: bool) -> Energy:
    alpha, cross = as_number(alpha, "alpha", at_least=0), None
    if alpha > 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha:g}")
    if cross_cost is None:
        alpha = 1.0
    else:
        cross, shape = as_finite(cross_cost, "cross_cost"), (len(x.values), len(y.values))
        if cross.shape != shape:
            raise ValueError(f"cross_cost must have shape {shape}, not {cross.shape}")
        cross = np.multiply(cross, 1 - alpha, dtype=np.float64)
    energy: Energy
    with np.errstate(over="ignore", invalid="ignore"):
        first, second = x.space, y.space
        if balanced and isinstance(first, PointSpace) and isinstance(second, PointSpace):
            energy = PointEnergy(first, second, alpha, cross, balanced)
        else:
            energy = MatrixEnergy(
                *_levelled(first.as_matrix(), second.as_matrix()), alpha, cross, balanced
            )
        if not energy.size < 1e290:
            raise ValueError("the costs within x or y are so large that their squares overflow")
    return energy


def _levelled(x: MatrixSpace, y: MatrixSpace) -> tuple[MatrixSpace, MatrixSpace]:
    """Take off a constant that dwarfs the differences. It cancels in A - B, but not in A² + B²."""
    level, total = x.weights @ x.eccentricity, x.weights.sum() ** 2
    if not level**2 > (1 - 1e-3) * total * (x.weights @ x.own_squares):
        return x, y
    first, second = (
        MatrixSpace.of(side.matrix - level / total, side.weights, symmetric=side.symmetric)
        for side in (x, y)
    )
    return first, second


def _is_symmetric(matrix: Floats) -> bool:
    """It goes by bands, whose transposes stay in the cache."""
    slack = 1e-13 * max(map(abs, _core.value_range(matrix)))
    return all(
        np.abs(matrix[k : k + _BAND, k:].T - matrix[k:, k : k + _BAND]).max() <= slack
        for k in range(0, len(matrix), _BAND)
    )


def _densified(matrix: Any) -> Any:
    sparse = sys.modules.get("scipy.sparse")
    if sparse is None or not sparse.issparse(matrix):
        return matrix
    require_matrix(max(matrix.shape))
    return matrix.toarray()

"""A transport problem: two sets of masses and the cost of moving between them."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monge import _core
from monge._base.checks import Floats, as_floats, as_number, as_points, as_weights
from monge._base.machine import require_memory
from monge.transport._cloud import Cloud
from monge.transport._costs import (
    NAMED_COSTS,
    Costs,
    DenseCosts,
    Extents,
    GridCosts,
    PointCosts,
    SparseCosts,
)
from monge.transport._names import Names, column_names, in_order, puts_longitude_first
from monge.transport._options import Options

CostFunction = Callable[[Floats, Floats], ArrayLike]

# Measured peaks, rounded up.
_BYTES_AT_REST, _BYTES_PER_POINT, _BYTES_PER_COORDINATE = 4 * 2**20, 1000, 32
_BYTES_PER_STORED_PAIR, _BYTES_PER_KERNEL_ENTRY = 100, 36
_MOST_SHARED = 1024
# Weights often pass through float32 before they arrive as float64.
LEAST_SLACK = 1e-6
_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_ROUNDINGS = {"float32": 1e-5, "float16": 2e-3, "bfloat16": 1e-2}


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Problem:
    """The checked inputs of one solve. Build it with a `from_` method, for `solve_batch`.

    Points and weights are copied. A dense cost matrix is not, so that many problems can share
    one; do not change it while the problem or an entropic solution of it is in use.

    Attributes
    ----------
    a, b : arrays of shape (n,) and (m,)
        The masses of the two sides.
    """

    _costs: Costs
    a: Floats
    b: Floats
    _totals: tuple[float, float]
    _dtype: np.dtype[Any]
    _weight_rounding: float
    _points: tuple[Floats, Floats] | None = None
    _cost_function: CostFunction | None = None
    _names: Names = None

    @classmethod
    def from_points(
        cls,
        x: ArrayLike | Cloud,
        y: ArrayLike | Cloud,
        a: ArrayLike | None = None,
        b: ArrayLike | None = None,
        *,
        cost: str | CostFunction = "sqeuclidean",
        p: float | None = None,
    ) -> Problem:
        """The problem that `solve` solves."""
        names = None
        if not _are_paired(x, y):
            names = column_names(x) or column_names(y)
            x, y, a, b = paired_points(x, y, a, b)
        source, target, extents = _own_points(x, y)
        problem = point_problem(source, target, a, b, cost, p, extents, names)
        return problem if names is None else replace(problem, _names=names)

    @classmethod
    def from_matrix(
        cls, cost: Any, a: ArrayLike | None = None, b: ArrayLike | None = None
    ) -> Problem:
        """The problem that `solve_matrix` solves."""
        costs = _matrix_costs(cost, "cost")
        return _weighted(costs, a, b, costs.values.dtype)

    @classmethod
    def from_grid(cls, a: ArrayLike, b: ArrayLike) -> Problem:
        """The problem that `solve_grid` solves."""
        source, target = as_floats(a, "a"), as_floats(b, "b")
        for name, image in (("a", source), ("b", target)):
            if image.ndim == 0 or image.size == 0:
                raise ValueError(f"{name} must be a non-empty array, not of shape {image.shape}")
        if source.ndim != target.ndim:
            raise ValueError(f"a has {source.ndim} axes but b has {target.ndim}")
        costs = GridCosts(source.shape, target.shape)
        return _weighted(costs, source.ravel(), target.ravel(), np.result_type(source, target))

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a plan."""
        return len(self.a), len(self.b)

    def estimate_memory(self, *, epsilon: float = 0, memory_budget: int | None = None) -> int:
        """About the most bytes that a solve with these options adds to the problem itself.

        It is linear in the points, plus at most `memory_budget` for the kernel of `epsilon > 0`
        and for the cost matrix of points with many coordinates.
        """
        options = Options({"epsilon": epsilon, "memory_budget": memory_budget})
        (n, m), costs = self.shape, self._costs
        needed = _BYTES_AT_REST + (n + m) * _BYTES_PER_POINT
        if isinstance(costs, PointCosts):
            needed += (costs.x.size + costs.y.size) * _BYTES_PER_COORDINATE
        elif isinstance(costs, SparseCosts):
            needed += costs.values.size * _BYTES_PER_STORED_PAIR
        elif isinstance(costs, DenseCosts):
            needed += 16 * n * m  # for a matrix that must be shifted or scaled into range
        stored: float = _BYTES_PER_KERNEL_ENTRY * n * m if options.epsilon else 0
        if isinstance(costs, PointCosts) and costs.matrix_bytes() <= options.memory_budget:
            stored += costs.matrix_bytes() + n * m / 8
        return int(needed + min(stored, options.memory_budget))

    def __repr__(self) -> str:
        return f"Problem({len(self.a)} against {len(self.b)})"


def paired_points(x: Any, y: Any, a: Any, b: Any) -> tuple[Floats, Floats, Any, Any]:
    """Points of one dimension and type, and their weights: a `Cloud`'s own unless given."""
    wanted, own = column_names(x), column_names(y)
    if isinstance(x, Cloud):
        x, a = x.points, x.weights if a is None else a
    if isinstance(y, Cloud):
        y, b = y.points, y.weights if b is None else b
    x, y = as_points(x, "x"), in_order(as_points(y, "y"), own, wanted, "y")
    if x.shape[1] != y.shape[1]:
        raise ValueError(f"x has {x.shape[1]} coordinates but y has {y.shape[1]}")
    if x.dtype != y.dtype:
        x, y = x.astype(np.float64), y.astype(np.float64)
    return x, y, a, b


def _are_paired(x: Any, y: Any) -> bool:
    """Whether all that `paired_points` could still do is to refuse NaN and infinity."""
    return (
        type(x) is type(y) is np.ndarray
        and x.ndim == y.ndim == 2
        and x.shape[1] == y.shape[1]
        and x.dtype is y.dtype
        and (x.dtype is _SINGLE or x.dtype is _DOUBLE)
        and x.flags.c_contiguous
        and y.flags.c_contiguous
        and x.size * y.size > 0
    )


def _own_points(x: Any, y: Any) -> tuple[Floats, Floats, Extents]:
    """Copy, check and measure paired points in one pass, as each takes long beside a solve."""
    source, target, extents = _core.copy_points(x, y)
    if math.isnan(extents[0]):
        raise ValueError(f"{'y' if np.isfinite(x).all() else 'x'} contains NaN or infinity")
    return source, target, extents


def point_problem(
    x: Floats,
    y: Floats,
    a: Any,
    b: Any,
    cost: str | CostFunction,
    p: float | None = None,
    extents: Extents | None = None,
    names: Names = None,
) -> Problem:
    """The problem between checked points, which it does not copy."""
    if p is not None:
        p = as_number(p, "p")
        if callable(cost) or cost == "cosine":
            raise ValueError("p is a power of a distance, and cost must then name one")
    if callable(cost):
        return _weighted(evaluate_cost(cost, x, y), a, b, x.dtype, (x, y), cost)
    if not isinstance(cost, str) or cost not in NAMED_COSTS:
        error = ValueError if isinstance(cost, str) else TypeError
        given = repr(cost) if isinstance(cost, str) else type(cost).__name__
        raise error(f"cost must be a function or one of {', '.join(NAMED_COSTS)}, not {given}")
    is_turned = cost == "great_circle" and puts_longitude_first(names)
    places = (x[:, ::-1], y[:, ::-1]) if is_turned else (x, y)
    return _weighted(PointCosts.named(*places, cost, p, extents), a, b, x.dtype, (x, y))


def evaluate_cost(cost: CostFunction, x: Floats, y: Floats) -> DenseCosts:
    require_memory(8.0 * len(x) * len(y), "the matrix of a cost function", "use a named cost")
    matrix = cost(x, y)
    if np.shape(matrix) != (len(x), len(y)):
        raise ValueError(
            f"cost must take all of x and y and return a matrix of shape {(len(x), len(y))}, "
            f"but returned shape {np.shape(matrix)}"
        )
    return DenseCosts.checked(matrix, "the result of cost")


def weight_rounding(*weights: Any) -> float:
    """The share of their totals by which these weights may be off through rounding alone."""
    rounding = 1e-12
    for side in weights:
        # NumPy's types and PyTorch's go by the same names.
        if (dtype := getattr(side, "dtype", _DOUBLE)) is not _DOUBLE:
            rounding = max(rounding, _ROUNDINGS.get(str(dtype).removeprefix("torch."), 0))
    return rounding


def require_equal(total_a: float, total_b: float, rounding: float, remedy: str) -> None:
    if abs(total_a - total_b) > max(rounding, LEAST_SLACK) * max(total_a, total_b):
        raise ValueError(
            f"a and b must have equal totals, but have {total_a:.9g} and {total_b:.9g}; {remedy}"
        )


def balanced(problem: Problem, remedy: str) -> Problem:
    """The problem with b rescaled to the total of a, if they differ by rounding alone."""
    total_a, total_b = problem._totals
    if abs(total_a - total_b) <= 1e-15 * total_a:
        return problem
    require_equal(total_a, total_b, problem._weight_rounding, remedy)
    return replace(problem, b=problem.b * (total_a / total_b), _totals=(total_a, total_a))


def _weighted(
    costs: Costs,
    a: Any,
    b: Any,
    dtype: np.dtype[Any],
    points: tuple[Floats, Floats] | None = None,
    cost_function: CostFunction | None = None,
) -> Problem:
    n, m = costs.shape
    (source, total_a), (target, total_b) = totalled(a, n, "a", True), totalled(b, m, "b", True)
    rounding = weight_rounding(a, b)
    return Problem(
        costs, source, target, (total_a, total_b), dtype, rounding, points, cost_function
    )


def totalled(weights: Any, size: int, name: str, copy: bool = False) -> tuple[Floats, float]:
    """Checked weights and their total. With `copy`, the caller cannot change them afterwards."""
    if weights is None:
        return _shared_uniform(size) if size <= _MOST_SHARED else as_weights(None, size, name), 1.0
    own = as_floats(weights, name).astype(np.float64, copy=copy)
    if own.shape == (size,):
        least, total = _core.least_and_total(own)
        if least >= 0 and 0 < total < math.inf:
            return own, total
    # The general check is several times slower, but says what is wrong.
    return as_weights(own, size, name), float(own.sum())


@lru_cache(maxsize=256)
def _shared_uniform(size: int) -> Floats:
    """Making these afresh would be much of the time that a small problem takes."""
    weights = np.full(size, 1.0 / size)
    weights.flags.writeable = False
    return weights


def _matrix_costs(matrix: Any, name: str) -> DenseCosts | SparseCosts:
    # A sparse matrix implies that SciPy is loaded, and importing it here would be slow.
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(matrix):
        return SparseCosts.checked(matrix, name)
    return DenseCosts.checked(matrix, name)

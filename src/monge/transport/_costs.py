"""The forms that a cost can take, and how each is put to the core."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge import _core
from monge._base.checks import Floats, as_floats

# For each named cost, the core's formula and the power of length that the cost is.
NAMED_COSTS = {
    "sqeuclidean": (_core.Formula.sqeuclidean, 2.0),
    "euclidean": (_core.Formula.euclidean, 1.0),
    "cityblock": (_core.Formula.cityblock, 1.0),
    "cosine": (_core.Formula.sqeuclidean, 2.0),
    "great_circle": (_core.Formula.great_circle, 1.0),
}
_EUCLIDEAN = _core.Formula.sqeuclidean, _core.Formula.euclidean, _core.Formula.power
# From these dimensions on, one matrix product beats computing costs on demand.
_WIDE, _WIDE_IF_SMALL, _SMALL_PAIRS = 96, 24, 2**17
# Costs within 2 to this power of 1 leave the solvers room for their sums and tolerances.
_SAFE_EXPONENT = 300

# The longest side of either cloud's bounding box, and of the box around both.
Extents = tuple[float, float]


@dataclass(slots=True)
class Frame:
    """A well-conditioned stand-in for a cost, with the same optimal plans.

    The user's cost of (i, j) is `scale * costs[i, j] + offsets[0][i] + offsets[1][j]`.
    """

    costs: Costs
    scale: float = 1.0
    offsets: tuple[Floats, Floats] | None = None


@dataclass(slots=True)
class PointCosts:
    """A formula applied to (x - origins[0]) and (y - origins[1]), in units of 2 ** unit."""

    x: Floats
    y: Floats
    formula: _core.Formula
    exponent: float
    on_sphere: bool = False
    extents: Extents | None = None  # of x and y, if they are known
    origins: tuple[Floats, Floats] | None = None
    unit: int = 0

    @classmethod
    def named(
        cls, x: Floats, y: Floats, cost: str, p: float | None = None, extents: Extents | None = None
    ) -> PointCosts:
        formula, exponent = NAMED_COSTS[cost]
        if p is not None and p != exponent:
            if cost in ("sqeuclidean", "euclidean"):
                formula = _EUCLIDEAN[0 if p == 2 else 1 if p == 1 else 2]
            elif cost == "cityblock":
                formula = _core.Formula.cityblock_power
            exponent = p
        costs = cls(x, y, formula, exponent, cost in ("cosine", "great_circle"), extents)
        if costs.on_sphere:
            costs.coordinates()  # refuses points without a direction
        return costs

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x), len(self.y)

    def native(self) -> _core.Geometry:
        return _core.Geometry.from_points(*self.coordinates(), self.formula, self.exponent)

    def matrix_bytes(self) -> float:
        """The room that the matrix takes if the points are wide, and otherwise infinity."""
        (n, dim), m = self.x.shape, len(self.y)
        wide = dim >= (_WIDE_IF_SMALL if n * m <= _SMALL_PAIRS else _WIDE)
        return 8.0 * n * m if wide and self.formula in _EUCLIDEAN else math.inf

    def wide(self) -> _core.Geometry:
        return _core.Geometry.from_wide_points(*self.coordinates(), self.formula, self.exponent)

    def frame(self, balanced: bool) -> Frame:
        if self.on_sphere:
            if self.formula is not _core.Formula.great_circle:
                return Frame(self, 0.5)  # 1 - cos is half the squared chord
            if self.exponent > 500:
                raise ValueError(f"p={self.exponent:g} is so large that the costs overflow")
            return Frame(self)
        own, joint = self.extents or _core.extents(self.x, self.y)
        if joint == 0:
            return Frame(self)
        if self.exponent * math.log2(max(joint, 1) * self.x.shape[1]) > 1020:
            raise ValueError("x and y are so far apart that their costs overflow")
        costs, offsets = self, None
        if balanced and joint > 8 * own and self.formula is _core.Formula.sqeuclidean:
            # The distance between the clouds would swamp the differences that decide the plan.
            origins = self.x[0].astype(np.float64), self.y[0].astype(np.float64)
            gap = origins[0] - origins[1]
            offsets = 2 * (self.x - origins[0]) @ gap + gap @ gap, -2 * (self.y - origins[1]) @ gap
            costs, joint = replace(self, origins=origins), own or 1.0
        unit = math.frexp(joint)[1]
        if abs(unit * self.exponent) < _SAFE_EXPONENT:
            return Frame(costs, 1.0, offsets)
        return Frame(replace(costs, unit=unit), 2.0 ** max(unit * self.exponent, -1074), offsets)

    def coordinates(self) -> tuple[Floats, Floats]:
        x, y = self.x, self.y
        if self.on_sphere:
            if self.formula is _core.Formula.great_circle and x.shape[1] <= 2:
                return _from_latitudes(x, "x"), _from_latitudes(y, "y")
            return directions(x, "x"), directions(y, "y")
        if self.origins is not None:
            x, y = x - self.origins[0], y - self.origins[1]
        if self.unit:
            x, y = (np.ldexp(points.astype(np.float64), -self.unit) for points in (x, y))
        return x, y


@dataclass(slots=True)
class CappedCosts(PointCosts):
    """Costs in the caller's own units, of which those beyond 2 ** 900 count as that much."""

    def frame(self, balanced: bool) -> Frame:
        return Frame(self)


@dataclass(slots=True)
class DenseCosts:
    """A matrix in which infinity bars a pair, with the range of its finite entries."""

    values: Floats
    low: float
    high: float
    barred: bool

    @classmethod
    def checked(cls, matrix: Any, name: str) -> DenseCosts:
        values = as_floats(matrix, name)
        if values.ndim != 2 or values.size == 0:
            raise ValueError(f"{name} must be a non-empty matrix, but its shape is {values.shape}")
        return cls(values, *finite_range(values, name))

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def native(self) -> _core.Geometry:
        return _core.Geometry.from_dense(self.values, max(-self.low, self.high))

    def frame(self, balanced: bool) -> Frame:
        return _matrix_frame(self, balanced)


@dataclass(slots=True)
class SparseCosts:
    """The allowed pairs and their costs, as compressed rows."""

    values: Floats
    low: float
    high: float
    barred: bool
    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    shape: tuple[int, int]

    @classmethod
    def checked(cls, matrix: Any, name: str) -> SparseCosts:
        if matrix.ndim != 2 or 0 in matrix.shape:
            raise ValueError(f"{name} must be a non-empty matrix, but its shape is {matrix.shape}")
        rows = matrix.tocsr(copy=True)
        rows.check_format()
        rows.sum_duplicates()
        values = as_floats(rows.data, name)
        starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
        return cls(values, *finite_range(values, name)[:2], True, starts, columns, rows.shape)

    def native(self) -> _core.Geometry:
        values = self.values.astype(np.float64, copy=False)
        return _core.Geometry.from_sparse(self.starts, self.columns, values, self.shape[1])

    def frame(self, balanced: bool) -> Frame:
        return _matrix_frame(self, balanced)


@dataclass(slots=True)
class GridCosts:
    """Squared distances between the cells of two arrays, in C order."""

    source: tuple[int, ...]
    target: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return math.prod(self.source), math.prod(self.target)

    def as_points(self) -> PointCosts:
        x, y = (
            np.ascontiguousarray(np.indices(shape, dtype=np.float64).reshape(len(shape), -1).T)
            for shape in (self.source, self.target)
        )
        return PointCosts(x, y, *NAMED_COSTS["sqeuclidean"])

    def native(self) -> _core.Geometry:
        cells = self.as_points()
        return _core.Geometry.from_grid(cells.x, cells.y, self.source, self.target)

    def frame(self, balanced: bool) -> Frame:
        return Frame(self)


Costs = PointCosts | DenseCosts | SparseCosts | GridCosts


def directions(points: Floats, name: str) -> Floats:
    """The points scaled to length 1."""
    largest = np.abs(points).max(axis=1, keepdims=True).astype(np.float64)
    if not largest.all():
        raise ValueError(
            f"{name} has the zero vector at index {int(largest.argmin())}, "
            "for which the cosine and the angle are undefined"
        )
    scaled = points / largest
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


def _from_latitudes(places: Floats, name: str) -> Floats:
    if places.shape[1] != 2 or np.abs(places[:, 0]).max() > math.pi / 2 + 1e-6:
        raise ValueError(
            f"for the great-circle cost, {name} must hold latitude and longitude in radians "
            "(np.radians converts degrees), or vectors of three or more coordinates"
        )
    latitude, longitude = places.T.astype(np.float64)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def finite_range(values: Floats, name: str) -> tuple[float, float, bool]:
    """The least and the greatest finite entry, and whether any is infinite."""
    low, high = _core.value_range(values) if values.size else (math.inf, math.inf)
    if math.isnan(low) or low == -math.inf:
        raise ValueError(f"{name} contains NaN or minus infinity")
    if low == math.inf:
        return 0.0, 0.0, True
    if high < math.inf:
        return low, high, False
    return low, float(values.max(where=values < np.inf, initial=low)), True


def _matrix_frame(costs: DenseCosts | SparseCosts, balanced: bool) -> Frame:
    """Take off a constant that dwarfs the differences, and move extreme sizes into range."""
    constant = costs.low if balanced and costs.high - costs.low < abs(costs.low) / 64 else 0.0
    size = math.frexp(max(abs(costs.low - constant), abs(costs.high - constant)))[1]
    # Huge entries may only stand for barred pairs, so the others are shrunk no more than needed.
    unit = size if size < -_SAFE_EXPONENT else max(size - 960, 0)
    if not constant and not unit:
        return Frame(costs)
    values = np.ldexp(costs.values.astype(np.float64) - constant, -unit)
    n, m = costs.shape
    offsets = (np.full(n, constant), np.zeros(m)) if constant else None
    return Frame(replace(costs, values=values), 2.0**unit, offsets)

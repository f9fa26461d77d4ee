"""The result of a solve."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from monge._base.checks import Floats, as_finite, as_rows
from monge._base.machine import require_memory
from monge.transport._costs import Costs, Frame, GridCosts, PointCosts
from monge.transport._names import column_names, in_order
from monge.transport._plans import EntropicPlan, ExactPlan
from monge.transport._problem import Problem, evaluate_cost

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, slots=True)
class Solution:
    """The value, potentials and plan of one transport problem.

    Attributes
    ----------
    cost : float
        <C, P> alone.
    value : float
        The whole objective, with its entropy and marginal terms. Equal to `cost` when exact.
    potentials : pair of float64 arrays
        (f, g), always finite. Exact: f_i + g_j <= C_ij, with equality where mass moves.
        Entropic: P_ij = a_i b_j exp((f_i + g_j - C_ij) / epsilon).
    marginal_error : float
        The L1 error of both marginals over the total mass. With `rho` or `mass`, the distance
        to the marginals that optimality requires.
    converged : bool
        False only for a solution from `strict=False` or from a `ConvergenceError`.
    n_iter : int
        Pivots when exact, and otherwise Sinkhorn iterations and Newton steps.

    Notes
    -----
    For a stack of problems, all attributes but `converged` and the results of all methods have a
    leading axis, and `solution[k]` is the solution of the k-th problem.
    """

    cost: float
    value: float
    potentials: tuple[Floats, Floats] = field(repr=False)
    marginal_error: float
    converged: bool
    n_iter: int
    _problem: Problem = field(repr=False)
    _frame: Frame = field(repr=False)
    _plan: ExactPlan | EntropicPlan = field(repr=False)

    def dense_plan(self) -> Floats:
        """The plan as an (n, m) array. Raises `MemoryError` if that cannot fit."""
        n, m = self._problem.shape
        dtype = self._problem._dtype
        require_memory(
            float(dtype.itemsize) * n * m, f"a dense {n} x {m} plan", "use sparse_plan or apply"
        )
        return self._plan.dense(dtype)

    def sparse_plan(self) -> csr_array:
        """The plan as a SciPy sparse array.

        An exact plan has under n + m entries. An entropic plan leaves out entries that together
        hold less than 1e-12 of their row's mass.
        """
        from scipy.sparse import csr_array

        rows, columns, masses = self._plan.entries()
        masses = masses.astype(self._problem._dtype)
        return csr_array((masses, (rows, columns)), shape=self._problem.shape)

    def apply(self, v: ArrayLike, *, transpose: bool = False) -> Floats:
        """P @ v, or P.T @ v, without forming P. `v` is a vector or has a row for each point."""
        values = as_finite(v, "v")
        length = self._problem.shape[not transpose]
        if values.ndim not in (1, 2) or len(values) != length:
            raise ValueError(f"v must have shape ({length},) or ({length}, k), not {values.shape}")
        result = self._plan.apply(values[:, None] if values.ndim == 1 else values, bool(transpose))
        dtype = np.result_type(values, self._problem._dtype)
        return (result[:, 0] if values.ndim == 1 else result).astype(dtype, copy=False)

    def barycentric_map(self, points: ArrayLike | None = None) -> Floats:
        """Where each source point goes on average: sum_j P_ij y_j / sum_j P_ij.

        With `points`, the same map extended to new points through the potentials. That is the
        entropic map, or for an exact solution the target j of least C(point, y_j) - g_j. Source
        points that send no mass are mapped in that way too.
        """
        problem, costs = self._problem, self._frame.costs
        targets = self._targets()
        if points is None:
            mapped = self._plan.row_means(costs, targets)
        else:
            sources = as_rows(points, "points", targets.shape[1])
            sources = in_order(sources, column_names(points), problem._names, "points")
            mapped = self._plan.new_row_means(self._costs_from(sources), targets)
        if np.isnan(mapped).any():
            raise ValueError("the cost bars some point from every target, so it has no image")
        return mapped.astype(problem._dtype, copy=False)

    def _targets(self) -> Floats:
        if isinstance(self._frame.costs, GridCosts):
            return self._frame.costs.as_points().y
        if self._problem._points is None:
            raise ValueError(
                "a cost matrix has no points to map to; for targets y, "
                "divide apply(y) by the row sums, apply(ones)"
            )
        return self._problem._points[1]

    def _costs_from(self, sources: Floats) -> Costs:
        """The costs from new points to the targets in the solver's frame, up to row constants."""
        costs, targets = self._frame.costs, self._targets()
        if self._problem._cost_function is not None:
            matrix = evaluate_cost(self._problem._cost_function, sources, targets)
            shifted = matrix.values.astype(np.float64) - matrix.low
            return replace(matrix, values=shifted / self._frame.scale)
        between = costs.as_points() if isinstance(costs, GridCosts) else cast(PointCosts, costs)
        return replace(
            between, x=sources.astype(np.float64), y=targets.astype(np.float64), extents=None
        )

"""The objective, as a quadratic in the plan whose tangents the engine can minimise.

Without its entropy and marginal terms it is `constant + linear(P) + form(pull(P), P)`. The pull is
linear in P and is all that the gradient depends on, so pulls can be mixed in place of plans.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from monge._base.checks import Floats
from monge.transport._costs import DenseCosts
from monge.transport._gromov.plans import MatrixPlan, Plan, UnformedPlan
from monge.transport._gromov.spaces import MatrixSpace, PointSpace
from monge.transport._problem import Problem, weight_rounding
from monge.transport._solution import Solution

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Side = TypeVar("Side", PointSpace, MatrixSpace)

_MOST_FOR_MATRIX = 256  # up to this size, forming the costs is quicker than describing them


class Tangent(NamedTuple):
    """A transport problem whose costs are the gradient plus `offsets[0][i] + offsets[1][j]`."""

    problem: Problem
    offsets: tuple[Floats, Floats] | None = None


@dataclass
class _Energy(Generic[Side]):
    """`alpha` times the distortion, plus <cross, P>.

    When the marginals are `fixed`, so are the terms in A² and B², which are then the constant.
    """

    x: Side
    y: Side
    alpha: float
    cross: Floats | None
    fixed: bool

    @cached_property
    def mass(self) -> float:
        return float(self.x.weights.sum())

    @cached_property
    def size(self) -> float:
        """Of the terms that cancel in the objective, which sets its rounding."""
        cross = 0 if self.cross is None else self.x.weights @ np.abs(self.cross) @ self.y.weights
        return self._full_terms + float(cross / self.y.weights.sum())

    @cached_property
    def _totals(self) -> tuple[float, float]:
        return self.mass, float(self.y.weights.sum())

    @cached_property
    def _full_terms(self) -> float:
        return self.alpha * float(sum(side.weights @ side.own_squares for side in (self.x, self.y)))

    @property
    def fits_single(self) -> bool:
        return 1e-16 < self.size < 1e16

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x.weights), len(self.y.weights)

    def pooled(self, shares: tuple[csr_array, csr_array], weights: tuple[Floats, Floats]) -> Self:
        """The same objective over the plans that treat all members of a cell alike."""
        cross = None if self.cross is None else (shares[0] @ self.cross) @ shares[1].T
        x, y = self.x.pooled(shares[0], weights[0]), self.y.pooled(shares[1], weights[1])
        return replace(self, x=x, y=y, cross=cross if cross is None else cross.copy("C"))

    def cross_term(self, plan: Any) -> float:
        return 0.0 if self.cross is None else plan.weigh(self.cross)

    def _own_terms(self, sent: Floats, received: Floats) -> float:
        """Σ (A_ik² + B_jl²) P_ij P_kl, for a plan with these marginals."""
        return float(sent @ self.x.mean_squares(sent) + received @ self.y.mean_squares(received))

    def _matrix_tangent(self, gradient: Floats) -> Tangent:
        values = gradient if self.cross is None else gradient + self.cross
        costs, a, b = DenseCosts.checked(values, "the gradient"), self.x.weights, self.y.weights
        # The weights have been checked, and doing so again would be much of a small step.
        return Tangent(Problem(costs, a, b, self._totals, values.dtype, weight_rounding()))


class PointEnergy(_Energy[PointSpace]):
    """Squared distances and fixed marginals. The pull is the small matrix (x, r)ᵀ P (y, s).

    The distortion is a constant - 8 |xᵀPy|² - 4 mass rᵀPs, which is concave (Vayer, 2020), and its
    gradient is a cost between points of one more dimension than the narrower side has.
    """

    @cached_property
    def constant(self) -> float:
        radii = [side.weights @ side.eccentricity for side in (self.x, self.y)]
        return self._full_terms - 4 * self.alpha * float(radii[0] * radii[1])

    def pull(self, plan: Plan) -> Floats:
        return plan.between(self.x.features, self.y.features)

    def form(self, pull: Floats, plan: Any, own_pull: Floats) -> float:
        return -8 * self.alpha * float(np.vdot(pull[:-1, :-1], own_pull[:-1, :-1]))

    def linear(self, plan: Any, pull: Floats) -> float:
        return -4 * self.alpha * self.mass * float(pull[-1, -1]) + self.cross_term(plan)

    def tangent(self, pull: Floats) -> Tangent:
        x, y = self.x, self.y
        coupling = 8 * self.alpha * pull
        coupling[-1] = coupling[:, -1] = 0
        coupling[-1, -1] = 2 * self.alpha * self.mass
        if self.cross is not None or max(self.shape) <= _MOST_FOR_MATRIX:
            return self._matrix_tangent(x.features @ (-2 * coupling) @ y.features.T)
        left, strengths, right = np.linalg.svd(coupling[:-1, :-1], full_matrices=False)
        strengths = np.append(strengths, coupling[-1, -1])
        u = np.column_stack([x.points @ left, x.eccentricity])
        v = np.column_stack([y.points @ right.T, y.eccentricity])
        # Only the products of coordinates matter. The engine is quickest on clouds of like spread.
        spreads = u.std(axis=0), v.std(axis=0)
        ratios = np.divide(*spreads, out=np.ones(len(strengths)), where=np.minimum(*spreads) > 0)
        ratios = ratios.clip(1e-3, 1e3)
        u, v = u * np.sqrt(strengths / ratios), v * np.sqrt(strengths * ratios)
        offsets = np.einsum("ij,ij->i", u, u), np.einsum("ij,ij->i", v, v)
        return Tangent(Problem.from_points(u, v, x.weights, y.weights), offsets)

    def entropic_plan(self, solution: Solution) -> Plan:
        return UnformedPlan(solution) if self.cross is None else MatrixPlan(solution.dense_plan())

    def distortion(self, plan: Any, pull: Floats) -> float:
        """`alpha` times Σ (A_ik - B_jl)² P_ij P_kl, with the plan's marginals as they are."""
        x, y, (sent, received) = self.x, self.y, plan.marginals()
        sources, targets = sent @ x.features, received @ y.features
        # Σ A_ik B_jl P_ij P_kl, with A_ik = r_i + r_k - 2 x_i·x_k and B likewise.
        shared = (
            2 * (sent.sum() * pull[-1, -1] + sources[-1] * targets[-1])
            - 4 * (sources[:-1] @ pull[:-1, -1] + targets[:-1] @ pull[-1, :-1])
            + 4 * np.vdot(pull[:-1, :-1], pull[:-1, :-1])
        )
        return self.alpha * (self._own_terms(sent, received) - 2 * float(shared))

    def omitted(self, pull: Floats) -> tuple[Floats, Floats]:
        """The terms of the gradient that depend on the row alone, and on the column alone."""
        rows, columns = (
            2 * own.own_squares
            - 4 * own.eccentricity * (other.weights @ other.eccentricity)
            + 8 * own.points @ moments[:-1, -1]
            - 2 * pull[-1, -1]
            for own, other, moments in ((self.x, self.y, pull), (self.y, self.x, pull.T))
        )
        return self.alpha * rows, self.alpha * columns


class MatrixEnergy(_Energy[MatrixSpace]):
    """Any costs and marginals. The pull is the gradient itself (Peyré et al., 2016)."""

    @property
    def constant(self) -> float:
        return self._full_terms if self.fixed else 0.0

    def pull(self, plan: Plan) -> Floats:
        x, y = self.x, self.y
        single = isinstance(plan, MatrixPlan) and plan.matrix.dtype == np.float32
        A, B = (side.single if single else side.matrix for side in (x, y))
        gradient = plan.between(A, B)
        if x.symmetric and y.symmetric:
            gradient *= -4 * self.alpha
        else:
            gradient += plan.between(A.T, B.T)
            gradient *= -2 * self.alpha
        if not self.fixed:
            sent, received = plan.marginals()
            gradient += 2 * self.alpha * x.mean_squares(sent)[:, None]
            gradient += 2 * self.alpha * y.mean_squares(received)
        return gradient

    def form(self, pull: Floats, plan: Any, own_pull: Floats) -> float:
        return plan.weigh(pull) / 2

    def linear(self, plan: Any, pull: Floats) -> float:
        return self.cross_term(plan)

    def tangent(self, pull: Floats) -> Tangent:
        return self._matrix_tangent(pull)

    def entropic_plan(self, solution: Solution) -> Plan:
        return MatrixPlan(solution.dense_plan())

    def distortion(self, plan: Any, pull: Floats) -> float:
        own = self._own_terms(*plan.marginals()) if self.fixed else 0.0
        return self.form(pull, plan, pull) + self.alpha * own

    def omitted(self, pull: Floats) -> tuple[Floats, Floats]:
        factor = 2 * self.alpha * self.fixed
        rows, columns = (factor * side.own_squares for side in (self.x, self.y))
        return rows, columns


Energy = PointEnergy | MatrixEnergy

"""An entropic problem between points, as a function of a small matrix.

In units of epsilon and of the mass, the objective is -|XᵀPY|² + <L, P> + KL(P | a⊗b). Its least
value is that of |Z|² + OT(L - 2 X Z Yᵀ) over matrices Z, whose gradient is 2 (Z - XᵀPY).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge.transport._gromov.energies import PointEnergy
from monge.transport._gromov.plans import Plan
from monge.transport._options import Options


@dataclass(slots=True)
class Site:
    """The best plan for the tangent at `place`, which holds the entries of Z in a row."""

    place: Floats
    moments: Floats  # XᵀPY, with a further row and column for the eccentricities
    residual: Floats  # XᵀPY - Z
    gap: float  # its square, which is a little more than the plan's gap
    height: float
    potentials: tuple[Floats, Floats]


class Landscape:
    """`cross` is the part of L that does not come from the eccentricities."""

    def __init__(self, energy: PointEnergy, options: Options) -> None:
        self.energy, self.options = energy, options
        self.a, self.b = (side.weights / side.weights.sum() for side in (energy.x, energy.y))
        strength = energy.alpha * energy.mass / options.epsilon
        scales = [
            np.append(
                np.full(side.points.shape[1], (8 * strength) ** 0.25), math.sqrt(2 * strength)
            )
            for side in (energy.x, energy.y)
        ]
        self.x, self.y = energy.x.features * scales[0], energy.y.features * scales[1]
        self.units = energy.mass / np.outer(*scales)  # of a pull, for each unit of the moments
        self.cross: Floats | None = None
        if energy.cross is not None:
            self.cross = (energy.cross / options.epsilon).astype(np.float32)
        self._weighted = self.x.T * self.a

    def place_of(self, plan: Plan) -> Floats:
        return (self.energy.pull(plan) / self.units)[:-1, :-1].ravel()

    def visit(self, place: Floats, g: Floats | None, tol: float) -> Site:
        """`g` is a guess at the targets' potentials, and `tol` bounds the marginals' error."""
        u, v = self._factors(place)
        offsets: tuple[Floats, Floats] | tuple[float, float]
        if self.cross is None:
            geometry = _core.Geometry.from_points(u, v, _core.Formula.sqeuclidean, 2.0)
            offsets = np.einsum("ij,ij->i", u, u), np.einsum("ij,ij->i", v, v)
        else:
            # Large costs carry no mass, so only the potentials need fit single precision.
            geometry, offsets = _core.Geometry.from_dense(self._costs(u, v), 0), (0.0, 0.0)
        guess, options = g if g is None else g + offsets[1], self.options
        f, g, means = _core.rough_step(
            geometry, self.a, self.b, guess, self.y, tol, options.memory_budget, options.threads
        )
        f, g, moments = f - offsets[0], g - offsets[1], self._weighted @ means
        residual = moments[:-1, :-1].ravel() - place
        gap = float(residual.dot(residual))
        height = float(self.a.dot(f) + self.b.dot(g) + place.dot(place)) - gap
        return Site(place, moments, residual, gap, height, (f, g))

    def plan(self, site: Site) -> Floats:
        """In single precision, and of total mass 1."""
        with np.errstate(divide="ignore"):
            f, g = (
                (potential + np.log(weights)).astype(np.float32)
                for potential, weights in zip(site.potentials, (self.a, self.b), strict=True)
            )
        logs = self._costs(*self._factors(site.place))
        np.subtract(g, logs, out=logs)
        logs += f[:, None]
        return np.exp(logs.clip(-45, 0, out=logs), out=logs)  # subnormal numbers are slow

    def centre(self, costs: Floats) -> tuple[Floats, Floats]:
        """Take off, in place, the terms of a row or a column alone, and return them."""
        columns = self.a.astype(costs.dtype) @ costs
        costs -= columns
        rows = costs @ self.b.astype(costs.dtype)
        costs -= rows[:, None]
        return rows, columns

    def centred_g(self, site: Site) -> Floats:
        """The targets' potentials, for costs from which each column's mean has been taken off."""
        return site.potentials[1] + 2 * (self.a @ self.x[:, -1]) * self.y[:, -1]

    def _factors(self, place: Floats) -> tuple[Floats, Floats]:
        """Points whose products are minus half the costs, in the narrower side's dimensions."""
        coupling = np.zeros(self.units.shape)
        coupling[:-1, :-1].flat[:], coupling[-1, -1] = place, 1
        if len(coupling) >= coupling.shape[1]:
            return self.x @ coupling, self.y
        return self.x, self.y @ coupling.T

    def _costs(self, u: Floats, v: Floats) -> Floats:
        costs = (-2 * u).astype(np.float32) @ v.T.astype(np.float32)
        if self.cross is not None:
            costs += self.cross
        return costs

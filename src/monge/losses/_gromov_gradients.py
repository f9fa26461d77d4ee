"""Gradients of a Gromov–Wasserstein value, with its stationary plan held fixed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from monge._base.checks import Floats
from monge.losses._weights import from_potentials
from monge.transport import GromovSolution
from monge.transport._gromov.solution import plan_of
from monge.transport._gromov.spaces import PointSpace
from monge.transport._options import Options


def side_gradient(solution: GromovSolution, side: int) -> Floats:
    """The distortion's gradient in one side's points, or in its matrix if that was given.

    In the matrix A it is W = 2 (A ∘ p pᵀ - P B Pᵀ), where p is the plan's marginal.
    """
    own, other = solution._sides[side], solution._sides[1 - side]
    masses = plan_of(solution).marginals()[side][:, None]
    if own.cost == "precomputed":
        plan = solution.dense_plan() if solution._epsilon else solution.sparse_plan()
        plan = plan.T if side else plan
        return 2 * (own.values * (masses * masses.T) - (plan @ other.values) @ plan.T)
    space = own.space
    assert isinstance(space, PointSpace)
    # The chain rule needs only W times the points, and the row sums of W.
    probes = np.column_stack([space.points, np.ones(len(masses))])
    carried = other.space.times(solution.apply(probes, transpose=not side))
    images = masses * space.times(masses * probes) - solution.apply(carried, transpose=bool(side))
    return 8 * (images[:, -1:] * space.points - images[:, :-1])


def weight_gradients(solution: GromovSolution, options: Options) -> Sequence[Floats]:
    """At a stationary plan, those of the ordinary problem whose costs are its gradient."""
    weights, epsilon = (solution._problem.a, solution._problem.b), options.epsilon
    if options.mass is None:
        return from_potentials(solution.potentials, weights, epsilon, options.rho)
    gradients = []
    for side, moved in enumerate(plan_of(solution).marginals()):
        potential, own = solution.potentials[side], weights[side]
        # Points with mass to spare have the highest potential, and more mass is worth nothing.
        used = np.divide(moved, own, out=np.ones_like(own), where=own > 0)
        gradients.append(potential - potential.max() + epsilon * (weights[1 - side].sum() - used))
    return gradients

"""FastOTClean: unbalanced entropic transport towards a target that is kept independent."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from monge._base.checks import Floats
from monge._base.progress import track
from monge.tables._dependence import independent_part
from monge.tables._edits import Edits
from monge.transport import solve_matrix

_SETTLED = 1e-5
_LEAST_MASS = 1e-30


def relax(edits: Edits, epsilon: float, rho: float, max_iter: int) -> tuple[Floats, list[float]]:
    """The target, and the relaxed objective at each step."""
    target, shares = independent_part(edits.shares), edits.shares.ravel()
    sources, targets = edits.pairs(shares, target)
    costs = edits.costs(sources, targets)
    starts, rows = np.unique(sources, return_inverse=True)
    ends, columns = np.unique(targets, return_inverse=True)
    solution, objectives = None, []
    for _ in track(range(max_iter), description="Repairing"):
        a, b = shares[starts], np.maximum(target.ravel()[ends], _LEAST_MASS)
        # The paper has plain entropy, and the engine measures it against a⊗b.
        shifted = costs + epsilon * (np.log(a)[rows] + np.log(b)[columns])
        matrix = sparse.csr_array((shifted, (rows, columns)))
        solution = solve_matrix(matrix, a, b, epsilon=epsilon, rho=rho, init=solution, tol=1e-8)
        objectives.append(solution.value - epsilon * a.sum() * b.sum())
        arrived = np.bincount(ends, solution.apply(np.ones(len(a)), transpose=True), shares.size)
        previous, target = target, independent_part(arrived.reshape(edits.shape) / arrived.sum())
        if np.abs(target - previous).sum() < _SETTLED:
            break
    return target, objectives

"""The Wasserstein distance."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from monge import _core
from monge._base.checks import as_number
from monge.transport._cloud import Cloud
from monge.transport._costs import PointCosts
from monge.transport._problem import balanced, paired_points, point_problem
from monge.transport._solve import solve_problem


def wasserstein(
    x: ArrayLike | Cloud,
    y: ArrayLike | Cloud,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    p: float = 2,
    threads: int | None = None,
) -> float:
    """The p-Wasserstein distance, (min Σ P_ij ‖x_i - y_j‖^p)^(1/p), for any finite p >= 1.

    The root is taken, so this is a length.

    Examples
    --------
    >>> wasserstein([0], [3])
    3.0
    """
    p = as_number(p, "p", at_least=1)
    x, y, a, b = paired_points(x, y, a, b)
    # In units of the clouds' extent, the p-th powers stay in range whatever the user's units.
    unit = math.frexp(_core.extents(x, y)[1])[1]
    x, y = np.ldexp(x.astype(np.float64), -unit), np.ldexp(y.astype(np.float64), -unit)
    problem = point_problem(x, y, a, b, "euclidean" if p == 1 else "sqeuclidean")
    problem = balanced(problem, "normalise them")
    if p not in (1, 2):
        problem = replace(problem, _costs=PointCosts(x, y, _core.Formula.power, p))
    solution = solve_problem(problem, {"threads": threads})
    if p > 2 and solution.cost < 1e-250 * problem.a.sum():
        rows, columns, _ = solution._plan.entries()
        if (x[rows] != y[columns]).any():
            raise ValueError(f"p={p:g} is too large for these points: the costs underflow")
    return math.ldexp(solution.cost ** (1 / p), unit)

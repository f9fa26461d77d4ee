"""The Wasserstein distance."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from monge import _core
from monge._base.checks import Floats, as_number
from monge.transport._cloud import Cloud
from monge.transport._costs import CappedCosts
from monge.transport._line import distance_on_line
from monge.transport._problem import Problem, balanced, paired_points, point_problem
from monge.transport._sliced import norms
from monge.transport._solve import solve_problem

# Below this mean cost, the costs that underflow could matter.
_SMALLEST_COST = 1e-250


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

    Parameters
    ----------
    x, y, a, b, threads
        As in `solve`.
    p : float, default 2

    Returns
    -------
    float
        The root is taken, so this is a length.

    Examples
    --------
    >>> wasserstein([0], [3])
    3.0
    """
    p = as_number(p, "p", at_least=1)
    x, y, a, b = paired_points(x, y, a, b)
    if x.shape[1] == 1 and (distance := distance_on_line(x[:, 0], y[:, 0], a, b, p)) is not None:
        return distance
    # In units of the clouds' extent, the p-th powers stay in range whatever the user's units.
    exponent = math.frexp(_core.extents(x, y)[1])[1] + x.shape[1].bit_length() // 2
    if p <= 2 and abs(exponent) < 100:
        exponent = 0
    else:
        x, y = (np.ldexp(side.astype(np.float64), -exponent) for side in (x, y))
    problem = balanced(point_problem(x, y, a, b, "euclidean", p), "normalise them")
    if p <= 2:
        return math.ldexp(solve_problem(problem, {"threads": threads}).cost ** (1 / p), exponent)
    return math.ldexp(_steep_distance(problem, x, y, p, threads), exponent)


def _steep_distance(problem: Problem, x: Floats, y: Floats, p: float, threads: int | None) -> float:
    """Where costs underflow, the plan's longest move bounds those that matter and is a new unit."""
    unit = 1.0
    while True:
        costs = CappedCosts(x / unit, y / unit, _core.Formula.power, p)
        solution = solve_problem(replace(problem, _costs=costs), {"threads": threads})
        rows, columns, masses = solution._plan.entries()
        lengths = np.hypot.reduce(x[rows] - y[columns], axis=1, initial=0)
        if solution.cost >= _SMALLEST_COST * masses.sum() or not 1e-150 < lengths.max() < unit:
            return float(norms(lengths[None], masses[None], p)[0])
        unit = lengths.max()

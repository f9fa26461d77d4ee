"""The Sinkhorn divergence."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from monge._base.checks import as_number
from monge.transport._cloud import Cloud
from monge.transport._names import column_names
from monge.transport._options import SolveOptions
from monge.transport._problem import CostFunction, Problem, balanced, paired_points, point_problem
from monge.transport._solve import solve_problem


def sinkhorn_divergence(
    x: ArrayLike | Cloud,
    y: ArrayLike | Cloud,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    epsilon: float,
    cost: str | CostFunction = "sqeuclidean",
    p: float | None = None,
    rho: float | None = None,
    tol: float | None = None,
    threads: int | None = None,
    device: Any = None,
) -> float:
    """Entropic transport without its bias: zero from a cloud to itself, and otherwise positive.

    With V the `value` of `solve`, this is V(x, y) - V(x, x)/2 - V(y, y)/2, plus
    epsilon (Σa - Σb)²/2 when the totals differ. No root is taken, so it is in units of cost.
    See Feydy et al. (2019), and Séjourné et al. (2019) for `rho`, which is one number here.

    Parameters
    ----------
    x, y, a, b, epsilon, cost, p, rho, tol, threads, device
        As in `solve`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(sinkhorn_divergence([0, 1], [3, 4], epsilon=1), 6)
    9.0
    """
    epsilon = as_number(epsilon, "epsilon", at_least=0)
    options: SolveOptions = {"epsilon": epsilon, "tol": tol, "threads": threads, "device": device}
    if rho is not None and rho != float("inf"):
        options["rho"] = as_number(rho, "rho")
    pose = partial(point_problem, cost=cost, p=p, names=column_names(x) or column_names(y))
    x, y, a, b = paired_points(x, y, a, b)
    between, total = pose(x, y, a, b), 1.0
    if "rho" not in options:
        # Other totals add multiples of epsilon, which cancel but take the digits with them.
        between = balanced(between, "normalise them, or give rho")
        total = between._totals[0]
        a, b = between.a / total, between.b / total
        between = replace(between, a=a, b=b, _totals=(1.0, 1.0))
    value = _value(between, options)
    for points, weights in ((x, a), (y, b)):
        value -= _value(pose(points, points, weights, weights), options) / 2
    value += epsilon / 2 * float(between.a.sum() - between.b.sum()) ** 2
    # For these costs it is proved not to be negative, so only rounding could make it so.
    proved = not callable(cost) and (p is None or p <= (2 if "euclidean" in cost else 1))
    return total * (max(value, 0.0) if proved else value)


def _value(problem: Problem, options: SolveOptions) -> float:
    """A value is off by about epsilon times the squared marginal error, so a huge epsilon needs a
    smaller one."""
    solution = solve_problem(problem, options)
    share = abs(solution.cost) / (options["epsilon"] * problem.a.sum() or math.inf)
    if not 0 < share < 1e-3 or "rho" in options or options["device"] is not None:
        return solution.value
    tol = max(solution.marginal_error * math.sqrt(share), 1e-11)
    if solution.marginal_error <= tol:
        return solution.value
    return solve_problem(problem, {**options, "tol": tol}).value

"""Transport on a line."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import as_finite, as_number, as_weights
from monge.compat.ot._arrays import Kind, to_numpy
from monge.compat.ot._gaps import choice
from monge.transport import Solution, solve
from monge.transport._problem import require_equal


def emd_1d(
    x_a: Any,
    x_b: Any,
    a: Any = None,
    b: Any = None,
    metric: str = "sqeuclidean",
    p: float = 1.0,
    dense: bool = True,
    log: bool = False,
    check_marginals: bool = True,
) -> Any:
    """The optimal plan between numbers, which is the same for all the metrics."""
    kind = Kind(x_a, x_b)
    solution, cost = _monotone(kind, x_a, x_b, a, b, metric, p, check_marginals)
    plan = kind.give(solution.dense_plan()) if dense else kind.give_sparse(solution.sparse_plan())
    if not log:
        return plan
    rows, columns, _ = solution._plan.entries()
    return plan, {"cost": cost, "perms_x_a": rows, "perms_x_b": columns}


def emd2_1d(
    x_a: Any,
    x_b: Any,
    a: Any = None,
    b: Any = None,
    metric: str = "sqeuclidean",
    p: float = 1.0,
    dense: bool = True,
    log: bool = False,
) -> Any:
    """The optimal cost between numbers."""
    if not log:
        return _monotone(Kind(x_a, x_b), x_a, x_b, a, b, metric, p, True)[1]
    plan, details = emd_1d(x_a, x_b, a, b, metric, p, dense, log=True)
    return details["cost"], {"G": plan}


def wasserstein_1d(
    u_values: Any,
    v_values: Any,
    u_weights: Any = None,
    v_weights: Any = None,
    p: float = 1,
    require_sort: bool = True,
    return_plans: Any = False,
) -> Any:
    """The p-th power of the Wasserstein distance, for vectors or for each of their columns."""
    choice(return_plans, "return_plans", False)
    kind = Kind(u_values, v_values, u_weights, v_weights)
    u, v = kind.take(u_values), kind.take(v_values)
    if u.shape[1:] != v.shape[1:]:
        raise ValueError(f"u_values has shape {tuple(u.shape)} but v_values {tuple(v.shape)}")
    a, b = (w if w is None else _as_rows(kind.take(w)) for w in (u_weights, v_weights))
    return kind.give(row_costs(kind, _as_rows(u), _as_rows(v), a, b, p).reshape(u.shape[1:]))


def row_costs(kind: Kind, u: Any, v: Any, a: Any, b: Any, p: float) -> Any:
    """Transport along each row. It is written in `kind.xp`, so that autograd can follow it."""
    xp, p, n, m = kind.xp, as_number(p, "p", at_least=1), u.shape[1], v.shape[1]
    for name, values in (("the first sample", u), ("the second sample", v)):
        if not xp.isfinite(values).all():
            raise ValueError(f"{name} contains NaN or infinity")
    if a is None and b is None and n == m:
        u, v = (np.sort(side) if xp is np else side.sort().values for side in (u, v))
        return (abs(u - v) ** p).mean(1)
    a, b = xp.atleast_2d(kind.weights(a, n)), xp.atleast_2d(kind.weights(b, m))
    _check_weights(to_numpy(a), to_numpy(b), n, m)
    pick = np.take_along_axis if xp is np else xp.take_along_dim
    by_u, by_v = u.argsort(1), v.argsort(1)
    # Between two running totals, of either side, one source serves one target.
    totals = [pick(w, order, 1).cumsum(1, dtype=xp.float64) for w, order in ((a, by_u), (b, by_v))]
    marks = xp.concatenate(totals, axis=1)
    order = xp.argsort(marks, 1, stable=True) if xp is np else marks.argsort(dim=1, stable=True)
    marks, own = pick(marks, order, 1), order < n
    sources, targets = own.cumsum(1) - 1 * own, (~own).cumsum(1) - 1 * ~own
    starts = pick(pick(u, by_u, 1), sources.clip(0, n - 1), 1)
    ends = pick(pick(v, by_v, 1), targets.clip(0, m - 1), 1)
    return (xp.diff(marks, axis=1, prepend=0 * marks[:, :1]) * abs(starts - ends) ** p).sum(1)


def _check_weights(a: Any, b: Any, n: int, m: int) -> None:
    for first, second in zip(*np.broadcast_arrays(a.sum(1), b.sum(1)), strict=True):
        require_equal(first, second, 1e-5, "normalise them")
    for name, rows, size in (("a", a, n), ("b", b, m)):
        if rows.shape[1] != size or rows.min() < 0:
            raise ValueError(f"{name} must hold {size} weights, none of them negative")


def _as_rows(columns: Any) -> Any:
    return columns.reshape(len(columns), -1).T


def _monotone(
    kind: Kind, x_a: Any, x_b: Any, a: Any, b: Any, metric: str, p: float, check_marginals: bool
) -> tuple[Solution, Any]:
    powers = {"sqeuclidean": 2, "euclidean": 1, "cityblock": 1, "minkowski": p}
    power = powers[choice(metric, "metric", *powers)]
    x, y = kind.take(x_a), kind.take(x_b)
    if any(side.shape[1:] not in ((), (1,)) for side in (x, y)):
        raise ValueError("x_a and x_b must have shape (n,) or (n, 1)")
    x, y = x.reshape(-1), y.reshape(-1)
    a, b = (to_numpy(kind.weights(w, len(side))) for w, side in ((a, x), (b, y)))
    if not check_marginals:
        b = b * (a.sum() / as_weights(b, len(y), "b").sum())
    points = as_finite(to_numpy(x), "x_a"), as_finite(to_numpy(y), "x_b")
    solution = solve(*points, a, b)
    rows, columns, masses = solution._plan.entries()
    return solution, kind.give((kind.take(masses) * abs(x[rows] - y[columns]) ** power).sum())

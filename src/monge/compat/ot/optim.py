"""Conditional gradient for a regulariser of the caller's own."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from monge.compat.ot._arrays import Kind
from monge.compat.ot._gaps import missing_names
from monge.compat.ot._transport import Transport

_MOST_BACKTRACKS = 50


def cg(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    f: Callable[[Any], Any],
    df: Callable[[Any], Any],
    G0: Any = None,
    line_search: Callable[..., Any] | None = None,
    numItermax: int = 200,
    numItermaxEmd: int = 100000,
    stopThr: float = 1e-9,
    stopThr2: float = 1e-9,
    verbose: bool = False,
    log: bool = False,
    nx: Any = None,
    **kwargs: Any,
) -> Any:
    """Lower <M, G> + reg f(G) over plans G, where df is the gradient of f.

    `line_search(cost, G, direction, gradient, cost_G, df_G, **kwargs)` returns the step, a count
    and the new cost. It may leave out df_G, as those written for older versions of POT do.
    """
    kind = Kind(a, b, M, precision_of=a)

    def cost(plan: Any) -> Any:
        return (M * plan).sum() + reg * f(plan)

    search = line_search or _backtrack
    takes_slope = _takes(search, 6)
    plan = kind.give(kind.take(a)[:, None] * kind.take(b)) if G0 is None else G0
    losses, details = [cost(plan)], {}
    for _ in range(int(numItermax)):
        slope = df(plan)
        gradient = M + reg * slope
        vertex = Transport(kind, a, b, gradient, {})
        direction = vertex.given_plan() - plan
        given = cost, plan, direction, gradient, losses[-1], *[slope] * takes_slope
        step, _, loss, *_ = search(*given, **kwargs)
        plan, change = plan + step * direction, abs(loss - losses[-1])
        losses.append(loss)
        details = vertex.exact_log() if log else {}
        if change < stopThr2 or change < stopThr * abs(loss):
            break
    return (plan, {"loss": losses} | details) if log else plan


def line_search_armijo(
    f: Callable[..., Any],
    xk: Any,
    pk: Any,
    gfk: Any,
    old_fval: Any,
    args: tuple[Any, ...] = (),
    c1: float = 1e-4,
    alpha0: float = 0.99,
    alpha_min: float | None = 0.0,
    alpha_max: float | None = None,
    nx: Any = None,
    **kwargs: Any,
) -> tuple[float, int, Any]:
    """A step along pk that lowers f enough, the number of calls of f, and the new value."""
    start = f(xk, *args) if old_fval is None else old_fval
    slope, least = float((gfk * pk).sum()), alpha_min or 0.0
    step = max(alpha0 if alpha_max is None else min(alpha0, alpha_max), least)
    for calls in range(1, _MOST_BACKTRACKS + 1):
        value = f(xk + step * pk, *args)
        rise = float(value - start)
        if rise <= c1 * step * min(slope, 0):
            return step, calls, value
        if slope >= 0 or step <= least:
            break
        # Go to the bottom of the parabola through what is known, within bounds that keep progress.
        bottom = -slope * step / (2 * (rise - slope * step))
        step = max(step * min(bottom if bottom > 0.01 else 0.01, 0.5), least)
    return 0.0, calls, start


def solve_1d_linesearch_quad(a: Any, b: Any) -> Any:
    """The t between 0 and 1 at which a t² + b t is least."""
    if a > 0:
        return min(max(-b / (2 * a), 0.0), 1.0)
    return 1.0 if a + b < 0 else 0.0


def _backtrack(
    cost: Any, plan: Any, direction: Any, gradient: Any, value: Any, **kwargs: Any
) -> Any:
    return line_search_armijo(cost, plan, direction, gradient, value, **kwargs)


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind_partial(*[None] * count)
    except TypeError:
        return False
    return True


__getattr__ = missing_names(__name__)

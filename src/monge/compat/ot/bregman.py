"""Entropic transport. One solver, which is stable at any `reg`, stands for all of POT's methods."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

import numpy as np

from monge.compat.ot._arrays import Kind, to_numpy
from monge.compat.ot._gaps import choice, missing_names, only_tuning
from monge.compat.ot._transport import Transport, entropic_options, starting_potentials
from monge.compat.ot.utils import dist
from monge.transport import ConvergenceError, ConvergenceWarning, histogram_barycenter

_METHODS = (
    "sinkhorn", "sinkhorn_log", "sinkhorn_stabilized", "sinkhorn_epsilon_scaling", "greenkhorn"
)  # fmt: skip
_TUNING = "tau", "print_period", "epsilon0", "numInnerItermax"


def sinkhorn(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    method: str = "sinkhorn",
    numItermax: int = 1000,
    stopThr: float = 1e-9,
    verbose: bool = False,
    log: bool = False,
    warn: bool = True,
    warmstart: Any = None,
    **kwargs: Any,
) -> Any:
    """The entropic plan; or, if b has a histogram in each column, their costs."""
    arguments = a, b, M, reg, method, numItermax, stopThr, log, warn, warmstart, kwargs
    return _entropic(*arguments, wants_plan=True)


def sinkhorn2(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    method: str = "sinkhorn",
    numItermax: int = 1000,
    stopThr: float = 1e-9,
    verbose: bool = False,
    log: bool = False,
    warn: bool = True,
    warmstart: Any = None,
    **kwargs: Any,
) -> Any:
    """<M, P> for the entropic plan, without the entropy. Unlike POT's, it warns of a miss."""
    arguments = a, b, M, reg, method, numItermax, stopThr, log, warn, warmstart, kwargs
    return _entropic(*arguments, wants_plan=False)


def sinkhorn_knopp(a: Any, b: Any, M: Any, reg: float, *args: Any, **kwargs: Any) -> Any:
    """`sinkhorn`, without the argument `method`."""
    return sinkhorn(a, b, M, reg, "sinkhorn", *args, **kwargs)


sinkhorn_log = sinkhorn_knopp


def sinkhorn_stabilized(
    a: Any, b: Any, M: Any, reg: float, numItermax: int = 1000, tau: float = 1e3, **kwargs: Any
) -> Any:
    """`sinkhorn`, whose `warmstart` is here in the units of the cost."""
    return sinkhorn(a, b, M, reg, "sinkhorn_stabilized", numItermax, **kwargs)


def _between_points(
    wants_plan: bool,
    X_s: Any,
    X_t: Any,
    reg: float,
    a: Any = None,
    b: Any = None,
    metric: str = "sqeuclidean",
    numIterMax: int = 10000,
    stopThr: float = 1e-9,
    isLazy: bool = False,
    batchSize: int = 100,
    **kwargs: Any,
) -> Any:
    """`sinkhorn` or `sinkhorn2` between points. `solve_sample` does it without a matrix."""
    choice(isLazy, "isLazy", False)
    function = sinkhorn if wants_plan else sinkhorn2
    return function(a, b, dist(X_s, X_t, metric), reg, "sinkhorn", numIterMax, stopThr, **kwargs)


empirical_sinkhorn = partial(_between_points, True)
empirical_sinkhorn2 = partial(_between_points, False)


def empirical_sinkhorn_divergence(
    X_s: Any, X_t: Any, reg: float, a: Any = None, b: Any = None, *args: Any, **kwargs: Any
) -> Any:
    """The cost between the samples, less the mean of each one's cost with itself."""
    kind, log, details = Kind(X_s, X_t), kwargs.pop("log", False), {}
    kwargs.pop("warmstart", None)
    sides = {"ab": (X_s, X_t, a, b), "a": (X_s, X_s, a, a), "b": (X_t, X_t, b, b)}
    for name, (x, y, *weights) in sides.items():
        found = empirical_sinkhorn2(x, y, reg, *weights, *args, log=True, **kwargs)
        details[f"sinkhorn_loss_{name}"], details[f"log_sinkhorn_{name}"] = found
    across, first, second = (details[f"sinkhorn_loss_{name}"] for name in sides)
    divergence = kind.give((across - (first + second) / 2).clip(0, None))
    return (divergence, details) if log else divergence


def _barycenter(
    debias: bool,
    A: Any,
    M: Any,
    reg: float,
    weights: Any = None,
    method: str = "sinkhorn",
    numItermax: int = 10000,
    stopThr: float = 1e-4,
    verbose: bool = False,
    log: bool = False,
    warn: bool = True,
    **kwargs: Any,
) -> Any:
    """The entropic barycentre of the histograms in the columns of A."""
    choice(method, "method", *_METHODS[:3])
    only_tuning(kwargs, *_TUNING)
    kind, shares = Kind(A, M), None if weights is None else to_numpy(weights)
    kind.refuse_gradients("barycenter")
    tol = max(stopThr, 1e-6 if kind.single else 1e-11)
    settings: Any = {"epsilon": float(reg), "tol": tol, "max_iter": int(numItermax)}
    try:
        centre = histogram_barycenter(
            to_numpy(A).T, to_numpy(M), coefficients=shares, debias=debias, **settings
        )
    except ConvergenceError as error:
        centre = error.solution
        if warn:
            warnings.warn(f"Sinkhorn did not converge: {error}", ConvergenceWarning, stacklevel=2)
    # The engine keeps no record of a barycentre's iterations.
    return (kind.give(centre), {"err": []}) if log else kind.give(centre)


barycenter = partial(_barycenter, False)
barycenter_debiased = partial(_barycenter, True)


def _entropic(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    method: str,
    limit: int,
    threshold: float,
    log: bool,
    warn: bool,
    warmstart: Any,
    extras: dict[str, Any],
    *,
    wants_plan: bool,
) -> Any:
    in_cost_units = choice(method, "method", *_METHODS) in _METHODS[2:4]
    only_tuning(extras, *_TUNING)
    kind = Kind(a, b, M)
    M = kind.take(M)
    a, b = kind.weights(a, M.shape[0]), kind.weights(b, M.shape[-1])
    options = entropic_options(kind, reg, limit, threshold, len(b))
    if b.ndim == 2:
        solved = [Transport(kind, a, column, M, options, warn=warn) for column in b.T]
        result = kind.give(kind.xp.stack([kind.take(one.cost) for one in solved]))
    else:
        if warmstart is not None and in_cost_units:
            warmstart = [side / reg for side in warmstart]
        options["init"] = starting_potentials(warmstart, float(reg), a, b)
        solved = [Transport(kind, a, b, M, options, warn=warn)]
        result = kind.give(solved[0].plan if wants_plan else solved[0].cost)
    return (result, _log(kind, solved, float(reg), b.ndim == 2)) if log else result


def _log(kind: Kind, solved: list[Transport], reg: float, stacked: bool) -> dict[str, Any]:
    """The keys of all POT's methods together."""
    sides = zip(*(one.log_scalings() for one in solved), strict=True)
    log_u, log_v = (np.stack(side, axis=1) if stacked else side[0] for side in sides)
    with np.errstate(over="ignore"):
        arrays = {"u": np.exp(log_u), "v": np.exp(log_v), "alpha": reg * log_u, "beta": reg * log_v}
        arrays |= {"log_u": log_u, "log_v": log_v, "logu": log_u, "logv": log_v}
        details = {name: kind.give(array) for name, array in arrays.items()}
    count = max(one.solution.n_iter for one in solved)
    error = max(one.solution.marginal_error for one in solved)
    start = details["alpha"], details["beta"]
    return details | {"err": [error], "niter": count, "n_iter": count, "warmstart": start}


__getattr__ = missing_names(__name__)

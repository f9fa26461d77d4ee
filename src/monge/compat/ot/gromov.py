"""Gromov–Wasserstein. The starts are monge's, so the local optimum may differ from POT's."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from monge._base.checks import as_weights
from monge.compat.ot._arrays import Kind, to_numpy
from monge.compat.ot._gaps import choice, missing_names, only_tuning
from monge.compat.ot._quadratic import Quadratic, loss_terms
from monge.compat.ot.utils import dist

_TUNING = (
    "alpha_max", "alpha_min", "method", "numItermax", "numItermaxEmd", "stopThr", "stopThr2",
    "verbose", "warn",
)  # fmt: skip


def _value_twin(function: Callable[..., Any], key: str) -> Callable[..., Any]:
    """The function that POT names with a 2: it returns the value, and logs the plan as "T"."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def twin(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        log, bound.arguments["log"] = bound.arguments.get("log"), True
        plan, details = function(*bound.args, **bound.kwargs)
        return (details[key], details | {"T": plan}) if log else details[key]

    twin.__name__ = twin.__qualname__ = f"{function.__name__}2"
    return twin


def gromov_wasserstein(
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    loss_fun: str = "square_loss",
    symmetric: Any = None,
    log: bool = False,
    armijo: bool = False,
    G0: Any = None,
    max_iter: float = 1e4,
    tol_rel: float = 1e-9,
    tol_abs: float = 1e-9,
    **kwargs: Any,
) -> Any:
    """Exact transport between two matrices of costs."""
    only_tuning(kwargs, *_TUNING)
    solved = Quadratic(None, C1, C2, p, q, loss_fun, G0=G0, limit=max_iter, tol=tol_rel)
    return solved.result("gw_dist", log)


def fused_gromov_wasserstein(
    M: Any,
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    loss_fun: str = "square_loss",
    symmetric: Any = None,
    alpha: Any = 0.5,
    armijo: bool = False,
    G0: Any = None,
    log: bool = False,
    max_iter: float = 1e4,
    tol_rel: float = 1e-9,
    tol_abs: float = 1e-9,
    **kwargs: Any,
) -> Any:
    """The same, with the costs M between the sides weighted by 1 - alpha."""
    only_tuning(kwargs, *_TUNING)
    solved = Quadratic(M, C1, C2, p, q, loss_fun, alpha=alpha, G0=G0, limit=max_iter, tol=tol_rel)
    return solved.result("fgw_dist", log)


def entropic_gromov_wasserstein(
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    loss_fun: str = "square_loss",
    epsilon: float = 0.1,
    symmetric: Any = None,
    G0: Any = None,
    max_iter: float = 1000,
    tol: float = 1e-9,
    solver: str = "PGD",
    warmstart: bool = False,
    verbose: bool = False,
    log: bool = False,
    **kwargs: Any,
) -> Any:
    """Entropic transport between two matrices of costs. The value leaves the entropy out."""
    only_tuning(kwargs, *_TUNING)
    solved = Quadratic(
        None,
        C1,
        C2,
        p,
        q,
        loss_fun,
        G0=G0,
        limit=max_iter,
        tol=tol,
        epsilon=_entropy(epsilon, solver),
    )
    return solved.result("gw_dist", log)


def entropic_fused_gromov_wasserstein(
    M: Any,
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    loss_fun: str = "square_loss",
    epsilon: float = 0.1,
    symmetric: Any = None,
    alpha: Any = 0.5,
    G0: Any = None,
    max_iter: float = 1000,
    tol: float = 1e-9,
    solver: str = "PGD",
    warmstart: bool = False,
    verbose: bool = False,
    log: bool = False,
    **kwargs: Any,
) -> Any:
    """The entropic problem, fused with the costs M."""
    only_tuning(kwargs, *_TUNING)
    solved = Quadratic(
        M,
        C1,
        C2,
        p,
        q,
        loss_fun,
        alpha=alpha,
        G0=G0,
        limit=max_iter,
        tol=tol,
        epsilon=_entropy(epsilon, solver),
    )
    return solved.result("fgw_dist", log)


def partial_gromov_wasserstein(
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    m: Any = None,
    loss_fun: str = "square_loss",
    nb_dummies: int = 1,
    G0: Any = None,
    thres: float = 1,
    numItermax: float = 1e4,
    tol: float = 1e-8,
    symmetric: Any = None,
    warn: bool = True,
    log: bool = False,
    verbose: bool = False,
    **kwargs: Any,
) -> Any:
    """Exact transport of only the mass m."""
    only_tuning(kwargs, *_TUNING)
    solved = Quadratic(
        None, C1, C2, p, q, loss_fun, G0=G0, limit=numItermax, tol=tol, partial=True, mass=m
    )
    return solved.result("partial_gw_dist", log)


def partial_fused_gromov_wasserstein(
    M: Any,
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    m: Any = None,
    loss_fun: str = "square_loss",
    alpha: Any = 0.5,
    nb_dummies: int = 1,
    G0: Any = None,
    thres: float = 1,
    numItermax: float = 1e4,
    tol: float = 1e-8,
    symmetric: Any = None,
    warn: bool = True,
    log: bool = False,
    verbose: bool = False,
    **kwargs: Any,
) -> Any:
    """The partial problem, fused with the costs M."""
    only_tuning(kwargs, *_TUNING)
    solved = Quadratic(
        M,
        C1,
        C2,
        p,
        q,
        loss_fun,
        alpha=alpha,
        G0=G0,
        limit=numItermax,
        tol=tol,
        partial=True,
        mass=m,
    )
    return solved.result("partial_fgw_dist", log)


def entropic_partial_gromov_wasserstein(
    C1: Any,
    C2: Any,
    p: Any = None,
    q: Any = None,
    reg: float = 1.0,
    m: Any = None,
    loss_fun: str = "square_loss",
    G0: Any = None,
    numItermax: float = 1000,
    tol: float = 1e-7,
    symmetric: Any = None,
    log: bool = False,
    verbose: bool = False,
) -> Any:
    """Entropic transport of only the mass m."""
    solved = Quadratic(
        None,
        C1,
        C2,
        p,
        q,
        loss_fun,
        G0=G0,
        limit=numItermax,
        tol=tol,
        epsilon=reg,
        partial=True,
        mass=m,
    )
    return solved.result("partial_gw_dist", log)


gromov_wasserstein2 = _value_twin(gromov_wasserstein, "gw_dist")
fused_gromov_wasserstein2 = _value_twin(fused_gromov_wasserstein, "fgw_dist")
entropic_gromov_wasserstein2 = _value_twin(entropic_gromov_wasserstein, "gw_dist")
entropic_fused_gromov_wasserstein2 = _value_twin(entropic_fused_gromov_wasserstein, "fgw_dist")
partial_gromov_wasserstein2 = _value_twin(partial_gromov_wasserstein, "partial_gw_dist")
partial_fused_gromov_wasserstein2 = _value_twin(
    partial_fused_gromov_wasserstein, "partial_fgw_dist"
)
entropic_partial_gromov_wasserstein2 = _value_twin(
    entropic_partial_gromov_wasserstein, "partial_gw_dist"
)


def gromov_barycenters(
    N: int,
    Cs: Any,
    ps: Any = None,
    p: Any = None,
    lambdas: Any = None,
    loss_fun: str = "square_loss",
    symmetric: bool = True,
    armijo: bool = False,
    max_iter: int = 1000,
    tol: float = 1e-9,
    stop_criterion: str = "barycenter",
    warmstartT: bool = False,
    verbose: bool = False,
    log: bool = False,
    init_C: Any = None,
    random_state: Any = None,
    **kwargs: Any,
) -> Any:
    """An N × N matrix near all of Cs. It is by turns matched to them, and set to their mean."""
    only_tuning(kwargs, *_TUNING)
    geometric = choice(loss_fun, "loss_fun", "square_loss", "kl_loss") == "kl_loss"
    by_loss = choice(stop_criterion, "stop_criterion", "barycenter", "loss") == "loss"
    kind, matrices = Kind(*Cs), [to_numpy(one) for one in Cs]
    kind.refuse_gradients("gromov_barycenters")
    weights = [None] * len(Cs) if ps is None else [to_numpy(one) for one in ps]
    own = as_weights(p if p is None else to_numpy(p), N, "p")
    shares = as_weights(lambdas if lambdas is None else to_numpy(lambdas), len(Cs), "lambdas")
    centre = _random_costs(N, random_state) if init_C is None else to_numpy(init_C)
    plans: list[Any] = [None] * len(Cs)
    errors: list[float] = []
    losses = [np.inf]
    while len(errors) < max_iter and (not errors or errors[-1] > tol):
        # From the last plans, no round can raise the loss.
        sides = zip(matrices, weights, plans, strict=True)
        solved = [Quadratic(None, centre, C, own, q, loss_fun, G0=T) for C, q, T in sides]
        plans, before = [one.plan for one in solved], centre
        terms = [np.log(C + 1e-18) for C in matrices] if geometric else matrices
        means = (w * T @ C @ T.T for w, T, C in zip(shares, plans, terms, strict=True))
        centre = sum(means) / np.outer(own, own)
        centre = np.exp(centre) if geometric else centre
        losses.append(sum(one.terms()[0] for one in solved))
        fall = abs(1 - losses[-1] / losses[-2]) if losses[-2] else 0.0
        errors.append(fall if by_loss else float(np.linalg.norm(centre - before)))
    details = {
        "err": errors,
        "loss": losses[1:],
        "T": list(map(kind.give, plans)),
        "p": kind.give(own),
    }
    return (kind.give(centre), details) if log else kind.give(centre)


def init_matrix(
    C1: Any, C2: Any, p: Any, q: Any, loss_fun: str = "square_loss", nx: Any = None
) -> Any:
    """The three arrays that `gwloss` and `gwggrad` take, for plans with marginals p and q."""
    kind = Kind(C1, C2, p, q)
    own1, own2, left, right = loss_terms(kind.xp, kind.take(C1), kind.take(C2), loss_fun)
    constant = (own1 * kind.take(p)).sum(1)[:, None] + (own2 * kind.take(q)).sum(1)
    return kind.give(constant), kind.give(left), kind.give(right)


def tensor_product(constC: Any, hC1: Any, hC2: Any, T: Any, nx: Any = None) -> Any:
    """For each pair, its mean loss against the pairs of the plan T."""
    return constC - hC1 @ T @ hC2.T


def gwloss(constC: Any, hC1: Any, hC2: Any, T: Any, nx: Any = None) -> Any:
    """The loss of the plan T."""
    return (tensor_product(constC, hC1, hC2, T) * T).sum()


def gwggrad(constC: Any, hC1: Any, hC2: Any, T: Any, nx: Any = None) -> Any:
    """The gradient of the loss in T, for symmetric costs."""
    return 2 * tensor_product(constC, hC1, hC2, T)


def _entropy(epsilon: float, solver: str) -> float:
    """The proximal solver only takes epsilon as a step size, and tends to an exact plan."""
    return epsilon if choice(solver, "solver", "pgd", "ppa") == "pgd" else 0.0


def _random_costs(size: int, seed: Any) -> Any:
    rng = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    costs = dist(rng.randn(size, 2))
    return costs / (costs.max() or 1)


__getattr__ = missing_names(__name__)

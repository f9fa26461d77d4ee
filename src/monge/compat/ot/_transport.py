"""One linear problem, solved by the engine and read in POT's terms."""

from __future__ import annotations

import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from monge.compat.ot._arrays import Kind, as_constant, is_sparse, to_numpy
from monge.compat.ot._gaps import MissingOption
from monge.transport import ConvergenceError, ConvergenceWarning, Problem
from monge.transport._options import Options, SolveOptions
from monge.transport._solve import solve_problem


class Transport:
    """Every result is an array of the kind's `xp`, with gradients where the inputs ask for them.

    `reference` is the measure that the entropy is taken from: a ⊗ b by default, or a number or a
    matrix. A miss warns, as in POT. With `problem`, the costs are known to the engine alone.
    """

    def __init__(
        self,
        kind: Kind,
        a: Any,
        b: Any,
        M: Any,
        options: SolveOptions,
        *,
        reference: Any = None,
        warn: bool = True,
        problem: Problem | None = None,
    ) -> None:
        self.kind, self.options, self.reference = kind, options, reference
        self.epsilon = options.get("epsilon", 0)
        self.M = self._costs = kind.take(M) if problem is None else M
        shape = self.M.shape if problem is None else problem.shape
        if len(shape) != 2:
            raise ValueError(f"M must be a matrix, but its shape is {tuple(shape)}")
        self.a, self.b = kind.weights(a, shape[0]), kind.weights(b, shape[1])
        if reference is not None:
            product = kind.log(self.a)[:, None] + kind.log(self.b)
            self._costs = self.M + self.epsilon * (product - kind.xp.log(kind.take(reference)))
        if problem is None:
            problem = Problem.from_matrix(*map(to_numpy, (self._costs, self.a, self.b)))
        if self.epsilon and options.get("mass") is None and getattr(self.M, "is_cuda", False):
            options = options | {"device": kind.device}
        try:
            self.solution = solve_problem(problem, options)
        except ConvergenceError as error:
            self.solution = error.solution
            if warn:
                message = f"Sinkhorn did not converge within numItermax and stopThr ({error})"
                warnings.warn(message, ConvergenceWarning, stacklevel=4)

    @cached_property
    def plan(self) -> Any:
        kind = self.kind
        if self.epsilon and kind.needs_gradient:
            from monge.losses._implicit import differentiable_plans

            inputs = self._costs, self.a, self.b
            return kind.give(differentiable_plans([self.solution], *inputs, Options(self.options)))
        if self._sparse:
            return kind.give_sparse(self.solution.sparse_plan())
        dense = self.solution._plan.dense(np.dtype(np.float32 if kind.single else np.float64))
        return dense if kind.xp is np else kind.give(dense)

    def given_plan(self) -> Any:
        return self.plan if self._sparse else self.kind.give(self.plan)

    @cached_property
    def cost(self) -> Any:
        """<M, P>."""
        kind = self.kind
        if self.epsilon and (kind.needs_gradient or self.reference is not None):
            return (self.plan * kind.xp.where(self.plan > 0, self.M, 0)).sum()
        if not kind.needs_gradient:
            return self.solution.cost
        if self._sparse:
            raise MissingOption("monge.compat.ot does not provide gradients for a sparse M")
        level = np.mean if self.options.get("mass") is None else np.max
        in_weights = [potential - level(potential) for potential in self.solution.potentials]
        inputs = self.M, self.a, self.b
        return kind.with_gradients(self.solution.cost, inputs, [self.plan, *in_weights])

    def value(self, entropy: str | None = "kl") -> Any:
        """The whole objective, with the entropy term as "kl", as plain "entropy" or left out.

        POT's balanced KL is Σ p log(p / q). With soft marginals that would make every value zero,
        so there the terms in the two masses are kept, as POT's own `mm_unbalanced` keeps them.
        """
        if not self.epsilon:
            return self.cost
        kind, options = self.kind, Options(self.options)
        if entropy == "kl" and options.balanced and not kind.needs_gradient:
            total = self.solution._problem.a.sum()
            return self.solution.value - self.epsilon * total * (total - 1)

        def divergence(moved: Any, reference: Any) -> Any:
            terms = moved * (kind.log(moved) - kind.log(reference))
            return (terms if options.balanced else terms - moved + reference).sum()

        plan, value = self.plan, self.cost
        if entropy:
            given = 1.0 if entropy == "entropy" else self.reference
            reference = self.a[:, None] * self.b if given is None else kind.take(given)
            value = value + self.epsilon * divergence(plan, reference)
        for axis, own, rho in zip((1, 0), (self.a, self.b), options.rho, strict=True):
            if rho < math.inf:
                value = value + rho * divergence(plan.sum(axis), own)
        return value

    def log_scalings(self) -> list[Any]:
        """log u and log v, such that the balanced plan is u_i exp(-M_ij / reg) v_j."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.solution._problem.a), np.log(self.solution._problem.b)
        return [f / self.epsilon + w for f, w in zip(self.solution.potentials, logs, strict=True)]

    def duals(self, centred: bool = True) -> list[Any]:
        """Centred, the two halves of the dual objective are equal."""
        (f, g), a, b = self.solution.potentials, self.solution._problem.a, self.solution._problem.b
        shift = (b @ g - a @ f) / (a.sum() + b.sum()) if centred else 0
        return [self.kind.give(f + shift), self.kind.give(g - shift)]

    def exact_log(self, centred: bool = True) -> dict[str, Any]:
        u, v = self.duals(centred)
        return {
            "cost": self.kind.give(self.cost),
            "u": u,
            "v": v,
            "warning": None,
            "result_code": 1,
        }

    @property
    def _sparse(self) -> bool:
        return is_sparse(self.M) or getattr(self.M, "is_sparse", False)


def entropic_options(kind: Kind, reg: Any, limit: Any, threshold: float, size: int) -> SolveOptions:
    """POT's threshold is on the length of a marginal's error, and `tol` on its sum."""
    if not as_constant(reg, "reg") > 0:
        raise ValueError(f"reg must be positive, not {reg}")
    floor = 1e-6 if kind.single else 1e-11
    tol = max(threshold * math.sqrt(size), floor)
    return {"epsilon": float(reg), "tol": tol, "max_iter": max(int(limit), 1)}


def starting_potentials(log_scalings: Any, reg: float, *weights: Any) -> Any:
    """The engine's `init` for POT's `warmstart`, whose scalings may include the weights."""
    if log_scalings is None:
        return None
    potentials = [reg * to_numpy(side).astype(np.float64) for side in log_scalings]
    for potential, own in zip(potentials, weights, strict=False):
        potential -= reg * np.log(np.maximum(to_numpy(own), 1e-30))
    return [np.where(np.isfinite(side), side, 0) for side in potentials]

"""The best weighted mean of a few plans.

A line search towards each new plan would zigzag for ever about an optimum that lies between
plans. Weighing all of them afresh does not (the fully corrective Frank–Wolfe method).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from monge._base.checks import Floats
from monge.transport._gromov.plans import MatrixPlan, SparsePlan

_MOST_EXCHANGES = 200
_MOST_SPARSE, _MOST_DENSE = 200, 8  # plans that are kept apart


class Mixture:
    """Plans with shares w, whose objective is at most wᵀ products w + rests·w.

    For exact plans it is just that. A penalty is convex, so that mixing can only lower it.
    """

    plans: list[Any]
    shares: Floats
    products: Floats
    rests: Floats

    def __init__(self, plan: Any, quadratic: float, rest: float) -> None:
        self._restart(plan, quadratic, rest)

    def add(self, plan: Any, products: Sequence[float], rest: float) -> None:
        self.plans.append(plan)
        self.products = np.pad(self.products, (0, 1))
        self.products[-1] = self.products[:, -1] = products
        self.rests, self.shares = np.append(self.rests, rest), np.append(self.shares, 0.0)

    def improve(self, tolerance: float) -> None:
        """Move weight from the plan of steepest slope to that of least, again and again."""
        products, shares = self.products, self.shares
        slopes = 2 * products @ shares + self.rests
        for _ in range(_MOST_EXCHANGES):
            best, worst = slopes.argmin(), np.where(shares > 0, slopes, -np.inf).argmax()
            fall = slopes[worst] - slopes[best]
            if fall <= tolerance:
                break
            change = 2 * (products[best] - products[worst])
            curvature = change[best] - change[worst]
            moved = shares[worst] if fall >= curvature * shares[worst] else fall / curvature
            shares[best] += moved
            shares[worst] -= moved
            slopes += moved * change
        kept = np.flatnonzero(shares)
        self.plans = [self.plans[index] for index in kept]
        self.products, self.rests = products[np.ix_(kept, kept)], self.rests[kept]
        self.shares = shares[kept]

    def combined(self) -> tuple[Any, float, float]:
        """The mean plan, its quadratic term and the rest of its objective."""
        shares, sparse = self.shares, isinstance(self.plans[0], SparsePlan)
        plan = (SparsePlan if sparse else MatrixPlan).sum_of(self.plans, shares)
        result = plan, float(shares @ self.products @ shares), float(shares @ self.rests)
        if len(shares) >= (_MOST_SPARSE if sparse else _MOST_DENSE):
            self._restart(*result)
        return result

    def _restart(self, plan: Any, quadratic: float, rest: float) -> None:
        self.plans, self.shares = [plan], np.ones(1)
        self.products, self.rests = np.array([[quadratic]]), np.array([rest])

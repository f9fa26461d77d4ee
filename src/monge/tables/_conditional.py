"""The distribution of one column given others, as a smooth log-linear model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.tables._frames import Codes

# In standard errors: how clearly the groups must differ in some respect for it to be modelled.
_CLEAR = 3.5
_MOST_INTERACTIONS = 100


@saved("tables.Conditional")
@dataclass(frozen=True, eq=False)
class Conditional:
    """The logits of the levels are linear in the context, the group and `pairs` of the two."""

    weights: Floats
    pairs: Codes

    def chances(self, context: Floats, group: Floats) -> Floats:
        return softmax(_design(context, group, self.pairs) @ self.weights, axis=1)


def fit_conditional(
    context: Floats, group: Floats, levels: Codes, basis: Floats, *, if_clear: bool
) -> Conditional | None:
    """`basis` has a row for each level, and the logits are combinations of its columns.

    With `if_clear` the result is None unless the column clearly depends on the group.
    """

    def fitted(group: Floats, pairs: Codes) -> tuple[Conditional, Floats]:
        model = Conditional(_fit(_design(context, group, pairs), levels, basis), pairs)
        return model, basis[levels] - model.chances(context, group) @ basis

    no_pairs = np.empty((0, 2), np.intp)
    if if_clear:
        residuals = fitted(group[:, :0], no_pairs)[1]
        direct = _scores(group - group.mean(axis=0), residuals).max(initial=0)
        if direct < _CLEAR and not len(_clear_pairs(context, group, residuals)):
            return None
    additive, residuals = fitted(group, no_pairs)
    pairs = _clear_pairs(context, group, residuals)
    return fitted(group, pairs)[0] if len(pairs) else additive


def _design(context: Floats, group: Floats, pairs: Codes) -> Floats:
    products = group[:, pairs[:, 0]] * context[:, pairs[:, 1]]
    # The group's own effect is what must go, so it is hardly shrunk.
    return np.c_[np.ones(len(context)), context, 3 * group, products]


def _clear_pairs(context: Floats, group: Floats, residuals: Floats) -> Codes:
    """The features of the group and of the context whose products the model lacks."""
    evidence = np.zeros((group.shape[1], context.shape[1]))
    for index, centered in enumerate((group - group.mean(axis=0)).T):
        typical = centered**2 @ context / (centered @ centered or 1)
        evidence[index] = _scores(centered[:, None] * (context - typical), residuals)
    clearest = np.argsort(-evidence, axis=None)[:_MOST_INTERACTIONS]
    return np.transpose(np.divmod(clearest[evidence.ravel()[clearest] > _CLEAR], evidence.shape[1]))


def _scores(features: Floats, residuals: Floats) -> Floats:
    """For each feature, its largest score statistic. The floor keeps rare levels from counting."""
    spread = np.sqrt(features.T**2 @ residuals**2 + features.var(axis=0)[:, None] + 1e-9)
    return np.abs(features.T @ residuals / spread).max(axis=1)


def _fit(design: Floats, levels: Codes, basis: Floats) -> Floats:
    """Maximum likelihood under a standard normal prior, in axes where the Hessian is about I."""
    shares = (np.bincount(levels, minlength=len(basis)) + 0.5) / (len(levels) + len(basis) / 2)
    basis = basis - shares @ basis
    input_scales, inputs = np.linalg.eigh(design.T @ design)
    output_scales, outputs = np.linalg.eigh(basis.T * shares @ basis)
    steps = 1 / np.sqrt(1 + np.outer(input_scales, output_scales).clip(0))
    turned, basis = design @ inputs, basis @ outputs
    observed, offsets = turned.T @ basis[levels], np.log(shares)[:, None]
    odds = np.empty((len(basis), len(levels)))

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = steps * flat.reshape(steps.shape)
        np.add(np.matmul(basis, (turned @ weights).T, out=odds), offsets, out=odds)
        peaks = odds.max(axis=0)
        totals = np.exp(np.subtract(odds, peaks, out=odds), out=odds).sum(axis=0)
        gradient = turned.T @ (basis.T @ odds / totals).T - observed + weights
        loss = np.sum(peaks + np.log(totals)) + np.vdot(weights / 2 - observed, weights)
        return loss, (steps * gradient).ravel()

    options = {"maxiter": 200, "gtol": 0.05, "ftol": 1e-6}
    best = minimize(objective, np.zeros(steps.size), jac=True, method="L-BFGS-B", options=options)
    weights = inputs @ (steps * best.x.reshape(steps.shape)) @ basis.T
    weights[0] += np.log(shares)
    return np.asarray(weights)

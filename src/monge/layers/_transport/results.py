"""What is read from a transformer's attention."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor

from monge._base.saving import saved


@saved("layers.TransportResult")
@dataclass(frozen=True, eq=False, slots=True)
class TransportResult:
    """The state of a `TransportTransformer`, as a plan.

    Attributes
    ----------
    plan : tensor of shape (..., n, m)
        The mass that each point of x sends to each point of y.
    potentials : tensors of shape (..., n) and (..., m)
        (f, g) as in `monge.Solution`: P_ij = a_i b_j exp((f_i + g_j - C_ij) / epsilon).
    marginal_error : tensor of shape (...)
        The L1 error of both marginals over the total mass. It is 0 only at the optimal plan.
    """

    plan: Tensor = field(repr=False)
    potentials: tuple[Tensor, Tensor] = field(repr=False)
    marginal_error: Tensor


@saved("layers.Matching")
@dataclass(frozen=True, eq=False, slots=True)
class Matching:
    """For each of n points or positions, a soft choice among m candidates.

    Attributes
    ----------
    values : tensor of shape (..., n, d), or (..., n) for a sorted list
        The mean of the candidates under `weights`.
    log_weights : tensor of shape (..., n, m)
        The logarithms of `weights`, for a loss such as the cross-entropy.
    marginal_error : tensor of shape (...)
        That of the plan behind the weights.
    """

    values: Tensor
    log_weights: Tensor = field(repr=False)
    marginal_error: Tensor

    @property
    def weights(self) -> Tensor:
        """Each row sums to 1."""
        return self.log_weights.exp()

    @property
    def indices(self) -> Tensor:
        """The candidate of most weight in each row."""
        return self.log_weights.argmax(-1)

    @property
    def is_one_to_one(self) -> Tensor:
        """Whether `indices` names no candidate twice. Too few layers, or a tie, can break this."""
        return (self.indices.sort(-1).values.diff(dim=-1) > 0).all(-1)


def marginal_error(plan: Tensor, a: Tensor, b: Tensor) -> Tensor:
    errors = torch.cat([plan.sum(-1) - a, plan.sum(-2) - b], dim=-1)
    return errors.abs().sum(-1) / a.sum(-1)

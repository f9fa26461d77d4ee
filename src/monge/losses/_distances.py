"""The named costs as matrices that autograd can follow."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from monge._base.checks import check_choice
from monge.losses._arguments import as_tensor

TensorCost = str | Callable[[Tensor, Tensor], Tensor]

_MOST_WITHOUT_PRODUCT = 16  # coordinates


def cost_matrix(x: Tensor, y: Tensor, cost: TensorCost) -> Tensor:
    """The (..., n, m) costs. Their gradient is finite where points coincide."""
    if callable(cost):
        matrix = as_tensor(cost(x, y), "the result of cost")
        if matrix.shape[-2:] != (x.shape[-2], y.shape[-2]):
            raise ValueError(
                f"cost must return a tensor of shape (..., {x.shape[-2]}, {y.shape[-2]}), "
                f"but returned shape {tuple(matrix.shape)}"
            )
        return matrix
    check_choice(cost, "cost", ("sqeuclidean", "euclidean", "cityblock", "cosine"))
    if cost == "cityblock":
        return torch.cdist(x, y, p=1)
    if cost == "cosine":
        return 1 - unit_vectors(x) @ unit_vectors(y).mT
    if cost == "euclidean" and x.shape[-1] <= _MOST_WITHOUT_PRODUCT:
        return torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist")
    # Taken from a point of the data, the products lose no digits to a distant origin.
    centre = x.detach().mean(-2, keepdim=True)
    x, y = x - centre, y - centre
    if cost == "euclidean":
        return torch.cdist(x, y)
    lengths = x.square().sum(-1)[..., :, None] + y.square().sum(-1)[..., None, :]
    return lengths.sub_(x @ y.mT, alpha=2).clamp_min(0)


def unit_vectors(points: Tensor) -> Tensor:
    """A zero vector has no direction and gives NaN, which the engine then refuses."""
    return points / torch.linalg.vector_norm(points, dim=-1, keepdim=True)

"""Checked problems, as tensors with common batch dimensions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from monge.layers._tensors import as_tensor
from monge.transport import InfeasibleError

Cost = str | Callable[[Tensor, Tensor], Tensor] | Tensor

_MATRICES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "euclidean": lambda x, y: torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist"),
    "cityblock": lambda x, y: torch.cdist(x, y, p=1),
    "cosine": lambda x, y: 1 - (x / x.norm(dim=-1)[..., None]) @ (y / y.norm(dim=-1)[..., None]).mT,
}


@dataclass(frozen=True, eq=False, slots=True)
class Inputs:
    """`matrix` is None for squared distance. `dtype` is the one that results are given in."""

    x: Tensor
    y: Tensor
    a: Tensor
    b: Tensor
    matrix: Tensor | None
    dtype: torch.dtype


def checked_inputs(x: Any, y: Any, a: Any, b: Any, cost: Cost, like: Tensor) -> Inputs:
    """The problem in the type and on the device of `like`."""
    x, y = _points(x, "x"), _points(y, "y")
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"x has {x.shape[-1]} coordinates but y has {y.shape[-1]}")
    n, m = x.shape[-2], y.shape[-2]
    dtype = torch.promote_types(x.dtype, y.dtype)
    a, b = _weights(a, n, "a"), _weights(b, m, "b")
    rounding = max(1e-12, *(100 * torch.finfo(w.dtype).eps for w in (a, b, like)))
    matrix = _matrix(x.to(like), y.to(like), cost)
    batches = {"x": x.shape[:-2], "y": y.shape[:-2], "a": a.shape[:-1], "b": b.shape[:-1]}
    if matrix is not None:
        batches["cost"] = matrix.shape[:-2]
    try:
        batch = torch.broadcast_shapes(*batches.values())
    except RuntimeError:
        shapes = ", ".join(f"{name} {tuple(shape)}" for name, shape in batches.items())
        raise ValueError(f"the batch dimensions do not broadcast: {shapes}") from None
    x, y = (points.to(like).expand(*batch, -1, -1) for points in (x, y))
    a, b = (weights.to(like).expand(*batch, -1) for weights in (a, b))
    if not torch.allclose(a.sum(-1), b.sum(-1), rtol=min(rounding, 1e-2), atol=0):
        raise ValueError("a and b must have equal totals")
    if matrix is not None:
        matrix = matrix.to(like).expand(*batch, n, m)
        usable = matrix.isfinite() & (a[..., None] > 0) & (b[..., None, :] > 0)
        if (usable.any(-1) != (a > 0)).any() or (usable.any(-2) != (b > 0)).any():
            raise InfeasibleError("cost bars every pair of a point that has mass")
    return Inputs(x, y, a, b, matrix, dtype)


def sorting_problem(values: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The checked lists, the same stretched onto an even grid in (0, 1), and that grid."""
    lists = as_tensor(values, "values")
    if lists.ndim == 0 or lists.numel() == 0:
        raise ValueError(f"values must have shape (..., n) with n > 0, not {tuple(lists.shape)}")
    n = lists.shape[-1]
    wide = lists.to(torch.promote_types(lists.dtype, torch.float32))
    # Halves, because the span of finite values can overflow.
    heights = wide / 2 - wide.amin(-1, keepdim=True) / 2
    span = heights.amax(-1, keepdim=True)
    stretched = (0.5 + (n - 1) * (heights / span.where(span > 0, 1))) / n
    grid = (torch.arange(n).to(wide) + 0.5) / n
    return lists, stretched[..., None], grid[:, None]


def _points(points: Any, name: str) -> Tensor:
    tensor = as_tensor(points, name)
    if tensor.ndim == 0 or tensor.numel() == 0:
        raise ValueError(f"{name} must have shape (..., n, d) or (n,), not {tuple(tensor.shape)}")
    return tensor[:, None] if tensor.ndim == 1 else tensor


def _weights(weights: Any, size: int, name: str) -> Tensor:
    if weights is None:
        return torch.full((size,), 1 / size, dtype=torch.float64)
    tensor = as_tensor(weights, name)
    if tensor.shape[-1:] != (size,):
        raise ValueError(f"{name} must have shape (..., {size}), not {tuple(tensor.shape)}")
    if (tensor < 0).any() or (tensor.sum(-1) == 0).any():
        raise ValueError(f"{name} must be non-negative, with a positive total")
    return tensor


def _matrix(x: Tensor, y: Tensor, cost: Cost) -> Tensor | None:
    if isinstance(cost, str):
        if cost == "sqeuclidean":
            return None
        if cost not in _MATRICES:
            names = ", ".join(["sqeuclidean", *_MATRICES])
            raise ValueError(f"cost must be a function, a matrix or one of {names}, not {cost!r}")
        if cost == "cosine" and not (x.any(-1).all() and y.any(-1).all()):
            raise ValueError("x or y has a zero vector, for which the cosine cost is undefined")
        cost = _MATRICES[cost]
    matrix = as_tensor(cost(x, y) if callable(cost) else cost, "cost", allow_infinity=True)
    n, m = x.shape[-2], y.shape[-2]
    if matrix.shape[-2:] != (n, m):
        raise ValueError(f"cost must have shape (..., {n}, {m}), not {tuple(matrix.shape)}")
    return matrix

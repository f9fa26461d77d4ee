"""Check the types and shapes of arguments, in ways that `torch.compile` can trace.

Their values are checked by the engine, inside the operators.
"""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from monge._base.checks import as_count
from monge.transport._device import solves_in_place


def as_tensor(value: Any, name: str) -> Tensor:
    """Float32 or float64 on the CPU or a GPU, which is `value` itself if it already is so."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(value).__name__}")
    if value.is_complex() or value.layout != torch.strided:
        raise TypeError(f"{name} must be a dense tensor of real numbers")
    single = value.is_floating_point() and value.dtype != torch.float64
    placed = value if solves_in_place(value.device) else value.cpu()
    return placed.to(torch.float32 if single else torch.float64)


def as_clouds(x: Any, y: Any, a: Any, b: Any) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Points of one dimension and type, and their weights."""
    source, target = _as_points(x, "x"), _as_points(y, "y")
    if source.shape[-1] != target.shape[-1]:
        raise ValueError(f"x has {source.shape[-1]} coordinates but y has {target.shape[-1]}")
    # As in PyTorch's own arithmetic, integers take the type of the floats that they meet.
    if x.is_floating_point() != y.is_floating_point():
        dtype = source.dtype if x.is_floating_point() else target.dtype
    else:
        dtype = torch.promote_types(source.dtype, target.dtype)
    n, m = source.shape[-2], target.shape[-2]
    weights = as_weights(a, n, "a", source.device), as_weights(b, m, "b", source.device)
    return source.to(dtype), target.to(source.device, dtype), *weights


def as_weights(weights: Any, size: int, name: str, device: torch.device) -> Tensor:
    if weights is None:
        return torch.ones(size, dtype=torch.float64, device=device) / size
    tensor = as_tensor(weights, name)
    if tensor.ndim == 0 or tensor.shape[-1] != size:
        raise ValueError(f"{name} must have shape (..., {size}), not {tuple(tensor.shape)}")
    return tensor.to(device)


def as_options(
    epsilon: Any, rho: Any, tol: Any, threads: Any
) -> tuple[float, list[float], float | None, int | None]:
    """The engine's options, with `rho` as a pair in which infinity is a hard marginal."""
    sides = rho if isinstance(rho, (tuple, list)) else [math.inf if rho is None else rho] * 2
    if len(sides) != 2:
        raise ValueError(f"rho must be a number or a pair, not {len(sides)} numbers")
    return (
        as_float(epsilon, "epsilon"),
        [as_float(side, "rho") for side in sides],
        None if tol is None else as_float(tol, "tol"),
        None if threads is None else as_count(threads, "threads"),
    )


def as_float(value: Any, name: str) -> float:
    if isinstance(value, Tensor) and value.ndim == 0:
        if value.requires_grad:
            raise ValueError(f"the loss has no gradient in {name}; pass {name}.detach()")
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def _as_points(points: Any, name: str) -> Tensor:
    tensor = as_tensor(points, name)
    if tensor.ndim == 1:
        tensor = tensor[:, None]
    if tensor.ndim == 0 or tensor.shape[-1] == 0 or tensor.shape[-2] == 0:
        raise ValueError(
            f"{name} must have shape (..., n, d) or (n,) and some points, not {tuple(points.shape)}"
        )
    return tensor

"""Users' arrays as checked tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from monge._base.checks import as_floats


def as_tensor(values: Any, name: str, *, allow_infinity: bool = False) -> Tensor:
    """A floating-point tensor without NaN or infinity."""
    if not isinstance(values, Tensor):
        values = torch.tensor(as_floats(values, name))
    if values.is_complex():
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}")
    if not (values > -torch.inf if allow_infinity else values.isfinite()).all():
        raise ValueError(f"{name} contains NaN or {'minus ' * allow_infinity}infinity")
    return values if values.is_floating_point() else values.double()

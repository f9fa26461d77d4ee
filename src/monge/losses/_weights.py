"""Gradients in the weights, for arrays and tensors alike. The last axis holds the points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor


def from_potentials(
    potentials: Sequence[Any], weights: Sequence[Any], epsilon: float, rho: Sequence[float]
) -> list[Any]:
    """The dual objective's gradients in a and b, with the potentials held fixed."""
    f, g = (
        (potential if price == math.inf else -(price + epsilon) * _expm1(-potential / price))
        + epsilon * (other.sum(-1)[..., None] - 1)
        for potential, price, other in zip(potentials, rho, weights[::-1], strict=True)
    )
    return evenly_split(f, g, *weights) if min(rho) == math.inf else [f, g]


def evenly_split(f: Any, g: Any, a: Any, b: Any) -> list[Any]:
    """Fix the constant that a balanced problem leaves free, so that <a, f> = <b, g>."""
    shift = (((b * g).sum(-1) - (a * f).sum(-1)) / (a.sum(-1) + b.sum(-1)))[..., None]
    return [f + shift, g - shift]


def _expm1(values: Any) -> Any:
    return values.expm1() if isinstance(values, Tensor) else np.expm1(values)

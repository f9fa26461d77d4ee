"""Input-convex networks (Amos, Xu and Kolter), one for each cloud, stacked on a leading axis.

    z = softplus(x A₀ + b₀),    ψ(x) = ½ |x L|² + b·x + w·softplus(z U + x A₁ + b₁)

ψ is convex because U and w have no negative entry.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import softplus

from monge._base.checks import Floats, as_rows
from monge._base.saving import saved

Stack = dict[str, Tensor]

# Hidden units that start this sharp learn the gaps between clusters in fewer steps.
_SHARPNESS = 2.0


def affine_start(
    roots: Floats, width: int, device: torch.device, rng: np.random.Generator
) -> Stack:
    """Networks whose gradients are nearly x ↦ x L Lᵀ, for each L in `roots`. All else is alike."""
    count, dim = roots.shape[:2]
    shared = {
        "A0": rng.normal(0, _SHARPNESS / math.sqrt(dim), (dim, width)),
        "A1": rng.normal(0, _SHARPNESS / math.sqrt(dim), (dim, width)),
        "b0": rng.normal(0, _SHARPNESS, (1, width)),
        "b1": rng.normal(0, _SHARPNESS, (1, width)),
        "U": rng.uniform(0, 1 / width, (width, width)),
        "w": np.full((1, width), 0.01),
        "b": np.zeros((1, dim)),
    }
    arrays = {name: np.tile(array, (count, 1, 1)) for name, array in shared.items()} | {"L": roots}
    return {
        name: torch.tensor(array, dtype=torch.float32, device=device, requires_grad=True)
        for name, array in arrays.items()
    }


def potential(stack: Stack, points: Tensor) -> Tensor:
    """ψ of each network at points (n, d), or at its own points (networks, n, d)."""
    points, _, second = _layers(stack, points)
    quadratic = 0.5 * torch.bmm(points, stack["L"]).square() + stack["b"] * points
    return quadratic.sum(dim=-1) + (stack["w"] * softplus(second)).sum(dim=-1)


def gradient(stack: Stack, points: Tensor) -> Tensor:
    """∇ψ written out, so that training it needs no second derivatives from autograd."""
    points, first, second = _layers(stack, points)
    outer = stack["w"] * second.sigmoid()
    inner = first.sigmoid() * torch.bmm(outer, stack["U"].mT)
    affine = torch.baddbmm(stack["b"], torch.bmm(points, stack["L"]), stack["L"].mT)
    return affine.baddbmm(outer, stack["A1"].mT).baddbmm(inner, stack["A0"].mT)


def _layers(stack: Stack, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    points = points.expand(len(stack["L"]), -1, -1)
    first = torch.baddbmm(stack["b0"], points, stack["A0"])
    second = torch.baddbmm(stack["b1"], points, stack["A1"]).baddbmm(softplus(first), stack["U"])
    return points, first, second


def keep_convex(stack: Stack) -> None:
    with torch.no_grad():
        stack["U"].clamp_(min=0)
        stack["w"].clamp_(min=0)


@saved("neural.ConvexMap")
@dataclass(frozen=True, eq=False, repr=False)
class ConvexMap:
    """A map from the standard Gaussian onto one cloud: x ↦ mean + scale ∇ψ(x), with ψ convex.

    Attributes
    ----------
    mean, scale : arrays of shape (d,)
        In the cloud's units. The entries of `scale` are equal unless channels were standardised.
    weights : dict of arrays
        The network ψ.
    feature_names : tuple of str, or None
    """

    mean: Floats
    scale: Floats
    weights: dict[str, Floats]
    feature_names: tuple[str, ...] | None = None

    def __call__(self, points: ArrayLike) -> Floats:
        """Where reference points of shape (n, d) go, in the cloud's units."""
        reference = as_rows(points, "points", len(self.mean))
        stack = stack_maps([self], torch.device("cpu"), torch.float64)
        images = gradient(stack, torch.tensor(reference, dtype=torch.float64))[0]
        return self.mean + self.scale * images.numpy()

    def __repr__(self) -> str:
        return f"ConvexMap(in {len(self.mean)} dimensions)"


def stack_maps(maps: Sequence[ConvexMap], device: torch.device, dtype: torch.dtype) -> Stack:
    return {
        name: torch.tensor(
            np.array([one.weights[name] for one in maps]), dtype=dtype, device=device
        )
        for name in maps[0].weights
    }

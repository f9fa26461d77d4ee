"""Clouds whose optimal map from the standard Gaussian is known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from monge._base.checks import Floats


@dataclass(frozen=True, eq=False)
class KnownMap:
    """T(x) = Ax + b + 2 Σ_j u_j sigmoid(4 (u_j·x − τ_j)), the gradient of a convex function."""

    matrix: Floats
    shift: Floats
    directions: Floats
    thresholds: Floats

    @classmethod
    def draw(cls, dim: int, rng: np.random.Generator) -> KnownMap:
        axes = np.linalg.qr(rng.standard_normal((dim, dim)))[0]
        directions = rng.standard_normal((3, dim))
        return cls(
            axes * rng.uniform(0.3, 1.0, dim) @ axes.T,
            rng.standard_normal(dim),
            directions / np.linalg.norm(directions, axis=1, keepdims=True),
            rng.standard_normal(3),
        )

    def __call__(self, points: Floats) -> Floats:
        steps = expit(4 * (points @ self.directions.T - self.thresholds))
        return points @ self.matrix + self.shift + 2 * steps @ self.directions

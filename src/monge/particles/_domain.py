"""The space that particles move in, and what happens at its walls."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import Floats, as_floats, check_choice
from monge._base.machine import require_memory
from monge.transport import solve, solve_matrix
from monge.transport._solution import Solution

_RULES = ("reflect", "clip", "periodic")


class Domain:
    def __init__(self, bounds: Any, boundary: str, points: Floats) -> None:
        check_choice(boundary, "boundary", _RULES)
        self.rule, self.periodic = boundary, boundary == "periodic"
        try:
            self.low, self.high = (
                np.broadcast_to(as_floats(wall, "bounds"), points.shape[1])
                for wall in ((-np.inf, np.inf) if bounds is None else bounds)
            )
        except (TypeError, ValueError):
            raise ValueError(
                "bounds must be (low, high), each a number or one for each coordinate"
            ) from None
        self.sizes = self.high - self.low
        if not (self.sizes > 0).all() or (self.periodic and np.isinf(self.sizes).any()):
            raise ValueError("bounds must have low below high, and be finite if periodic")
        if not self.periodic and ((points < self.low) | (points > self.high)).any():
            raise ValueError("some particles lie outside bounds")

    def confine(self, points: Floats) -> Floats:
        if self.periodic:
            return self.low + (points - self.low) % self.sizes
        inside = points.clip(self.low, self.high)
        if self.rule == "clip":
            return inside
        excess = points - inside
        # To the far wall and back is a whole period.
        depth = np.abs(excess) % (2 * self.sizes)
        return inside - np.sign(excess) * np.minimum(depth, 2 * self.sizes - depth)

    def shortest(self, moves: Floats) -> Floats:
        return moves - self.sizes * np.round(moves / self.sizes) if self.periodic else moves

    def match(self, x: Floats, y: Floats, a: Floats | None, b: Floats | None) -> Solution:
        if not self.periodic:
            return solve(x, y, a, b)
        require_memory(24.0 * len(x) * len(y), "matching in a periodic box", "use fewer particles")
        return solve_matrix(np.array([np.square(self.shortest(y - p)).sum(1) for p in x]), a, b)

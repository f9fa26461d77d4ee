"""Anderson acceleration in which each problem of a batch decides for itself, on the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_DEPTH = 10


class Iterate(NamedTuple):
    g: Tensor
    next_g: Tensor
    residual: Tensor
    dual: Tensor


class Anderson:
    """A step stands if it raises the dual or cuts the residual.

    A problem rests once its residual is within `tol`, or has not fallen by a tenth in `patience`
    steps. `roots` weigh the columns in the least squares.
    """

    def __init__(
        self,
        iterate: Callable[[Tensor], Iterate],
        g: Tensor,
        roots: Tensor,
        tol: float,
        patience: int,
    ) -> None:
        self._iterate, self._roots, self._tol, self._patience = iterate, roots, tol, patience
        self.current = self._previous = iterate(g)
        self._steps = g.new_zeros((2, len(g), _DEPTH, g.shape[-1]))  # of the gap and of the image
        self._best, self._idle = self.current.residual, torch.zeros_like(self.current.residual)
        self._count = 0

    def worst_residual(self) -> float:
        """Among the problems that do not rest. This alone waits for the device."""
        return float(self.current.residual.where(self._moving(), 0).max())

    def advance(self, count: int) -> None:
        for _ in range(count):
            self._step()

    def _moving(self) -> Tensor:
        return (self.current.residual > self._tol) & (self._idle < self._patience)

    def _step(self) -> None:
        current, previous, steps = self.current, self._previous, self._steps
        gap, slot = self._roots * (current.next_g - current.g), self._count % _DEPTH
        steps[0, :, slot] = gap - self._roots * (previous.next_g - previous.g)
        steps[1, :, slot] = current.next_g - previous.next_g
        gram = steps[0] @ steps[0].mT
        gram.diagonal(dim1=1, dim2=2).mul_(1 + 1e-8).add_(1e-100)
        weights = torch.linalg.solve_ex(gram, steps[0] @ gap[..., None])[0].nan_to_num(0, 0, 0)
        trial = self._iterate(current.next_g - (weights.mT @ steps[1])[:, 0])

        better = (trial.dual >= current.dual) | (trial.residual < current.residual.clamp(max=0.01))
        taken = (better | ~weights.any(1)) & self._moving()
        steps *= taken[..., None]
        self._previous, self._count = current, self._count + 1
        self.current = Iterate(
            *(new.where(taken, old) for new, old in zip(trial, current, strict=True))
        )
        gained = self.current.residual < 0.9 * self._best
        self._best = self.current.residual.where(gained, self._best)
        self._idle = (self._idle + 1).masked_fill(gained, 0)

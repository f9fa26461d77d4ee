"""Passes over the cells of two arrays, an axis at a time."""

from __future__ import annotations

import torch
from torch import Tensor

from monge.transport._device.passes import Geometry, block_size


class Grid(Geometry):
    """Squared distance is a sum over the axes, so the sum over all pairs is one sum for each."""

    def __init__(
        self, source: tuple[int, ...], target: tuple[int, ...], a: Tensor, b: Tensor
    ) -> None:
        super().__init__(a, b)
        self._shapes = source, target
        self._squares = [
            (torch.arange(n, device=a.device)[:, None] - torch.arange(m, device=a.device))
            .double()
            .square()
            for n, m in zip(source, target, strict=True)
        ]
        self.scale = sum(size**2 for size in (*source, *target)) / 12

    def softmin(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        logs = [(squares.mT if side else squares) / -epsilon for squares in self._squares]
        return -epsilon * self._log_sums(side, h / epsilon, logs)

    def mean_costs(self, h: Tensor, epsilon: float) -> Tensor:
        logs = [squares / -epsilon for squares in self._squares]
        whole, means = self._log_sums(0, h / epsilon, logs), []
        for axis, squares in enumerate(self._squares):
            weighted = [*logs[:axis], logs[axis] + squares.log(), *logs[axis + 1 :]]
            means.append((self._log_sums(0, h / epsilon, weighted) - whole).exp())
        return torch.stack(means).sum(0)

    def _log_sums(self, side: int, bias: Tensor, kernels: list[Tensor]) -> Tensor:
        sums = bias.view(len(bias), *self._shapes[1 - side])
        for kernel in kernels:  # each turn sums over the first axis, and puts the new one last
            lines = sums.movedim(1, -1)
            height = max(block_size(bias) // kernel.numel(), 1)
            parts = lines.reshape(-1, 1, lines.shape[-1]).split(height)
            sums = torch.cat([(part + kernel).logsumexp(-1) for part in parts])
            sums = sums.view(*lines.shape[:-1], -1)
        return sums.flatten(1)

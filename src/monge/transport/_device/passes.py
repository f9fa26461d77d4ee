"""Passes over all pairs of a batch of problems, a block of rows at a time.

Vectors are float64 with a leading batch axis. For a side's rows, the other side enters through its
scaling h = g + epsilon log b, and a row's weights are the softmax of (h_j - C_ij) / epsilon.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

_BLOCK_ON_GPU, _BLOCK_ON_CPU = 2**25, 2**20
NAMED = ("sqeuclidean", "euclidean", "cityblock", "cosine")  # the costs of `point_geometry`


def block_size(beside: Tensor) -> int:
    """How many numbers a pass may hold at once."""
    return _BLOCK_ON_GPU if beside.is_cuda else _BLOCK_ON_CPU


class Geometry(ABC):
    """`dtype` is that of the work on pairs.

    The true cost of (i, j) is this one plus `offsets[0][i] + offsets[1][j]`.
    """

    dtype = torch.float64
    scale: float  # of the differences between costs

    def __init__(self, a: Tensor, b: Tensor) -> None:
        self.sizes = a.shape[-1], b.shape[-1]
        self.offsets = torch.zeros_like(a), torch.zeros_like(b)

    def drowns_in(self, epsilon: float) -> bool:
        """Whether a softmin's rounding would hide the costs. The compiled engine allows for it."""
        return 0 < self.scale < 1e-8 * epsilon

    @abstractmethod
    def softmin(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        """-epsilon log Σ_j exp((h_j - C_ij) / epsilon)."""

    @abstractmethod
    def mean_costs(self, h: Tensor, epsilon: float) -> Tensor:
        """Each row's weighted mean of its costs."""


class Pairs(Geometry):
    """A geometry whose passes visit every pair."""

    _held_per_pair = 1

    @abstractmethod
    def _costs(self, side: int, rows: slice) -> Tensor: ...

    def softmin(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        top = h.amax(-1, keepdim=True)
        sums = self._by_block(side, h - top, epsilon, lambda scores, _: scores.logsumexp(-1))
        return -epsilon * sums - top

    def mean_costs(self, h: Tensor, epsilon: float) -> Tensor:
        return self._means(0, h, epsilon, lambda rows: self._costs(0, rows)[..., None])[..., 0]

    def _means(
        self, side: int, h: Tensor, epsilon: float, values: Callable[[slice], Tensor]
    ) -> Tensor:
        """The weighted mean of vectors that differ by pair. A barred pair adds nothing."""

        def reduce(scores: Tensor, rows: slice) -> Tensor:
            weights = scores.softmax(-1)[..., None]
            return torch.where(weights > 0, weights * values(rows), 0).sum(-2)

        return self._by_block(side, h, epsilon, reduce)

    def _scores(self, side: int, rows: slice, bias: Tensor, epsilon: float) -> Tensor:
        return torch.sub(bias, self._costs(side, rows), alpha=1 / epsilon)

    def _by_block(
        self, side: int, h: Tensor, epsilon: float, reduce: Callable[[Tensor, slice], Tensor]
    ) -> Tensor:
        bias, result = (h / epsilon).to(self.dtype)[:, None], None
        for rows in self._blocks(side, h):
            part = reduce(self._scores(side, rows, bias, epsilon), rows)
            if result is None:
                result = h.new_empty((len(h), self.sizes[side], *part.shape[2:]))
            result[:, rows] = part
        return torch.as_tensor(result, device=h.device)

    def _blocks(self, side: int, h: Tensor) -> Iterator[slice]:
        height = max(block_size(h) // (h.numel() * self._held_per_pair), 1)
        return (slice(start, start + height) for start in range(0, self.sizes[side], height))


class Matrix(Pairs):
    """One matrix for each problem, or one for all."""

    def __init__(self, cost: Tensor, a: Tensor, b: Tensor) -> None:
        super().__init__(a, b)
        self._matrices = cost, cost.mT
        sample = cost[:, :: -(-self.sizes[0] // 64), :: -(-self.sizes[1] // 64)].double()
        finite = sample[sample.isfinite()]
        self.scale = float(finite.std(correction=0)) if len(finite) else 0.0

    def _costs(self, side: int, rows: slice) -> Tensor:
        return self._matrices[side][:, rows].to(self.dtype)


class Points(Pairs):
    def __init__(self, x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> None:
        super().__init__(a, b)
        self.weights = a / a.sum(-1, keepdim=True), b / b.sum(-1, keepdim=True)
        centers = self.weights[0][:, None] @ x, self.weights[1][:, None] @ y
        self.centered, self.gap = (x - centers[0], y - centers[1]), centers[0] - centers[1]
        self.norms = [side.square().sum(-1) for side in self.centered]
        self.scale = float(
            (
                (self.weights[0] * self.norms[0]).sum(-1)
                + (self.weights[1] * self.norms[1]).sum(-1)
            ).max()
        )

    @abstractmethod
    def mean_pulls(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        """Each row's weighted mean of the cost's gradient in its own point."""


class Lengths(Points):
    """A power of the Euclidean or the city-block distance, from differences of coordinates.

    The losses ask for the pulls of the first power alone.
    """

    def __init__(
        self, x: Tensor, y: Tensor, a: Tensor, b: Tensor, p: int, power: float = 1
    ) -> None:
        super().__init__(x, y, a, b)
        origin = self.weights[0][:, None] @ x
        self._points, self._p, self._power = (x - origin, y - origin), p, power
        self._held_per_pair, self.scale = x.shape[-1], self.scale ** (power / 2)

    def _gaps(self, side: int, rows: slice) -> Tensor:
        own, other = self._points[side][:, rows], self._points[1 - side]
        return own.to(self.dtype)[:, :, None] - other.to(self.dtype)[:, None]

    def _costs(self, side: int, rows: slice) -> Tensor:
        return torch.linalg.vector_norm(self._gaps(side, rows), self._p, dim=-1).pow_(self._power)

    def mean_pulls(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        return self._means(side, h, epsilon, lambda rows: slopes(self._gaps(side, rows), self._p))


class Squares(Points):
    """Squared distance, as u_i + v_j - 2 x_i·y_j with each cloud centred on its own mean."""

    def __init__(self, x: Tensor, y: Tensor, a: Tensor, b: Tensor, balanced: bool) -> None:
        super().__init__(x, y, a, b)
        along = [2 * (side * self.gap).sum(-1) for side in self.centered]
        apart, self._terms = (along[0] + self.gap.square().sum(-1), -along[1]), self.norms
        if balanced:  # the distance between the clouds then changes no plan, and only costs digits
            self.offsets = apart
        else:
            self._terms = [norms + part for norms, part in zip(self.norms, apart, strict=True)]
        self._use_kernels = os.environ.get("MONGE_TRITON") == "1"

    def _costs(self, side: int, rows: slice) -> Tensor:
        products = self.centered[side][:, rows] @ self.centered[1 - side].mT
        return self._terms[side][:, rows, None] + self._terms[1 - side][:, None] - 2 * products

    def _scores(self, side: int, rows: slice, bias: Tensor, epsilon: float) -> Tensor:
        own, other = self.centered[side][:, rows], self.centered[1 - side]
        return torch.baddbmm(bias, own.to(self.dtype), other.to(self.dtype).mT, alpha=2 / epsilon)

    def softmin(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        h = h - self._terms[1 - side]
        if not self._use_kernels:
            return self._terms[side] + super().softmin(side, h, epsilon)
        from monge.transport._device.kernels import log_sums

        top = h.amax(-1, keepdim=True)
        return self._terms[side] - epsilon * log_sums(*self._scaled(side, h - top, epsilon)) - top

    def mean_costs(self, h: Tensor, epsilon: float) -> Tensor:
        x, y = self.centered
        means = self._apply(0, h, epsilon, torch.cat([y, self._terms[1][..., None]], -1))
        return self._terms[0] + means[..., -1] - 2 * (x * means[..., :-1]).sum(-1)

    def mean_pulls(self, side: int, h: Tensor, epsilon: float) -> Tensor:
        partners = self._apply(side, h, epsilon, self.centered[1 - side])
        return 2 * (self.centered[side] - partners + (1 - 2 * side) * self.gap)

    def _apply(self, side: int, h: Tensor, epsilon: float, values: Tensor) -> Tensor:
        h, values = h - self._terms[1 - side], values.to(self.dtype)
        h = h - h.amax(-1, keepdim=True)
        if not self._use_kernels:
            return self._by_block(side, h, epsilon, lambda scores, _: scores.softmax(-1) @ values)
        from monge.transport._device.kernels import row_means

        return row_means(*self._scaled(side, h, epsilon), values)

    def _scaled(self, side: int, h: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
        own, other = 2 / epsilon * self.centered[side], self.centered[1 - side]
        return own.to(self.dtype), other.to(self.dtype), (h / epsilon).to(self.dtype)


def slopes(gaps: Tensor, p: int) -> Tensor:
    """The gradient of a length, which is taken as 0 at 0."""
    if p == 1:
        return gaps.sign()
    lengths = torch.linalg.vector_norm(gaps, dim=-1, keepdim=True)
    return gaps / torch.where(lengths > 0, lengths, 1)


def point_geometry(x: Tensor, y: Tensor, a: Tensor, b: Tensor, cost: str, balanced: bool) -> Points:
    """For the cosine cost, the points must be `on_sphere`."""
    if cost in ("sqeuclidean", "cosine"):
        return Squares(x, y, a, b, balanced)
    return Lengths(x, y, a, b, {"cityblock": 1, "euclidean": 2}[cost])


def on_sphere(points: Tensor) -> Tensor:
    """Scaled so that squared distance is the cosine cost."""
    return slopes(points, 2) * 0.5**0.5

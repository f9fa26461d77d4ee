"""The two samples, and the standard units in which a bridge between them is learned."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from monge._base.checks import Floats, as_finite, as_number
from monge._base.saving import saved
from monge.neural._columns import check_names, column_names
from monge.transport import Cloud

Sampler = Callable[[int, np.random.Generator], ArrayLike]
Sample = ArrayLike | Cloud | Sampler

_PILOT_SIZE = 4096


def as_batch(values: Any, name: str) -> Floats:
    """Finite vectors or images, one a row."""
    if isinstance(values, Tensor):
        values = values.numpy(force=True)
    array = as_finite(values.points if isinstance(values, Cloud) else values, name)
    if not 1 <= array.ndim <= 4 or array.size == 0:
        raise ValueError(
            f"{name} must hold vectors (n, d), or images (n, height, width) or"
            f" (n, channels, height, width), but its shape is {array.shape}"
        )
    return array


class Side:
    """A source or a target. `points` are all its points, or a pilot draw from a sampler."""

    def __init__(self, sample: Sample, name: str, rng: np.random.Generator) -> None:
        self.name, self.names = name, column_names(sample)
        self._sampler = sample if callable(sample) else None
        self.points = as_batch(sample(_PILOT_SIZE, rng) if callable(sample) else sample, name)
        self.weights = sample.weights if isinstance(sample, Cloud) else np.ones(len(self.points))
        self._totals = self.weights.cumsum()
        effective_size = self._totals[-1] ** 2 / np.sum(self.weights**2)
        self.size = math.inf if self._sampler else float(effective_size)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        if self._sampler is None:
            # One row from each of n equal shares of the mass: less noise than independent rows.
            levels = (rng.permutation(n) + rng.random(n)) / n * self._totals[-1]
            return self.points[self._totals[:-1].searchsorted(levels, side="right")]
        batch, shape = as_batch(self._sampler(n, rng), self.name), (n, *self.points.shape[1:])
        if batch.shape != shape:
            raise ValueError(f"{self.name}({n}, rng) returned shape {batch.shape}, not {shape}")
        return batch

    def moments(self) -> tuple[Floats, float]:
        """The mean, and the mean variance of a coordinate."""
        rows = self.points.reshape(len(self.points), -1)
        # Measured from one of the points, a constant sample has a variance of exactly zero.
        offsets = np.subtract(rows, rows[0], dtype=np.float64)
        mean = np.average(offsets, axis=0, weights=self.weights)
        with np.errstate(over="ignore"):
            variance = np.average(np.square(offsets - mean).mean(axis=1), weights=self.weights)
        if not math.isfinite(variance):
            raise ValueError(f"{self.name} is too large to compute with")
        return mean + rows[0], float(variance)


@saved("neural.BridgeFrame")
@dataclass(frozen=True, eq=False)
class Frame:
    """Standard units: an origin that moves from `start` to `end`, and one scale for all axes.

    Neither changes the plan.
    """

    shape: tuple[int, ...]
    names: tuple[str, ...] | None
    start: Floats
    end: Floats
    scale: float
    diffusion: float

    @classmethod
    def around(cls, source: Side, target: Side, diffusion: float | str, *, moving: bool) -> Self:
        shape, other = source.points.shape[1:], target.points.shape[1:]
        if shape != other:
            raise ValueError(f"source has points of shape {shape}, but target has {other}")
        check_names(target.names, source.names, "target", "the source")
        (start, first), (end, second) = source.moments(), target.moments()
        variance = (first + second) / 2
        if variance == 0:
            raise ValueError("source and target are each a single point, so they have no scale")
        if isinstance(diffusion, str) and diffusion != "scale":
            raise ValueError(f"diffusion must be 'scale' or a number, not {diffusion!r}")
        noise = variance if diffusion == "scale" else as_number(diffusion, "diffusion", at_least=0)
        if len(shape) > 1:
            # A convolution should see the same grey as the same number at every pixel.
            pixels = shape[-2] * shape[-1]
            start, end = (m.reshape(-1, pixels).mean(axis=1).repeat(pixels) for m in (start, end))
        if not moving:
            start = end = (start + end) / 2
        return cls(shape, source.names, start, end, math.sqrt(variance), noise)

    @property
    def noise(self) -> float:
        """The diffusion in standard units."""
        return self.diffusion / self.scale**2

    @property
    def network_shape(self) -> tuple[int, ...]:
        """(d,) for vectors, and (channels, height, width) for images."""
        return (1, *self.shape) if len(self.shape) in (0, 2) else self.shape

    def origin(self, t: float | Floats) -> Floats:
        return self.start + np.multiply.outer(t, self.end - self.start)

    def enter(self, points: Floats, t: float, device: torch.device) -> Tensor:
        """Points at time t in standard units, as flat float32 rows."""
        rows = (points.reshape(len(points), -1) - self.origin(t)) / self.scale
        return torch.as_tensor(rows, dtype=torch.float32, device=device)

    def leave(self, rows: Tensor, t: float | Floats) -> Floats:
        return rows.numpy(force=True).astype(np.float64) * self.scale + self.origin(t)

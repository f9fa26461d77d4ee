"""ENOT's own networks.

Every one starts as the zero function: the first paths are plain Brownian motion.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from monge._base.saving import saved

Layer = TypeVar("Layer", bound=nn.Module)

_TIME_TERMS = 4
_COARSEST_SIDE = 8
_FIRST_GAIN = 2.0


@saved("neural.VectorDrift", "slopes first clock second last")
class VectorDrift(nn.Module):
    """A linear map that changes with time, plus a perceptron."""

    def __init__(self, dim: int, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.slopes = nn.Parameter(torch.zeros(_TIME_TERMS, dim, dim))
        self.first = _layer(nn.Linear, rng, dim, width, gain=_FIRST_GAIN)
        self.clock = _layer(nn.Linear, rng, _TIME_TERMS, 2 * width, gain=0.5)
        self.second = _layer(nn.Linear, rng, width, width)
        self.last = _layer(nn.Linear, rng, width, dim, gain=0)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        terms = _time_terms(t)
        linear = (terms[:, :, None] * x[:, None]).flatten(1) @ self.slopes.flatten(0, 1)
        shift, gate = self.clock(terms).chunk(2, dim=1)
        hidden = functional.silu(self.second(functional.silu(self.first(x) + shift)))
        return linear / math.sqrt(x.shape[1]) + self.last(hidden * (1 + gate))

    def at(self, times: Tensor) -> list[Callable[[Tensor], Tensor]]:
        """The network at each of some times, with the time folded into the weights.

        A step of a small batch costs mostly calls, and this leaves a quarter of them.
        """
        terms = _time_terms(times)
        slopes = torch.tensordot(terms / math.sqrt(self.slopes.shape[1]), self.slopes, 1)
        shifts, gates = self.clock(terms).chunk(2, dim=1)
        lasts = (1 + gates)[:, :, None] * self.last.weight.T
        first, second = self.first.weight.T, self.second.weight.T
        second_bias, last_bias = self.second.bias, self.last.bias

        def field(slope: Tensor, shift: Tensor, last: Tensor, x: Tensor) -> Tensor:
            hidden = functional.silu(torch.addmm(shift, x, first))
            hidden = functional.silu(torch.addmm(second_bias, hidden, second))
            return torch.addmm(last_bias, hidden, last).addmm_(x, slope)

        folded = zip(slopes, shifts + self.first.bias, lasts, strict=True)
        return [partial(field, *weights) for weights in folded]


@saved("neural.VectorPotential", "form layers")
class VectorPotential(nn.Module):
    """A quadratic form plus a perceptron."""

    def __init__(self, dim: int, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.form = _layer(nn.Linear, rng, dim, dim, gain=0)
        self.layers = nn.Sequential(
            _layer(nn.Linear, rng, dim, width, gain=_FIRST_GAIN),
            nn.SiLU(),
            _layer(nn.Linear, rng, width, width),
            nn.SiLU(),
            _layer(nn.Linear, rng, width, 1, gain=0),
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.form(x) * x).sum(dim=1) / math.sqrt(x.shape[1]) + self.layers(x)[:, 0]


@saved("neural.ImageDrift", "bypass first clock down up dense mix last")
class ImageDrift(nn.Module):
    """A U-Net on blocks of 2 × 2 pixels, with a dense layer at the bottom and a linear bypass."""

    def __init__(self, shape: tuple[int, ...], width: int, rng: np.random.Generator) -> None:
        super().__init__()
        blocks, (channels, coarsest) = 4 * shape[0], _pyramid(shape, width)
        self.bypass = _convolution(rng, blocks, blocks, gain=0)
        self.first = _convolution(rng, blocks, width)
        self.clock = _layer(nn.Linear, rng, _TIME_TERMS, 2 * width + blocks, gain=0.5)
        pairs = list(pairwise(channels))
        self.down = nn.ModuleList(_convolution(rng, fine, coarse, 2) for fine, coarse in pairs)
        self.up = nn.ModuleList(_convolution(rng, coarse, fine) for fine, coarse in pairs[::-1])
        self.dense = nn.Sequential(
            _layer(nn.Linear, rng, coarsest, 8 * width),
            nn.SiLU(),
            _layer(nn.Linear, rng, 8 * width, coarsest, gain=0.5),
        )
        self.mix = _convolution(rng, width, width)
        self.last = _convolution(rng, width, blocks, gain=0)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        blocks, width = _blocks(x), self.first.out_channels
        clock = self.clock(_time_terms(t))[:, :, None, None]
        shift, gate, bypass_gate = clock.split([width, width, blocks.shape[1]], dim=1)
        levels = [functional.silu(self.first(blocks) + shift)]
        for down in self.down:
            levels.append(functional.silu(down(levels[-1])))
        hidden = levels.pop()
        hidden = hidden + self.dense(hidden.flatten(1)).view(hidden.shape)
        for up in self.up:
            finer = levels.pop()
            hidden = finer + functional.interpolate(functional.silu(up(hidden)), finer.shape[2:])
        hidden = functional.silu(self.mix(hidden)) * (1 + gate)
        outputs = self.last(hidden) + self.bypass(blocks) * (1 + bypass_gate)
        return functional.pixel_shuffle(outputs, 2)[:, :, : x.shape[2], : x.shape[3]]


@saved("neural.ImagePotential", "first patches whole")
class ImagePotential(nn.Module):
    """A sum of scores for patches, plus a score for the whole image."""

    def __init__(self, shape: tuple[int, ...], width: int, rng: np.random.Generator) -> None:
        super().__init__()
        channels, coarsest = _pyramid(shape, width)
        self.first = _convolution(rng, 4 * shape[0], width)
        self.patches = _layer(nn.Linear, rng, width, 1, gain=0)
        self.whole = nn.Sequential()
        for fine, coarse in pairwise(channels):
            self.whole.extend([_convolution(rng, fine, coarse, 2), nn.SiLU()])
        self.whole.extend([nn.Flatten(), _layer(nn.Linear, rng, coarsest, 8 * width), nn.SiLU()])
        self.whole.append(_layer(nn.Linear, rng, 8 * width, 1, gain=0))

    def forward(self, x: Tensor) -> Tensor:
        features = functional.silu(self.first(_blocks(x)))
        # The energy that the potential must balance grows with the number of pixels.
        whole = self.whole(features) * math.sqrt(x[0].numel())
        return (self.patches(features.sum(dim=(2, 3))) + whole)[:, 0]


def _time_terms(t: Tensor) -> Tensor:
    """Chebyshev polynomials of √(1 - t), since drifts change fastest at the end."""
    angles = (2 * (1 - t).sqrt() - 1).acos()
    return torch.outer(angles, torch.arange(_TIME_TERMS, device=t.device)).cos()


def _blocks(images: Tensor) -> Tensor:
    even = functional.pad(images, (0, images.shape[3] % 2, 0, images.shape[2] % 2))
    return functional.pixel_unshuffle(even, 2).contiguous(memory_format=torch.channels_last)


def _pyramid(shape: tuple[int, ...], width: int) -> tuple[list[int], int]:
    """The channels at each halving of the image, and the count of numbers at the last."""
    sides, channels = [(side + 1) // 2 for side in shape[1:]], [width]
    while max(sides) > _COARSEST_SIDE:
        sides = [(side + 1) // 2 for side in sides]
        channels.append(min(2 * channels[-1], 4 * width))
    return channels, channels[-1] * math.prod(sides)


def _convolution(
    rng: np.random.Generator, inputs: int, outputs: int, stride: int = 1, *, gain: float = 1.4
) -> nn.Conv2d:
    return _layer(nn.Conv2d, rng, inputs, outputs, 3, stride, 1, gain=gain)


def _layer(kind: type[Layer], rng: np.random.Generator, *sizes: int, gain: float = 1.4) -> Layer:
    """A layer drawn from `rng`, which leaves PyTorch's global stream alone."""
    layer = nn.utils.skip_init(kind, *sizes, dtype=torch.float32)
    spread = gain / math.sqrt(layer.weight[0].numel())
    for values in (layer.weight, layer.bias):
        values.data.copy_(torch.tensor(rng.normal(0, spread, values.shape)))
    return layer

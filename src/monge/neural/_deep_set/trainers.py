"""Fit the convex networks of a batch of clouds.

Every cloud meets the same random numbers, the losses are summed and Adam acts entry by entry, so a
batch equals as many separate runs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from monge._base.checks import Floats
from monge._base.descent import take_step
from monge.clouds._geometry import covariance
from monge.clouds._subsample import random_sample
from monge.neural._deep_set.convex import (
    ConvexMap,
    Stack,
    affine_start,
    gradient,
    keep_convex,
    potential,
)
from monge.neural._deep_set.reference import gaussian_points, whitened_points
from monge.neural._deep_set.shapes import decompose, draw_points
from monge.neural._training import diverged
from monge.transport import Cloud, Problem, solve_batch

_BATCH = 128
_REFERENCE_POINTS, _MOST_MATCHED_POINTS = 1024, 2048
_MAP_STEPS_A_ROUND = 5
_RIDGE = 1e-4
# The clouds have variance 1 in a mean coordinate, so a fit that misses by this much has run away.
_RUNAWAY_VARIANCE = 25.0


@dataclass(frozen=True)
class Trainer:
    method: str
    width: int
    n_steps: int
    n_matchings: int
    learning_rate: float
    device: torch.device
    seed: int

    def fit(self, clouds: Sequence[Cloud], units: Floats) -> list[ConvexMap]:
        """Maps that are optimal once each channel is divided by its entry of `units`."""
        # Optimal maps commute with shifts and scalings, so only the shapes need training.
        shapes, means, scales = zip(*(decompose(cloud, units) for cloud in clouds), strict=True)
        rng = np.random.default_rng(self.seed)
        stack = affine_start(_powers(shapes, 0.25), self.width, self.device, rng)
        with torch.enable_grad():
            (self._regress if self.method == "regression" else self._play)(stack, shapes, rng)
        with torch.no_grad():
            self._restore_moments(stack, rng)
        arrays = {name: weight.detach().cpu().numpy() for name, weight in stack.items()}
        return [
            ConvexMap(
                means[row],
                scales[row],
                {name: array[row].copy() for name, array in arrays.items()},
                cloud.feature_names,
            )
            for row, cloud in enumerate(clouds)
        ]

    def _regress(self, stack: Stack, shapes: Sequence[Cloud], rng: np.random.Generator) -> None:
        """Least squares on the exact maps from a few samples of the reference."""
        matchings = [_match(shapes, rng) for _ in range(self.n_matchings)]
        points, targets = (
            self._tensor(np.concatenate(part, axis=-2)) for part in zip(*matchings, strict=True)
        )
        blocks = list(zip(points.split(_BATCH), targets.split(_BATCH, dim=1), strict=True))
        optimizer = torch.optim.Adam(stack.values(), betas=(0.9, 0.99), fused=True)
        for step in range(self.n_steps):
            inputs, images = blocks[step % len(blocks)]
            loss = (gradient(stack, inputs) - images).square().sum() / _BATCH
            self._descend(optimizer, stack, loss, step)

    def _play(self, stack: Stack, shapes: Sequence[Cloud], rng: np.random.Generator) -> None:
        """max over f, min over ψ of E[f(∇ψ(x)) − x·∇ψ(x)] − E f(y) (Makkuva et al.)."""
        dual = affine_start(_powers(shapes, -0.25), self.width, self.device, rng)
        frozen = {name: weight.detach() for name, weight in dual.items()}
        for_map, for_dual = (
            torch.optim.Adam(player.values(), betas=(0.5, 0.99), fused=True)
            for player in (stack, dual)
        )
        dim = shapes[0].dim
        for step in range(self.n_steps):
            draws = gaussian_points(_BATCH * (_MAP_STEPS_A_ROUND + 1), dim, rng)
            *batches, last = self._tensor(draws).split(_BATCH)
            for points in batches:
                images = gradient(stack, points)
                loss = potential(frozen, images).sum() - (points * images).sum()
                self._descend(for_map, stack, loss / _BATCH, step)
            real = self._tensor(draw_points(shapes, _BATCH, rng))
            with torch.no_grad():
                images = gradient(stack, last)
            loss = potential(dual, real).sum() - potential(dual, images).sum()
            self._descend(for_dual, dual, loss / _BATCH, step)

    def _descend(
        self, optimizer: torch.optim.Optimizer, stack: Stack, loss: Tensor, step: int
    ) -> None:
        if not math.isfinite(loss.item()):
            raise diverged(f"at step {step}")
        optimizer.param_groups[0]["lr"] = self.learning_rate * (1 - step / self.n_steps)
        optimizer.zero_grad()
        loss.backward()
        take_step(optimizer)
        keep_convex(stack)

    def _restore_moments(self, stack: Stack, rng: np.random.Generator) -> None:
        """Give each image mean 0 and mean variance 1. Regression on a noisy matching shrinks it."""
        points = whitened_points(_REFERENCE_POINTS, stack["L"].shape[1], rng)
        images = gradient(stack, self._tensor(points)).cpu().double()
        center = images.mean(dim=1, keepdim=True)
        variances = (images - center).square().mean(dim=(1, 2), keepdim=True)
        if not variances.max() < _RUNAWAY_VARIANCE:
            raise diverged("and a map misses its cloud")
        factor = variances.clamp(min=1e-4).rsqrt().to(stack["b"])
        stack["b"].sub_(center.to(factor)).mul_(factor)
        stack["w"].mul_(factor)
        stack["L"].mul_(factor.sqrt())

    def _tensor(self, array: Floats) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)


def _powers(shapes: Sequence[Cloud], exponent: float) -> Floats:
    """Each cloud's covariance to a power."""
    variances, axes = np.linalg.eigh([covariance(shape) for shape in shapes])
    return (axes * (variances.clip(min=0)[:, None] + _RIDGE) ** exponent) @ axes.mT


def _match(shapes: Sequence[Cloud], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Fresh reference points, and where exact transport takes them in each cloud."""
    points = whitened_points(_REFERENCE_POINTS, shapes[0].dim, rng)
    seed = rng.integers(2**32)
    samples = (random_sample(s, _MOST_MATCHED_POINTS, np.random.default_rng(seed)) for s in shapes)
    solutions = solve_batch(Problem.from_points(points, sample) for sample in samples)
    return points, np.array([solution.barycentric_map() for solution in solutions])

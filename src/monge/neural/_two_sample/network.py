"""Train a network to give +1 on one sample and −1 on the other, keeping it at several times."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from monge._base.checks import Floats, as_count, as_number
from monge._base.descent import take_step
from monge._base.progress import track
from monge._base.saving import saved
from monge.neural._networks import check_network, one_score_a_row
from monge.neural._training import diverged, seeded
from monge.transport._device import as_device

_WIDTH = 64
_BATCH = 256
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 30, 60, 1500
_N_TIMES = 10
# A group lasso on each column's weights, which keeps irrelevant columns from being memorised.
_SPARSITY = 0.002


@saved("neural.ReLUScore")
@dataclass(frozen=True, eq=False)
class ReLUScore:
    """The default network at one time."""

    hidden: Floats
    bias: Floats
    output: Floats

    def __call__(self, points: Floats) -> Floats:
        return np.maximum(points @ self.hidden + self.bias, 0) @ self.output


@saved("neural.ModuleScore")
@dataclass(frozen=True, eq=False)
class ModuleScore:
    """A user's network at one time, less its untrained self."""

    trained: nn.Module
    untrained: nn.Module
    shape: tuple[int, ...]

    def __call__(self, points: Floats) -> Floats:
        weight = next(self.trained.parameters())
        rows = torch.tensor(points).to(weight).reshape(-1, *self.shape)
        with torch.no_grad():
            change = one_score_a_row(self.trained, rows) - one_score_a_row(self.untrained, rows)
        return change.cpu().double().numpy()


class _DefaultLearner:
    def __init__(self, dim: int, device: torch.device, rng: np.random.Generator) -> None:
        hidden = rng.uniform(-1, 1, (dim + 1, _WIDTH)) / math.sqrt(dim)
        self.weights = [
            torch.tensor(start, dtype=torch.float32, device=device, requires_grad=True)
            for start in (hidden[:-1], hidden[-1], np.zeros(_WIDTH))
        ]

    def scores(self, rows: Tensor) -> Tensor:
        hidden, bias, output = self.weights
        return torch.addmm(bias, rows, hidden).relu() @ output

    def penalty(self) -> Tensor | float:
        return _SPARSITY * torch.linalg.vector_norm(self.weights[0], dim=1).sum()

    def snapshot(self) -> Callable[[Floats], Floats]:
        return ReLUScore(*(weight.detach().cpu().numpy().copy() for weight in self.weights))


class _OwnLearner:
    def __init__(self, network: nn.Module, shape: tuple[int, ...], device: torch.device) -> None:
        self.model, self.shape = copy.deepcopy(network).to(device).train(), shape
        self.untrained = copy.deepcopy(self.model).eval()
        self.untrained_on_cpu = copy.deepcopy(self.untrained).cpu()
        self.weights: list[Tensor] = [w for w in self.model.parameters() if w.requires_grad]

    def scores(self, rows: Tensor) -> Tensor:
        rows = rows.reshape(-1, *self.shape)
        with torch.no_grad():
            start = one_score_a_row(self.untrained, rows)
        return one_score_a_row(self.model, rows) - start

    def penalty(self) -> Tensor | float:
        return 0.0

    def snapshot(self) -> Callable[[Floats], Floats]:
        trained = copy.deepcopy(self.model).cpu().eval()
        return ModuleScore(trained, self.untrained_on_cpu, self.shape)


@dataclass(frozen=True)
class Training:
    network: nn.Module | None
    n_steps: int | None
    learning_rate: float
    device: torch.device

    @classmethod
    def checked(cls, network: Any, n_steps: Any, learning_rate: Any, device: Any) -> Training:
        if network is not None:
            check_network(network)
        steps = None if n_steps is None else as_count(n_steps, "n_steps")
        return cls(network, steps, as_number(learning_rate, "learning_rate"), as_device(device))

    def run(
        self, points: Floats, masses: Floats, shape: tuple[int, ...], rng: np.random.Generator
    ) -> tuple[Floats, list[Callable[[Floats], Floats]]]:
        """The steps at which the network was kept, and the network at each."""
        usual = min(max(_PASSES * len(points) // _BATCH, _FEWEST_STEPS), _MOST_STEPS)
        n_steps = self.n_steps or usual
        times = np.unique(np.ceil(n_steps * np.arange(1, _N_TIMES + 1) ** 2 / _N_TIMES**2))
        learner = (
            _DefaultLearner(points.shape[1], self.device, rng)
            if self.network is None
            else _OwnLearner(self.network, shape, self.device)
        )
        optimizer = torch.optim.Adam(learner.weights, self.learning_rate, fused=True)
        batches = _batches(points, masses, learner.weights[0], rng)
        stages: list[Callable[[Floats], Floats]] = []
        with seeded(rng, self.device), torch.enable_grad():
            for step in track(range(1, n_steps + 1), description="Training"):
                rows, targets, weights = next(batches)
                loss = weights @ (learner.scores(rows) - targets).square() + learner.penalty()
                if not math.isfinite(loss.item()):
                    raise diverged(f"at step {step}")
                optimizer.zero_grad()
                loss.backward()
                take_step(optimizer)
                if step == times[len(stages)]:
                    stages.append(learner.snapshot())
        return times, stages


def _batches(
    points: Floats, masses: Floats, like: Tensor, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Rows, targets and weights whose squared error estimates ½[mean (f − 1)² + mean (f + 1)²]."""
    shares = np.abs(masses) / 2
    rows, targets, weights = (torch.tensor(a).to(like) for a in (points, np.sign(masses), shares))
    while len(points) <= _BATCH:
        yield rows, targets, weights
    equal = torch.full_like(weights[:_BATCH], 1 / _BATCH)
    while True:
        for chosen in torch.tensor(rng.choice(len(points), (64, _BATCH), p=shares)).to(like.device):
            yield rows[chosen], targets[chosen], equal

"""What the two bridges' training has in common: batches, a schedule, and a state that resumes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from monge._base.descent import take_step
from monge._base.saving import saved
from monge.neural._bridge.data import Frame, Side
from monge.neural._training import diverged

_WARM_UP = 0.02
_LAST_RATE = 0.02


@saved("neural.BridgeProgress")
@dataclass(frozen=True, eq=False)
class Progress:
    """A training run between two rounds."""

    frame: Frame
    networks: nn.ModuleDict
    rng: np.random.Generator
    curve: list[float] = field(default_factory=list)
    moments: dict[str, Any] = field(default_factory=dict)


class Trainer(ABC):
    """Advances a `Progress` in place, a round at a time."""

    def __init__(
        self, progress: Progress, sides: tuple[Side, Side], device: torch.device, n_rounds: int
    ) -> None:
        self.progress, self.sides, self.device, self.n_rounds = progress, sides, device, n_rounds
        self.networks = progress.networks.to(device)
        self.generator = torch.Generator(device)
        self._optimizers: dict[str, torch.optim.Optimizer] = {}

    @abstractmethod
    def play_round(self) -> float:
        """Update the networks, and return the value to record."""

    def advance(self) -> None:
        done = len(self.progress.curve)
        decay = (1 + math.cos(math.pi * done / self.n_rounds)) / 2
        rate = min((done + 1) / (_WARM_UP * self.n_rounds), _LAST_RATE + (1 - _LAST_RATE) * decay)
        for optimizer in self._optimizers.values():
            optimizer.param_groups[0]["lr"] = rate * optimizer.defaults["lr"]
        # With every draw tied to one NumPy generator, a checkpoint repeats the run exactly.
        self.generator.manual_seed(int(self.progress.rng.integers(2**63)))
        with torch.enable_grad():
            value = self.play_round()
        if not math.isfinite(value):
            raise diverged(f"in round {done + 1}")
        self.progress.curve.append(value)

    def add_optimizer(self, name: str, rate: float, betas: tuple[float, float]) -> None:
        weights = [weight for weight in self.networks[name].parameters() if weight.requires_grad]
        if not weights:
            raise ValueError(f"{name}_network has no trainable parameters")
        fused = self.device.type in ("cpu", "cuda")
        optimizer = self._optimizers[name] = torch.optim.Adam(weights, rate, betas, fused=fused)
        if name in self.progress.moments:
            state = {"state": self.progress.moments[name]}
            optimizer.load_state_dict(optimizer.state_dict() | state)

    def descend(self, name: str, loss: Tensor) -> None:
        optimizer = self._optimizers[name]
        loss.backward(inputs=optimizer.param_groups[0]["params"])
        take_step(optimizer)
        optimizer.zero_grad()

    def draw(self, side: int, n: int) -> Tensor:
        """A batch of the source (0) or the target (1), in standard units."""
        points = self.sides[side].draw(n, self.progress.rng)
        return self.progress.frame.enter(points, side, self.device)

    def snapshot(self) -> Progress:
        moments = {name: one.state_dict()["state"] for name, one in self._optimizers.items()}
        copied = deepcopy(replace(self.progress, moments=moments))
        if not all(weight.isfinite().all() for weight in copied.networks.cpu().parameters()):
            raise diverged(f"in round {len(copied.curve)}")
        return copied


def torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


def normal_like(rows: Tensor, generator: torch.Generator) -> Tensor:
    return torch.randn(rows.shape, generator=generator, dtype=rows.dtype, device=rows.device)

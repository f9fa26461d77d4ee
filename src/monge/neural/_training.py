"""What all training shares: a loop, its random draws, and how it fails."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from monge._base.checks import Floats, as_count, as_number
from monge._base.descent import take_step
from monge._base.progress import track
from monge.transport import ConvergenceError


def minimize(
    model: nn.Module,
    batch_loss: Callable[[], Tensor],
    *,
    n_steps: int,
    learning_rate: float,
    weight_decay: float = 0.0,
) -> Floats:
    """AdamW through one cycle of learning rates, gradients clipped to 1. Returns the losses."""
    n_steps, peak = as_count(n_steps, "n_steps"), as_number(learning_rate, "learning_rate")
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if not parameters:
        raise ValueError("model has no trainable parameters")
    optimizer = torch.optim.AdamW(parameters, peak, weight_decay=weight_decay, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, peak, total_steps=n_steps)
    losses = np.empty(n_steps)
    with torch.enable_grad():
        for step in track(range(n_steps), description="Training"):
            loss = batch_loss()
            loss.backward()
            if not math.isfinite(loss.item() + nn.utils.clip_grad_norm_(parameters, 1.0).item()):
                raise diverged(f"at step {step}")
            take_step(optimizer)
            optimizer.zero_grad()
            rates.step()
            losses[step] = loss.item()
    return losses


@contextmanager
def seeded(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Let dropout and its like follow `rng`, and leave PyTorch's own stream as it was."""
    seed = int(rng.integers(2**63))
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.default_generators[device.index].manual_seed(seed)
        yield


def diverged(when: str) -> ConvergenceError:
    return ConvergenceError(f"training diverged {when}; lower learning_rate", None)

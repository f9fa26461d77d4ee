"""Plain networks, and checked calls of those that users give."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


def perceptron(*sizes: int) -> nn.Sequential:
    """Linear layers of these sizes with a ReLU between each two."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def call_network(module: nn.Module, name: str, inputs: Tensor) -> Tensor:
    """Apply a module that takes a table and gives one, along the last axis of `inputs`."""
    rows = inputs.flatten(end_dim=-2)
    wanted = f"{name} must turn rows of {rows.shape[1]} numbers into rows of numbers"
    try:
        outputs = module(rows)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise ValueError(f"{wanted}, but failed: {error}") from error
    if outputs.ndim != 2 or len(outputs) != len(rows):
        raise ValueError(f"{wanted}, but gave shape {tuple(outputs.shape)} for {len(rows)} rows")
    return outputs.unflatten(0, inputs.shape[:-1])


def check_network(network: Any) -> None:
    if not isinstance(network, nn.Module):
        raise TypeError(f"network must be a torch.nn.Module, not {type(network).__name__}")
    if not any(weight.requires_grad for weight in network.parameters()):
        raise ValueError("network has no trainable parameters")


def one_score_a_row(network: nn.Module, rows: Tensor, name: str = "network") -> Tensor:
    scores = network(rows)
    if scores.shape not in ((len(rows),), (len(rows), 1)):
        raise ValueError(
            f"{name} must give one number a row, but gave shape {tuple(scores.shape)}"
            f" for {len(rows)} rows"
        )
    return scores.reshape(len(rows))

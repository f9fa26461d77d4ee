"""Entropic transport in PyTorch, for a GPU. Nothing imports this until a device is asked for."""

from __future__ import annotations

from typing import Any

from monge._base.extras import require

require("torch")

import torch  # noqa: E402

# Tests add "cpu", to run the same code where there is no GPU.
SOLVED_IN_PLACE: tuple[str, ...] = ("cuda",)


def solves_in_place(device: torch.device) -> bool:
    return device.type in SOLVED_IN_PLACE


def as_device(device: Any) -> torch.device:
    """A device that this installation can use."""
    try:
        return torch.empty(0, device=torch.device(device)).device
    except (TypeError, RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"device {device!r} cannot be used: {cause}") from None

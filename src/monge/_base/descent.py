"""The step that every training loop takes."""

from __future__ import annotations

import torch


def take_step(optimizer: torch.optim.Optimizer) -> None:
    """Within a caller's autocast block, the next pass would otherwise use the old weights."""
    optimizer.step()
    torch.clear_autocast_cache()

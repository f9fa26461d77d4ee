"""Whether a trained bridge reaches its target. Ends and targets come in standard units."""

from __future__ import annotations

import math

import numpy as np

from monge._base.checks import Floats
from monge.neural._bridge.data import Frame
from monge.neural._training import diverged
from monge.transport import sliced_wasserstein

_POOR_MISMATCH = 0.2
_HOPELESS_MISMATCH = 10.0
_POOR_WIDENING = 3.0


def measure_mismatch(ends: Floats, targets: Floats) -> float:
    distance = math.inf
    if np.isfinite(ends).all():
        distance = sliced_wasserstein(ends, targets, random_state=0)
    if distance > _HOPELESS_MISMATCH:
        raise diverged(f"and ends {distance:.2g} standard deviations from the target")
    return distance


def describe_miss(
    ends: Floats, targets: Floats, mismatch: float, frame: Frame, n_targets: float
) -> str | None:
    # A small sample lies about this much further from the smooth law that it was drawn from.
    if mismatch > _POOR_MISMATCH + 2 / math.sqrt(n_targets):
        return (
            f"the bridge misses the target by {mismatch:.2g} standard deviations;"
            " train for more rounds or change the diffusion"
        )
    # A narrow column counts for nothing in the mismatch, however wrong it is.
    drowned = (np.ptp(targets, axis=0) > 0) & (ends.std(0) > _POOR_WIDENING * targets.std(0))
    if len(frame.shape) == 1 and drowned.any():
        first = int(drowned.argmax())
        name = repr(frame.names[first]) if frame.names else f"at index {first}"
        return (
            f"the noise swamps the column {name}, which is far narrower than others;"
            " standardize the columns or lower the diffusion"
        )
    return None

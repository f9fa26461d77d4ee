"""The Wasserstein distance on a line, which needs two sorts and neither plan nor potentials."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge import _core
from monge._base.checks import Floats, as_weights
from monge.transport._problem import require_equal_totals, weight_rounding
from monge.transport._sliced import norms


def distance_on_line(x: Floats, y: Floats, a: Any, b: Any, p: float) -> float | None:
    """None where weights or coordinates are so extreme that the full solver is needed."""
    if not max(map(abs, _core.value_range(x) + _core.value_range(y))) < 1e300:
        return None
    if a is None and b is None and len(x) == len(y):
        gaps = np.subtract(np.sort(x), np.sort(y), dtype=np.float64)
        return float(norms(gaps[None], 1 / len(x), p)[0])
    rounding = weight_rounding(a, b)
    a, b = as_weights(a, len(x), "a"), as_weights(b, len(y), "b")
    require_equal_totals(a, b, rounding, "normalise them")
    moves = _core.moves_on_line(
        x.astype(np.float64, copy=False), y.astype(np.float64, copy=False), a, b
    )
    if moves is None:
        return None
    gaps, shares = moves
    return float(norms(gaps[None], shares[None], p)[0] * a.sum() ** (1 / p))

"""The Wasserstein distance on a line, which needs two sorts and neither plan nor potentials."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge.transport._problem import require_equal, totalled, weight_rounding
from monge.transport._sliced import norms


def distance_on_line(x: Floats, y: Floats, a: Any, b: Any, p: float) -> float | None:
    """None where weights or coordinates are so extreme that the full solver is needed."""
    if not max(map(abs, _core.value_range(x) + _core.value_range(y))) < 1e300:
        return None
    if a is None and b is None and len(x) == len(y):
        gaps = np.subtract(np.sort(x), np.sort(y), dtype=np.float64)
        return float(norms(gaps[None], 1 / len(x), p)[0])
    rounding = weight_rounding(a, b)
    (a, total_a), (b, total_b) = totalled(a, len(x), "a"), totalled(b, len(y), "b")
    require_equal(total_a, total_b, rounding, "normalise them")
    x, y = x.astype(np.float64, copy=False), y.astype(np.float64, copy=False)
    distance = _core.distance_on_line(x, y, a, b, total_a, total_b, p)
    return None if distance is None else float(distance * total_a ** (1 / p))

"""Arrays in few bytes, which keeps a page small."""

from __future__ import annotations

from base64 import b64encode
from typing import Any

import numpy as np

from monge._base.checks import Floats


def short(values: np.ndarray, digits: int = 5) -> np.ndarray:
    """Rounded to the digits that a drawing can show."""
    extent = np.ptp(values.reshape(-1, values.shape[-1]), axis=0).max() or np.abs(values).max()
    return values.round(digits - int(np.ceil(np.log10(extent)))) if extent else values


def packed(values: Floats, width: int = 2) -> dict[str, Any]:
    """As whole multiples of a step, in `width` bytes each."""
    step = float(np.abs(values).max()) / (2 ** (8 * width - 1) - 1) or 1.0
    return {"step": step, "width": width, "bytes": encoded(np.rint(values / step), f"<i{width}")}


def encoded(values: np.ndarray, kind: str) -> str:
    return b64encode(values.astype(kind).tobytes()).decode()

"""Check two samples, and bring their columns into common units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from monge._base.checks import Floats, as_finite
from monge._base.saving import saved
from monge.neural._columns import check_names, column_names
from monge.neural._two_sample.mixed import Encoding
from monge.transport import Cloud

# Values within about this many standard deviations are left as they are.
_LINEAR_RANGE = 4.0


def as_sample(sample: Any, name: str) -> Floats:
    """Finite float64 rows of at least one axis each."""
    if isinstance(sample, Cloud):
        if np.ptp(sample.weights) > 1e-9 * sample.weights.max():
            raise ValueError(f"{name} has unequal weights, so its points are not a plain sample")
        sample = sample.points
    rows = as_finite(sample, name).astype(np.float64, copy=False)
    if rows.ndim == 0 or rows.size == 0:
        raise ValueError(f"{name} must have shape (n, d) or (n,) and hold rows, not {rows.shape}")
    return rows[:, None] if rows.ndim == 1 else rows


def check_columns(
    sample: Any, rows: Floats, name: str, shape: tuple[int, ...], names: tuple[str, ...] | None
) -> None:
    if rows.shape[1:] != shape:
        raise ValueError(f"the rows of {name} have shape {rows.shape[1:]}, but those of x {shape}")
    check_names(column_names(sample), names, name, "x")


def as_samples(x: Any, y: Any) -> tuple[Floats, Floats]:
    first, second = as_sample(x, "x"), as_sample(y, "y")
    check_columns(y, second, "y", first.shape[1:], column_names(x))
    return first, second


@saved("neural.Scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Centres and scales each column, then draws in far values, or one outlier would hide the rest.

    It sees the pooled rows and no labels, so it leaves them exchangeable.
    """

    center: Floats
    scale: Floats

    @classmethod
    def fit(cls, rows: Floats, encoding: Encoding | None = None) -> Scaler:
        low, center, high = np.quantile(rows, [0.01, 0.5, 0.99], axis=0, method="nearest")
        core, whole = _spread(rows.clip(low, high) - center), _spread(rows - center)
        scale = np.where(core > 0, core, np.where(whole > 0, whole, 1))
        for span in encoding.spans if encoding else ():
            scale[span][1:] = 1  # or the rarest category would set all distances
        return cls(center, scale)

    def __call__(self, rows: Floats) -> Floats:
        return _LINEAR_RANGE * np.arcsinh((rows - self.center) / self.scale / _LINEAR_RANGE)


def _spread(offsets: Floats) -> Floats:
    """Standard deviations of columns whose squares may overflow."""
    extent = np.abs(offsets).max(axis=0)
    return extent * (offsets / np.where(extent > 0, extent, 1)).std(axis=0)

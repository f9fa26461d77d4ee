"""A function made of local pieces, blended by bumps that follow a manifold."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from monge._base.checks import Floats, as_finite, as_rows
from monge._base.saving import saved

# An exported transformer divides by the sum of the bumps, so it needs a floor under that sum.
LEAST_COVER = 0.01
_CHUNK_ENTRIES = 2**21


class OffManifoldWarning(UserWarning):
    """Some points lie outside every bump, and were given the value of the nearest centre."""


@saved("manifold.BumpApproximator")
@dataclass(frozen=True, eq=False, repr=False, slots=True)
class BumpApproximator:
    """The function Σ b_k(x) (values_k + <slopes_k, t_k>) / Σ b_k(x).

    Here t_k is the part of x − centers_k along the tangents, u_k is the rest, and
    b_k(x) = relu(1 − |t_k|² / widths_k² − |u_k|² / heights_k²).

    Parameters
    ----------
    centers : array of shape (K, D)
    tangents : array of shape (K, d, D), with orthonormal rows for each centre
    values : array of shape (K,) or (K, n_outputs)
    widths, heights : numbers, or arrays of shape (K,)
        How far a bump reaches along the manifold and across it.
    slopes : array of shape (K, d) or (K, d, n_outputs), optional
        Without them the pieces are constant.
    """

    centers: Floats
    tangents: Floats
    values: Floats
    _: KW_ONLY
    widths: Floats
    heights: Floats
    slopes: Floats | None = None

    def __post_init__(self) -> None:
        for name in ("centers", "tangents", "values", "widths", "heights", "slopes"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, as_finite(given, name).astype(np.float64))
        if self.centers.ndim != 2 or self.centers.size == 0:
            raise ValueError(f"centers must have shape (K, D), not {self.centers.shape}")
        count, ambient = self.centers.shape
        if self.tangents.ndim != 3 or self.tangents.shape[::2] != (count, ambient):
            raise ValueError(f"tangents must have shape ({count}, d, {ambient})")
        dimension = self.tangents.shape[1]
        if not np.allclose(self.tangents @ self.tangents.mT, np.eye(dimension), atol=1e-6):
            raise ValueError("tangents must have orthonormal rows for each centre")
        if self.values.ndim not in (1, 2) or len(self.values) != count:
            raise ValueError(f"values must have shape ({count},) or ({count}, n_outputs)")
        shape = (count, dimension, *self.values.shape[1:])
        if self.slopes is not None and self.slopes.shape != shape:
            raise ValueError(f"slopes must have shape {shape}, not {self.slopes.shape}")
        for name in ("widths", "heights"):
            radii = getattr(self, name)
            if radii.shape not in ((), (count,)) or radii.min() <= 0:
                raise ValueError(f"{name} must be one positive number, or {count} of them")
            object.__setattr__(self, name, np.full(count, radii))

    def __repr__(self) -> str:
        count, dimension, ambient = self.tangents.shape
        return f"BumpApproximator({count} bumps of dimension {dimension} in {ambient})"

    def __call__(self, X: ArrayLike) -> Floats:
        """The function at each row of X. Warns if `covers` is false for any."""
        points = self._checked(X)
        pieces = self.values[:, None]
        if self.slopes is not None:
            pieces = np.concatenate([pieces, self.slopes], axis=1)
        features = blended_features(self, points, linear=self.slopes is not None)
        result = features @ pieces.reshape(-1, *self.values.shape[1:])
        outside = np.diff(features.indptr) == 0
        if outside.any():
            warnings.warn(
                f"{outside.sum()} of {len(points)} points lie outside every bump and get the "
                "value of the nearest centre; covers(X) tells which",
                OffManifoldWarning,
                stacklevel=2,
            )
            origin = self.centers.mean(axis=0)
            nearest = pairwise_distances_argmin(points[outside] - origin, self.centers - origin)
            result[outside] = self.values[nearest]
        return result

    def covers(self, X: ArrayLike) -> NDArray[np.bool_]:
        """For each row of X, whether its bumps add up to at least 0.01."""
        totals = [bumps.sum(axis=1) for bumps, _ in _bumps(self, self._checked(X))]
        return np.concatenate(totals) >= LEAST_COVER

    def _checked(self, X: ArrayLike) -> Floats:
        return as_rows(X, "X", self.centers.shape[1])


def blended_features(model: BumpApproximator, points: Floats, *, linear: bool) -> Any:
    """The sparse matrix from the pieces to the function's values; uncovered rows are empty."""
    blocks = []
    for bumps, along in _bumps(model, points):
        totals = bumps.sum(axis=1)
        rows, centers = np.nonzero((bumps > 0) & (totals[:, None] >= LEAST_COVER))
        entries = (bumps[rows, centers] / totals[rows])[:, None]
        if linear:
            entries = np.hstack([entries, entries * along[rows, centers]])
        size = entries.shape[1]
        columns = centers[:, None] * size + np.arange(size)
        shape = len(bumps), bumps.shape[1] * size
        blocks.append(
            sparse.csr_array((entries.ravel(), (rows.repeat(size), columns.ravel())), shape)
        )
    return sparse.vstack(blocks, format="csr")


def _bumps(model: BumpApproximator, points: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Bumps (rows, K) and tangent coordinates (rows, K, d), a few rows at a time."""
    count, dimension, ambient = model.tangents.shape
    origin = model.centers.mean(axis=0)
    centers = model.centers - origin
    centers_along = np.einsum("kde,ke->kd", model.tangents, centers)
    rows = max(1, _CHUNK_ENTRIES // (count * (dimension + 1)))
    for start in range(0, len(points), rows):
        chunk = points[start : start + rows] - origin
        along = chunk @ model.tangents.reshape(-1, ambient).T
        along = along.reshape(len(chunk), count, dimension) - centers_along
        tangential = np.einsum("nkd,nkd->nk", along, along)
        whole = (chunk**2).sum(axis=1)[:, None] - 2 * chunk @ centers.T + (centers**2).sum(axis=1)
        bumps = 1 - tangential / model.widths**2 - (whole - tangential) / model.heights**2
        yield np.fmax(bumps, 0), along

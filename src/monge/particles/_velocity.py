"""The crowd's motion between two snapshots, and how much of it is noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from sklearn.preprocessing import PolynomialFeatures

from monge._base.checks import Floats, check_choice
from monge.particles._domain import Domain

_SMOOTHINGS = (None, "affine", "local")
IF_ROUGH = "local, if there is noise"
_MOST_NEIGHBORS, _MOST_ANCHORS, _ANCHORS_A_POINT = 256, 500, 4
# A part of the motion whose neighbours agree this well is taken to be real.
_COHERENT = 0.98


@dataclass(frozen=True)
class Motion:
    """Each particle's move, and the root mean squares of its real and its random part."""

    moves: Floats
    signal: float
    noise: float


def check_smoothing(smoothing: str | None, domain: Domain) -> None:
    check_choice(smoothing, "smoothing", _SMOOTHINGS)
    if smoothing == "affine" and domain.periodic:
        raise ValueError("no affine velocity is periodic; use smoothing='local'")


def matched_moves(
    x: Floats, y: Floats, domain: Domain, a: Floats | None = None, b: Floats | None = None
) -> Floats:
    """The mean move of each row of x under the optimal plan to y. Every row must have mass."""
    plan = domain.match(x, y, a, b).sparse_plan().tocoo()
    parts = plan.data[:, None] * domain.shortest(y[plan.col] - x[plan.row])
    totals = np.column_stack([np.bincount(plan.row, part, len(x)) for part in parts.T])
    return totals / np.bincount(plan.row, plan.data, len(x))[:, None]


def appraise(points: Floats, moves: Floats, domain: Domain, smoothing: str | None) -> Motion:
    """Noise is what neither a fit of low order explains, nor a particle shares with its nearest."""
    size = len(points)
    basis = _trend_basis(points, domain)
    trend, n_terms = _least_squares(basis, moves)
    rough = moves - trend
    noise, n_independent = _power(rough) * size / max(size - n_terms, 1), float(size)
    if size > n_terms and noise > 0:
        pairs = neighbors(points, points, domain, 2)
        agreement = 1 - _power(rough[pairs[:, 0]] - rough[pairs[:, 1]]) / (2 * _power(rough))
        noise *= agreement < _COHERENT
        n_independent *= (1 - max(agreement, 0)) / (1 + max(agreement, 0))

    def kept(terms: float) -> float:
        """The power of the noise that survives a fit of this many terms."""
        return noise * min(1, terms / max(n_independent, 1))

    signal = max(_power(trend) - kept(n_terms), 0) if noise else _power(moves)
    if smoothing is not None and (noise or smoothing != IF_ROUGH):
        smooth, n_terms = _least_squares(_basis(points, domain, int(not domain.periodic)), moves)
        if smoothing != "affine":
            count = min(round(size**0.6), _MOST_NEIGHBORS)
            smooth += _local_means(points, moves - smooth, domain, count)
            n_terms += size // count
        if smoothing == IF_ROUGH:  # local means blur the trend, and that bias would add up
            smooth += _least_squares(basis, moves - smooth)[0]
        moves, noise = smooth, kept(n_terms)
    return Motion(moves, np.sqrt(signal), np.sqrt(noise))


def contraction(points: Floats, moves: Floats) -> float:
    """The largest share by which the moves shrink the crowd along some direction."""
    return max(0.0, -float(np.linalg.eigvals(slopes(points, moves)).real.min()))


def slopes(points: Floats, moves: Floats) -> Floats:
    """The matrix that best turns the rows' offsets from their mean into those of their moves."""
    return np.linalg.lstsq(points - points.mean(axis=0), moves - moves.mean(axis=0))[0]


def layers(points: Floats, fields: Floats, domain: Domain) -> Floats:
    """A stack of fields as mean, linear part, trend and rest, each noisier than the one before."""
    columns, basis = np.hstack(list(fields)), _trend_basis(points, domain)
    gram, products = basis.T @ basis, basis.T @ columns
    counts = 1, 1 + points.shape[1] * (1 + domain.periodic), len(gram)
    fits = [basis[:, :n] @ np.linalg.lstsq(gram[:n, :n], products[:n])[0] for n in counts]
    parts = np.diff([*fits, columns], axis=0, prepend=0)
    return parts.reshape(len(parts), len(points), len(fields), -1).swapaxes(1, 2)


def _trend_basis(points: Floats, domain: Domain) -> Floats:
    return _basis(points, domain, 3 if points.shape[1] <= 3 else 1)


def _power(moves: Floats) -> float:
    return float(np.square(moves).sum() / len(moves))


def _basis(points: Floats, domain: Domain, degree: int) -> Floats:
    if domain.periodic:
        angles = 2 * np.pi * points / domain.sizes
        coordinates, degree = np.hstack([np.cos(angles), np.sin(angles)]), min(degree, 2)
    else:
        spreads = points.std(axis=0)
        coordinates = (points - points.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    return PolynomialFeatures(degree).fit_transform(coordinates)


def _least_squares(basis: Floats, values: Floats) -> tuple[Floats, int]:
    coefficients, _, rank, _ = np.linalg.lstsq(basis, values)
    return basis @ coefficients, int(rank)


def _local_means(points: Floats, values: Floats, domain: Domain, count: int) -> Floats:
    """Means over `count` neighbours. A large crowd takes them from the nearest of some anchors."""
    most = max(_MOST_ANCHORS, 8 * len(points) // count)
    anchors = points[np.random.default_rng(0).permutation(len(points))[:most]]
    means = values[neighbors(points, anchors, domain, count)].mean(axis=1)
    nearest = 1 if len(anchors) == len(points) else _ANCHORS_A_POINT
    return np.asarray(means[neighbors(anchors, points, domain, nearest)].mean(axis=1))


def neighbors(points: Floats, queries: Floats, domain: Domain, count: int) -> np.ndarray:
    box = domain.sizes if domain.periodic else None
    if box is not None:  # twice, since a tiny negative number wraps to the size itself
        points, queries = points % box % box, queries % box % box
    tree = KDTree(points, compact_nodes=False, balanced_tree=False, boxsize=box)
    return tree.query(queries, count)[1].reshape(len(queries), count)

"""Maximum mean discrepancies over a range of bandwidths, which need no held-out rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from monge._base.checks import Floats, Integers
from monge._base.progress import track
from monge._base.saving import saved
from monge.neural._two_sample.design import Design, Units, unit_means

_N_BANDWIDTHS = 8
_ROWS_FOR_BANDWIDTHS = 512
# Beyond this many pairs of units, only pairs within blocks count.
_MOST_PAIRS = 2048**2
_MOST_UNITS_OF_A_KIND = 16_384
_MOST_ROWS_IN_BLOCK = 4096
_MOST_ANCHORS, _MOST_PROBES = 4096, 512
_GAINS = np.geomspace(1, 256, 33)
# Smaller kernel values would be subnormal in float32, and slow.
_LOWEST_EXPONENT = -60.0


def choose_bandwidths(points: Floats, rng: np.random.Generator) -> Floats:
    """In equal ratios, from the gap between neighbours to beyond the typical distance."""
    distances = pdist(points[rng.permutation(len(points))[:_ROWS_FOR_BANDWIDTHS]])
    if not distances.any():
        return np.ones(1)
    typical = np.median(distances[distances > 0])
    square = squareform(distances)
    nearest = np.median(np.where(square > 0, square, np.inf).min(axis=1))
    return np.geomspace(min(nearest, typical / 6), 1.5 * typical, _N_BANDWIDTHS)


def discrepancies(
    points: Floats,
    units: Units,
    design: Design,
    bandwidths: Floats,
    n_permutations: int,
    rng: np.random.Generator,
    spans: Sequence[slice] = (),
) -> Floats:
    """A multiple of the unbiased MMD², with a row a labelling and a column a bandwidth.

    One more column follows for each span of entries, which is looked at alone.
    """
    design = design.at_most(_MOST_UNITS_OF_A_KIND, rng)
    # Blocks must not depend on the labels, not even through the order of tied rows.
    order = rng.permutation(len(design.units))
    chosen = design.units[order]
    signs = np.vstack(list(design.labellings(n_permutations, rng)))[:, order]
    n_blocks = math.ceil(len(chosen) ** 2 / _MOST_PAIRS)
    columns = np.arange(len(bandwidths))
    blocks: Sequence[Integers] = np.array_split(np.arange(len(chosen)), n_blocks)
    tasks = [(block, columns) for block in blocks]
    if n_blocks > 1:
        # A narrow kernel only feels neighbours, so it gets blocks of neighbours.
        narrow, wide = np.array_split(columns, 2)
        rows, sizes = units.rows(chosen)
        near = _neighborhoods(unit_means(points[rows], sizes), np.arange(len(chosen)), n_blocks)
        tasks = [(block, wide) for block in blocks] + [(block, narrow) for block in near]

    statistics = np.zeros((len(signs), len(bandwidths)))
    for block, wanted in track(tasks, description="Kernels"):
        rows, sizes = units.rows(chosen[block], _MOST_ROWS_IN_BLOCK // len(block))
        squared = _squared_distances(points[rows], points[rows])
        block_signs = signs[:, block].astype(np.float32)
        for column in wanted:
            kernel = _gaussian(squared / bandwidths[column] ** 2)
            between_units = unit_means(unit_means(kernel, sizes).T, sizes)
            weighted = block_signs @ _u_centered(between_units)
            statistics[:, column] += np.einsum("ij,ij->i", weighted, block_signs)
    rows, sizes = units.rows(chosen)
    alone = [_linear_discrepancy(points[rows, span], sizes, signs) for span in spans]
    return np.column_stack([statistics, *alone])


def _linear_discrepancy(column: Floats, sizes: Integers, signs: NDArray[np.int8]) -> Floats:
    """The root of a chi-squared statistic in a measure's rank, its square and some indicators."""
    ranks = rankdata(column[:, 0]) / len(column) - 0.5
    features = unit_means(np.c_[ranks, ranks**2, column[:, 1:]], sizes)
    axes, lengths, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    return np.linalg.norm(signs @ axes[:, lengths > 1e-6].astype(np.float32), axis=1)


def _neighborhoods(positions: Floats, members: Integers, count: int) -> list[Integers]:
    """The leaves of a k-d tree, `count` of them, of equal size."""
    if count == 1:
        return [members]
    inside = positions[members]
    ranked = members[np.argsort(inside[:, inside.var(axis=0).argmax()], kind="stable")]
    half = count // 2
    low, high = np.split(ranked, [len(members) * half // count])
    return _neighborhoods(positions, low, half) + _neighborhoods(positions, high, count - half)


def _u_centered(kernel: Floats) -> Floats:
    """Zero diagonal and zero row sums (Székely and Rizzo), so that sᵀKs is unbiased. In place."""
    size = len(kernel)
    np.fill_diagonal(kernel, 0)
    sums = kernel.sum(axis=1, dtype=np.float64)
    offsets = ((sums - sums.sum() / (2 * size - 2)) / (size - 2)).astype(kernel.dtype)
    kernel -= offsets
    kernel -= offsets[:, None]
    np.fill_diagonal(kernel, 0)
    return kernel


def _squared_distances(first: Floats, second: Floats) -> Floats:
    center = second.mean(axis=0)
    first, second = first - center, second - center
    squared = np.square(first).sum(axis=1)[:, None] - 2 * first @ second.T
    return (squared + np.square(second).sum(axis=1)).clip(min=0)


def _gaussian(squared: Floats) -> Floats:
    return np.exp(np.maximum(-0.5 * squared, _LOWEST_EXPONENT).astype(np.float32))


@saved("neural.DensityContrast")
@dataclass(frozen=True, eq=False)
class DensityContrast:
    """(p − q)/(p + q) of two kernel density estimates, drawn toward 0 where rows are scarce.

    A wide kernel tests well but flattens the ratio p/q, so the ratio is raised to a power, `gain`.
    It may look only at the entries of a row from `start` on, as many as its anchors have.
    """

    anchors: Floats
    masses: Floats
    bandwidth: float
    gain: float
    start: int = 0

    @classmethod
    def fit(
        cls, points: Floats, masses: Floats, bandwidth: float, rng: np.random.Generator
    ) -> DensityContrast:
        sides = [np.flatnonzero(sign * masses > 0) for sign in (1, -1)]
        kept = [rng.permutation(side)[: _MOST_ANCHORS // 2] for side in sides]
        anchors = points[np.concatenate(kept)]
        shares = np.concatenate([masses[side] / abs(masses[side].sum()) for side in kept])
        # The gain minimises the network's loss at some anchors, each left out of its own estimate.
        probes = rng.permutation(len(anchors))[:_MOST_PROBES]
        kernel = _gaussian(_squared_distances(anchors[probes], anchors) / bandwidth**2)
        kernel[np.arange(len(probes)), probes] = 0
        scores = np.tanh(np.outer(_GAINS, _half_log_ratio(kernel, shares)))
        losses = np.square(scores - np.sign(shares[probes])) @ np.abs(shares[probes])
        return cls(anchors, shares, float(bandwidth), float(_GAINS[losses.argmin()]))

    def __call__(self, points: Floats) -> Floats:
        points = points[:, self.start : self.start + self.anchors.shape[1]]
        kernel = _gaussian(_squared_distances(points, self.anchors) / self.bandwidth**2)
        return np.tanh(self.gain * _half_log_ratio(kernel, self.masses))


def _half_log_ratio(kernel: Floats, masses: Floats) -> Floats:
    weights = np.abs(masses)
    return np.arctanh(kernel @ masses / (kernel @ weights + weights.mean()))

"""Thin the counts of deeply sequenced samples to the depth of the shallowest.

Scaling cells to one total does not do that: a shallow cell keeps more zeros, which the logarithm
turns into a difference. Keeping each count by chance gives what a shallower run would have.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from monge._base.checks import Floats, Integers
from monge._base.saving import saved

_N_COMPONENTS = 30
# Of the median sample's depth. Matching a sample below this would cost the others too much.
_LEAST_DEPTH = 1 / 3
_FAILED_DEPTH = 1 / 10


@saved("analysis.Thinning")
@dataclass(frozen=True)
class Thinning:
    """A cell's depth is the logarithm of its total, less what its kind of cell explains.

    Large cells yield more counts, so by totals alone a sample rich in them would seem deep.
    `weights` give that part from the normalised `genes`, whose means do not depend on depth.
    A sample's depth is the median of its cells', and `depth` is the common one.
    """

    genes: tuple[str, ...]
    weights: Floats
    depth: float
    seed: int

    @classmethod
    def fit(
        cls,
        genes: Sequence[str],
        normalized: sparse.csr_array,
        totals: Floats,
        owners: Integers,
        seed: int,
    ) -> Self:
        logs = np.log1p(totals)
        weights = _size_weights(normalized.toarray(), logs.copy(), owners, seed)
        depths = _medians(logs - normalized @ weights, owners)
        usable = depths >= _of_median_sample(depths, owners) + np.log(_LEAST_DEPTH)
        return cls(tuple(genes), weights, float(depths[usable].min()), seed)

    def excess(self, normalized: sparse.csr_array, totals: Floats) -> Floats:
        """Each cell's depth above the common one."""
        return np.log1p(totals) - normalized @ self.weights - self.depth

    def thin(self, block: sparse.csr_array, shares: Floats, names: Sequence[str]) -> None:
        """Keep each count with its cell's share as the chance, in place.

        A cell's own counts seed its draw, so the order of cells and genes does not matter.
        """
        ranks = np.argsort(np.argsort(names))
        block.eliminate_zeros()
        for row in np.flatnonzero(shares < 1):
            start, stop = block.indptr[row : row + 2]
            places = start + np.argsort(ranks[block.indices[start:stop]])
            counts = block.data[places].astype("<i8")
            rng = np.random.default_rng([self.seed, zlib.crc32(counts.tobytes())])
            block.data[places] = rng.binomial(counts, shares[row])
        block.eliminate_zeros()


def shares_to_keep(excess: Floats, owners: Integers) -> Floats:
    """For each cell, its sample's share. Above 1, the sample is too shallow by that factor."""
    return np.exp(-_medians(excess, owners))


def are_sound(totals: Floats, owners: Integers) -> np.ndarray:
    """Which cells are not of a failed sample, whose noise would decide all that is fitted."""
    medians = _medians(totals, owners)
    return medians >= _FAILED_DEPTH * _of_median_sample(medians, owners)


def are_whole(block: sparse.csr_array) -> bool:
    return np.array_equal(block.data, block.data.round())


def _medians(values: Floats, owners: Integers) -> Floats:
    return pd.Series(values).groupby(owners).transform("median").to_numpy()


def _of_median_sample(values: Floats, owners: Integers) -> float:
    return float(pd.Series(values).groupby(owners).first().median())


def _size_weights(values: Floats, logs: Floats, owners: Integers, seed: int) -> Floats:
    """Regress `logs` on principal components within samples, where the depth is one."""
    for owner in np.unique(owners):
        rows = owners == owner
        values[rows] -= values[rows].mean(axis=0)
        logs[rows] -= logs[rows].mean()
    scales = np.sqrt(np.einsum("ij,ij->j", values, values))
    scales[scales == 0] = 1
    values /= scales
    axes = randomized_svd(values, min(_N_COMPONENTS, *values.shape), n_iter=5, random_state=seed)[2]
    return np.linalg.lstsq(values @ axes.T, logs, rcond=1e-3)[0] @ axes / scales

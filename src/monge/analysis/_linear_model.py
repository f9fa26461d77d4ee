"""Tests of the target's effect on any measurements, which honour the study's design.

The unit is a group's clouds of one condition, averaged. In a paired study only differences within
groups count, and units trade places only within their group. Covariates and batches are fitted
first, and what they leave is permuted (Freedman and Lane, 1983), so their own effect is kept.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse, stats

from monge._base.checks import Floats, Integers
from monge.study._design import Design


@dataclass(frozen=True)
class Effects:
    """A column for each measurement.

    `estimates` and their standard `errors` have a row for each class but the first, as its
    difference from the first, or one row for the slope. `f` and `p` test all rows at once.
    """

    estimates: Floats
    errors: Floats
    f: Floats
    p: Floats


@dataclass(frozen=True)
class LinearModel:
    """Measurements are arrays with a row for each of the design's `rows`.

    `units` is each cloud's unit, and `blocks` each unit's block. `target` and the `terms` have a
    row for each unit, and are centred within blocks. Units trade places within `strata`: the
    blocks of a paired study, and otherwise the batches.
    """

    units: Integers
    blocks: Integers
    strata: Integers
    target: Floats
    terms: dict[str, Floats]

    @classmethod
    def of(cls, design: Design) -> Self:
        cells = np.c_[design.groups, design.values]
        _, first, units = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        blocks = design.groups[first] if design.is_paired else np.zeros(len(first), int)

        def columns(values: Floats) -> Floats:
            return centered_within(means_of(values, units), blocks)

        strata, batches = blocks, design.batches
        if (
            batches is not None
            and not design.is_paired
            and (batches[first][units] == batches).all()
        ):
            strata = batches[first]
        target = design.values[:, None] if design.classes is None else design.contrasts
        terms = {name: columns(block) for name, block in design.nuisance.items()}
        return cls(units, blocks, strata, columns(target), terms)

    @property
    def degrees(self) -> tuple[int, int]:
        """Of freedom: the target's beyond the terms, and the residual's. A test needs both."""
        nuisance, tested = self._bases()
        used = self.blocks.max() + 1 + nuisance.shape[1] + tested.shape[1]
        return tested.shape[1], int(len(self.blocks) - used)

    def averaged(self, measurements: Floats) -> Floats:
        """A row for each unit."""
        return means_of(measurements, self.units)

    def adjusted(self, columns: Floats) -> Floats:
        """Centred columns with a row for each unit, less what the terms explain."""
        return _without(columns, self._bases()[0])

    def centered(self, measurements: Floats) -> Floats:
        """A row for each unit, less the mean of its block."""
        return centered_within(self.averaged(measurements), self.blocks)

    def permutations(self, count: int, seed: int) -> Integers:
        """`count` orders of the units, in which each stays within its stratum."""
        keys = np.random.default_rng(seed).random((count, len(self.blocks)))
        orders = np.empty(keys.shape, int)
        orders[:, np.argsort(self.strata, kind="stable")] = np.argsort(self.strata + keys, axis=1)
        return orders

    def effects(self, measurements: Floats) -> Effects:
        """By least squares, with the F test. NaN where the design leaves nothing to test."""
        nuisance, _ = self._bases()
        explained, residual = next(self.sums_of_squares(measurements, 0, 0))
        own, spare = self.degrees
        solver = np.linalg.pinv(_without(self.target, nuisance), rcond=1e-9)
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = residual / (spare or np.nan)
            f = explained / (own or np.nan) / variance
        errors = np.sqrt(np.square(solver).sum(axis=1)[:, None] * variance)
        return Effects(solver @ self.centered(measurements), errors, f, stats.f.sf(f, own, spare))

    def sums_of_squares(
        self, measurements: Floats, count: int, seed: int
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each column, what the target explains and what is left: as observed, and then under
        each of `count` permutations. Their ratio, summed over any columns, is a test statistic.
        """
        nuisance, tested = self._bases()
        left = _without(self.centered(measurements), nuisance)
        total, basis = np.square(left).sum(axis=0), np.c_[tested, nuisance]
        for order in (np.arange(len(left)), *self.permutations(count, seed)):
            parts = np.square(basis[order].T @ left)
            yield parts[: tested.shape[1]].sum(axis=0), (total - parts.sum(axis=0)).clip(min=0)

    def _bases(self) -> tuple[Floats, Floats]:
        nuisance = _span(np.hstack([np.empty((len(self.blocks), 0)), *self.terms.values()]))
        scale = np.linalg.norm(self.target, axis=0)
        return nuisance, _span(_without(self.target, nuisance) / np.where(scale > 0, scale, 1))


def means_of(values: Floats, codes: Integers) -> Floats:
    members = sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))
    return members @ values


def centered_within(values: Floats, blocks: Integers) -> Floats:
    centered = values - means_of(values, blocks)[blocks]
    # What rounding leaves of a column that is constant in every block must not pass for variation.
    flat = np.abs(centered).max(axis=0, initial=0) <= 1e-13 * np.abs(values).max(axis=0, initial=0)
    return np.where(flat, 0, centered)


def _without(values: Floats, basis: Floats) -> Floats:
    return values - basis @ (basis.T @ values)


def _span(columns: Floats) -> Floats:
    """An orthonormal basis, for columns of about unit scale."""
    basis, strengths, _ = linalg.svd(columns, full_matrices=False)
    return basis[:, strengths > 1e-8]

"""Which rows may trade places under the null hypothesis.

A unit is one group's rows in one sample, or a single row if there are no groups. The two units of
a group that is in both samples swap with each other. All other units are shuffled together.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge._base.checks import Floats, Integers, check_labelled

_SIGNS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Design:
    """Units by number. Each row of `pairs` holds a unit of x and its partner in y."""

    only_x: Integers
    only_y: Integers
    pairs: Integers

    @property
    def units(self) -> Integers:
        return np.concatenate([self.only_x, self.only_y, *self.pairs.T])

    @property
    def signs(self) -> NDArray[np.int8]:
        """+1 for each of `units` that is in x, and -1 for each in y."""
        counts = len(self.only_x), len(self.only_y), len(self.pairs), len(self.pairs)
        return np.repeat(np.array([1, -1, 1, -1], np.int8), counts)

    def count_labellings(self, most: int) -> int:
        """How many ways there are to label the units, if that is under `most`."""
        fewer, more = sorted([len(self.only_x), len(self.only_y)])
        if fewer + len(self.pairs) >= most.bit_length():
            return most
        return min(most, math.comb(fewer + more, fewer) << len(self.pairs))

    def labellings(self, count: int, rng: np.random.Generator) -> Iterator[NDArray[np.int8]]:
        """Rows of signs in batches: first the true ones, then `count` drawn from the null."""
        signs = self.signs
        yield signs[None]
        unpaired = signs[: len(self.only_x) + len(self.only_y)]
        batch = max(1, _SIGNS_AT_ONCE // len(signs))
        for start in range(0, count, batch):
            size = min(batch, count - start)
            shuffled = rng.permuted(np.tile(unpaired, (size, 1)), axis=1)
            swaps = 2 * rng.integers(2, size=(size, len(self.pairs)), dtype=np.int8) - 1
            yield np.hstack([shuffled, swaps, -swaps])

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Design, Design]:
        """A training part and a held-out part. Partners stay together."""
        kinds = [rng.permutation(kind) for kind in (self.only_x, self.only_y, self.pairs)]
        cuts = [min(max(round(fraction * len(kind)), 1), len(kind) - 1) for kind in kinds]
        # A lone unit is held out and a lone pair trains, so both parts have both samples.
        cuts[2] = max(cuts[2], 1)
        return (
            Design(*(kind[:cut] for kind, cut in zip(kinds, cuts, strict=True))),
            Design(*(kind[cut:] for kind, cut in zip(kinds, cuts, strict=True))),
        )

    def at_most(self, count: int, rng: np.random.Generator) -> Design:
        kinds = self.only_x, self.only_y, self.pairs
        return Design(*(rng.permutation(kind)[:count] for kind in kinds))


class Units:
    """The rows of each unit."""

    def __init__(self, unit_of_row: Integers, rng: np.random.Generator) -> None:
        shuffled = rng.permutation(len(unit_of_row))
        self._rows = shuffled[np.argsort(unit_of_row[shuffled], kind="stable")]
        self._sizes = np.bincount(unit_of_row)
        self._starts = self._sizes.cumsum() - self._sizes

    def rows(self, units: Integers, most: int | None = None) -> tuple[Integers, Integers]:
        """The rows of these units one after another, at most `most` of each, and their counts."""
        sizes = self._sizes[units].clip(max=most or len(self._rows))
        shifts = np.repeat(self._starts[units] - (sizes.cumsum() - sizes), sizes)
        return self._rows[np.arange(len(shifts)) + shifts], sizes

    def masses(self, design: Design) -> tuple[Integers, Floats]:
        """Rows, and signed masses that total 1 over x and -1 over y. Units weigh the same."""
        rows, sizes = self.rows(design.units)
        signs = design.signs
        per_side = np.where(signs > 0, np.sum(signs > 0), np.sum(signs < 0))
        return rows, np.repeat(signs / (per_side * sizes), sizes)


def unit_means(values: Floats, sizes: Integers) -> Floats:
    """Means over the consecutive runs of rows that `Units.rows` describes."""
    if len(sizes) == len(values):
        return values
    return np.add.reduceat(values, sizes.cumsum() - sizes) / sizes[:, None].astype(values.dtype)


def make_design(groups: Any, n_x: int, n_y: int, rng: np.random.Generator) -> tuple[Design, Units]:
    """The units of the pooled rows, in which x comes first."""
    if groups is None:
        unit_of_row, pairs = np.arange(n_x + n_y), np.empty((0, 2), np.intp)
    elif not isinstance(groups, tuple | list) or len(groups) != 2:
        raise TypeError("groups must be a pair: a label for each row of x, and one for each of y")
    else:
        (codes_x, in_x), (codes_y, in_y) = _encode(groups[0], n_x, 0), _encode(groups[1], n_y, 1)
        unit_of_row = np.concatenate([codes_x, len(in_x) + codes_y])
        shared = [(code, len(in_x) + in_y[label]) for label, code in in_x.items() if label in in_y]
        pairs = np.array(shared, np.intp).reshape(-1, 2)
    sides = [np.unique(side) for side in np.split(unit_of_row, [n_x])]
    for name, side in zip("xy", sides, strict=True):
        if len(side) < 2:
            raise ValueError(f"{name} needs 2 {'rows' if groups is None else 'groups'} or more")
    only_x, only_y = (np.setdiff1d(side, pairs, assume_unique=True) for side in sides)
    return Design(only_x, only_y, pairs), Units(unit_of_row, rng)


def _encode(labels: Any, n_rows: int, side: int) -> tuple[Integers, dict[Any, int]]:
    values = np.asarray(labels, dtype=object)
    if values.shape != (n_rows,):
        raise ValueError(f"groups[{side}] must label each of the {n_rows} rows of {'xy'[side]}")
    codes: dict[Any, int] = {}
    coded = np.array([codes.setdefault(label, len(codes)) for label in values], np.intp)
    check_labelled(codes, f"groups[{side}]")
    return coded, codes

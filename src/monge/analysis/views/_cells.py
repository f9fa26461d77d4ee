"""Every cell of one specimen, prepared a block at a time so that its file is never copied whole."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from monge import _core
from monge._base.checks import Floats, Integers
from monge.study._preparation import Prepared
from monge.study._reader import Whole
from monge.transport import Cloud

# A block stays in the processor's cache from its arcsinh to its sums.
_NUMBERS_IN_BLOCK = 250_000


@dataclass(frozen=True)
class Cells:
    """`types` holds the user's own population of each cell, if there is such a column."""

    specimen: Prepared
    whole: Whole
    types: pd.Categorical | None

    @classmethod
    def of(cls, specimen: Prepared) -> Self:
        whole = specimen.read_whole()
        return cls(specimen, whole, specimen.entry.cell_types(specimen.reader, whole.source))

    def __len__(self) -> int:
        return len(self.whole.source.cloud)

    @property
    def weights(self) -> Floats:
        return self.whole.source.cloud.weights

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        height = max(_NUMBERS_IN_BLOCK // len(self.whole.columns), 1)
        for start in range(0, len(self), height):
            yield (rows := slice(start, start + height)), self.prepared(rows)

    def prepared(self, rows: slice | Integers) -> Floats:
        stored, columns = self.whole.source.cloud.points[rows], self.whole.columns
        preparation = self.specimen.preparation
        if preparation.cofactor and not (preparation.center or preparation.scale):
            chosen = np.array(columns, np.int32)
            return self.specimen.correct(
                _core.arcsinh_columns(stored, chosen, preparation.cofactor)
            )
        cloud = Cloud(stored[:, columns], feature_names=self.whole.channels)
        return self.specimen.prepare(cloud).points

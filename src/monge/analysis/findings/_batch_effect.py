"""What correcting for batches changed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.analysis._linear_model import centered_within
from monge.analysis.findings._structure import principal_components


@dataclass(frozen=True)
class BatchEffect:
    """Two principal components of the LOT vectors, and the share of variance between batches."""

    scores: Floats
    share: float

    @classmethod
    def of(cls, vectors: Floats, batches: np.ndarray, seed: int) -> BatchEffect:
        within = centered_within(vectors, np.unique(batches, return_inverse=True)[1])
        share = 1 - within.var(axis=0).sum() / vectors.var(axis=0).sum()
        return cls(principal_components(vectors, seed).plane, float(share))

"""What correcting for batches changed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.analysis._evidence import Evidence
from monge.analysis._linear_model import centered_within
from monge.analysis.findings._structure import principal_components
from monge.analysis.views._describe import describe_study
from monge.io.output._cache import Cache


@dataclass(frozen=True)
class BatchEffect:
    """Two principal components of the LOT vectors, and the share of variance between batches."""

    scores: Floats
    share: float


def batch_effects(evidence: Evidence, cache: Cache) -> dict[str, BatchEffect]:
    """Before and after, if the batches were corrected."""
    study, lot = evidence.study, evidence.views["lot"]
    if evidence.descriptions.correction is None or study.labels.batches is None:
        return {}
    before = describe_study(study, {"lot": lot.settings}, evidence.workers, cache).views["lot"]
    codes = np.unique(study.labels.batches, return_inverse=True)[1]

    def effect(vectors: Floats) -> BatchEffect:
        share = 1 - centered_within(vectors, codes).var(axis=0).sum() / vectors.var(axis=0).sum()
        return BatchEffect(principal_components(vectors, study.reading.seed).plane, float(share))

    return {"before": effect(before.vectors), "after": effect(lot.vectors)}

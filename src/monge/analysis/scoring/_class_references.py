"""LOT with a reference for each class. That uses labels, so it is fitted inside every fold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import clone

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import squared_distances
from monge.analysis.views._lot import LotView
from monge.analysis.views._view import Described
from monge.clouds import LOTEmbedding
from monge.study._design import Design
from monge.study._preparation import Prepared
from monge.transport import Cloud


@dataclass(frozen=True)
class ClassReferences:
    """`clouds` are all the study's, prepared."""

    embedding: LOTEmbedding
    clouds: list[Cloud]
    design: Design

    @classmethod
    def like(cls, lot: Described, specimens: list[Prepared], design: Design, n_jobs: int) -> Self:
        embedding = clone(lot.view.embedding)
        embedding.set_params(reference="class_barycenters", n_jobs=n_jobs)
        return cls(embedding, [specimen.cloud for specimen in specimens], design)

    def distances(self, values: np.ndarray, train: Integers) -> Floats:
        """Squared, between the design's clouds, with references from `train` so labelled."""
        clouds = [self.clouds[row] for row in self.design.rows]
        fitted = clone(self.embedding).fit([clouds[row] for row in train], values[train])
        return squared_distances(fitted.transform(clouds))

    def fit_to_all(self, lot: Described) -> Described:
        known = [self.clouds[row] for row in self.design.rows]
        fitted = clone(self.embedding).fit(known, self.design.values)
        vectors = fitted.transform(self.clouds)
        return replace(lot, view=LotView(fitted.set_params(n_jobs=1)), vectors=vectors)

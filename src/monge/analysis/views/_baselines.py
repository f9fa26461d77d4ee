"""Simple views, which show how much the others add."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from monge._base.saving import saved
from monge.analysis.views._view import NoSettings, Record, Training, View
from monge.clouds import MomentEmbedding, SlicedEmbedding
from monge.study._preparation import Prepared


@saved("analysis.SlicedView")
@dataclass(frozen=True)
class SlicedView(View):
    title = "Sliced baseline"
    compared_by = "their quantiles along random directions"

    embedding: SlicedEmbedding

    @classmethod
    def fit(cls, training: Training, settings: NoSettings) -> Self:
        return cls(SlicedEmbedding(random_state=training.seed).fit(training.clouds))

    def describe(self, specimen: Prepared) -> Record:
        return {"vector": self.embedding.transform([specimen.cloud])[0]}


@saved("analysis.MomentView")
@dataclass(frozen=True)
class MomentView(View):
    title = "Moments baseline"
    compared_by = "their means and covariances"

    embedding: MomentEmbedding

    @classmethod
    def fit(cls, training: Training, settings: NoSettings) -> Self:
        return cls(MomentEmbedding().fit(training.clouds))

    def describe(self, specimen: Prepared) -> Record:
        return {"vector": self.embedding.transform([specimen.cloud])[0]}

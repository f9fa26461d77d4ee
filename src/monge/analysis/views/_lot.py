"""Linearized optimal transport: where each point of a shared reference moves to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from monge._base.saving import saved
from monge.analysis.views._view import Record, Training, View
from monge.clouds import LOTEmbedding, Subsample
from monge.study._preparation import Prepared
from monge.study._settings import check_not_negative, check_range
from monge.study._study import Study
from monge.transport import Cloud

REFERENCES = ("barycenter", "gaussian", "kmeans", "class_barycenters")


@dataclass(frozen=True, kw_only=True)
class LotSettings:
    """`reference` is one of `REFERENCES`, or a file."""

    reference: str | Path | None = None
    reference_points: int | None = None
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        check_range(self, "reference_points", 1, 5_000)
        check_not_negative(self, "epsilon")
        if not isinstance(self.reference, str | PathLike | None):
            raise TypeError(f"`reference` takes a name, not {type(self.reference).__name__}")
        if self.reference not in (None, *REFERENCES) and not Path(str(self.reference)).is_file():
            raise ValueError(
                f"`reference` must be {', '.join(REFERENCES)} or a file, not {self.reference!r}"
            )

    @property
    def is_supervised(self) -> bool:
        return self.reference == "class_barycenters"


@saved("analysis.LotView")
@dataclass(frozen=True)
class LotView(View):
    title = "LOT"
    compared_by = "linearized optimal transport (LOT)"
    settings_type = LotSettings

    embedding: LOTEmbedding

    @classmethod
    def fixed_by(cls, study: Study, settings: LotSettings) -> object:
        origin = _origin(study, settings)
        if isinstance(origin, Cloud):
            return (
                replace(settings, reference=None),
                origin.points.tolist(),
                origin.weights.tolist(),
            )
        return replace(settings, reference=origin)

    @classmethod
    def fits_in_core(cls, settings: LotSettings) -> bool:
        return settings.reference == "barycenter"

    @classmethod
    def fit(cls, training: Training, settings: LotSettings) -> Self:
        origin, n_points = _origin(training.study, settings), settings.reference_points or 0
        if isinstance(origin, Cloud):
            method = str(training.study.reading.sampling)
            sample = Subsample(n_points, method=method, random_state=training.seed)
            (origin,) = sample.fit_transform([training.preparation.prepare(origin)])
        embedding = LOTEmbedding(
            n_points,
            reference=origin,
            epsilon=settings.epsilon,
            n_jobs=training.workers.n_jobs,
            random_state=training.seed,
        )
        return cls(embedding.fit(training.clouds).set_params(n_jobs=1))

    def describe(self, specimen: Prepared) -> Record:
        found = self.embedding._embed([specimen.cloud])
        return {
            "vector": found.vectors[0],
            "lost": found.lost_spread[0],
            "variance": found.variance[0],
        }


def _origin(study: Study, settings: LotSettings) -> str | Cloud:
    """Class references use labels, so they are fitted in the folds, and never here."""
    if settings.reference in REFERENCES:
        return "barycenter" if settings.is_supervised else str(settings.reference)
    return study.read_alike(Path(str(settings.reference)))

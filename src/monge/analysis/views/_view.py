"""What a view is, and what it is fitted on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from monge._base.checks import Floats, Integers
from monge.study._preparation import Preparation, Prepared
from monge.study._study import Study
from monge.study._workers import Workers
from monge.transport import Cloud

# Named arrays: of one cloud, or stacked with a first axis of clouds.
Record = dict[str, np.ndarray]


@dataclass(frozen=True)
class NoSettings:
    """For a view that leaves nothing to choose."""


@dataclass(frozen=True)
class Training:
    """A random sample of the study's specimens, or all of them. A view never uses labels."""

    study: Study
    preparation: Preparation
    specimens: list[Prepared]
    workers: Workers

    @property
    def clouds(self) -> list[Cloud]:
        return [specimen.cloud for specimen in self.specimens]

    @property
    def seed(self) -> int:
        return self.study.reading.seed


class View(ABC):
    """A fitted way to turn a specimen into a vector, so that near vectors are like specimens.

    A view is a frozen dataclass declared `saved`: it is cached, sent to other processes, and kept
    in the saved model when it is the headline.
    """

    title: ClassVar[str]
    # Ends the report's sentence "Samples were compared by".
    compared_by: ClassVar[str] = "the vectors of the headline view"
    # A dataclass whose fields are keywords of `monge.analyze`. The preset fills those left None.
    settings_type: ClassVar[type] = NoSettings
    # Limits how many specimens one machine describes at once, for a view that holds whole files.
    most_at_once: ClassVar[int | None] = None

    @classmethod
    def suits(cls, study: Study, settings: Any) -> bool:
        """Whether the study gets this view even if another is the headline."""
        return True

    @classmethod
    def fixed_by(cls, study: Study, settings: Any) -> object:
        """A value whose `repr` changes whenever an earlier run's fit cannot be used again."""
        return settings

    @classmethod
    def fits_in_core(cls, settings: Any) -> bool:
        """Whether `fit` may run beside the others: it needs little Python, and never warns."""
        return False

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, settings: Any) -> Self: ...

    @abstractmethod
    def describe(self, specimen: Prepared) -> Record:
        """Arrays of the same shapes for every specimen, made on one thread."""

    def vectors(self, records: Record) -> Floats:
        """A row for each of the stacked records."""
        return records["vector"]

    def departures(self, records: Record) -> Record:
        """Measures of what the vectors hide. A cloud that passes a limit is unusual."""
        return {}

    def departure_limits(self, records: Record, rows: Integers) -> dict[str, float]:
        """From a study's records, of which the model learns `rows`."""
        return {}

    def remarks(self, records: Record) -> Record:
        """Further columns for predictions. One called "unusual" adds to the model's own."""
        return {}


@dataclass(frozen=True)
class Described:
    """All of a study's clouds in one view."""

    view: Any
    settings: Any
    records: Record
    vectors: Floats

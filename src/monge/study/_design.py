"""What a study asks, and which of its clouds depend on each other."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monge._base.checks import Flags, Floats, Integers
from monge.io._errors import listed, quoted
from monge.study._listing.labels import SMALLEST_CLASS, Labels

_FEWEST_TO_REGRESS = 5
_MOST_CLASSES = 500


@dataclass(frozen=True)
class Design:
    """The clouds that have a usable label. Each array has an entry for each of `rows`.

    `values` are codes of `classes`, or numbers if that is None. `groups` and `batches` are codes
    from 0; without a group column each cloud is its own group. `covariates` holds a block of
    columns for each name: a standardised number, or an indicator for each level but the first.
    """

    name: str
    rows: Integers
    classes: list[str] | None
    values: np.ndarray
    groups: Integers
    batches: Integers | None = None
    covariates: dict[str, Floats] = field(default_factory=dict)
    batch_name: str = "batch"
    n_batches: int = 0
    is_corrected: bool = False

    def __post_init__(self) -> None:
        # Counted once, so that a part of the design has the same columns as the whole.
        if self.batches is not None and not self.n_batches:
            object.__setattr__(self, "n_batches", int(self.batches.max()) + 1)

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def is_paired(self) -> bool:
        """Whether at least half of the groups hold several conditions, as before and after."""
        cells = np.unique(np.c_[self.groups, self.values], axis=0)
        conditions = np.unique(cells[:, 0], return_counts=True)[1]
        return bool(2 * np.sum(conditions > 1) >= len(conditions))

    @property
    def nuisance(self) -> dict[str, Floats]:
        """The columns whose effect a test must leave aside: the covariates' and the batch's."""
        if self.batches is None:
            return self.covariates
        return self.covariates | {self.batch_name: _indicators(self.batches, self.n_batches)}

    @property
    def fixed_effects(self) -> Floats:
        return np.hstack([np.empty((len(self.rows), 0)), *self.nuisance.values()])

    @property
    def contrasts(self) -> Floats:
        """The target as columns of a linear model."""
        if self.classes is None:
            return standardized(self.values)
        return _indicators(self.values, len(self.classes))

    @property
    def weights(self) -> Floats:
        """Of the clouds, such that all classes weigh the same."""
        return 1 / np.bincount(self.values)[self.values]

    @property
    def unadjusted(self) -> Design:
        return replace(self, batches=None, covariates={})

    @property
    def as_scored(self) -> Design:
        """Tests always allow for the batch, and the scores do so once it is corrected."""
        return self if self.is_corrected else replace(self, batches=None)

    @property
    def chance(self) -> float:
        """The score of always answering with the commonest class, or with the mean."""
        if self.classes is None:
            return 0.0
        return float(np.bincount(self.values).max() / len(self.values))

    def take(self, kept: Integers) -> Design:
        return replace(
            self,
            rows=self.rows[kept],
            values=self.values[kept],
            groups=_codes(self.groups[kept]),
            batches=None if self.batches is None else self.batches[kept],
            covariates={name: block[kept] for name, block in self.covariates.items()},
        )

    def targets(self, values: np.ndarray) -> Floats:
        """Values of any shape, with a last axis of columns to learn."""
        return values[..., None] if self.classes is None else np.eye(len(self.classes))[values]

    def decide(self, outputs: Floats) -> np.ndarray:
        return outputs[..., 0] if self.classes is None else outputs.argmax(axis=-1)


def find_design(labels: Labels, cloud_names: Sequence[str]) -> Design | None:
    """What can be scored, if anything."""
    usable = labels.known & ~_lacking_covariates(labels, cloud_names)
    small = labels.take(np.flatnonzero(usable)).small_classes
    rows = np.flatnonzero(usable & [text not in small for text in labels.text])
    if labels.numbers is None:
        names, values = np.unique(labels.text[rows], return_inverse=True)
        classes, enough = list(names), len(names) > 1
        need = f"two classes of {SMALLEST_CLASS} or more clouds"
        if len(names) > _MOST_CLASSES:
            raise ValueError(f"there are {len(names)} classes, and the limit is {_MOST_CLASSES}")
    else:
        classes, values = None, labels.numbers[rows]
        enough = len(values) >= _FEWEST_TO_REGRESS and len(set(values)) > 1
        need = f"{_FEWEST_TO_REGRESS} clouds with values that are not all the same"
    if not enough:
        if labels.target is not None:
            warnings.warn(f"Nothing is scored: {quoted(labels.target)} needs {need}.", stacklevel=2)
        return None
    groups: Integers = np.arange(len(rows))
    if labels.groups is not None:
        groups = _codes(labels.groups[rows])
        if groups.max() == 0:
            raise ValueError("every labelled cloud is in the same `group`, so none can be held out")
    covariates = {name: _columns(cells[rows]) for name, cells in labels.covariates.items()}
    design = Design(str(labels.target), rows, classes, values, groups, covariates=covariates)
    if labels.batches is None:
        return design
    batches, name = _codes(labels.batches[rows]), str(labels.batch_column)
    return replace(design, batches=batches, batch_name=name)


def standardized(numbers: Floats) -> Floats:
    """As a column. One that varies by rounding alone is zero."""
    varies = np.ptp(numbers) > 1e-12 * np.abs(numbers).max()
    return ((numbers - numbers.mean()) / numbers.std() if varies else 0 * numbers)[:, None]


def _columns(cells: np.ndarray) -> Floats:
    if cells.dtype != object:
        return standardized(cells)
    return _indicators(codes := _codes(cells), codes.max() + 1)


def _indicators(codes: Integers, count: int) -> Floats:
    return (codes[:, None] == np.arange(1, count)).astype(float)


def _lacking_covariates(labels: Labels, names: Sequence[str]) -> Flags:
    lacking = np.zeros(len(names), bool)
    for name, cells in labels.covariates.items():
        empty = labels.known & (cells == "" if cells.dtype == object else np.isnan(cells))
        if empty.any():
            shown = listed((names[row] for row in np.flatnonzero(empty).tolist()), 10)
            warnings.warn(f"Not scored, having no {quoted(name)}: {shown}.", stacklevel=2)
        lacking |= empty
    return lacking


def _codes(cells: np.ndarray) -> Integers:
    return np.unique(cells, return_inverse=True)[1]

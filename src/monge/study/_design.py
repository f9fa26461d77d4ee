"""What a study asks, and which of its clouds depend on each other."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace

import numpy as np

from monge._base.checks import Floats, Integers
from monge.io._errors import quoted
from monge.study._labels import SMALLEST_CLASS, Labels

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
        return self.covariates | {"batch": np.eye(self.batches.max() + 1)[self.batches, 1:]}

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
            batches=None if self.batches is None else _codes(self.batches[kept]),
            covariates={name: block[kept] for name, block in self.covariates.items()},
        )

    def targets(self, values: np.ndarray) -> Floats:
        """Values of any shape, with a last axis of columns to learn."""
        return values[..., None] if self.classes is None else np.eye(len(self.classes))[values]

    def decide(self, outputs: Floats) -> np.ndarray:
        return outputs[..., 0] if self.classes is None else outputs.argmax(axis=-1)

    def score(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Accuracy or R² along the first axis."""
        if self.classes is not None:
            return np.mean(values == predicted, axis=0)
        return 1 - np.mean((values - predicted) ** 2, axis=0) / np.var(values, axis=0)


def find_design(labels: Labels) -> Design | None:
    """What can be scored, if anything."""
    small = labels.small_classes
    rows = np.flatnonzero(labels.known & [text not in small for text in labels.text])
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
    batches = None if labels.batches is None else _codes(labels.batches[rows])
    return Design(str(labels.target), rows, classes, values, groups, batches)


def _codes(cells: np.ndarray) -> Integers:
    return np.unique(cells, return_inverse=True)[1]

"""What a study asks to be predicted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats, Integers


@dataclass(frozen=True)
class Task:
    """What is to be predicted: class codes, or numbers if `n_classes` is None."""

    values: np.ndarray
    n_classes: int | None
    groups: Integers

    def targets(self, values: np.ndarray) -> Floats:
        """Values of any shape, with a last axis of columns to learn."""
        return values[..., None] if self.n_classes is None else np.eye(self.n_classes)[values]

    def decide(self, outputs: Floats) -> np.ndarray:
        return outputs[..., 0] if self.n_classes is None else outputs.argmax(axis=-1)

    def score(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Accuracy or R² along the first axis."""
        if self.n_classes is not None:
            return np.mean(values == predicted, axis=0)
        return 1 - np.mean((values - predicted) ** 2, axis=0) / np.var(values, axis=0)

    @property
    def chance(self) -> float:
        """The score of always answering with the commonest class, or with the mean."""
        if self.n_classes is None:
            return 0.0
        return float(np.bincount(self.values).max() / len(self.values))

"""Assigning nodes to classes of known sizes, which is a transport problem."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge import _core
from monge._base.checks import Floats, Integers, as_number, as_weights
from monge.graphs._graph import Graph

_WALK_STEPS = 10
_TIE_BREAK = 1e-3


@dataclass(frozen=True, eq=False)
class Sizes:
    """The fewest and the most nodes of each class."""

    least: Integers
    most: Integers

    @classmethod
    def checked(cls, given: Any, slack: Any, classes: NDArray[Any], n_nodes: int) -> Sizes:
        """The given proportions, over this many nodes."""
        names = classes.tolist()
        if isinstance(given, Mapping):
            if set(given) != set(names):
                raise ValueError(f"class_sizes has the classes {list(given)}, but y has {names}")
            given = [given[name] for name in names]
        elif np.ndim(given) == 1 and len(given) != len(names):
            raise ValueError(
                f"class_sizes has {len(given)} entries, but y has labels of {len(names)} classes"
            )
        shares = as_weights(given, len(names), "class_sizes")
        sizes = _apportion(shares / shares.sum(), n_nodes)
        room = as_number(slack, "size_slack", at_least=0)
        if not isinstance(slack, Integral) and room >= 1:
            raise ValueError("size_slack must be a whole number of nodes, or a share below 1")
        spare = np.floor(room * sizes if room < 1 else min(room, n_nodes)).astype(np.int64)
        return cls(np.maximum(sizes - spare, 0), sizes + spare)

    def assign(self, scores: Floats, allowed: NDArray[np.bool_]) -> tuple[Integers, Floats]:
        """The best labels, and the scores shifted by class so that the labels maximise them."""
        scores = np.where(allowed, scores, -np.inf)
        labels, offsets = _core.assign_with_sizes(scores, self.least, self.most)
        return labels, scores + offsets

    def missed(self, labels: Integers) -> int:
        counts = np.bincount(labels, minlength=len(self.least))
        over, under = np.maximum(counts - self.most, 0), np.maximum(self.least - counts, 0)
        return int(max(over.sum(), under.sum()))


def assign_in_rounds(
    graph: Graph, scores: Floats, allowed: NDArray[np.bool_], sizes: Sizes, rounds: int
) -> tuple[Integers, Floats]:
    """Assign; then in each round let the labels spread by a lazy random walk, and assign again."""
    labels, shifted = sizes.assign(scores, allowed)
    if not rounds:
        return labels, shifted
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)
    step = graph.weights.copy()
    step.data /= np.repeat(degrees, np.diff(step.indptr))
    step = step.astype(np.float32)
    tie_break = scores * (_TIE_BREAK / (scores.std() or 1))
    for _ in range(rounds):
        spread = np.eye(scores.shape[1], dtype=np.float32)[labels] / 2**_WALK_STEPS
        for _ in range(_WALK_STEPS):
            spread += step @ spread
        labels, shifted = sizes.assign(spread + tie_break, allowed)
    return labels, shifted


def between_classes(scores: Floats, labels: Integers) -> Floats:
    """Break the false ties at the borders of classes.

    The assignment shifts each class to an end of the range in which the labels maximise the scores,
    which ties some nodes. Those get the scores from the middle of the range.
    """
    k = scores.shape[1]
    leads = np.full((k, k), np.inf)
    for label in np.unique(labels):
        members = scores[labels == label]
        leads[label] = (members[:, [label]] - members).min(axis=0)
    np.fill_diagonal(leads, np.inf)
    shifts = np.zeros(k)
    for label in range(k):
        down, up = (leads[label] - shifts).min(), (leads[:, label] + shifts).min()
        if np.isfinite(down + up):
            shifts[label] = (up - down) / 2
    own = np.take_along_axis(scores, labels[:, None], axis=1)
    tied = np.isclose(scores, own, rtol=1e-9, atol=1e-12).sum(axis=1, keepdims=True) > 1
    return scores + tied * shifts


def _apportion(shares: Floats, total: int) -> Integers:
    """Whole numbers of this total, by largest remainders."""
    sizes = np.floor(shares * total).astype(np.int64)
    sizes[np.argsort(sizes - shares * total, kind="stable")[: total - sizes.sum()]] += 1
    return sizes

"""Where on the surface the target makes a difference."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.analysis._linear_model import LinearModel
from monge.study._design import Design

LEVEL = 0.05


@dataclass(frozen=True)
class Differences:
    """For each point, the share of its variation that the target explains, and a p-value.

    The p-values are adjusted for all the points at once: with no effect anywhere, the chance that
    any of them is at most 0.05 is 0.05 (Westfall and Young, 1993).
    """

    explained: Floats
    p_values: Floats
    n_permutations: int

    @property
    def differing_share(self) -> float:
        return float(np.mean(self.p_values <= LEVEL))


def find_differences(
    points: Floats, design: Design, n_permutations: int, seed: int
) -> Differences | None:
    """`points` has the shape (the design's rows, points, coordinates). None if there is no test."""
    model = LinearModel.of(design)
    if not n_permutations or min(model.degrees) < 1:
        return None

    def share(explained: Floats, left: Floats) -> Floats:
        explained, left = (one.reshape(points.shape[1:]).sum(axis=1) for one in (explained, left))
        return explained / np.maximum(explained + left, np.finfo(float).tiny)

    sums = model.sums_of_squares(points.reshape(len(points), -1), n_permutations, seed)
    observed = share(*next(sums))
    largest = np.sort([share(*shuffled).max() for shuffled in sums])
    # A permutation that changes nothing must tie with the truth, whatever the rounding.
    as_large = n_permutations - largest.searchsorted(observed * (1 - 1e-9))
    return Differences(observed, (1 + as_large) / (1 + n_permutations), n_permutations)

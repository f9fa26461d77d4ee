"""What the warp shows: mean shapes, modes, differences, damage and its own reliability."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from monge._base.checks import Floats, Integers
from monge.analysis._evidence import Evidence
from monge.analysis._geometry import sample_rows
from monge.analysis.findings._diagnostics import DOUBTFUL_POSE_MARGIN
from monge.analysis.findings._differences import Differences, find_differences
from monge.analysis.findings._repeatability import repeatability, start_repeats
from monge.analysis.findings._structure import principal_components
from monge.analysis.views._view import Record
from monge.io._errors import listed
from monge.transport import Cloud

# The template's first points cover it evenly. These many are tested, and written as semilandmarks.
N_SEMILANDMARKS = 500
_N_MODES, _MOST_SHOWN, _MOST_TESTED = 5, 300, 2000


@dataclass(frozen=True)
class WarpFindings:
    """Shapes are vectors of the view. A mode is one standard deviation along a component.

    `shown` has the reduced clouds of the specimens that the report can draw, by row.
    """

    mean: Floats
    set_means: Floats
    farthest_pair: tuple[int, int]
    modes: Floats
    mode_shares: Floats
    differences: Differences | None
    repeatability: dict[str, float]
    broken: Integers
    shown: dict[int, Cloud]


def find_in_warps(evidence: Evidence) -> WarpFindings:
    study, described, design = evidence.study, evidence.views["warp"], evidence.design
    vectors, seed, partition = described.vectors, study.reading.seed, evidence.partition
    repeats = start_repeats(evidence)  # on the other cores
    components = principal_components(vectors, seed)
    modes = components.directions * components.scores.std(axis=0, ddof=1)[:, None]
    sets = range(len(partition.names))
    set_means = np.array([vectors[partition.codes == code].mean(axis=0) for code in sets])
    first, second = sorted(divmod(int(cdist(set_means, set_means).argmax()), len(sets)))
    differences = None
    if design is not None and len(design.rows) <= _MOST_TESTED:
        points = described.view.points(vectors[design.rows], N_SEMILANDMARKS)
        differences = find_differences(points, design, evidence.n_permutations, seed)
    missing = described.records["missing"].mean(axis=1)
    broken = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
    _warn_of_damage([study.names[row] for row in broken], len(vectors))
    rows = _rows_to_show(described.records, seed)
    return WarpFindings(
        vectors.mean(axis=0),
        set_means,
        (first, second),
        modes[:_N_MODES],
        components.shares[:_N_MODES],
        differences,
        repeatability(evidence, repeats),
        broken,
        dict(zip(rows, study.clouds(rows, evidence.workers), strict=True)),
    )


def are_doubtful(records: Record) -> np.ndarray:
    """Whether each specimen has a second pose that fits nearly as well."""
    chosen, second = records["costs"].T
    return second < (1 + DOUBTFUL_POSE_MARGIN) * chosen


def _rows_to_show(records: Record, seed: int) -> list[int]:
    """All, or else a sample that begins with those that are worth a look."""
    suspect = np.flatnonzero(records["missing"].any(axis=1) | are_doubtful(records))
    rows = [*suspect[: _MOST_SHOWN // 2], *sample_rows(len(records["size"]), _MOST_SHOWN, seed)]
    return sorted(map(int, list(dict.fromkeys(rows))[:_MOST_SHOWN]))


def _warn_of_damage(names: list[str], count: int) -> None:
    if not names:
        return
    advice = " With so many, the part may differ by nature: then give `view='lot'`."
    warnings.warn(
        f"Part of the surface seems to be missing from {listed(names, 20)}. They are fitted on what"
        " is there, and the rest is filled in from the template."
        + advice
        * (4 * len(names) > count),
        stacklevel=2,
    )

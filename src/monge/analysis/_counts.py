"""Compare clouds at a common number of points, where that number would give the target away.

A smaller sample is a noisier one, and a learner can tell. Where counts have nothing to do with the
target they cannot mislead, and no point is given up.
"""

from __future__ import annotations

import warnings

import numpy as np

from monge.analysis._linear_model import LinearModel
from monge.analysis._partition import make_partition
from monge.io._errors import listed
from monge.study._design import Design
from monge.study._study import Study

# Lenient, since a missed link costs more than a needless thinning.
_LINKED_AT = 0.1


def common_count(study: Study, design: Design | None) -> int | None:
    """None if the clouds keep the points that they have."""
    counts = np.array([one.stored_points for one in study.specimens])
    most = study.reading.points or counts.max()
    if not are_draws(study) or (design is not None and not are_linked(study, design, _LINKED_AT)):
        return None
    typical = np.median(counts) / 2
    if design is not None:
        codes = make_partition(design, [], counts).codes
        typical = min(np.median(counts[codes == code]) for code in range(codes.max() + 1))
    # One failed sample must not cost all the others their points.
    count = int(counts[counts >= typical / 2].min())
    if design is not None and len(short := np.flatnonzero(counts < min(count, most))):
        warnings.warn(
            f"Clouds are compared at {min(count, most):,} points, but"
            f" {listed((study.names[row] for row in short), 5)} hold fewer, and may stand out for"
            " that reason alone.",
            stacklevel=2,
        )
    return count if count < counts.max() else None


def compared_count(study: Study) -> int | None:
    """The points that each reduced cloud has, if all have about the same."""
    most = min(study.common_count or np.inf, study.reading.points or np.inf)
    counts = [one.stored_points for one in study.specimens]
    return int(most) if study.common_count or min(counts) >= most else None


def are_draws(study: Study) -> bool:
    """The pixels of an image and the vertices of a mesh or an outline are no random draws."""
    return study.reading.sampling != "outline" and all(
        one.equal_weights and not one.has_faces and one.kind != "image" for one in study.specimens
    )


def are_linked(study: Study, design: Design, level: float) -> bool:
    """Whether the counts depend on the target, at this level of significance."""
    counts = np.array([study.specimens[row].stored_points for row in design.rows])
    most = study.reading.points
    ordered = np.sort(counts)
    ranks = ordered.searchsorted(counts, "left") + ordered.searchsorted(counts, "right")
    measurements = np.c_[ranks, np.log(counts), np.log(counts.clip(max=most or counts.max()))]
    varying = measurements[:, np.ptp(measurements, axis=0) > 0]
    return bool(np.any(LinearModel.of(design.unadjusted).effects(varying).p < level))

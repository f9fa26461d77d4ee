"""Signs that the embedding, or the clouds' preparation, is not to be trusted."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from monge._base.checks import Floats, Integers
from monge.analysis._evidence import Evidence
from monge.analysis.views._describe import Descriptions
from monge.clouds import Embedding
from monge.clouds._geometry import mean
from monge.clouds._lot import warn_of_collapse
from monge.clouds._parallel import stream_parallel
from monge.io._errors import listed, quoted
from monge.study._study import Study
from monge.study._workers import Workers
from monge.transport import Cloud, wasserstein

_N_PAIRS = 30
ODD_SIZE_FACTOR = 5
DOUBTFUL_POSE_MARGIN = 0.1
_MOST_LOST_SPREAD = 0.6
_FAINT = 30


@dataclass(frozen=True)
class Diagnostics:
    """Per cloud: the share of variance lost, and by how much the second-best pose costs more."""

    lost_share: Floats
    variance: Floats
    pairs: Integers
    lot_distances: Floats
    true_distances: Floats
    relative_sizes: Floats
    pose_margins: Floats | None

    @property
    def distance_ratios(self) -> Floats:
        apart = self.true_distances > 0
        return self.lot_distances[apart] / self.true_distances[apart]

    @property
    def odd_sizes(self) -> Integers:
        return np.flatnonzero(np.abs(np.log(self.relative_sizes)) > np.log(ODD_SIZE_FACTOR))

    @property
    def doubtful_poses(self) -> Integers:
        margins = np.empty(0) if self.pose_margins is None else self.pose_margins
        return np.flatnonzero(margins < DOUBTFUL_POSE_MARGIN)


class Probes(NamedTuple):
    """Some pairs of rows, and the true distances between their clouds as they are found."""

    pairs: Integers
    distances: Iterator[float]


def start_probes(described: Descriptions, workers: Workers) -> Probes:
    """Scoring keeps to one core, so these are begun before it."""
    pairs = _sample_pairs(len(described.study.entries), described.study.reading.seed)
    rows = np.unique(pairs)
    specimens = dict(zip(rows, described.specimens(rows, workers), strict=True))
    _warn_of_faint_columns(described.study, [one.cloud for one in specimens.values()])
    distances = stream_parallel(
        lambda pair: wasserstein(specimens[pair[0]].cloud, specimens[pair[1]].cloud),
        list(pairs),
        n_jobs=workers.n_jobs,
        description="Checking distances",
    )
    return Probes(pairs, distances)


def diagnose(evidence: Evidence, probes: Probes) -> Diagnostics:
    study, lot, placements = evidence.study, evidence.views["lot"], evidence.descriptions.placements
    embedded = Embedding(lot.vectors, lot.records["lost"], lot.records["variance"])
    warn_of_collapse(embedded, lot.settings.epsilon, lambda row: study.entries[row].name)
    pairs, true = probes.pairs, list(probes.distances)
    sizes, margins = np.array([one.size for one in placements]), None
    if poses := [one.pose for one in placements if one.pose is not None]:
        costs = np.array([(pose.cost, pose.runner_up_cost) for pose in poses])
        if "warp" in evidence.views:  # which looks closer, and whose poses the report shows
            costs = evidence.views["warp"].records["costs"]
        margins = costs[:, 1] / costs[:, 0].clip(min=1e-12) - 1
    diagnostics = Diagnostics(
        embedded.lost_spread / np.where(embedded.variance > 0, embedded.variance, 1),
        embedded.variance,
        pairs,
        np.linalg.norm(embedded.vectors[pairs[:, 0]] - embedded.vectors[pairs[:, 1]], axis=1),
        np.array(true),
        sizes / np.median(sizes),
        margins,
    )
    _warn(study, diagnostics)
    return diagnostics


def _warn_of_faint_columns(study: Study, clouds: list[Cloud]) -> None:
    """Only a plain table's named columns are likely to be in different units."""
    if not study.channels or study.reading.preset != "none":
        return
    means = np.array([mean(cloud) for cloud in clouds])
    within = [c.weights @ (c.points - at) ** 2 for c, at in zip(clouds, means, strict=True)]
    spreads = np.sqrt(np.mean(within, axis=0) + np.var(means - means[0], axis=0))
    if len(faint := np.flatnonzero((spreads > 0) & (_FAINT * spreads < spreads.max()))):
        warnings.warn(
            f"The spread of {listed((study.channels[i] for i in faint), 5)} is over {_FAINT} times"
            f" smaller than that of {quoted(study.channels[spreads.argmax()])}, so it hardly"
            " counts. If the units differ, divide each column by its standard deviation over all"
            " clouds.",
            stacklevel=2,
        )


def _sample_pairs(count: int, seed: int) -> Integers:
    rng = np.random.default_rng(seed)
    some = np.sort(rng.permutation(count)[: 2 * _N_PAIRS])
    return rng.permutation(list(combinations(some, 2)))[:_N_PAIRS]


def _warn(study: Study, diagnostics: Diagnostics) -> None:
    names = study.names
    found = []
    if len(odd := diagnostics.odd_sizes):
        sizes = ", ".join(f"{names[r]} ({diagnostics.relative_sizes[r]:.2g}×)" for r in odd[:10])
        effect = "Scaling removes that" if study.preparing.scale else "That distorts every result"
        found.append(
            f"Far from the median size, perhaps in other units: {sizes}"
            f"{' and more' * (len(odd) > 10)}. {effect}."
        )
    if len(doubtful := diagnostics.doubtful_poses):
        found.append(
            "A second pose fits nearly as well as the chosen one for"
            f" {listed((names[row] for row in doubtful), 5)}. Check those poses, or give"
            " `align=False` if all files share one."
        )
    if (lost := np.median(diagnostics.lost_share)) > _MOST_LOST_SPREAD:
        found.append(
            f"The embedding loses {lost:.0%} of a typical cloud's variance, so generated clouds"
            " are too tight. More `reference_points` or fewer channels keep more."
        )
    for message in found:
        warnings.warn(message, stacklevel=2)

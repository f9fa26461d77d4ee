"""LOT vectors drawn as clouds again: barycentres, main modes, and what separates the classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from monge._base.checks import Floats, Integers
from monge.analysis._evidence import Evidence
from monge.analysis.findings._structure import Components, principal_components
from monge.analysis.findings._surface import Surface, typical_surface

_N_MODES = 5
_MOST_SURFACES = 60


@dataclass(frozen=True)
class Shapes:
    """Arrays whose last two axes are reference points and coordinates.

    A mode is the move of one standard deviation along a principal component.
    `channel_shares` is the share of each coordinate's variation that the partition explains.
    """

    corresponding: Floats  # where each cloud puts each reference point
    weights: Floats
    mean: Floats
    barycenters: Floats
    modes: Floats
    mode_shares: Floats
    channel_shares: Floats
    farthest_pair: tuple[int, int]
    point_order: Integers
    surface: Surface | None


def find_shapes(evidence: Evidence, components: Components | None) -> Shapes:
    """`components` are those of the LOT vectors, if they are known already."""
    lot, partition = evidence.views["lot"], evidence.partition
    components = components or principal_components(lot.vectors, evidence.study.reading.seed)
    corresponding = lot.view.embedding._moved_points(lot.vectors)
    weights = lot.view.embedding.references_[0].weights
    codes, sizes = partition.codes, partition.sizes
    barycenters = np.array([corresponding[codes == k].mean(axis=0) for k in range(len(sizes))])
    members = corresponding[codes >= 0]
    n, k = len(members), len(sizes)
    between = np.tensordot(sizes / n, (barycenters - members.mean(axis=0)) ** 2, axes=1)
    total = weights @ members.var(axis=0)
    explained = weights @ between / np.where(total > 0, total, np.inf)
    # Kelley's correction, since even random classes explain (k − 1)/(n − 1).
    shares = (1 - (1 - explained) * (n - 1) / max(n - k, 1)).clip(min=0)

    mean = corresponding.mean(axis=0)
    steps = components.directions * components.scores.std(axis=0, ddof=1)[:, None]
    modes = steps[:_N_MODES].reshape(-1, *mean.shape) / np.sqrt(weights)[:, None]
    gaps = np.array([np.square(barycenters - one).sum(axis=2) @ weights for one in barycenters])
    first, second = sorted(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    order = hierarchy.leaves_list(hierarchy.ward(mean)) if len(mean) > 1 else np.arange(1)
    surface = typical_surface(evidence, corresponding) if k <= _MOST_SURFACES else None
    return Shapes(
        corresponding,
        weights,
        mean,
        barycenters,
        modes,
        components.shares[:_N_MODES],
        shares,
        (first, second),
        order,
        surface,
    )

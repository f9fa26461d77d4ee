"""Vectors drawn as clouds again: barycentres, main modes, and what separates the classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from monge._base.checks import Floats, Integers
from monge.analysis._structure import Clusters, Components
from monge.study._labels import Target

_N_MODES = 5
_THIRDS = ("lowest third", "middle third", "highest third")


@dataclass(frozen=True)
class Partition:
    """The sets of clouds that get a barycentre; code -1 is in none of them."""

    kind: str
    names: list[str]
    codes: Integers

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))


@dataclass(frozen=True)
class Shapes:
    """Arrays whose last two axes are reference points and coordinates.

    A mode is the move of one standard deviation along a principal component. `separation` is how
    far the barycentres lie from their mean at each point, as a root mean square.
    `channel_shares` is the share of each coordinate's variation that the partition explains.
    """

    weights: Floats
    mean: Floats
    barycenters: Floats
    modes: Floats
    separation: Floats
    channel_shares: Floats
    farthest_pair: tuple[int, int]
    point_order: Integers


def make_partition(target: Target | None, clusters: Clusters) -> Partition:
    """The scored classes, or thirds of a continuous target, or else the clusters."""
    if target is None:
        return Partition("clusters", clusters.names, clusters.codes)
    codes = np.full(len(clusters.codes), -1)
    values = target.task.values
    if target.classes is not None:
        codes[target.rows] = values
        return Partition("classes", target.classes, codes)
    ranks = np.argsort(np.argsort(values, kind="stable"))
    codes[target.rows] = ranks * len(_THIRDS) // len(values)
    return Partition("thirds", list(_THIRDS), codes)


def make_shapes(
    corresponding: Floats, weights: Floats, components: Components, partition: Partition
) -> Shapes:
    """`corresponding` holds where each cloud puts each reference point."""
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
    separation = np.sqrt(between.sum(axis=1))
    return Shapes(weights, mean, barycenters, modes, separation, shares, (first, second), order)

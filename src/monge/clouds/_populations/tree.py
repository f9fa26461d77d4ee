"""Merge reference points into a tree, whose every node is a population."""

from __future__ import annotations

import numpy as np
from scipy.cluster.hierarchy import linkage

from monge._base.checks import Flags, Floats, Integers


def merge_points(centers: Floats) -> Integers:
    """Row i names the two nodes that are joined as node len(centers) + i.

    Ward's rule counts each point once whatever its mass, or it would merge the rare ones first.
    """
    if len(centers) == 1:
        return np.empty((0, 2), np.intp)
    return linkage(centers, "ward")[:, :2].astype(np.intp)


def members_of(children: Integers) -> Flags:
    """For each node, which of the points lie under it."""
    count = len(children) + 1
    members = np.eye(2 * count - 1, count, dtype=bool)
    for node, pair in enumerate(children, count):
        members[node] = members[pair].any(axis=0)
    return members

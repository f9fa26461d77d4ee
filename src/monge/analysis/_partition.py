"""The sets of clouds that are drawn and compared."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Integers
from monge.study._design import Design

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


def make_partition(
    design: Design | None, cluster_names: list[str], clusters: Integers
) -> Partition:
    """The scored classes, or thirds of a continuous target, or else the clusters."""
    if design is None:
        return Partition("clusters", cluster_names, clusters)
    codes = np.full(len(clusters), -1)
    values = design.values
    if design.classes is not None:
        codes[design.rows] = values
        return Partition("classes", design.classes, codes)
    ranks = np.argsort(np.argsort(values, kind="stable"))
    codes[design.rows] = ranks * len(_THIRDS) // len(values)
    return Partition("thirds", list(_THIRDS), codes)

"""Find clouds that are one sample stored twice, so that none is learned while its copy is out."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import (
    MOST_PAIRED_CLOUDS,
    distance_unit,
    sample_rows,
    squared_distances,
)
from monge.io._errors import listed
from monge.study._design import Design
from monge.study._study import Study

# As a share of the median distance; a copy saved in another format differs by rounding.
_TWIN_DISTANCE = 1e-3
_TWIN_DIRECTIONS, _TWIN_CANDIDATES = 10, 6


def find_originals(study: Study, vectors: Floats) -> Integers:
    """A code for each cloud, which it shares with those of the same rows or the same vector."""
    prints = [one.fingerprint or str(row) for row, one in enumerate(study.specimens)]
    _, first, codes = np.unique(prints, return_index=True, return_inverse=True)
    return _joined([*enumerate(first[codes]), *_near_pairs(vectors)], len(vectors))


def keep_together(originals: Integers, design: Design | None, names: list[str]) -> Design | None:
    """The design with each cloud in the group of its copies. Warns if there are any."""
    copied = np.flatnonzero(np.bincount(originals) > 1)
    if not len(copied):
        return design
    copies = (np.flatnonzero(originals == original) for original in copied[:5])
    shown = "; ".join(listed((names[row] for row in rows), 5) for rows in copies)
    message = f"Some clouds are identical: {shown}{'; and more' * (len(copied) > 5)}."
    if design is not None:
        n_groups = design.groups.max() + 1
        links = list(zip(design.groups, n_groups + originals[design.rows], strict=True))
        joined = _joined(links, n_groups + len(originals))[design.groups]
        if np.ptp(joined) == 0:
            raise ValueError(f"{message} They link all the groups, so none can be held out")
        design = replace(design, groups=np.unique(joined, return_inverse=True)[1])
        message += " None was held out while a copy of it was learned."
    warnings.warn(message, stacklevel=2)
    return design


def _near_pairs(vectors: Floats) -> list[tuple[int, int]]:
    """Sought among the few nearest in some random directions, along which no distance grows."""
    sample = vectors[sample_rows(len(vectors), MOST_PAIRED_CLOUDS, 0)]
    reach = _TWIN_DISTANCE * np.sqrt(distance_unit(squared_distances(sample)))
    noise = np.random.default_rng(0).standard_normal((len(sample), _TWIN_DIRECTIONS))
    projected = vectors @ np.linalg.qr((sample - sample.mean(axis=0)).T @ noise)[0]
    _, near = KDTree(projected).query(projected, _TWIN_CANDIDATES, distance_upper_bound=reach)
    candidates = np.argwhere((near < len(near)) & (near != np.arange(len(near))[:, None]))
    pairs = [(i, near[i, k]) for i, k in candidates]
    return [(i, j) for i, j in pairs if np.linalg.norm(vectors[i] - vectors[j]) < reach]


def _joined(pairs: list[tuple[int, int]], count: int) -> Integers:
    ends = np.array(pairs, int).T
    return connected_components(csr_array((np.ones(len(pairs)), ends), (count, count)))[1]

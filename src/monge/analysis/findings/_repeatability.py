"""How much of the distance between scans is only the luck of where they were sampled."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist

from monge._base.checks import Floats
from monge.analysis._evidence import Evidence
from monge.analysis._geometry import sample_rows
from monge.analysis.views._lot import LotView
from monge.analysis.views._warp import WarpView
from monge.clouds._geometry import subset
from monge.clouds._outline import even_outline
from monge.clouds._warp.surface import Surface
from monge.study._preparation import Prepared
from monge.transport import Cloud

_REPEATED, _COMPARED = 3, 200
_MOST_OUTLINE_POINTS = 500
# Above this, noise makes up over half of the squared distance between specimens.
_DOMINANT = 0.5**0.5


def start_repeats(evidence: Evidence) -> Iterator[Floats]:
    """For a few specimens, how far apart two samples lie in the warp and in LOT."""
    study, seed, views = evidence.study, evidence.study.reading.seed, evidence.views
    whole = np.flatnonzero(~views["warp"].records["missing"].any(axis=1))
    rows = whole if len(whole) else np.arange(len(study.entries))
    specimens = evidence.specimens(rows[sample_rows(len(rows), _REPEATED, seed)])
    repeat = partial(_noises, warp=views["warp"].view, lot=views["lot"].view, seed=seed)
    return evidence.workers.map(repeat, specimens, "Repeating")


def repeatability(evidence: Evidence, repeats: Iterator[Floats]) -> dict[str, float]:
    """For the warp and LOT, the distance between two samples of one specimen over that between
    two specimens. Both are medians.
    """
    study, seed, views = evidence.study, evidence.study.reading.seed, evidence.views
    noises = np.median(list(repeats), axis=0)
    compared = sample_rows(len(study.entries), _COMPARED, seed)
    ratios = {}
    for name, noise in zip(("warp", "lot"), noises, strict=True):
        apart = np.median(pdist(views[name].vectors[compared]))
        ratios[name] = float(noise / apart) if apart else np.inf
    if ratios["warp"] > _DOMINANT:
        warnings.warn(
            "Sampling noise dominates the warp: two samples of one specimen lie"
            f" {min(ratios['warp'], 1):.0%} as far apart as two specimens do, so maps and clusters"
            " show mostly noise.",
            stacklevel=2,
        )
    return ratios


def _noises(specimen: Prepared, warp: WarpView, lot: LotView, seed: int) -> Floats:
    warps, lots = [], []
    for draw, cloud in enumerate(_two_versions(specimen.read_whole().cloud, seed), 1):
        surface = Surface.of(cloud, seed + draw)
        warps.append(warp.vector(warp.warp._warp(surface)))
        # LOT takes a mesh's vertices, so its two samples are of the surface between them.
        if cloud.faces is not None:
            cloud = Cloud(surface.center + surface.radius * surface.points)
        reduced = specimen.reader.sample(cloud)
        lots.append(lot.describe(replace(specimen, cloud=specimen.prepare(reduced)))["vector"])
    return np.array([np.linalg.norm(first - second) for first, second in (warps, lots)])


def _two_versions(cloud: Cloud, seed: int) -> list[Cloud]:
    """A mesh can be sampled afresh. Of anything else, each version has half of the points."""
    if cloud.faces is not None:
        return [cloud, cloud]
    if cloud.dim == 2:
        cloud = even_outline(cloud, int(np.clip(len(cloud), 16, _MOST_OUTLINE_POINTS)))
        order = np.arange(len(cloud))
    else:
        order = np.random.default_rng(seed).permutation(len(cloud))
    return [subset(cloud, order[half::2], None) for half in (0, 1)]

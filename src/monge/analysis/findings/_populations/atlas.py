"""What the report draws of the cells themselves: a map of some, and each channel's histogram."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from monge._base.checks import Floats, Integers
from monge.analysis._evidence import Evidence
from monge.analysis._geometry import sample_rows
from monge.analysis.views._populations import PopulationView
from monge.analysis.views._sorting import ByPoints
from monge.analysis.views._view import Record
from monge.clouds._populations.points import place_points

_MOST_CELLS, _MOST_NUMBERS = 4000, 200_000
_ANCHORS, _PERPLEXITY = 150, 12
_BINS, _MOST_BINNED_SAMPLES = 60, 60


@dataclass(frozen=True)
class Atlas:
    """`labels` are the finest populations of `cells`, and `places` their places on the map.

    `densities` is the partition's sets by channels by bins, which divide each of `ranges` evenly.
    """

    cells: Floats
    labels: Integers
    places: Floats
    ranges: Floats
    densities: Floats


def make_atlas(evidence: Evidence, view: PopulationView, records: Record) -> Atlas:
    seed, dim = evidence.study.reading.seed, evidence.study.dim
    cells, labels = records["shown"].reshape(-1, dim), records["shown_labels"].ravel()
    distinct = np.unique(cells, axis=0, return_index=True)[1]
    rows = np.random.default_rng(seed).permutation(distinct)[
        : min(_MOST_CELLS, _MOST_NUMBERS // dim)
    ]
    defining = view.sorting.columns if isinstance(view.sorting, ByPoints) else np.arange(dim)
    places = lay_out(cells[rows].take(defining, axis=1), seed)
    return Atlas(cells[rows], labels[rows], places, *_histograms(evidence))


def lay_out(cells: Floats, seed: int) -> Floats:
    """t-SNE of a few anchors, with each cell among its nearest. Of all cells it would be slow."""
    from sklearn.manifold import TSNE  # slow to load, and for cells alone

    if cells.shape[1] <= 2:
        return np.c_[cells, np.random.default_rng(seed).random(len(cells))][:, :2]
    points = place_points(cells, np.ones(len(cells)), _ANCHORS, 0, seed, 1)
    anchors = points.centers / points.unit
    if len(anchors) <= _PERPLEXITY:
        return cells[:, :2]
    tsne = TSNE(perplexity=_PERPLEXITY, max_iter=500, method="exact", random_state=seed)
    spots = tsne.fit_transform(anchors)
    costs = cdist(cells / points.unit, anchors, "sqeuclidean")
    nearest = np.partition(costs, 1, axis=1)
    blur = 2 * np.median(nearest[:, 1] - nearest[:, 0]) or 1.0
    # A cell between two anchors that t-SNE has parted must not be drawn in the void between.
    apart = cdist(spots, spots, "sqeuclidean")
    reach = np.median(np.partition(apart, 4, axis=1)[:, 4]) or 1.0
    weights = softmax(-costs / blur - apart[costs.argmin(axis=1)] / (4 * reach), axis=1)
    return weights @ spots + np.random.default_rng(seed).normal(0, reach**0.5 / 5, (len(cells), 2))


def _histograms(evidence: Evidence) -> tuple[Floats, Floats]:
    partition = evidence.partition
    rows = sample_rows(len(partition.codes), _MOST_BINNED_SAMPLES, 0)
    clouds = [specimen.cloud for specimen in evidence.specimens(rows)]
    ranges = np.quantile(np.vstack([one.points for one in clouds]), [0.001, 0.999], axis=0).T
    ranges[:, 1] += np.ptp(ranges, axis=1) == 0
    densities = np.zeros((len(partition.names), len(ranges), _BINS))
    for code, cloud in zip(partition.codes[rows], clouds, strict=True):
        if code >= 0:
            bins = (cloud.points - ranges[:, 0]) / np.ptp(ranges, axis=1) * _BINS
            bins = bins.clip(0, _BINS - 1).astype(np.intp)
            densities[code] += [np.bincount(column, cloud.weights, _BINS) for column in bins.T]
    return ranges, densities / densities.sum(axis=2, keepdims=True).clip(min=1e-300)

"""Maps and clusters of embedded clouds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import silhouette_score

from monge._base.checks import Floats, Integers
from monge.analysis._geometry import (
    MOST_PAIRED_CLOUDS,
    cross_distances,
    sample_rows,
    squared_distances,
)
from monge.analysis._linear_model import centered_within
from monge.study._design import Design
from monge.study._settings import check_range

_N_COMPONENTS = 30
_MOST_CLUSTERS_TRIED = 12
_MOST_LEAVES_DRAWN = 200


@dataclass(frozen=True, kw_only=True)
class Clustering:
    clusters: int | None = None

    def __post_init__(self) -> None:
        check_range(self, "clusters", 2, 500)

    def check(self, n_clouds: int) -> None:
        if self.clusters and self.clusters >= n_clouds:
            raise ValueError(f"`clusters` must be less than the number of clouds, {n_clouds}")


@dataclass(frozen=True)
class Components:
    """Principal components: each cloud's scores, the directions, and their share of variance."""

    scores: Floats
    directions: Floats
    shares: Floats

    @property
    def plane(self) -> Floats:
        """The first two scores, with zeros where there are fewer."""
        return np.pad(self.scores, ((0, 0), (0, 2)))[:, :2]


@dataclass(frozen=True)
class Tree:
    """A dendrogram: the clouds in leaf order, and four corners for each join."""

    leaves: list[int]
    positions: Floats
    heights: Floats


@dataclass(frozen=True)
class Clusters:
    """Ward's clusters, numbered from 0 by falling size."""

    codes: Integers
    silhouette: float | None
    tree: Tree | None

    @property
    def names(self) -> list[str]:
        return [f"cluster {code + 1}" for code in range(self.codes.max() + 1)]


@dataclass(frozen=True)
class Structure:
    """Of the headline view. `discriminants` is None unless there are classes.

    In a paired study, `within` maps how each of the design's clouds departs from its group's mean.
    """

    components: Components
    discriminants: Floats | None
    within: Floats | None
    clusters: Clusters
    clusters_were_asked: bool


def find_structure(
    vectors: Floats, design: Design | None, settings: Clustering, seed: int
) -> Structure:
    components, discriminants = principal_components(vectors, seed), None
    if design is not None and design.classes is not None:
        codes = np.full(len(vectors), -1)
        codes[design.rows] = design.values
        discriminants = discriminant_map(components, codes)
    within = None
    if design is not None and design.is_paired:
        within = principal_components(
            centered_within(vectors[design.rows], design.groups), seed
        ).plane
    count = settings.clusters or (design.n_classes if design else None)
    clusters = find_clusters(vectors, sample_rows(len(vectors), MOST_PAIRED_CLOUDS, seed), count)
    return Structure(components, discriminants, within, clusters, settings.clusters is not None)


def principal_components(vectors: Floats, seed: int) -> Components:
    count = min(_N_COMPONENTS, len(vectors) - 1, vectors.shape[1])
    pca = PCA(count, random_state=seed).fit(vectors)
    real = pca.explained_variance_ratio_ > 1e-12
    return Components(
        pca.transform(vectors)[:, real], pca.components_[real], pca.explained_variance_ratio_[real]
    )


def discriminant_map(components: Components, codes: Integers) -> Floats:
    """Every cloud on one or two discriminant axes, fitted to the clouds whose code is not -1."""
    known = codes >= 0
    # Given as many components as clouds, any labels at all would separate perfectly.
    scores = components.scores[:, : max(2, int(known.sum()) // 4)]
    scores = (scores - scores[known].mean(axis=0)) / scores[:, 0].std()
    lda = LinearDiscriminantAnalysis(solver="eigen", covariance_estimator=_FlooredCovariance())
    return lda.fit(scores[known], codes[known]).transform(scores)[:, :2]


class _FlooredCovariance:
    """A covariance that stays invertible when the clouds of a class are identical."""

    def fit(self, scores: Floats) -> None:
        covariance = np.atleast_2d(np.cov(scores, rowvar=False, bias=True))
        self.covariance_ = covariance + 1e-3 * np.eye(len(covariance))


def find_clusters(vectors: Floats, sample: Integers, count: int | None) -> Clusters:
    """Ward's clusters of the sample. Any other cloud joins that with the nearest mean."""
    found = _cut_tree(squared_distances(vectors[sample]), count)
    if len(sample) == len(vectors):
        return found
    means = [vectors[sample[found.codes == code]].mean(axis=0) for code in range(len(found.names))]
    codes = cross_distances(vectors, np.array(means)).argmin(axis=1)
    codes[sample] = found.codes
    return Clusters(_by_falling_size(codes), found.silhouette, None)


def _by_falling_size(codes: Integers) -> Integers:
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]


def _cut_tree(squared: Floats, count: int | None) -> Clusters:
    """Cut Ward's tree into `count` clusters, or where the silhouette is highest."""
    distances = np.sqrt(squared)
    joins = hierarchy.ward(squareform(distances, checks=False))
    counts = [count] if count else range(2, min(_MOST_CLUSTERS_TRIED, len(squared) - 1) + 1)
    cuts = [hierarchy.fcluster(joins, k, criterion="maxclust") - 1 for k in counts]
    silhouettes = [_silhouette(distances, cut) for cut in cuts]
    best = int(np.argmax([-1 if value is None else value for value in silhouettes]))
    tree = None
    if len(squared) <= _MOST_LEAVES_DRAWN:
        drawn = hierarchy.dendrogram(joins, no_plot=True)
        # SciPy puts leaf i at 10 i + 5.
        tree = Tree(
            drawn["leaves"], np.array(drawn["icoord"]) / 10 - 0.5, np.array(drawn["dcoord"])
        )
    return Clusters(_by_falling_size(cuts[best]), silhouettes[best], tree)


def _silhouette(distances: Floats, codes: Integers) -> float | None:
    if not 1 < len(set(codes)) < len(codes):
        return None
    return float(silhouette_score(distances, codes, metric="precomputed"))

"""Maps and clusters of embedded clouds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import euclidean_distances

from monge._base.checks import Floats, Integers

_N_COMPONENTS = 30
_MOST_CLUSTERS_TRIED = 12
_MOST_LEAVES_DRAWN = 200


@dataclass(frozen=True)
class Components:
    """Principal components: each cloud's scores, the directions, and their share of variance."""

    scores: Floats
    directions: Floats
    shares: Floats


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


def squared_distances(vectors: Floats) -> Floats:
    squared = euclidean_distances(vectors - vectors.mean(axis=0), squared=True)
    # Rounding leaves identical clouds a trace apart.
    squared[squared < 1e-13 * squared.max()] = 0
    return squared


def cross_distances(vectors: Floats, others: Floats) -> Floats:
    """Squared, from each of `vectors` to each of `others`."""
    center = others.mean(axis=0)
    return euclidean_distances(vectors - center, others - center, squared=True)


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

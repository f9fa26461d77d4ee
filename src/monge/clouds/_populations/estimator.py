"""The scikit-learn face of populations."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from monge._base.checks import Floats, as_count, as_generator, draw_seed
from monge._base.machine import thread_count
from monge._base.progress import track
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer, at_most
from monge.clouds._populations.points import Points, place_points
from monge.clouds._populations.pool import POOLED_CELLS, draw_rows, pool_order
from monge.clouds._populations.shares import cell_counts, centered_log_ratios, common_count
from monge.clouds._populations.tree import merge_points
from monge.transport import Cloud


@saved("clouds.PopulationEmbedding", "reference_ children_ _tolls _unit _common_count")
class PopulationEmbedding(CloudTransformer):
    """Describe each sample of cells by the share of its cells in each of many small populations.

    `LOTEmbedding` shows where cells move; this shows where mass is added or taken away. Reference
    points are placed among the pooled cells, and every cell is counted at one of them. The features
    are the centred log-ratios of the counts, so a rare population that doubles matters as much as
    a common one that does.

    Parameters
    ----------
    n_points : int
        The reference points that k-means places. There are fewer if cells are few.
    n_rare : int
        At most this many further points go to groups of cells that lie far from all of those.
    threads : int, optional
        By default, the cores available. The result does not depend on it.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    reference_ : Cloud
        The k reference points, each weighing its share of the pooled cells.
    children_ : integer array of shape (k − 1, 2)
        A tree of larger populations, as in scikit-learn's `AgglomerativeClustering`: row i joins
        two nodes as node k + i, and the nodes below k are the reference points.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> healthy, ill = rng.normal(size=(2, 5000, 4))
    >>> ill[:25] += 6
    >>> embedding = PopulationEmbedding(10, random_state=0).fit([healthy, ill])
    >>> counts = embedding.counts([healthy, ill])
    >>> rare = embedding.reference_.points.min(axis=1) > 4
    >>> counts[:, rare].sum(axis=1)
    array([ 0., 25.])
    """

    _fitted_attribute = "reference_"

    def __init__(
        self,
        n_points: int = 100,
        *,
        n_rare: int = 20,
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_points = n_points
        self.n_rare = n_rare
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Place the reference points among up to 250,000 of the cells. Labels are not used."""
        n_points = as_count(self.n_points, "n_points")
        n_rare = as_count(self.n_rare, "n_rare", at_least=0)
        threads, rng = thread_count(self.threads), as_generator(self.random_state)
        clouds = self._fit_clouds(X)
        totals = np.array([cell_counts(cloud.weights).sum() for cloud in clouds])
        cells, weights = _pool(at_most(POOLED_CELLS, clouds, rng), rng)
        points = place_points(cells, weights, n_points, n_rare, draw_seed(rng), threads)
        self._tolls, self._unit, self._common_count = (
            points.tolls,
            points.unit,
            common_count(totals),
        )
        self.children_ = merge_points(points.centers)
        masses = np.bincount(points.assign(cells, threads), weights)
        self.reference_ = Cloud(points.centers, masses, feature_names=self.feature_names_)
        return self

    def assign(self, X: CloudList) -> list[NDArray[np.int32]]:
        """The reference point of every cell.

        Returns
        -------
        list of integer arrays
            For each cloud, an index into `reference_` for each of its points.
        """
        return list(map(self._labels, self._matching_clouds(X)))

    def counts(self, X: CloudList) -> Floats:
        """The number of each cloud's cells at each reference point.

        Returns
        -------
        array of shape (n_clouds, k)
            A cloud with unequal weights is scaled to its effective number of points.
        """
        clouds = track(self._matching_clouds(X), description="Counting")
        size = len(self.reference_)
        return np.array(
            [np.bincount(self._labels(one), cell_counts(one.weights), size) for one in clouds]
        )

    def transform(self, X: CloudList) -> Floats:
        """The centred log-ratios of `counts`, corrected for the bias of small samples.

        Returns
        -------
        array of shape (n_clouds, k)
        """
        return centered_log_ratios(self.counts(X), self._common_count)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names such as "population3"."""
        check_is_fitted(self)
        return np.array([f"population{row}" for row in range(len(self.reference_))], dtype=object)

    def _labels(self, cloud: Cloud) -> NDArray[np.int32]:
        points = Points(self.reference_.points, self._tolls, self._unit)
        return points.assign(cloud.points, thread_count(self.threads))


def _pool(clouds: list[Cloud], rng: np.random.Generator) -> tuple[Floats, Floats]:
    drawn = [(one, draw_rows(one.weights, POOLED_CELLS // len(clouds), rng)) for one in clouds]
    order, weights = pool_order([cloud.weights[rows] for cloud, rows in drawn], rng)
    return np.concatenate([cloud.points[rows] for cloud, rows in drawn])[order], weights

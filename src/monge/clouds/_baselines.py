"""Simpler embeddings, against which to judge the linearized one."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from monge._base.checks import Floats, as_count, as_generator
from monge._base.progress import track
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer
from monge.clouds._geometry import covariance_root, mean
from monge.transport import Cloud

_POSITIONS_AT_ONCE = 1_000_000


@saved("clouds.SlicedEmbedding", "directions_")
class SlicedEmbedding(CloudTransformer):
    """Quantiles of a cloud along random directions.

    Each feature is the mean of one of `n_quantiles` equal shares of the mass, scaled so that
    Euclidean distance approximates the sliced 2-Wasserstein distance.

    Parameters
    ----------
    n_slices : int
        The number of directions.
    n_quantiles : int
        The number of features along each.
    random_state : int, RandomState or Generator, optional
        Draws the directions.

    Attributes
    ----------
    directions_ : array of shape (n_slices, d)

    Examples
    --------
    On a line, a cloud that has moved by 3 lies 3 away.

    >>> line = np.linspace(0, 1, 50)[:, None]
    >>> before, after = SlicedEmbedding(random_state=0).fit_transform([line, line + 3])
    >>> print(np.linalg.norm(after - before).round(6))
    3.0
    """

    _fitted_attribute = "directions_"

    def __init__(
        self, *, n_slices: int = 64, n_quantiles: int = 32, random_state: Any = None
    ) -> None:
        self.n_slices = n_slices
        self.n_quantiles = n_quantiles
        self.random_state = random_state

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Draw the directions."""
        n_slices = as_count(self.n_slices, "n_slices")
        as_count(self.n_quantiles, "n_quantiles")
        rng = as_generator(self.random_state)
        self._fit_clouds(X)
        directions = rng.standard_normal((n_slices, self.dim_))
        self.directions_ = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        return self

    def transform(self, X: CloudList) -> Floats:
        """A vector for each cloud.

        Returns
        -------
        array of shape (len(X), n_slices * n_quantiles)
        """
        clouds = track(self._matching_clouds(X), description="Slicing")
        vectors = np.array([self._quantile_means(cloud).ravel() for cloud in clouds])
        return vectors / np.sqrt(vectors.shape[1])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names such as "slice3_quantile0"."""
        check_is_fitted(self)
        cells = np.ndindex(len(self.directions_), self.n_quantiles)
        return np.array([f"slice{row}_quantile{share}" for row, share in cells], dtype=object)

    def _quantile_means(self, cloud: Cloud) -> Floats:
        edges, center = np.linspace(0, 1, self.n_quantiles + 1), mean(cloud)
        offsets = cloud.points - center
        if np.ptp(cloud.weights) == 0:
            step = _POSITIONS_AT_ONCE // len(cloud) + 1
            blocks = (self.directions_[i : i + step] for i in range(0, len(self.directions_), step))
            integrals = [_even_integrals(block @ offsets.T, edges) for block in blocks]
        else:
            integrals = [
                _integrals(offsets @ one, cloud.weights, edges) for one in self.directions_
            ]
        return (
            np.diff(np.vstack(integrals)) * self.n_quantiles + (self.directions_ @ center)[:, None]
        )


def _integrals(positions: Floats, weights: Floats, edges: Floats) -> Floats:
    """Of the quantile function, from zero to each edge."""
    order = positions.argsort()
    mass, moment = weights[order].cumsum(), (weights * positions)[order].cumsum()
    return np.interp(edges, np.append(0, mass), np.append(0, moment))


def _even_integrals(positions: Floats, edges: Floats) -> Floats:
    """The same for each row at once, which equal weights allow."""
    positions.sort()
    count = positions.shape[1]
    last = np.minimum((edges * count).astype(int), count - 1)
    beyond = positions[:, last] * (last + 1 - edges * count)
    ends, places = np.unique(last, return_inverse=True)
    runs = np.add.reduceat(positions, np.append(0, ends[:-1] + 1), axis=1)
    return (runs.cumsum(axis=1)[:, places] - beyond) / count


@saved("clouds.MomentEmbedding")
class MomentEmbedding(CloudTransformer):
    """A cloud's mean and the upper triangle of the square root of its covariance.

    Euclidean distance is the 2-Wasserstein distance between Gaussians with these moments when
    their principal axes agree, and an upper bound on it otherwise.

    Attributes
    ----------
    dim_ : int
        The number of coordinates, d.

    Examples
    --------
    >>> MomentEmbedding().fit_transform([[[1], [5]]])
    array([[3., 2.]])
    """

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Note the coordinates."""
        self._fit_clouds(X)
        return self

    def transform(self, X: CloudList) -> Floats:
        """A vector for each cloud.

        Returns
        -------
        array of shape (len(X), d + d * (d + 1) / 2)
        """
        clouds = self._matching_clouds(X)
        rows, columns = np.triu_indices(self.dim_)
        # An entry off the diagonal stands for its twin as well.
        scale = np.where(rows == columns, 1, np.sqrt(2))
        return np.array(
            [
                np.append(mean(cloud), scale * covariance_root(cloud)[rows, columns])
                for cloud in clouds
            ]
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names such as "mean_CD3" and "spread_CD3_CD4"."""
        names = self._coordinate_names(input_features)
        pairs = zip(*np.triu_indices(self.dim_), strict=True)
        spreads = [f"spread_{names[row]}_{names[column]}" for row, column in pairs]
        return np.array([f"mean_{name}" for name in names] + spreads, dtype=object)

"""Linearized optimal transport: clouds to vectors, and back."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from monge._base.checks import (
    Floats,
    as_count,
    as_finite,
    as_generator,
    as_number,
    as_weights,
    check_labelled,
)
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer, describe
from monge.clouds._geometry import mixture, support, variance
from monge.clouds._parallel import map_parallel
from monge.clouds._references import barycenter_reference, gaussian_reference, kmeans_reference
from monge.transport import Cloud, solve
from monge.transport._cloud import as_cloud

# A cloud has collapsed when it keeps less than this share of its variance.
_COLLAPSED = 0.1


@saved("clouds.Embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    """Embedded clouds, and how much of each the vectors leave out.

    Attributes
    ----------
    vectors : array of shape (n_clouds, n_features)
    lost_spread : array of shape (n_clouds,)
        Σ P_ij ‖x_j − T_i‖², the variance among points that share a reference point. With several
        references, the mean over them.
    variance : array of shape (n_clouds,)
        Each cloud's mean squared distance from its mean, of which `lost_spread` is a part.
    """

    vectors: Floats
    lost_spread: Floats
    variance: Floats


@saved("clouds.LOTEmbedding", "references_")
class LOTEmbedding(CloudTransformer):
    """Describe each cloud by where the points of a shared reference must move to become it.

    If optimal transport takes reference point r_i, of weight a_i, on average to T_i, the vector
    holds √a_i (T_i − r_i) for each i in turn. Euclidean distance between vectors approximates the
    2-Wasserstein distance between clouds, so do not standardise the features one by one.

    Parameters
    ----------
    n_points : int
        Points in a reference that is made from the clouds.
    reference : str, Cloud or array
        "barycenter" approximates the mean shape, and suits scans. "kmeans" takes centres of the
        pooled points, weighted by their mass, and suits cells. "gaussian" draws from the pooled
        mean and covariance. "class_barycenters" joins one embedding for each class of `y`.
    epsilon : float
        Entropic regularisation, in squared units of the coordinates; 0 is exact. It shrinks the
        clouds, so keep it well below their variance.
    n_jobs : int, optional
        Clouds solved at once, as in joblib.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    references_ : list of Cloud
        One reference, or one for each class in sorted order.

    Examples
    --------
    A cloud that has moved by (3, 4) lies 5 away, and the mean of the two lies halfway.

    >>> cloud = np.random.default_rng(0).random((40, 2))
    >>> lot = LOTEmbedding(reference=cloud)
    >>> vectors = lot.fit_transform([cloud, cloud + [3, 4]])
    >>> print(np.linalg.norm(vectors[1] - vectors[0]).round(6))
    5.0
    >>> bool(np.allclose(lot.barycenter(vectors).points, cloud + [1.5, 2]))
    True
    """

    _fitted_attribute = "references_"

    def __init__(
        self,
        n_points: int = 200,
        *,
        reference: str | Cloud | ArrayLike = "barycenter",
        epsilon: float = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_points = n_points
        self.reference = reference
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: CloudList, y: ArrayLike | None = None) -> Self:
        """Make the reference. Only "class_barycenters" looks at `y`."""
        as_number(self.epsilon, "epsilon", at_least=0)
        references = map(support, self._make_references(self._fit_clouds(X), y))
        self.references_ = [
            Cloud(cloud.points.astype(np.float64), cloud.weights, feature_names=self.feature_names_)
            for cloud in references
        ]
        return self

    def transform(self, X: CloudList) -> Floats:
        """A vector for each cloud.

        Returns
        -------
        array of shape (len(X), m * d)
            For references of m points in all.
        """
        return self.embed(X).vectors

    def embed(self, X: CloudList) -> Embedding:
        """The vectors of `transform`, with the spread that they lose.

        Returns
        -------
        Embedding
        """
        clouds = self._matching_clouds(X)
        embedded = self._embed(clouds)
        warn_of_collapse(embedded, self.epsilon, lambda row: describe(clouds[row], row))
        return embedded

    def _embed(self, clouds: list[Cloud]) -> Embedding:
        project = partial(_project, references=self.references_, epsilon=self.epsilon)
        images = map_parallel(project, clouds, n_jobs=self.n_jobs, description="Embedding")
        origin = mixture(self.references_)
        vectors = np.sqrt(origin.weights)[:, None] * (np.array(images) - origin.points)
        whole = np.array([variance(cloud) for cloud in clouds])
        kept = np.array([variance(Cloud(image, origin.weights)) for image in images])
        return Embedding(vectors.reshape(len(clouds), -1), (whole - kept).clip(min=0), whole)

    def inverse_transform(self, Z: ArrayLike) -> list[Cloud]:
        """The reference, moved by each row of `Z`. Point i corresponds across the clouds.

        An embedded cloud comes back without its lost spread. Several references come back as one
        cloud, one after the other, each with an equal share of the mass.

        Parameters
        ----------
        Z : array of shape (n, m * d)

        Returns
        -------
        list of Cloud
        """
        moved = self._moved_points(self._as_vectors(Z, "Z", ndim=2))
        weights = mixture(self.references_).weights
        return [Cloud(points, weights, feature_names=self.feature_names_) for points in moved]

    def _moved_points(self, vectors: Floats) -> Floats:
        origin = mixture(self.references_)
        moved = vectors.reshape(-1, *origin.points.shape) / np.sqrt(origin.weights)[:, None]
        moved += origin.points
        return moved

    def barycenter(self, Z: ArrayLike, coefficients: ArrayLike | None = None) -> Cloud:
        """The cloud of the mean row of `Z`.

        Parameters
        ----------
        Z : array of shape (n, m * d)
        coefficients : array of shape (n,), optional
            Non-negative weights of the rows, equal by default.

        Returns
        -------
        Cloud
        """
        vectors = self._as_vectors(Z, "Z", ndim=2)
        shares = as_weights(coefficients, len(vectors), "coefficients")
        return self.inverse_transform([shares @ vectors / shares.sum()])[0]

    def class_barycenters(self, Z: ArrayLike, y: ArrayLike) -> dict[Any, Cloud]:
        """The barycentre of each class.

        Parameters
        ----------
        Z : array of shape (n, m * d)
        y : array of shape (n,)
            The class of each row.

        Returns
        -------
        dict of Cloud
            By label, in sorted order.
        """
        vectors = self._as_vectors(Z, "Z", ndim=2)
        classes = _class_members(y, len(vectors))
        return {label: self.barycenter(vectors[members]) for label, members in classes.items()}

    def interpolate(self, start: ArrayLike, end: ArrayLike, *, n_steps: int = 5) -> list[Cloud]:
        """Evenly spaced clouds from one vector to another, such as two class means, inclusive.

        Parameters
        ----------
        start, end : arrays of shape (m * d,)
        n_steps : int
            The number of clouds.

        Returns
        -------
        list of Cloud
        """
        ends = self._as_vectors(start, "start", ndim=1), self._as_vectors(end, "end", ndim=1)
        return self.inverse_transform(np.linspace(*ends, as_count(n_steps, "n_steps")))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names such as "point7_CD3", with the points numbered through all references."""
        names = self._coordinate_names(input_features)
        points = range(sum(map(len, self.references_)))
        return np.array([f"point{i}_{name}" for i in points for name in names], dtype=object)

    def _make_references(self, clouds: list[Cloud], y: ArrayLike | None) -> list[Cloud]:
        if not isinstance(self.reference, str):
            given = as_cloud(self.reference, "reference")
            self._check_coordinates(given, "reference")
            return [given]
        n_points = as_count(self.n_points, "n_points")
        rng = as_generator(self.random_state)
        match self.reference:
            case "gaussian":
                return [gaussian_reference(clouds, n_points, rng)]
            case "kmeans":
                return [kmeans_reference(clouds, n_points, rng)]
            case "barycenter":
                groups = [clouds]
            case "class_barycenters":
                classes = _class_members(y, len(clouds)).values()
                groups = [[clouds[index] for index in members] for members in classes]
            case _:
                raise ValueError(
                    "reference must be 'barycenter', 'gaussian', 'kmeans', 'class_barycenters' "
                    f"or a cloud, not {self.reference!r}"
                )
        threads = effective_n_jobs(self.n_jobs)
        return [barycenter_reference(group, n_points, rng, threads) for group in groups]

    def _as_vectors(self, values: ArrayLike, name: str, *, ndim: int) -> Floats:
        check_is_fitted(self)
        vectors = as_finite(values, name)
        length = self.dim_ * sum(map(len, self.references_))
        if vectors.ndim != ndim or vectors.shape[-1] != length or vectors.size == 0:
            expected = f"(n, {length})" if ndim == 2 else f"({length},)"
            raise ValueError(f"{name} must have shape {expected}, not {vectors.shape}")
        return vectors


def warn_of_collapse(embedded: Embedding, epsilon: float, name: Callable[[int], str]) -> None:
    whole = embedded.variance
    kept = whole - embedded.lost_spread
    collapsed = np.flatnonzero(kept < _COLLAPSED * whole)
    if epsilon > 0 and len(collapsed):
        first = int(collapsed[0])
        warnings.warn(
            f"epsilon={epsilon:g} collapses {len(collapsed)} of {len(whole)} clouds: "
            f"{name(first)} keeps {kept[first] / whole[first]:.1%} of its "
            f"variance of {whole[first]:.3g}. Choose an epsilon well below the variance.",
            stacklevel=3,
        )


def _project(cloud: Cloud, references: list[Cloud], epsilon: float) -> Floats:
    """Where in the cloud each reference point goes, on average."""
    solutions = (solve(reference, cloud, epsilon=epsilon, threads=1) for reference in references)
    return np.concatenate([solution.barycentric_map() for solution in solutions])


def _class_members(y: ArrayLike | None, n_clouds: int) -> dict[Any, NDArray[np.intp]]:
    if y is None or np.shape(y) != (n_clouds,):
        raise ValueError(f"y must hold a class label for each of the {n_clouds} clouds")
    labels = np.asarray(y, dtype=object)
    check_labelled(labels, "y")
    return {label: np.flatnonzero(labels == label) for label in sorted(set(labels))}

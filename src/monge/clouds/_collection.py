"""What all estimators on lists of clouds share: checking the list and its coordinates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from monge._base.saving import inherited_state
from monge.transport._cloud import Cloud, as_cloud

Item = TypeVar("Item")
CloudList = Iterable[Any]


@inherited_state("dim_ feature_names_")
class CloudEstimator(BaseEstimator):
    """An estimator whose samples are clouds, and which remembers their coordinates."""

    # The last attribute that `fit` sets, so that a fit that failed does not count.
    _fitted_attribute = "dim_"

    def _fit_clouds(self, X: CloudList) -> list[Cloud]:
        self.__dict__.pop(self._fitted_attribute, None)
        clouds = as_clouds(X)
        names = next((cloud.feature_names for cloud in clouds if cloud.feature_names), None)
        self.dim_ = clouds[0].dim
        self.feature_names_ = None if names is None else list(names)
        return clouds

    def _matching_clouds(self, X: CloudList) -> list[Cloud]:
        check_is_fitted(self)
        clouds = as_clouds(X)
        for index, cloud in enumerate(clouds):
            self._check_coordinates(cloud, describe(cloud, index))
        return clouds

    def _check_coordinates(self, cloud: Cloud, label: str) -> None:
        _check_coordinates(cloud, label, self.dim_, self.feature_names_, "the fitted clouds have")

    def _coordinate_names(self, input_features: Sequence[str] | None) -> list[str]:
        check_is_fitted(self)
        if input_features is None:
            return self.feature_names_ or [f"x{axis}" for axis in range(self.dim_)]
        if len(input_features) != self.dim_:
            raise ValueError(f"input_features must name the {self.dim_} coordinates")
        return list(input_features)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


class CloudTransformer(TransformerMixin, CloudEstimator):
    """A transformer whose samples are clouds."""


def as_clouds(X: CloudList) -> list[Cloud]:
    """At least one cloud, all with the same coordinates."""
    # Iterating over one cloud's array would pass each of its points off as a cloud on a line.
    is_one_cloud = isinstance(X, Cloud) or getattr(X, "ndim", None) == 2
    if is_one_cloud:
        raise TypeError("X must be a list of clouds; for a single cloud, pass [cloud]")
    if isinstance(X, str | Mapping) or not isinstance(X, Iterable):
        raise TypeError(f"X must be a list of clouds, not {type(X).__name__}")
    clouds = [as_cloud(cloud, f"X[{index}]") for index, cloud in enumerate(X)]
    if not clouds:
        raise ValueError("X holds no clouds")
    model = next((index for index, cloud in enumerate(clouds) if cloud.feature_names), 0)
    dim, names = clouds[model].dim, clouds[model].feature_names
    owner = f"{describe(clouds[model], model)} has"
    for index, cloud in enumerate(clouds):
        _check_coordinates(cloud, describe(cloud, index), dim, names, owner)
    return clouds


def _check_coordinates(
    cloud: Cloud, label: str, dim: int, names: Sequence[str] | None, owner: str
) -> None:
    if cloud.dim != dim:
        raise ValueError(f"{label} has {cloud.dim} coordinates, but {owner} {dim}")
    if names and cloud.feature_names and tuple(names) != cloud.feature_names:
        raise ValueError(
            f"{label} has the features {list(cloud.feature_names)}, but {owner} {list(names)}"
        )


def describe(cloud: Cloud, index: int) -> str:
    return f"X[{index}]" if cloud.name is None else f"X[{index}] ({cloud.name})"


def at_most(count: int, items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    """All the items, or a random `count` of them if there are more."""
    return [items[index] for index in np.sort(rng.permutation(len(items))[:count])]

"""Clouds to smooth transport maps, and these to vectors."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from monge._base.checks import (
    Floats,
    as_count,
    as_flag,
    as_generator,
    as_number,
    check_choice,
    draw_seed,
)
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer
from monge.clouds._parallel import map_parallel
from monge.neural._deep_set.convex import ConvexMap
from monge.neural._deep_set.reference import whitened_points
from monge.neural._deep_set.shapes import channel_spreads
from monge.neural._deep_set.trainers import Trainer
from monge.transport._device import as_device

_LEARNING_RATES = {"regression": 0.05, "minmax": 0.01}
# A batch should stay in a processor's cache, and fill an accelerator.
_CLOUDS_AT_ONCE_ON_CPU, _CLOUDS_AT_ONCE_ELSEWHERE = 32, 512


@saved("neural.DeepSetLOTEmbedding", "seed_ scale_ reference_")
class DeepSetLOTEmbedding(CloudTransformer):
    """Describe each cloud by a smooth optimal map from the standard Gaussian onto it.

    The map is the gradient of an input-convex network (Mahan, Moosmüller and Cloninger). The vector
    holds T(x_k)/√n at n reference points, so Euclidean distance is the distance between maps. That
    is at least the 2-Wasserstein distance, and equal to it for shifts and scalings of one cloud.

    Parameters
    ----------
    n_points : int
        Reference points in the vector.
    trainer : "regression" or "minmax"
        Least squares on exact discrete maps, or the paper's game between two convex networks.
    standardize : bool
        Divide each channel by its standard deviation over the fitted clouds. Do so if their units
        differ; distances are then in these new units.
    width : int
        Of the two hidden layers.
    n_steps : int
        Steps of regression, or rounds of the game, which take six steps each.
    n_matchings : int
        Exact problems a cloud for regression, each from 1,024 reference points to at most 2,048
        of the cloud's. More of them use more of a large cloud.
    learning_rate : float, optional
        At the start; 0.05 for regression and 0.01 for the game.
    device : str or torch.device
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    reference_ : array of shape (n_points, d)
    scale_ : array of shape (d,)
        What the channels are divided by.

    Examples
    --------
    Shifting a cloud by 3 moves its vector by 3.

    >>> import numpy as np
    >>> from monge.neural import DeepSetLOTEmbedding
    >>> cloud = np.random.default_rng(0).normal(size=(50, 2))
    >>> embedding = DeepSetLOTEmbedding(n_steps=10, random_state=0)
    >>> first, second = embedding.fit_transform([cloud, cloud + [3, 0]])
    >>> round(float(np.linalg.norm(first - second)), 2)
    3.0
    """

    _fitted_attribute = "reference_"

    def __init__(
        self,
        n_points: int = 256,
        *,
        trainer: str = "regression",
        standardize: bool = False,
        width: int = 32,
        n_steps: int = 200,
        n_matchings: int = 2,
        learning_rate: float | None = None,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.n_points = n_points
        self.trainer = trainer
        self.standardize = standardize
        self.width = width
        self.n_steps = n_steps
        self.n_matchings = n_matchings
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Fix the units, the reference points and the seed. The networks train in `transform`."""
        clouds = self._fit_clouds(X)
        rng = as_generator(self.random_state)
        self.seed_ = draw_seed(rng)
        self._trainer()
        standardize = as_flag(self.standardize, "standardize")
        self.scale_ = channel_spreads(clouds) if standardize else np.ones(self.dim_)
        self.reference_ = whitened_points(as_count(self.n_points, "n_points"), self.dim_, rng)
        return self

    def maps(self, X: CloudList) -> list[ConvexMap]:
        """Train a map for each cloud. It depends neither on the others nor on the order of rows.

        Parameters
        ----------
        X : list of clouds

        Returns
        -------
        list of ConvexMap
        """
        clouds, trainer = self._matching_clouds(X), self._trainer()
        size = _CLOUDS_AT_ONCE_ON_CPU if trainer.device.type == "cpu" else _CLOUDS_AT_ONCE_ELSEWHERE
        batches = [clouds[start : start + size] for start in range(0, len(clouds), size)]
        fitted = map_parallel(
            lambda batch: trainer.fit(batch, self.scale_),
            batches,
            n_jobs=None,
            description="Training maps",
        )
        return [one for batch in fitted for one in batch]

    def transform(self, X: CloudList) -> Floats:
        """A row of length n_points × d for each cloud."""
        images = np.array([one(self.reference_) for one in self.maps(X)]) / self.scale_
        return images.reshape(len(images), -1) / np.sqrt(len(self.reference_))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Names such as "point7_CD3"."""
        names = self._coordinate_names(input_features)
        points = range(len(self.reference_))
        return np.array([f"point{i}_{name}" for i in points for name in names], dtype=object)

    def _trainer(self) -> Trainer:
        check_choice(self.trainer, "trainer", _LEARNING_RATES)
        rate = _LEARNING_RATES[self.trainer] if self.learning_rate is None else self.learning_rate
        return Trainer(
            self.trainer,
            as_count(self.width, "width"),
            as_count(self.n_steps, "n_steps"),
            as_count(self.n_matchings, "n_matchings"),
            as_number(rate, "learning_rate"),
            as_device(self.device),
            self.seed_,
        )

"""What the classifiers share: average a network over a cloud's points, and classify the average."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.linear_model import RidgeClassifierCV
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d
from torch import Tensor, nn

from monge._base.checks import (
    Floats,
    Integers,
    as_count,
    as_generator,
    as_number,
    check_labelled,
)
from monge._base.progress import track
from monge._base.saving import inherited_state
from monge.clouds._collection import CloudEstimator, CloudList
from monge.neural._networks import call_network, perceptron
from monge.neural._training import diverged, minimize, seeded
from monge.transport._device import as_device

WIDTH = 32
POINTS_A_STEP = 128
_CLOUDS_A_STEP = 64
# Means and sizes reach the head this faintly, so that a few labels do not fit their noise.
_MOMENT_GAIN = 0.1
# In pooled standard deviations. Smaller differences between clouds are not magnified.
_FAINTEST = 1e-3


@dataclass(frozen=True, eq=False)
class Sample:
    """Points (clouds, n, d), their weights (n,) and, if they are images, their sources (n, d)."""

    points: Tensor
    weights: Tensor
    sources: Tensor | None = None


class Sets(ABC):
    """Clouds, of which number i is means[i] + scales[i] × a shape of unit size."""

    means: Floats
    scales: Floats

    @abstractmethod
    def sampler(
        self, device: torch.device, rng: np.random.Generator
    ) -> Callable[[Integers], Sample]:
        """A function that gives points of the chosen shapes for one step of training."""

    @abstractmethod
    def whole(self, index: int) -> Sample:
        """All points of one shape, on the CPU."""

    @abstractmethod
    def vectors(self, offsets: Floats, factors: Floats) -> Floats:
        """A fixed embedding of each offset + factor × shape."""


@inherited_state(
    "classes_ normalize_ network_ head_ center_ scale_ moment_center_ moment_scale_ "
    "pooled_center_ pooled_scale_"
)
class PoolingClassifier(ClassifierMixin, CloudEstimator, ABC):
    _fitted_attribute = "classes_"

    normalize: bool | str
    network: nn.Module | None
    head: nn.Module | None
    n_steps: int
    learning_rate: float
    device: str | torch.device
    random_state: Any

    def fit(self, X: CloudList, y: ArrayLike) -> Self:
        """Learn from a label for each cloud. All classes weigh the same.

        Parameters
        ----------
        X : list of clouds
            Arrays of shape (n, d) or `Cloud`s, which may differ in n.
        y : array of shape (n_clouds,)

        Returns
        -------
        self
        """
        self.__dict__.pop(self._fitted_attribute, None)
        self._check_options()
        device, rng = as_device(self.device), as_generator(self.random_state)
        items = self._read(X, self._fit_clouds)
        classes, codes = _encode_labels(y, len(items))
        sets = self._fit_sets(items, rng)
        self._fit_units(sets)
        self.normalize_ = (
            self._shapes_do_better(sets, codes)
            if self.normalize == "auto"
            else bool(self.normalize)
        )
        shares = 1 / (len(classes) * np.bincount(codes)[codes])
        with seeded(rng, device):
            self._train(sets, codes, shares, device, rng)
        self.pooled_center_, self.pooled_scale_ = _pooled_units(
            self._pool_each(sets), torch.tensor(shares, dtype=torch.float32)
        )
        if not self.pooled_scale_.isfinite():
            raise diverged("and features are not finite")
        self.classes_ = classes
        return self

    def predict_proba(self, X: CloudList) -> Floats:
        """A column for each of `classes_`, as though all classes were equally common."""
        return self._logits(X).softmax(dim=1).numpy()

    def decision_function(self, X: CloudList) -> Floats:
        """The log odds of the second class or, with more than two, a logit for each."""
        logits = self._logits(X).numpy()
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: CloudList) -> NDArray[Any]:
        """The likeliest class of each cloud."""
        best = self._logits(X).argmax(dim=1).numpy()
        return self.classes_[best]

    def _read(self, X: CloudList, check: Callable[[CloudList], list[Any]]) -> list[Any]:
        return check(X)

    @abstractmethod
    def _fit_sets(self, items: Sequence[Any], rng: np.random.Generator) -> Sets: ...

    @abstractmethod
    def _sets(self, items: Sequence[Any]) -> Sets: ...

    @abstractmethod
    def _default_network(self) -> nn.Module: ...

    @abstractmethod
    def _pool(self, sample: Sample) -> Tensor: ...

    def _check_options(self) -> None:
        if not isinstance(self.normalize, bool | np.bool_) and self.normalize != "auto":
            raise ValueError(f"normalize must be 'auto', True or False, not {self.normalize!r}")
        for name, module in (("network", self.network), ("head", self.head)):
            if not isinstance(module, nn.Module | None):
                raise TypeError(f"{name} must be a torch.nn.Module, not {type(module).__name__}")
        as_count(self.n_steps, "n_steps")
        as_number(self.learning_rate, "learning_rate")

    def _fit_units(self, sets: Sets) -> None:
        """Centre the pooled points and give them unit size, keeping the ratios between channels."""
        typical = sets.scales.mean(axis=0)
        units = np.where(typical > 0, typical, 1)
        self.center_ = sets.means.mean(axis=0)
        squares = np.square(sets.scales / units) + np.square((sets.means - self.center_) / units)
        self.scale_ = units * (squares.mean() ** 0.5 or 1)
        moments = self._moments(sets)
        self.moment_center_ = moments.mean(axis=0)
        self.moment_scale_ = moments.std(axis=0).clip(min=_FAINTEST) / _MOMENT_GAIN

    def _placement(self, sets: Sets, normalize: bool) -> tuple[Floats, Floats]:
        """The offsets and factors that turn the shapes into what the network sees."""
        if normalize:
            return np.zeros_like(sets.means), np.ones_like(sets.scales)
        return (sets.means - self.center_) / self.scale_, sets.scales / self.scale_

    def _moments(self, sets: Sets) -> Floats:
        offsets, factors = self._placement(sets, normalize=False)
        return np.column_stack([offsets, np.log(factors.mean(axis=1) + _FAINTEST)])

    def _scaled_moments(self, sets: Sets) -> Tensor:
        scaled = (self._moments(sets) - self.moment_center_) / self.moment_scale_
        return torch.tensor(scaled, dtype=torch.float32)

    def _shapes_do_better(self, sets: Sets, codes: Integers) -> bool:
        """By the leave-one-out error of ridge regression, which costs less than one training."""
        scores = []
        for normalize in (False, True):
            vectors = sets.vectors(*self._placement(sets, normalize))
            vectors -= vectors.mean(axis=0)
            vectors /= max(np.square(vectors).sum(axis=1).mean() ** 0.5, _FAINTEST)
            ridge = RidgeClassifierCV(np.geomspace(0.01, 100, 9), class_weight="balanced")
            scores.append(ridge.fit(vectors, codes).best_score_)
        return bool(scores[1] > scores[0] + 1e-6)

    def _train(
        self,
        sets: Sets,
        codes: Integers,
        shares: Floats,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        n_classes, moments = int(codes.max()) + 1, self._scaled_moments(sets).to(device)
        place, draw = self._placer(sets, device), sets.sampler(device, rng)
        labels, everyone = torch.tensor(codes, device=device), np.arange(len(codes))

        network = self._default_network() if self.network is None else copy.deepcopy(self.network)
        self.network_ = network.to(device, torch.float32).eval()
        with torch.no_grad():
            n_features = self._pool(draw(everyone[:1])).shape[1] + moments.shape[1]
        head = perceptron(n_features, WIDTH, n_classes) if self.head is None else self.head
        self.head_ = copy.deepcopy(head).to(device, torch.float32)

        def batch_loss() -> Tensor:
            rows, row_shares = everyone, shares
            if len(everyone) > _CLOUDS_A_STEP:
                rows = rng.choice(everyone, _CLOUDS_A_STEP, p=shares)
                row_shares = np.full(_CLOUDS_A_STEP, 1 / _CLOUDS_A_STEP)
            weights = torch.tensor(row_shares).to(moments)
            pooled = self._pool(place(draw(rows), rows))
            center, scale = _pooled_units(pooled, weights)
            features = torch.cat([(pooled - center) / scale, moments[rows]], dim=1)
            logits = call_network(self.head_, "head", features)
            if logits.shape[1] != n_classes:
                raise ValueError(f"head must give {n_classes} logits, not {logits.shape[1]}")
            return weights @ nn.functional.cross_entropy(logits, labels[rows], reduction="none")

        both = nn.ModuleList([self.network_, self.head_]).train()
        minimize(both, batch_loss, n_steps=self.n_steps, learning_rate=self.learning_rate)
        both.cpu().eval()

    def _placer(self, sets: Sets, device: torch.device) -> Callable[[Sample, Any], Sample]:
        offsets, factors = (
            torch.tensor(part[:, None], dtype=torch.float32, device=device)
            for part in self._placement(sets, self.normalize_)
        )
        return lambda shapes, rows: Sample(
            torch.addcmul(offsets[rows], factors[rows], shapes.points),
            shapes.weights,
            shapes.sources,
        )

    @torch.no_grad()
    def _pool_each(self, sets: Sets) -> Tensor:
        """One cloud at a time, so that its company cannot matter whatever the network is."""
        place = self._placer(sets, torch.device("cpu"))
        indices = track(range(len(sets.means)), description="Pooling")
        return torch.cat([self._pool(place(sets.whole(index), [index])) for index in indices])

    @torch.no_grad()
    def _logits(self, X: CloudList) -> Tensor:
        check_is_fitted(self)
        sets = self._sets(self._read(X, self._matching_clouds))
        pooled = (self._pool_each(sets) - self.pooled_center_) / self.pooled_scale_
        features = torch.cat([pooled, self._scaled_moments(sets)], dim=1)
        logits = torch.cat([self.head_(row) for row in features.split(1)]).double()
        if not logits.isfinite().all():
            index = int(logits.isfinite().all(dim=1).int().argmin())
            raise ValueError(f"X[{index}] gets no finite score; is it in the fitted clouds' units?")
        return logits


def _pooled_units(pooled: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Averages differ little between clouds, so the head gets them centred and magnified."""
    center = weights @ pooled
    return center, ((weights @ (pooled - center).square()).mean() + 1e-8).sqrt()


def _encode_labels(y: ArrayLike, n_clouds: int) -> tuple[NDArray[Any], Integers]:
    labels = column_or_1d(y)
    if len(labels) != n_clouds:
        raise ValueError(f"y has {len(labels)} labels, but X has {n_clouds} clouds")
    check_labelled(labels, "y")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y needs 2 classes or more, but holds only {classes.tolist()}")
    return classes, codes

"""A classifier of clouds that reads their transport maps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor, nn

from monge._base.checks import Floats, Integers, as_count, as_flag, check_choice, draw_seed
from monge._base.saving import saved
from monge.clouds._collection import CloudList
from monge.neural._deep_set.convex import ConvexMap, gradient, stack_maps
from monge.neural._deep_set.embedding import DeepSetLOTEmbedding
from monge.neural._deep_set.pooling import POINTS_A_STEP, WIDTH, PoolingClassifier, Sample, Sets
from monge.neural._deep_set.reference import gaussian_points
from monge.neural._networks import call_network, perceptron
from monge.transport import Cloud

_N_FIELDS = 8
_POINTS_IN_A_VECTOR = 256


@saved("neural.DeepSetLOTClassifier", "reference_ embedding_")
class DeepSetLOTClassifier(PoolingClassifier):
    """Classify whole clouds by their smooth optimal maps T from the standard Gaussian.

    A network is averaged over reference points x, which are redrawn at every step, and a second
    network, the head, classifies the average (after Mahan, Moosmüller and Cloninger).

    `X` is a list of clouds. It may also be a list of their maps from `DeepSetLOTEmbedding.maps`,
    which saves training them again for every fold.

    Parameters
    ----------
    pooling : "nonlinear" or "linear"
        Average φ(x, T(x)), or W(x)ᵀT(x) with a weight network W, as the paper does.
    normalize : "auto" or bool
        Centre and scale each cloud, for when shifts and sizes are a nuisance. "auto" does so if it
        lowers the leave-one-out error of a ridge classifier on the embedding.
    embedding : DeepSetLOTEmbedding, optional
        How the maps are trained. By default on standardised channels, on `device`.
    network : torch.nn.Module, optional
        φ, from rows of 2d numbers to rows of r; or W, from rows of d numbers to rows of d × r.
    head : torch.nn.Module, optional
        From rows of r + d + 1 numbers (the average, the cloud's mean and its log size) to a logit
        for each class. Copies of both networks are trained.
    n_points : int
        Reference points that a prediction averages over.
    redraw : bool
        Whether each step has 128 new reference points, or all use the same.
    n_steps : int
    learning_rate : float
    device : str or torch.device
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    classes_ : array
    embedding_ : DeepSetLOTEmbedding, or None if maps were fitted
    normalize_ : bool
    network_, head_ : torch.nn.Module
    reference_ : array of shape (n_points, d)

    Examples
    --------
    >>> from monge.datasets import make_labelled_clouds
    >>> from monge.neural import DeepSetLOTClassifier, DeepSetLOTEmbedding
    >>> clouds, labels = make_labelled_clouds(6, 50, random_state=0)
    >>> quick = DeepSetLOTEmbedding(n_steps=10, n_matchings=1, standardize=True)
    >>> classifier = DeepSetLOTClassifier(embedding=quick, n_steps=10, random_state=0)
    >>> classifier.fit(clouds[:4], labels[:4]).predict_proba(clouds[4:]).shape
    (2, 2)
    """

    def __init__(
        self,
        *,
        pooling: str = "nonlinear",
        normalize: bool | str = "auto",
        embedding: DeepSetLOTEmbedding | None = None,
        network: nn.Module | None = None,
        head: nn.Module | None = None,
        n_points: int = 1024,
        redraw: bool = True,
        n_steps: int = 100,
        learning_rate: float = 0.01,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.pooling = pooling
        self.normalize = normalize
        self.embedding = embedding
        self.network = network
        self.head = head
        self.n_points = n_points
        self.redraw = redraw
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _check_options(self) -> None:
        super()._check_options()
        check_choice(self.pooling, "pooling", ("linear", "nonlinear"))
        if not isinstance(self.embedding, DeepSetLOTEmbedding | None):
            kind = type(self.embedding).__name__
            raise TypeError(f"embedding must be a DeepSetLOTEmbedding, not {kind}")
        as_count(self.n_points, "n_points")
        as_flag(self.redraw, "redraw")

    def _read(self, X: CloudList, check: Callable[[CloudList], list[Any]]) -> list[Any]:
        items = list(X) if isinstance(X, Sequence | np.ndarray | Iterator) else []
        if not items or not all(isinstance(item, ConvexMap) for item in items):
            return check(items if isinstance(X, Iterator) else X)
        check([Cloud(one.mean[None], feature_names=one.feature_names) for one in items])
        if len({one.weights["w"].shape for one in items}) > 1:
            raise ValueError("the maps in X differ in width; take them all from one embedding")
        return items

    def _fit_sets(self, items: Sequence[Any], rng: np.random.Generator) -> Sets:
        seed = draw_seed(rng)
        self.reference_ = gaussian_points(self.n_points, self.dim_, rng)
        self.embedding_ = None
        if isinstance(items[0], Cloud):
            usual = DeepSetLOTEmbedding(standardize=True, device=self.device)
            embedding = usual if self.embedding is None else clone(self.embedding)
            if embedding.random_state is None:
                embedding.set_params(random_state=seed)
            self.embedding_ = embedding.fit(items)
        return self._sets(items)

    def _sets(self, items: Sequence[Any]) -> Sets:
        if isinstance(items[0], Cloud):
            if self.embedding_ is None:
                raise TypeError("X must be maps from the same embedding, since maps were fitted")
            items = self.embedding_.maps(items)
        return _MapSets(items, self.reference_, self.redraw)

    def _default_network(self) -> nn.Module:
        if self.pooling == "linear":
            return perceptron(self.dim_, WIDTH, self.dim_ * _N_FIELDS)
        return perceptron(2 * self.dim_, WIDTH, WIDTH).append(nn.ReLU())

    def _pool(self, sample: Sample) -> Tensor:
        images = sample.points
        sources = torch.as_tensor(sample.sources)
        if self.pooling == "nonlinear":
            pairs = torch.cat([sources.expand_as(images), images], dim=-1)
            return sample.weights @ call_network(self.network_, "network", pairs)
        fields = call_network(self.network_, "network", sources) * sample.weights[:, None]
        if fields.shape[1] % self.dim_:
            raise ValueError(f"network must give a multiple of {self.dim_} numbers a row")
        # Centring these over the clouds, as the head's input is, subtracts the mean map.
        return images.flatten(1) @ fields.reshape(sources.numel(), -1)


class _MapSets(Sets):
    def __init__(self, maps: Sequence[ConvexMap], reference: Floats, redraw: bool) -> None:
        self.means = np.array([one.mean for one in maps])
        self.scales = np.array([one.scale for one in maps])
        self._stack = stack_maps(maps, torch.device("cpu"), torch.float32)
        self._reference, self._redraw = torch.tensor(reference, dtype=torch.float32), redraw

    def sampler(
        self, device: torch.device, rng: np.random.Generator
    ) -> Callable[[Integers], Sample]:
        stack = {name: weight.to(device) for name, weight in self._stack.items()}
        draws = _draws(self._reference.shape[1], device, rng)
        sources = draws if self._redraw else repeat(next(draws))
        return lambda rows: _images(stack, torch.tensor(rows, device=device), next(sources))

    def whole(self, index: int) -> Sample:
        return _images(self._stack, slice(index, index + 1), self._reference)

    def vectors(self, offsets: Floats, factors: Floats) -> Floats:
        sources = self._reference[:_POINTS_IN_A_VECTOR]
        images = [_images(self._stack, slice(i, i + 1), sources) for i in range(len(offsets))]
        shapes = torch.cat([sample.points for sample in images]).numpy()
        placed = offsets[:, None] + factors[:, None] * shapes
        return placed.reshape(len(placed), -1) / len(sources) ** 0.5


def _images(stack: dict[str, Tensor], rows: Tensor | slice, sources: Tensor) -> Sample:
    points = gradient({name: weight[rows] for name, weight in stack.items()}, sources)
    return Sample(points, sources.new_full([len(sources)], 1 / len(sources)), sources)


def _draws(dim: int, device: torch.device, rng: np.random.Generator) -> Iterator[Tensor]:
    while True:
        points = gaussian_points(32 * POINTS_A_STEP, dim, rng)
        yield from torch.tensor(points, dtype=torch.float32, device=device).split(POINTS_A_STEP)

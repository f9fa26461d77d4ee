"""Deep Sets, which reads the points themselves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.clouds import SlicedEmbedding
from monge.clouds._geometry import with_points
from monge.neural._deep_set.pooling import POINTS_A_STEP, WIDTH, PoolingClassifier, Sample, Sets
from monge.neural._deep_set.shapes import channel_spreads, decompose, draw_points
from monge.neural._networks import call_network, perceptron
from monge.transport import Cloud

_POINTS_AT_ONCE = 2**16


@saved("neural.DeepSetsClassifier", "channel_scale_")
class DeepSetsClassifier(PoolingClassifier):
    """Classify whole clouds by the average of a network φ over their points (Zaheer et al.).

    It is the baseline for `DeepSetLOTClassifier`, with the same standardisation, head and training,
    and no transport.

    Parameters
    ----------
    normalize : "auto" or bool
        Centre and scale each cloud. "auto" does so if it lowers the leave-one-out error of a ridge
        classifier on quantiles along random directions.
    network : torch.nn.Module, optional
        φ, from rows of d numbers to rows of r.
    head : torch.nn.Module, optional
        From rows of r + d + 1 numbers (the average, the cloud's mean and its log size) to a logit
        for each class. Copies of both networks are trained.
    n_steps : int
        Each draws 128 points of a cloud. A prediction uses all.
    learning_rate : float
    device : str or torch.device
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    classes_ : array
    normalize_ : bool
    network_, head_ : torch.nn.Module
    """

    def __init__(
        self,
        *,
        normalize: bool | str = "auto",
        network: nn.Module | None = None,
        head: nn.Module | None = None,
        n_steps: int = 100,
        learning_rate: float = 0.01,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.normalize = normalize
        self.network = network
        self.head = head
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _fit_sets(self, items: Sequence[Cloud], rng: np.random.Generator) -> Sets:
        self.channel_scale_ = channel_spreads(items)
        return self._sets(items)

    def _sets(self, items: Sequence[Cloud]) -> Sets:
        return _PointSets(items, self.channel_scale_)

    def _default_network(self) -> nn.Module:
        return perceptron(self.dim_, WIDTH, WIDTH).append(nn.ReLU())

    def _pool(self, sample: Sample) -> Tensor:
        parts = sample.points.split(_POINTS_AT_ONCE, dim=1), sample.weights.split(_POINTS_AT_ONCE)
        sums = [
            weights @ call_network(self.network_, "network", points)
            for points, weights in zip(*parts, strict=True)
        ]
        return torch.stack(sums).sum(dim=0)


class _PointSets(Sets):
    def __init__(self, clouds: Sequence[Cloud], units: Floats) -> None:
        self._shapes, means, scales = zip(*(decompose(one, units) for one in clouds), strict=True)
        self.means, self.scales = np.array(means), np.array(scales)

    def sampler(
        self, device: torch.device, rng: np.random.Generator
    ) -> Callable[[Integers], Sample]:
        weights = torch.full([POINTS_A_STEP], 1 / POINTS_A_STEP, dtype=torch.float32, device=device)

        def draw(rows: Integers) -> Sample:
            points = draw_points([self._shapes[row] for row in rows], POINTS_A_STEP, rng)
            return Sample(torch.tensor(points).to(weights), weights)

        return draw

    def whole(self, index: int) -> Sample:
        shape = self._shapes[index]
        return Sample(torch.tensor(shape.points[None]).float(), torch.tensor(shape.weights).float())

    def vectors(self, offsets: Floats, factors: Floats) -> Floats:
        parts = zip(self._shapes, offsets, factors, strict=True)
        placed = [with_points(one, offset + factor * one.points) for one, offset, factor in parts]
        return SlicedEmbedding(n_slices=32, n_quantiles=16, random_state=0).fit_transform(placed)

"""A small transformer with ReLU attention, trained by gradient descent."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn

from monge._base.checks import Floats, as_count, as_generator
from monge._base.saving import saved
from monge.neural._training import minimize
from monge.transport._device import as_device

_MOST_FEATURES = 1024
_SCORES_AT_ONCE = 2**22


@saved(
    "neural.ReLUAttentionRegressor", "weights_ loss_curve_ _sizes _x_mean _x_scale _y_mean _y_scale"
)
class ReLUAttentionRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The architecture of the approximation theorem, with trained weights.

    Each feature is a token, blocks use ReLU in place of softmax, and the prediction is read from
    the first token. Time grows with the square of the number of features, of which it takes at
    most 1,024. Features are centred and share one scale, which keeps the shape of a manifold.

    Parameters
    ----------
    width, depth, n_heads : int
        The size of a token, the number of blocks, and their heads. `n_heads` divides `width`.
    n_steps, batch_size : int
    learning_rate : float
        The peak of a single cycle.
    device : str or torch.device
        Where the network trains.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    weights_ : dict of arrays
    loss_curve_ : array of shape (n_steps,)
        Squared error on each batch, as a share of the targets' variance.
    """

    def __init__(
        self,
        *,
        width: int = 16,
        depth: int = 2,
        n_heads: int = 2,
        n_steps: int = 1500,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.depth = depth
        self.n_heads = n_heads
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train from a random start."""
        points, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        if points.shape[1] > _MOST_FEATURES:
            raise ValueError(
                f"X has {points.shape[1]} features, over the limit of {_MOST_FEATURES}"
            )
        width, depth, n_heads, batch_size = (
            as_count(getattr(self, name), name)
            for name in ("width", "depth", "n_heads", "batch_size")
        )
        if width % n_heads:
            raise ValueError(f"n_heads must divide width, but they are {n_heads} and {width}")
        targets = np.asarray(targets, dtype=np.float64)
        self._x_mean, self._x_scale = points.mean(axis=0), math.sqrt(points.var(axis=0).mean()) or 1
        self._y_mean, self._y_scale = targets.mean(axis=0), targets.std(axis=0)
        device = as_device(self.device)
        inputs = self._scaled(points).to(device, torch.float32)
        standard = (targets - self._y_mean) / np.where(self._y_scale > 0, self._y_scale, 1)
        outputs = torch.tensor(standard.reshape(len(points), -1)).to(inputs)
        self._sizes = points.shape[1], outputs.shape[1], width, depth, n_heads
        rng = as_generator(self.random_state)
        network = _Network(*self._sizes, rng).to(device)

        def batch_loss() -> Tensor:
            rows = torch.from_numpy(rng.integers(len(inputs), size=batch_size)).to(device)
            return nn.functional.mse_loss(network(inputs[rows]), outputs[rows])

        self.loss_curve_ = minimize(
            network,
            batch_loss,
            n_steps=self.n_steps,
            learning_rate=self.learning_rate,
            weight_decay=0.01,
        )
        self.weights_ = {name: value.numpy() for name, value in network.cpu().state_dict().items()}
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict. Far from the training data the network grows like a polynomial."""
        check_is_fitted(self, "weights_")
        inputs = self._scaled(validate_data(self, X, dtype=np.float64, reset=False))
        # In float64 a row's prediction does not depend on the rows beside it.
        network = _Network(*self._sizes, np.random.default_rng(0)).double()
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights_.items()})
        rows = max(1, _SCORES_AT_ONCE // max(inputs.shape[1], 16) ** 2)
        with torch.no_grad():
            outputs = torch.cat([network(chunk) for chunk in inputs.split(rows)]).numpy()
        return self._y_mean + self._y_scale * outputs.reshape(-1, *np.shape(self._y_mean))

    def _scaled(self, points: Floats) -> Tensor:
        return torch.from_numpy((points - self._x_mean) / self._x_scale)


class _Network(nn.Module):
    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        width: int,
        depth: int,
        n_heads: int,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        directions, positions = rng.normal(0, 0.5, (2, n_features, width)).astype(np.float32)
        self.directions = nn.Parameter(torch.tensor(directions))
        self.positions = nn.Parameter(torch.tensor(positions))
        self.blocks = nn.ModuleList(_Block(width, n_heads, rng) for _ in range(depth))
        self.output = _linear(width, n_outputs, rng)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x[..., None] * self.directions + self.positions
        for block in self.blocks[:-1]:
            tokens = block(tokens, tokens.shape[1])
        return self.output(self.blocks[-1](tokens, 1)[:, 0])


class _Block(nn.Module):
    def __init__(self, width: int, n_heads: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.projections = _linear(width, 3 * width, rng)
        self.merge = _linear(width, width, rng)
        self.feed_forward = nn.Sequential(
            _linear(width, 2 * width, rng), nn.ReLU(), _linear(2 * width, width, rng)
        )

    def forward(self, tokens: Tensor, n_kept: int) -> Tensor:
        """The first `n_kept` tokens after the block."""
        parts = self.projections(tokens).unflatten(-1, (3, self.n_heads, -1))
        queries, keys, values = parts.permute(2, 0, 3, 1, 4)
        queries = queries[:, :, :n_kept] / (tokens.shape[1] * math.sqrt(keys.shape[-1]))
        mixed = ((queries @ keys.mT).relu() @ values).transpose(1, 2).flatten(2)
        tokens = tokens[:, :n_kept] + self.merge(mixed)
        return tokens + self.feed_forward(tokens)


def _linear(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> nn.Linear:
    """PyTorch's usual start, drawn from `rng` so that fits in threads do not share a stream."""
    layer = nn.utils.skip_init(nn.Linear, n_inputs, n_outputs, dtype=torch.float32)
    for parameter in layer.parameters():
        parameter.data.copy_(
            torch.tensor(rng.uniform(-1, 1, parameter.shape) / math.sqrt(n_inputs))
        )
    return layer

"""Train and score transformers that sort."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from monge._base.checks import Floats, as_count, as_generator
from monge._base.saving import saved
from monge.layers import SortingTransformer, TransportTransformer
from monge.layers._transport.probe import effective_rank
from monge.neural._training import minimize

Sorter = TransportTransformer | SortingTransformer


@saved("neural.SortingScore")
@dataclass(frozen=True, eq=False, slots=True)
class SortingScore:
    """Means over random lists, with an entry for each layer. The last is the model's answer.

    Attributes
    ----------
    accuracy : array
        The share of positions whose heaviest weight is on the right element.
    effective_rank : array
        Of the attention: 1 if all positions look alike, and the length for a permutation.
    """

    accuracy: Floats
    effective_rank: Floats


def train_sorter(
    model: Sorter,
    *,
    length: int = 7,
    n_steps: int = 1000,
    batch_size: int = 64,
    learning_rate: float | None = None,
    random_state: Any = None,
) -> Floats:
    """Train a model in place to sort uniform random lists.

    The loss is the cross-entropy between its attention and the true permutation.

    Parameters
    ----------
    model : SortingTransformer, or TransportTransformer with `learn_schedule=True`
    length, n_steps, batch_size : int
    learning_rate : float, optional
        The peak: by default 0.05 if only a schedule is trained, and 0.005 for attention weights.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    array of shape (n_steps,)
        The loss at each step.
    """
    _check(model)
    shape = as_count(batch_size, "batch_size"), as_count(length, "length")
    rng = as_generator(random_state)
    if learning_rate is None:
        learning_rate = 0.005 if any(p.requires_grad for p in model.layers.parameters()) else 0.05

    def batch_loss() -> Tensor:
        lists = _lists(model, shape, rng)
        return -model.sort(lists).log_weights.gather(-1, lists.argsort()[..., None]).mean()

    return minimize(model, batch_loss, n_steps=n_steps, learning_rate=learning_rate)


def score_sorter(
    model: Sorter, *, length: int, n_lists: int = 1000, random_state: Any = None
) -> SortingScore:
    """Accuracy and attention rank by layer, on fresh uniform random lists.

    Parameters
    ----------
    model : SortingTransformer or TransportTransformer
    length : int
        The length of each list, which may differ from that of the training lists.
    n_lists : int
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    SortingScore
    """
    _check(model)
    shape = as_count(n_lists, "n_lists"), as_count(length, "length")
    lists = _lists(model, shape, as_generator(random_state))
    with torch.no_grad():
        layers = model.sort_by_layer(lists)
    return SortingScore(
        np.array([(each.indices == lists.argsort()).cpu().numpy().mean() for each in layers]),
        np.array([effective_rank(each.weights.cpu().numpy()).mean() for each in layers]),
    )


def _check(model: Sorter) -> None:
    if not isinstance(model, Sorter):
        raise TypeError(
            f"model must be a TransportTransformer or a SortingTransformer: {type(model).__name__}"
        )


def _lists(model: Sorter, shape: tuple[int, int], rng: np.random.Generator) -> Tensor:
    return torch.from_numpy(rng.random(shape)).to(next(model.parameters()))

"""A transformer with free weights, for asking whether training finds transport by itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from monge._base.checks import as_count, check_choice
from monge._base.saving import saved
from monge.layers._transport.forms import descent_prompt
from monge.layers._transport.inputs import sorting_problem
from monge.layers._transport.results import Matching, marginal_error
from monge.layers._transport.weights import first_head_scores

_ENGINEERED_WIDTH = 10


@saved("layers.SortingTransformer", "_prompt _width layers", optional="embedding extra_token")
class SortingTransformer(nn.Module):
    """Untied residual attention layers with random weights, to be trained to sort.

    Token i starts from element i of the list and point i of an even grid. The answer is read from
    the first head of the last layer. Train it with `monge.neural.train_sorter`.

    Parameters
    ----------
    depth : int
        The number of layers.
    prompt : "raw", "engineered" or "learned"
        The two numbers padded with zeros; the paper's prompt, with squares, constants and an extra
        token; or a small network on the two numbers, with a learned extra token.
    width : int
        Even, and at least 10. Each layer has two heads.

    Attributes
    ----------
    layers : ModuleList
        The `depth` attention layers.

    Examples
    --------
    >>> from monge.layers import SortingTransformer
    >>> SortingTransformer(depth=2).sort([3.0, 1.0, 2.0]).weights.shape
    torch.Size([3, 3])
    """

    def __init__(self, depth: int = 8, *, prompt: str = "engineered", width: int = 16) -> None:
        super().__init__()
        check_choice(prompt, "prompt", ("raw", "engineered", "learned"))
        if as_count(width, "width") < _ENGINEERED_WIDTH or width % 2:
            raise ValueError(f"width must be even and at least {_ENGINEERED_WIDTH}, not {width}")
        self._prompt, self._width = prompt, width
        self.layers = nn.ModuleList(
            nn.MultiheadAttention(width, 2, bias=False, batch_first=True)
            for _ in range(as_count(depth, "depth"))
        )
        if prompt == "learned":
            self.embedding = nn.Sequential(
                nn.Linear(2, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
            )
            self.extra_token = nn.Parameter(torch.zeros(width))

    def forward(self, values: Any) -> Matching:
        """The same as `sort`."""
        return self.sort(values)

    def sort(self, values: Any) -> Matching:
        """Sort the last axis, as far as the model has learned to.

        Parameters
        ----------
        values : array of shape (..., n)
            One list, or a batch of lists.

        Returns
        -------
        Matching
            Its `values` are the sorted lists, and its `indices` the order.
        """
        *_, last = self._layer_inputs(values)
        return _read(*last)

    def sort_by_layer(self, values: Any) -> list[Matching]:
        """The same reading of every layer. Only the last is trained to be one."""
        return [_read(*state) for state in self._layer_inputs(values)]

    def _layer_inputs(self, values: Any) -> Iterator[tuple[nn.MultiheadAttention, Tensor, Tensor]]:
        lists, stretched, grid = sorting_problem(values)
        like = next(self.parameters())
        x = stretched.to(like).reshape(-1, *grid.shape)
        # Not centred: layers without biases are odd functions, which cripples a centred raw prompt.
        tokens = self._tokens(x, grid.to(like).expand_as(x))
        for index, layer in enumerate(self.layers, start=1):
            yield cast(nn.MultiheadAttention, layer), tokens, lists.to(like.device)
            if index < len(self.layers):
                tokens = tokens + layer(tokens, tokens, tokens)[0]

    def _tokens(self, x: Tensor, y: Tensor) -> Tensor:
        pairs = torch.cat([x, y], dim=-1)
        if self._prompt == "learned":
            return torch.cat([self.embedding(pairs), self.extra_token.expand(len(x), 1, -1)], dim=1)
        tokens = pairs if self._prompt == "raw" else descent_prompt(x, y)
        return pad(tokens, (0, self._width - tokens.shape[-1]))


def _read(layer: nn.MultiheadAttention, tokens: Tensor, lists: Tensor) -> Matching:
    n = lists.shape[-1]
    scores = first_head_scores(layer, tokens)[:, :n, :n]
    log_weights = scores.log_softmax(-1).reshape(*lists.shape, n).to(lists.dtype)
    weights, ones = log_weights.exp(), torch.ones_like(lists)
    values = (weights @ lists[..., None])[..., 0]
    return Matching(values, log_weights, marginal_error(weights, ones, ones))

"""Write chosen weights into stock attention layers, and read their scores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True, eq=False, slots=True)
class Head:
    """Adds to one column the attention-weighted mean of `value`, times `gain`, plus `offset`.

    Queries and keys are rows of coefficients over the columns of a token, and `value` is one such.
    """

    queries: Tensor
    keys: Tensor
    value: Tensor
    target: int
    gain: float
    offset: float = 0.0


def attention_layer(heads: Sequence[Head], *, zero_key: bool) -> nn.MultiheadAttention:
    """A frozen float64 layer whose scores are exactly query · key, with no scaling."""
    width = len(heads[0].value)
    size = width // len(heads)
    has_bias = any(head.offset for head in heads)
    # Skipping the random start leaves the caller's random stream alone.
    layer = nn.utils.skip_init(
        nn.MultiheadAttention,
        width,
        len(heads),
        bias=has_bias,
        add_zero_attn=zero_key,
        batch_first=True,
        dtype=torch.float64,
    ).requires_grad_(False)
    for parameter in layer.parameters():
        parameter.zero_()
    queries, keys, values = layer.in_proj_weight.view(3, len(heads), size, width)
    for index, head in enumerate(heads):
        queries[index, : len(head.queries)] = head.queries * math.sqrt(size)
        keys[index, : len(head.keys)] = head.keys
        values[index, 0] = head.value
        layer.out_proj.weight[head.target, index * size] = head.gain
        if has_bias:
            layer.out_proj.bias[head.target] = head.offset
    return layer


def first_head_scores(layer: nn.MultiheadAttention, tokens: Tensor) -> Tensor:
    """The scores before the softmax, which would underflow far from convergence."""
    projected = nn.functional.linear(tokens, layer.in_proj_weight, layer.in_proj_bias)
    queries, keys, _ = (part[..., : layer.head_dim] for part in projected.chunk(3, dim=-1))
    return queries @ keys.mT / math.sqrt(layer.head_dim)

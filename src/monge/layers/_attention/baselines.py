"""The attention layers that ESP attention is compared with."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, rms_norm

from monge._base.checks import as_count, as_number
from monge._base.saving import saved
from monge.layers._attention.masks import without_padding
from monge.layers._attention.multihead import StandIn


@saved("layers.SinkhornAttention", "n_iter epsilon")
class SinkhornAttention(StandIn):
    """Nearly doubly stochastic attention (Sander et al., "Sinkformers").

    It normalises exp(scores / epsilon), rows and columns in turn. The arguments not listed here are
    those of `nn.MultiheadAttention`, whose weights this layer loads.

    Parameters
    ----------
    embed_dim, num_heads : int
        The width of a token, and the number of heads that share it.
    n_iter : int
        The number of normalisations. One is softmax; an odd count makes the rows exact and the
        columns approximate.
    epsilon : float
        Larger values spread the attention more evenly.
    dropout, bias, **options
        As in `nn.MultiheadAttention`.

    Attributes
    ----------
    n_iter, epsilon
        They may be changed between calls.

    Examples
    --------
    >>> import torch
    >>> from monge.layers import SinkhornAttention
    >>> tokens = torch.randn(1, 5, 8)
    >>> layer = SinkhornAttention(8, 2, n_iter=51, batch_first=True)
    >>> output, weights = layer(tokens, tokens, tokens)
    >>> torch.allclose(weights.sum(1), torch.ones(5), atol=0.01)
    True
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        n_iter: int = 3,
        epsilon: float = 1,
        **options: Any,
    ) -> None:
        super().__init__(embed_dim, num_heads, dropout, bias, **options)
        self.n_iter, self.epsilon = as_count(n_iter, "n_iter"), as_number(epsilon, "epsilon")

    def extra_repr(self) -> str:
        return f"n_iter={self.n_iter}, epsilon={self.epsilon}"

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        query_padding: Tensor | None,
        key_padding: Tensor | None,
        score_bias: Tensor | None,
        need_weights: bool,
    ) -> tuple[Tensor, Tensor | None]:
        weights = sinkhorn_weights(
            query / self.epsilon, key, query_padding, key_padding, self.n_iter
        )
        weights = dropout(weights.to(value.dtype), self.dropout, self.training)
        return weights @ value, weights


@saved("layers.DifferentialAttention", "lambda_init lambda_factors head_gain")
class DifferentialAttention(StandIn):
    """The difference of two softmax maps (Ye et al., "Differential Transformer").

    Each head scores with either half of its queries and keys, and attends by softmax(Z₁) −
    λ softmax(Z₂). Causal and pairwise masks work. The arguments not listed here are those of
    `nn.MultiheadAttention`, whose weights this layer loads.

    Parameters
    ----------
    embed_dim, num_heads : int
        The width of a token, and the number of heads that share it. A head's width must be even.
    lambda_init : float
        Where λ starts, from 0 to below 1. Each head's output is normalised and then multiplied by
        1 − `lambda_init`.
    dropout, bias, **options
        As in `nn.MultiheadAttention`.

    Attributes
    ----------
    lambda_factors : nn.Parameter
        The four vectors from which λ is learned.
    head_gain : nn.Parameter
        The gain of the heads' normalisation, of shape (head_dim,).

    Examples
    --------
    >>> import torch
    >>> from monge.layers import DifferentialAttention
    >>> tokens = torch.randn(1, 3, 8)
    >>> layer = DifferentialAttention(8, 2, batch_first=True)
    >>> output, weights = layer(tokens, tokens, tokens, is_causal=True)
    >>> weights[0, 0, 1:].tolist()  # the first token sees none of the later ones
    [0.0, 0.0]
    """

    _is_balanced = False

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        lambda_init: float = 0.2,
        **options: Any,
    ) -> None:
        super().__init__(embed_dim, num_heads, dropout, bias, **options)
        if self.head_dim % 2:
            raise ValueError(f"embed_dim / num_heads must be even to halve, not {self.head_dim}")
        self.lambda_init = as_lambda(lambda_init)
        like = self.out_proj.weight
        self.lambda_factors = nn.Parameter(
            like.new_empty(2, 2, self.head_dim // 2).normal_(std=0.1)
        )
        self.head_gain = nn.Parameter(like.new_ones(self.head_dim))

    def extra_repr(self) -> str:
        return f"lambda_init={self.lambda_init}"

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        query_padding: Tensor | None,
        key_padding: Tensor | None,
        score_bias: Tensor | None,
        need_weights: bool,
    ) -> tuple[Tensor, Tensor | None]:
        raised, lowered = (self.lambda_factors[0] * self.lambda_factors[1]).sum(-1).exp()
        subtracted = raised - lowered + self.lambda_init
        weights = differential_weights(query, key, key_padding, score_bias, subtracted)
        weights = without_padding(weights.to(value.dtype), query_padding)
        weights = dropout(weights, self.dropout, self.training)
        return normalized_heads(weights @ value, self.lambda_init) * self.head_gain, weights


def sinkhorn_weights(
    query: Tensor,
    key: Tensor,
    query_padding: Tensor | None,
    key_padding: Tensor | None,
    n_iter: int,
) -> Tensor:
    logits = _scores(query, key)
    barred = _barred_pairs(query_padding, key_padding)
    for step in range(n_iter):
        if barred is not None:
            logits = logits.masked_fill(barred, torch.finfo(logits.dtype).min)
        normalize = torch.softmax if step == n_iter - 1 else torch.log_softmax
        logits = normalize(logits, dim=-2 if step % 2 else -1)
    weights = logits if barred is None else logits.masked_fill(barred, 0)
    if n_iter % 2:
        return weights
    # The columns share one unit of attention for each query.
    return weights * _count(query, query_padding) / _count(key, key_padding).clamp(min=1)


def differential_weights(
    query: Tensor,
    key: Tensor,
    key_padding: Tensor | None,
    score_bias: Tensor | None,
    subtracted: Tensor | float,
) -> Tensor:
    """The map of the first halves of the heads, less `subtracted` times that of the second."""
    barred = _barred_pairs(None, key_padding)
    if score_bias is not None:
        barred = score_bias.isneginf() if barred is None else barred | score_bias.isneginf()
    maps = []
    for half_query, half_key in zip(query.chunk(2, -1), key.chunk(2, -1), strict=True):
        scores = _scores(half_query, half_key)
        if score_bias is not None:
            scores = scores + score_bias
        if barred is not None:
            scores = scores.masked_fill(barred, torch.finfo(scores.dtype).min)
        maps.append(scores.softmax(-1))
    weights = maps[0] - subtracted * maps[1]
    return weights if barred is None else weights.masked_fill(barred, 0)


def normalized_heads(heads: Tensor, lambda_init: float) -> Tensor:
    return rms_norm(heads, [heads.shape[-1]], eps=1e-5) * (1 - lambda_init)


def as_lambda(lambda_init: float) -> float:
    number = as_number(lambda_init, "lambda_init", at_least=0)
    if number >= 1:
        raise ValueError(f"lambda_init must be below 1, not {lambda_init}")
    return number


def _scores(query: Tensor, key: Tensor) -> Tensor:
    scores = (query / math.sqrt(query.shape[-1])) @ key.mT
    return scores.to(torch.promote_types(scores.dtype, torch.float32))


def _barred_pairs(query_padding: Tensor | None, key_padding: Tensor | None) -> Tensor | None:
    columns = None if key_padding is None else key_padding[:, None, None, :]
    if query_padding is None:
        return columns
    rows = query_padding[:, None, :, None]
    return rows if columns is None else rows | columns


def _count(tokens: Tensor, padding: Tensor | None) -> Tensor:
    if padding is None:
        return torch.tensor(tokens.shape[2], device=tokens.device)
    return (~padding).sum(1)[:, None, None, None]

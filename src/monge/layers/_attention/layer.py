"""ESP attention as a layer."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from monge._base.checks import as_count, check_choice
from monge._base.saving import saved
from monge.layers._attention.function import esp_attention
from monge.layers._attention.multihead import StandIn
from monge.layers._attention.settings import Settings, SliceCost

Slicer = Literal["axis", "frozen", "learned"]


@saved(
    "layers.ESPAttention",
    "sharpness sort_temperature sort_power slice_cost slicer n_slices directions",
)
class ESPAttention(StandIn):
    """Doubly stochastic attention by sorting, standing in for `nn.MultiheadAttention`.

    Each head runs `esp_attention` on its queries and keys times head_dim^(−1/4). The arguments not
    listed here are those of `nn.MultiheadAttention`, whose weights this layer loads. It also runs
    inside `nn.TransformerEncoderLayer` in eval mode, where PyTorch would otherwise use its own
    softmax. A direct call returns the N × N weights unless you pass `need_weights=False`.

    Parameters
    ----------
    embed_dim, num_heads : int
        The width of a token, and the number of heads that share it.
    dropout : float
        The chance that a head drops a key for all of its queries. Single weights are never formed.
    sharpness, sort_temperature, sort_power, slice_cost
        As in `esp_attention`. They are attributes, and may be changed between calls.
    bias, **options
        As in `nn.MultiheadAttention`.
    slicer : {"axis", "frozen", "learned"}
        Slice along each head's axes, along fixed random directions, or along trained ones.
    n_slices : int, optional
        By default head_dim, which is also the most axes that there are. With as many queries as
        keys, hard sorting lets a query see at most this many keys, so give narrow heads about 32.

    Attributes
    ----------
    directions : Tensor or None
        The slices, of shape (num_heads, n_slices, head_dim), or None for the axes.

    Examples
    --------
    >>> import torch
    >>> from monge.layers import ESPAttention
    >>> tokens = torch.randn(1, 5, 8)
    >>> output, weights = ESPAttention(8, 2, batch_first=True)(tokens, tokens, tokens)
    >>> torch.allclose(weights.sum(1), torch.ones(5))  # every key receives the same total
    True
    """

    directions: Tensor | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        sharpness: float = 1,
        sort_temperature: float = 0,
        slicer: Slicer = "axis",
        n_slices: int | None = None,
        sort_power: int = 1,
        slice_cost: SliceCost = "sqeuclidean",
        **options: Any,
    ) -> None:
        super().__init__(embed_dim, num_heads, dropout, bias, **options)
        self.sharpness, self.sort_temperature = sharpness, sort_temperature
        self.sort_power, self.slice_cost = sort_power, slice_cost
        self._settings()
        check_choice(slicer, "slicer", get_args(Slicer))
        self.slicer = slicer
        self.n_slices = self.head_dim if n_slices is None else as_count(n_slices, "n_slices")
        if slicer == "axis":
            if self.n_slices > self.head_dim:
                raise ValueError(
                    f"n_slices is {n_slices} but a head has only {self.head_dim} axes; "
                    'use slicer="frozen" or "learned"'
                )
            self.directions = None
            return
        directions = self.out_proj.weight.new_empty(num_heads, self.n_slices, self.head_dim)
        directions = nn.functional.normalize(directions.normal_(), dim=-1)
        if slicer == "learned":
            self.directions = nn.Parameter(directions)
        else:
            self.register_buffer("directions", directions)

    def _settings(self) -> Settings:
        return Settings(self.sharpness, self.sort_temperature, self.sort_power, self.slice_cost)

    def extra_repr(self) -> str:
        shown = {**asdict(self._settings()), "slicer": self.slicer, "n_slices": self.n_slices}
        return ", ".join(f"{name}={value!r}" for name, value in shown.items())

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
        directions = self.directions
        if directions is None and self.n_slices < self.head_dim:
            directions = torch.eye(self.n_slices, self.head_dim, device=query.device)
        return attend_heads(
            query,
            key,
            value,
            query_padding,
            key_padding,
            self._settings(),
            directions=directions,
            score_scale=self.head_dim**-0.5,
            dropout=self.dropout if self.training else 0,
            need_weights=need_weights,
        )


def attend_heads(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_padding: Tensor | None,
    key_padding: Tensor | None,
    settings: Settings,
    *,
    directions: Tensor | None = None,
    score_scale: float,
    dropout: float,
    need_weights: bool,
) -> tuple[Tensor, Tensor | None]:
    """`esp_attention` with a layer's scaling, dropout and weights. Queries imply no padding."""
    batch, heads, length, width = value.shape
    if need_weights:
        identity = torch.eye(length, dtype=value.dtype, device=value.device)
        value = torch.cat([value, identity.expand(batch, heads, -1, -1)], dim=-1)
    if dropout:
        value = value * nn.functional.dropout(value.new_ones(batch, heads, length, 1), dropout)
    if query_padding is None and key_padding is not None:
        query_padding = key_padding.new_zeros(batch, query.shape[2])
    # Scaling the queries and keys comes to the same as scaling the settings, which rounds nothing.
    scale, cost_power = score_scale**0.5, 2 if settings.slice_cost == "sqeuclidean" else 1
    result = esp_attention(
        query,
        key,
        value,
        sharpness=settings.sharpness * scale**cost_power,
        sort_temperature=settings.sort_temperature / scale**settings.sort_power,
        key_padding_mask=key_padding,
        query_padding_mask=query_padding,
        directions=directions,
        sort_power=settings.sort_power,
        slice_cost=settings.slice_cost,
    )
    return (result[..., :width], result[..., width:]) if need_weights else (result, None)

"""What the stand-ins for `nn.MultiheadAttention` share: its weights and its calling convention."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from monge._base.checks import as_count, as_number
from monge._base.saving import inherited_state
from monge.layers._attention.masks import (
    as_padding,
    as_score_bias,
    refuse_pairwise,
    without_padding,
)


def _bar_fused_path(module: nn.Module, arguments: Any) -> None:
    """In eval mode an encoder layer runs its own fused softmax attention unless it finds a hook."""


@inherited_state(
    "embed_dim num_heads head_dim kdim vdim dropout batch_first add_zero_attn bias_k bias_v "
    "_qkv_same_embed_dim in_proj_weight q_proj_weight k_proj_weight v_proj_weight in_proj_bias "
    "out_proj _inherited_names"
)
class StandIn(nn.MultiheadAttention):
    """Projects, splits the heads and merges them; a subclass supplies `_attend`."""

    # Whether every query's row depends on all other queries, as when columns are normalised.
    _is_balanced = True
    _own_pre_hooks = (_bar_fused_path,)  # `load_model` registers these again

    def __init__(
        self, embed_dim: int, num_heads: int, dropout: float, bias: bool, **options: Any
    ) -> None:
        if as_count(embed_dim, "embed_dim") % as_count(num_heads, "num_heads"):
            raise ValueError(f"num_heads ({num_heads}) must divide embed_dim ({embed_dim})")
        if as_number(dropout, "dropout", at_least=0) > 1:
            raise ValueError(f"dropout must be at most 1, not {dropout}")
        super().__init__(embed_dim, num_heads, dropout, bias, **options)
        self._inherited_names = set(self.state_dict())
        self.register_forward_pre_hook(_bar_fused_path)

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
        """The output and the weights, from tensors of shape (batch, heads, length, head_dim)."""
        raise NotImplementedError

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
        *,
        query_padding_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """As `nn.MultiheadAttention.forward`. Pass `need_weights=False` for long sequences.

        Parameters
        ----------
        query_padding_mask : Tensor, optional
            True for padded queries, which would otherwise compete for the keys. Cross-attention
            needs it; in self-attention the queries take the keys' padding.

        Returns
        -------
        output : Tensor
            Of the shape of `query`.
        weights : Tensor or None
        """
        if self._is_balanced:
            refuse_pairwise(attn_mask, is_causal)
        nested = query if query.is_nested else None
        if nested is not None:
            # nn.TransformerEncoder hands a padded batch to its layers in this form.
            if not (query is key is value and self.batch_first and key_padding_mask is None):
                raise ValueError("a nested query needs self-attention, batch_first and no mask")
            lengths = [len(item) for item in nested.unbind()]
            query = key = value = nested.to_padded_tensor(0)
            key_padding_mask = (torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]).to(
                query.device
            )

        is_batched = query.ndim == 3
        q, k, v = self._heads(query, key, value)
        masks = [key_padding_mask, query_padding_mask]
        if not is_batched:
            masks = [None if mask is None else mask[None] for mask in masks]
        key_padding = as_padding(masks[0], "key_padding_mask", k)
        query_padding = as_padding(masks[1], "query_padding_mask", q)
        if self._is_balanced and query_padding is None:
            query_padding = _implied_query_padding(query, key, key_padding, q.shape[2])
        score_bias = _score_bias(attn_mask, is_causal, q, k)
        q = without_padding(q, query_padding)
        k, v = without_padding(k, key_padding), without_padding(v, key_padding)

        k, v, n_added = self._with_added_keys(k, v)
        if n_added:
            key_padding, score_bias = (
                None if mask is None else pad(mask, (0, n_added))
                for mask in (key_padding, score_bias)
            )
        heads, weights = self._attend(q, k, v, query_padding, key_padding, score_bias, need_weights)
        output = self.out_proj(heads.transpose(1, 2).flatten(2))
        weights = weights if need_weights else None
        if weights is not None and average_attn_weights:
            weights = weights.mean(1)

        if nested is not None:
            items = [item[:length] for item, length in zip(output, lengths, strict=True)]
            return torch.nested.as_nested_tensor(items, layout=nested.layout), weights
        if not is_batched:
            return output[0], None if weights is None else weights[0]
        return output if self.batch_first else output.transpose(0, 1).contiguous(), weights

    def _heads(self, query: Tensor, key: Tensor, value: Tensor) -> list[Tensor]:
        if self.in_proj_weight is None:
            weights = [self.q_proj_weight, self.k_proj_weight, self.v_proj_weight]
        else:
            weights = list(self.in_proj_weight.chunk(3))
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        named = {"query": query, "key": key, "value": value}
        heads = []
        for (name, tokens), weight, bias in zip(named.items(), weights, biases, strict=True):
            if (
                tokens.ndim not in (2, 3)
                or tokens.ndim != query.ndim
                or tokens.shape[-1] != weight.shape[1]
            ):
                raise ValueError(
                    f"{name} has shape {tuple(tokens.shape)}; it needs {weight.shape[1]} features, "
                    "and query, key and value need all 2 or all 3 dimensions"
                )
            if tokens.ndim == 2:
                tokens = tokens[None]
            elif not self.batch_first:
                tokens = tokens.transpose(0, 1)
            heads.append(self._split(linear(tokens, weight, bias)))
        if len(heads[0]) != len(heads[1]) or heads[1].shape != heads[2].shape:
            raise ValueError(
                "query, key and value need one batch size, and key and value one length; their "
                f"shapes are {tuple(query.shape)}, {tuple(key.shape)} and {tuple(value.shape)}"
            )
        return heads

    def _split(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(2, (self.num_heads, self.head_dim)).transpose(1, 2)

    def _with_added_keys(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, int]:
        length = key.shape[2]
        if self.bias_k is not None and self.bias_v is not None:
            key, value = (
                torch.cat(
                    [tokens, self._split(added).to(tokens).expand(len(tokens), -1, -1, -1)], 2
                )
                for tokens, added in ((key, self.bias_k), (value, self.bias_v))
            )
        if self.add_zero_attn:
            key, value = pad(key, (0, 0, 0, 1)), pad(value, (0, 0, 0, 1))
        return key, value, key.shape[2] - length

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # The state of an nn.MultiheadAttention has none of the subclass's own entries.
        own = {
            prefix + name: tensor
            for name, tensor in self.state_dict().items()
            if name not in self._inherited_names
        }
        if own.keys().isdisjoint(state_dict):
            state_dict.update(own)
        super()._load_from_state_dict(state_dict, prefix, *rest)


def _implied_query_padding(
    query: Tensor, key: Tensor, key_padding: Tensor | None, n_queries: int
) -> Tensor | None:
    if key_padding is None or n_queries != key_padding.shape[1]:
        return None
    if query is key or not key_padding.any() or torch.equal(query, key):
        return key_padding
    raise ValueError(
        "query_padding_mask is needed: query and key differ but are equally long, so it is unclear "
        "whether the keys' padding is also the queries', and padded queries would affect real ones"
    )


def _score_bias(attn_mask: Tensor | None, is_causal: bool, q: Tensor, k: Tensor) -> Tensor | None:
    """What a pairwise mask adds to the scores."""
    (batch, heads, n, _), m = q.shape, k.shape[2]
    if attn_mask is None:
        return q.new_full((n, m), -torch.inf).triu(1) if is_causal else None
    if attn_mask.shape not in ((n, m), (batch * heads, n, m)):
        raise ValueError(
            f"attn_mask must have shape {(n, m)} or {(batch * heads, n, m)}, "
            f"not {tuple(attn_mask.shape)}"
        )
    if attn_mask.dtype == torch.bool:
        attn_mask = as_score_bias(attn_mask, q)
    elif not attn_mask.is_floating_point():
        raise TypeError(f"attn_mask must be boolean or floating-point, not {attn_mask.dtype}")
    return attn_mask.to(q) if attn_mask.ndim == 2 else attn_mask.to(q).unflatten(0, (batch, heads))

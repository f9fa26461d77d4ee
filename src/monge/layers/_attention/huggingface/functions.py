"""Each kind of attention as a function that Transformers' attention interface can call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from monge._base.checks import as_count, as_number
from monge.layers._attention import baselines
from monge.layers._attention.layer import attend_heads
from monge.layers._attention.masks import as_padding, as_score_bias, refuse_pairwise
from monge.layers._attention.settings import Settings

# What some models ask of the scores of pairs.
_SCORE_OPTIONS = ("position_bias", "softcap", "s_aux", "head_mask")
# Several sequences packed into one row would attend to each other.
_PACKING_OPTIONS = ("cu_seq_lens_q", "cu_seq_lens_k")


@dataclass(frozen=True)
class _Call:
    """One call from a model, with its heads of shape (batch, heads, length, head_dim)."""

    query: Tensor
    key: Tensor
    value: Tensor
    mask: Tensor | None
    is_causal: bool
    is_self: bool
    score_scale: float
    dropout: float
    need_weights: bool

    def paddings(self) -> tuple[Tensor | None, Tensor | None]:
        """The queries' and the keys' padding. Any other mask is refused."""
        mask = self.mask
        if mask is not None and mask.dtype == torch.bool and mask.shape[1:-1] == (1, 1):
            mask = mask[:, 0, 0]
        refuse_pairwise(mask if mask is not None and mask.ndim != 2 else None, self.is_causal)
        padding = as_padding(None if mask is None else mask == 0, "attention_mask", self.key)
        return padding if self.is_self else None, padding

    def rescaled_query(self) -> Tensor:
        """The query for code that divides scores by the root of head_dim."""
        return self.query * (self.score_scale * self.query.shape[3] ** 0.5)

    def weighted_values(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        weights = nn.functional.dropout(weights.to(self.value.dtype), self.dropout)
        return weights @ self.value, weights


class AttentionFunction:
    """Reads the interface's arguments; a subclass holds the settings and supplies `_attend`."""

    is_balanced: ClassVar[bool] = True

    def _attend(self, call: _Call) -> tuple[Tensor, Tensor | None]:
        raise NotImplementedError

    def __call__(
        self,
        module: nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attention_mask: Tensor | None,
        dropout: float = 0.0,
        scaling: float | None = None,
        is_causal: bool | None = None,
        **options: Any,
    ) -> tuple[Tensor, Tensor | None]:
        if self.is_balanced and options.get("sliding_window") is not None:
            raise ValueError(
                "sliding_window: in balanced attention every row depends on all tokens, so those "
                "outside a sliding window would leak; swap_attention can swap other layers alone"
            )
        for option in _SCORE_OPTIONS + _PACKING_OPTIONS:
            if options.get(option) is not None:
                raise ValueError(f"{option}: this attention cannot apply it to scores of pairs")
        if key.shape[1] != query.shape[1]:
            repeats = query.shape[1] // key.shape[1]
            key, value = key.repeat_interleave(repeats, 1), value.repeat_interleave(repeats, 1)
        is_cross = getattr(module, "is_cross_attention", "Cross" in type(module).__name__)
        config = getattr(module, "config", None)
        call = _Call(
            query,
            key,
            value,
            attention_mask,
            is_causal=getattr(module, "is_causal", False) if is_causal is None else is_causal,
            is_self=not is_cross and query.shape[2] == key.shape[2],
            score_scale=query.shape[3] ** -0.5 if scaling is None else scaling,
            dropout=dropout,
            need_weights=bool(
                options.get("output_attentions", getattr(config, "output_attentions", False))
            ),
        )
        output, weights = self._attend(call)
        return output.transpose(1, 2).contiguous(), weights if call.need_weights else None


@dataclass(eq=False)
class ESPFunction(AttentionFunction):
    """ESP attention, with the settings that it reads on each call."""

    sharpness: float = 1
    sort_temperature: float = 0

    def __post_init__(self) -> None:
        self._settings()

    def _settings(self) -> Settings:
        return Settings(self.sharpness, self.sort_temperature, 1, "sqeuclidean")

    def _attend(self, call: _Call) -> tuple[Tensor, Tensor | None]:
        return attend_heads(
            call.query,
            call.key,
            call.value,
            *call.paddings(),
            self._settings(),
            score_scale=call.score_scale,
            dropout=call.dropout,
            need_weights=call.need_weights,
        )


@dataclass(eq=False)
class SinkhornFunction(AttentionFunction):
    """Sinkhorn attention, with the settings that it reads on each call."""

    n_iter: int = 3
    epsilon: float = 1

    def __post_init__(self) -> None:
        self.n_iter = as_count(self.n_iter, "n_iter")
        self.epsilon = as_number(self.epsilon, "epsilon")

    def _attend(self, call: _Call) -> tuple[Tensor, Tensor | None]:
        query = call.rescaled_query() / self.epsilon
        return call.weighted_values(
            baselines.sinkhorn_weights(query, call.key, *call.paddings(), self.n_iter)
        )


@dataclass(eq=False)
class DifferentialFunction(AttentionFunction):
    """Differential attention with λ fixed, since the model has no parameter to learn it in."""

    is_balanced: ClassVar[bool] = False
    lambda_init: float = 0.2

    def __post_init__(self) -> None:
        self.lambda_init = baselines.as_lambda(self.lambda_init)

    def _attend(self, call: _Call) -> tuple[Tensor, Tensor | None]:
        query, mask = call.rescaled_query(), call.mask
        if query.shape[3] % 2:
            raise ValueError(f"a head's width must be even to halve, not {query.shape[3]}")
        if mask is not None and mask.ndim == 2:
            mask = mask[:, None, None] != 0
        if mask is None and call.is_causal and query.shape[2] > 1:
            mask = query.new_ones(query.shape[2], call.key.shape[2], dtype=torch.bool).tril()
        if mask is not None and mask.dtype == torch.bool:
            mask = as_score_bias(~mask, query)
        heads, weights = call.weighted_values(
            baselines.differential_weights(query, call.key, None, mask, self.lambda_init)
        )
        return baselines.normalized_heads(heads, self.lambda_init), weights

"""ESP attention behind the attention interface of Hugging Face Transformers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from monge._base.extras import require
from monge.layers._attention.layer import attend_heads
from monge.layers._attention.masks import as_padding, refuse_pairwise
from monge.layers._attention.settings import Settings

# What some models ask of the scores of pairs, which ESP attention never forms.
_SCORE_OPTIONS = ("position_bias", "softcap", "sliding_window", "s_aux", "head_mask")
# Several sequences packed into one row would attend to each other.
_PACKING_OPTIONS = ("cu_seq_lens_q", "cu_seq_lens_k")


def register_esp_attention(
    name: str = "esp", *, sharpness: float = 1, sort_temperature: float = 0
) -> RegisteredAttention:
    """Let Transformers' encoders take `attn_implementation=name`.

    Returns the registered function. Its `sharpness` and `sort_temperature` may be changed later,
    for instance by a `SortTemperatureSchedule`, and hold for every model that uses the name.
    """
    require("transformers")
    from transformers import AttentionInterface, AttentionMaskInterface

    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    taken = AttentionInterface().get(name)
    # Transformers gives a meaning of its own to names that contain these.
    reserved = ("eager", "sdpa", "flash", "flex", "paged", "/", "|")
    if any(word in name for word in reserved) or not isinstance(taken, RegisteredAttention | None):
        raise ValueError(f"name {name!r} already means another attention to Transformers")
    attention = RegisteredAttention(sharpness, sort_temperature)
    attention._settings()
    AttentionInterface.register(name, attention)
    # Without a mask function the padding would silently never arrive.
    AttentionMaskInterface.register(name, _real_tokens)
    return attention


@dataclass(eq=False)
class RegisteredAttention:
    """The function that Transformers calls, with the settings that it reads on each call."""

    sharpness: float
    sort_temperature: float

    def _settings(self) -> Settings:
        return Settings(self.sharpness, self.sort_temperature, 1, "sqeuclidean")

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
        is_pairwise = attention_mask is not None and attention_mask.ndim != 2
        refuse_pairwise(
            attention_mask if is_pairwise else None,
            getattr(module, "is_causal", False) if is_causal is None else is_causal,
        )
        for option in _SCORE_OPTIONS + _PACKING_OPTIONS:
            if options.get(option) is not None:
                raise ValueError(f"{option}: ESP attention forms no scores of pairs to apply it to")
        if key.shape[1] != query.shape[1]:
            repeats = query.shape[1] // key.shape[1]
            key, value = key.repeat_interleave(repeats, 1), value.repeat_interleave(repeats, 1)
        padding = None if attention_mask is None else attention_mask == 0
        padding = as_padding(padding, "attention_mask", key)
        is_cross = getattr(module, "is_cross_attention", "Cross" in type(module).__name__)
        is_self = not is_cross and query.shape[2] == key.shape[2]
        config = getattr(module, "config", None)
        output, weights = attend_heads(
            query,
            key,
            value,
            padding if is_self else None,
            padding,
            self._settings(),
            score_scale=query.shape[3] ** -0.5 if scaling is None else scaling,
            dropout=dropout,
            need_weights=bool(
                options.get("output_attentions", getattr(config, "output_attentions", False))
            ),
        )
        return output.transpose(1, 2).contiguous(), weights


def _real_tokens(
    *, mask_function: Any, attention_mask: Tensor | None = None, config: Any = None, **_: Any
) -> Tensor | None:
    """The (batch, length) mask as given, once it is clear that the model wants no other."""
    from transformers import MODEL_MAPPING, masking_utils

    # Such a model accepts the name when it is loaded, runs softmax, and adds this mask to scores.
    model: Any = MODEL_MAPPING.get(type(config), None)
    if hasattr(model, "_can_set_attn_implementation") and not model._can_set_attn_implementation():
        raise ValueError(
            f"{model.__name__} does not call Transformers' attention interface, "
            "so it cannot run ESP attention"
        )
    if mask_function is not masking_utils.bidirectional_mask_function:
        refuse_pairwise(None, mask_function is masking_utils.causal_mask_function)
        raise ValueError(
            "this model masks pairs of tokens, as with a sliding window or packed sequences; "
            "in ESP attention every row depends on all tokens, so barred ones would leak"
        )
    return attention_mask

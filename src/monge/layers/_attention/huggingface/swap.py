"""Another attention in chosen layers of a model, where Transformers has one for all layers."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from torch import Tensor, nn

from monge.layers._attention.baselines import DifferentialAttention, SinkhornAttention
from monge.layers._attention.huggingface.functions import (
    AttentionFunction,
    DifferentialFunction,
    ESPFunction,
    SinkhornFunction,
)
from monge.layers._attention.huggingface.masks import allowed_pairs
from monge.layers._attention.layer import ESPAttention
from monge.layers._attention.multihead import StandIn

# The implementation that a swapped model is given, and the attribute that it reads in each layer.
PER_LAYER = "monge_attention"
_FUNCTIONS: dict[type[StandIn], Any] = {
    ESPAttention: ESPFunction,
    SinkhornAttention: SinkhornFunction,
    DifferentialAttention: DifferentialFunction,
}


def calls_the_interface(module: nn.Module) -> bool:
    """Whether this is an attention layer of Transformers, which share no base class."""
    code = getattr(inspect.unwrap(type(module).forward), "__code__", None)
    return code is not None and "ALL_ATTENTION_FUNCTIONS" in code.co_names


def swapped_function(module: nn.Module) -> AttentionFunction | None:
    return getattr(module, PER_LAYER, None)


def swap_functions(modules: Iterable[Any], layer: type[StandIn], options: dict[str, Any]) -> None:
    from transformers import AttentionInterface, AttentionMaskInterface

    if layer not in _FUNCTIONS:
        raise TypeError(f"a Hugging Face model cannot run the code of {layer.__name__}")
    allowed = [field.name for field in fields(_FUNCTIONS[layer])]
    if unknown := sorted(options.keys() - allowed):
        raise TypeError(
            f"{', '.join(unknown)}: in a Hugging Face model {layer.__name__} takes only "
            f"{' and '.join(allowed)}"
        )
    functions = {module: _FUNCTIONS[layer](**options) for module in modules}
    if layer._is_balanced and any(map(_is_in_decoder, functions)):
        raise ValueError(
            "doubly stochastic attention has no causal form, and would leak later tokens anywhere "
            "in a decoder; choose the encoder's layers with `only`"
        )
    AttentionInterface.register(PER_LAYER, _attend_as_chosen)
    AttentionMaskInterface.register(PER_LAYER, allowed_pairs)
    for module, function in functions.items():
        setattr(module, PER_LAYER, function)
        module.config._attn_implementation = PER_LAYER


def _is_in_decoder(module: Any) -> bool:
    is_decoder = getattr(module, "is_decoder", getattr(module.config, "is_decoder", False))
    return bool(is_decoder or getattr(module, "is_causal", False))


def _attend_as_chosen(
    module: nn.Module, *arguments: Any, **options: Any
) -> tuple[Tensor, Tensor | None]:
    from transformers import AttentionInterface

    function = swapped_function(module) or AttentionInterface()["sdpa"]
    return function(module, *arguments, **options)

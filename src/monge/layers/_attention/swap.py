"""Replacing the attention layers of an existing model."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from torch import nn

from monge.layers._attention.huggingface.swap import calls_the_interface, swap_functions
from monge.layers._attention.layer import ESPAttention
from monge.layers._attention.multihead import StandIn


def swap_attention(
    model: nn.Module,
    layer: type[StandIn] = ESPAttention,
    *,
    only: Sequence[int | str] | None = None,
    **options: Any,
) -> nn.Module:
    """Replace the attention layers of `model` in place, keeping their parameters and settings.

    Make the optimiser afterwards if the new layers add parameters of their own. For a model that
    is already trained, `convert_attention` also makes up for the change.

    Parameters
    ----------
    model : nn.Module
        Built on `nn.MultiheadAttention`, or else a model of Hugging Face Transformers.
    layer : type
        `ESPAttention`, `SinkhornAttention` or `DifferentialAttention`.
    only : sequence of int or str, optional
        The attention layers to swap, by their places in the model's order, from 0 or back from -1,
        or by the name of a submodule that holds them, such as "encoder". By default, all.
    **options
        For the constructor of `layer`. A Hugging Face model takes those of the matching
        `register_..._attention`.

    Returns
    -------
    nn.Module
        The model, or its replacement if it is itself an attention layer.

    Examples
    --------
    >>> from torch import nn
    >>> from monge.layers import swap_attention
    >>> block = nn.TransformerEncoderLayer(8, 2, batch_first=True)
    >>> model = swap_attention(nn.TransformerEncoder(block, 2), only=[-1])
    >>> [type(block.self_attn).__name__ for block in model.layers]
    ['MultiheadAttention', 'ESPAttention']
    """
    places = chosen_layers(model, only)
    if not (isinstance(layer, type) and issubclass(layer, StandIn)):
        raise TypeError("layer must be ESPAttention, SinkhornAttention or DifferentialAttention")
    olds = [old for old in places.values() if isinstance(old, nn.MultiheadAttention)]
    if not olds:
        swap_functions(places.values(), layer, options)
        return model
    # All are built first, so that an error leaves the model as it was.
    successors = {old: _successor(old, layer, options) for old in olds}
    for path, old in list(model.named_modules(remove_duplicate=False)):
        if isinstance(old, nn.MultiheadAttention) and old in successors:
            if old is model:
                return successors[old]
            model.set_submodule(path, successors[old])
    return model


def chosen_layers(model: nn.Module, only: Sequence[int | str] | None) -> dict[str, nn.Module]:
    """The attention layers that `only` picks, by their paths. A shared layer counts once."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be an nn.Module, not {type(model).__name__}")
    modules = dict(model.named_modules())
    paths = [path for path, part in modules.items() if isinstance(part, nn.MultiheadAttention)]
    paths = paths or [path for path, part in modules.items() if calls_the_interface(part)]
    if not paths:
        raise ValueError(
            "model has no nn.MultiheadAttention, "
            "and no layer that calls the attention interface of Transformers"
        )
    if only is not None:
        if isinstance(only, str | Integral):
            raise TypeError(f"only must be a list, such as [{only!r}]")
        picked = {path for choice in only for path in _picked(choice, paths)}
        if not picked:
            raise ValueError("only is empty, so there is nothing to swap")
        paths = [path for path in paths if path in picked]
    return {path: modules[path] for path in paths}


def _picked(choice: int | str, paths: list[str]) -> list[str]:
    if isinstance(choice, str):
        if within := [path for path in paths if f"{path}.".startswith(f"{choice}.")]:
            return within
    elif isinstance(choice, bool) or not isinstance(choice, Integral):
        raise TypeError(f"only must hold integers or names, not {choice!r}")
    elif -len(paths) <= choice < len(paths):
        return [paths[choice]]
    raise ValueError(
        f"only: {choice!r} is none of the model's {len(paths)} attention layers, "
        f"which run from {paths[0]!r} to {paths[-1]!r}"
    )


def _successor(
    old: nn.MultiheadAttention, layer: type[StandIn], options: dict[str, Any]
) -> StandIn:
    if type(old) is not nn.MultiheadAttention and not isinstance(old, StandIn):
        raise TypeError(
            f"model has a {type(old).__name__}, whose changes to nn.MultiheadAttention "
            "would be lost"
        )
    settings: dict[str, Any] = {
        "dropout": old.dropout,
        "bias": old.in_proj_bias is not None,
        "add_bias_kv": old.bias_k is not None,
        "add_zero_attn": old.add_zero_attn,
        "kdim": old.kdim,
        "vdim": old.vdim,
        "batch_first": old.batch_first,
        "device": old.out_proj.weight.device,
        "dtype": old.out_proj.weight.dtype,
    }
    if fixed := options.keys() & settings.keys() - {"dropout"}:
        raise ValueError(f"{', '.join(sorted(fixed))} must stay as in the layer being replaced")
    new = layer(old.embed_dim, old.num_heads, **(settings | options))
    for name, parameter in old.named_parameters(recurse=False):
        if name in new._inherited_names:
            setattr(new, name, parameter)
    new.out_proj = old.out_proj
    return new.train(old.training)

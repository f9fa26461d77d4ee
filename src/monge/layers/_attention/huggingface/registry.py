"""Names that a model of Transformers can be given as its `attn_implementation`."""

from __future__ import annotations

from monge._base.extras import require
from monge.layers._attention.huggingface.functions import (
    AttentionFunction,
    DifferentialFunction,
    ESPFunction,
    SinkhornFunction,
)
from monge.layers._attention.huggingface.masks import allowed_pairs
from monge.layers._attention.huggingface.swap import PER_LAYER

# Transformers gives a meaning of its own to names that contain these, and `swap_attention` to one.
_RESERVED = ("eager", "sdpa", "flash", "flex", "paged", "/", "|", PER_LAYER)


def register_esp_attention(
    name: str = "esp", *, sharpness: float = 1, sort_temperature: float = 0
) -> ESPFunction:
    """Let Transformers' encoders run ESP attention when given `attn_implementation=name`.

    A saved model does not remember its attention, so register it and give the name on each load.
    Weights that were trained for softmax need `convert_attention` or fine-tuning.

    Parameters
    ----------
    name : str
        Registering a name again replaces its settings.
    sharpness, sort_temperature : float
        As in `ESPAttention`.

    Returns
    -------
    callable
        The registered function. Its `sharpness` and `sort_temperature` may be changed later, for
        instance by a `SortTemperatureSchedule`, and hold for every model that uses the name.

    Notes
    -----
    Decoders, sliding windows and biases on the scores, as in T5, are refused. So is a model such as
    MPNet, which uses Transformers' masks but not its attention interface. One that uses neither
    keeps its softmax without a word, whereas `swap_attention` refuses it.
    """
    function = ESPFunction(sharpness, sort_temperature)
    _register(name, function)
    return function


def register_sinkhorn_attention(
    name: str = "sinkhorn", *, n_iter: int = 3, epsilon: float = 1
) -> SinkhornFunction:
    """Let Transformers' encoders run Sinkhorn attention when given `attn_implementation=name`.

    Parameters
    ----------
    name : str
        Registering a name again replaces its settings.
    n_iter, epsilon
        As in `SinkhornAttention`.

    Returns
    -------
    callable
        The registered function, whose settings hold for every model that uses the name.
    """
    function = SinkhornFunction(n_iter, epsilon)
    _register(name, function)
    return function


def register_differential_attention(
    name: str = "differential", *, lambda_init: float = 0.2
) -> DifferentialFunction:
    """Let Transformers' models run differential attention when given `attn_implementation=name`.

    Decoders and sliding windows work. The model gains no parameters, so unlike
    `DifferentialAttention` it learns neither λ nor a gain for the heads.

    Parameters
    ----------
    name : str
        Registering a name again replaces its settings.
    lambda_init : float
        λ, the weight of the map that is subtracted: at least 0 and below 1.

    Returns
    -------
    callable
        The registered function, whose setting holds for every model that uses the name.
    """
    function = DifferentialFunction(lambda_init)
    _register(name, function)
    return function


def _register(name: str, function: AttentionFunction) -> None:
    require("transformers")
    from transformers import AttentionInterface, AttentionMaskInterface

    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    taken = AttentionInterface().get(name)
    if any(word in name for word in _RESERVED) or not isinstance(taken, AttentionFunction | None):
        raise ValueError(f"name {name!r} already means another attention to Transformers")
    AttentionInterface.register(name, function)
    AttentionMaskInterface.register(name, allowed_pairs)

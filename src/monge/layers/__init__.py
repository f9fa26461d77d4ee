"""Attention layers built on optimal transport. Needs PyTorch."""

from monge._base.extras import require

require("torch")

from monge.layers._arithmetic import ArithmeticTransformer, compile_arithmetic  # noqa: E402
from monge.layers._attention import (  # noqa: E402
    DifferentialAttention,
    ESPAttention,
    SinkhornAttention,
    SortTemperatureSchedule,
    convert_attention,
    esp_attention,
    register_differential_attention,
    register_esp_attention,
    register_sinkhorn_attention,
    swap_attention,
)
from monge.layers._transport import (  # noqa: E402
    AttentionProbe,
    Matching,
    SortingTransformer,
    TransportResult,
    TransportTransformer,
    probe_attention,
    record_attention,
)

__all__ = [
    "ArithmeticTransformer",
    "AttentionProbe",
    "DifferentialAttention",
    "ESPAttention",
    "Matching",
    "SinkhornAttention",
    "SortTemperatureSchedule",
    "SortingTransformer",
    "TransportResult",
    "TransportTransformer",
    "compile_arithmetic",
    "convert_attention",
    "esp_attention",
    "probe_attention",
    "record_attention",
    "register_differential_attention",
    "register_esp_attention",
    "register_sinkhorn_attention",
    "swap_attention",
]

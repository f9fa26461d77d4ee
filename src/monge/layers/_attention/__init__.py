"""ESP attention, its baselines, and the ways to put them into a model."""

from monge.layers._attention.baselines import DifferentialAttention, SinkhornAttention
from monge.layers._attention.conversion import convert_attention
from monge.layers._attention.function import esp_attention
from monge.layers._attention.huggingface.registry import (
    register_differential_attention,
    register_esp_attention,
    register_sinkhorn_attention,
)
from monge.layers._attention.layer import ESPAttention
from monge.layers._attention.schedule import SortTemperatureSchedule
from monge.layers._attention.swap import swap_attention

__all__ = [
    "DifferentialAttention",
    "ESPAttention",
    "SinkhornAttention",
    "SortTemperatureSchedule",
    "convert_attention",
    "esp_attention",
    "register_differential_attention",
    "register_esp_attention",
    "register_sinkhorn_attention",
    "swap_attention",
]

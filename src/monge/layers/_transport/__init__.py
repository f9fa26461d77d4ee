"""Attention layers that solve entropic transport, and a probe for layers that might."""

from monge.layers._transport.free import SortingTransformer
from monge.layers._transport.probe import AttentionProbe, probe_attention, record_attention
from monge.layers._transport.results import Matching, TransportResult
from monge.layers._transport.transformer import TransportTransformer

__all__ = [
    "AttentionProbe",
    "Matching",
    "SortingTransformer",
    "TransportResult",
    "TransportTransformer",
    "probe_attention",
    "record_attention",
]

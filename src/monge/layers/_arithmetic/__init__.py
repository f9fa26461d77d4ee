"""Transformers with ReLU attention and exact weights for arithmetic."""

from monge.layers._arithmetic.expressions import compile_arithmetic
from monge.layers._arithmetic.network import ArithmeticTransformer

__all__ = ["ArithmeticTransformer", "compile_arithmetic"]

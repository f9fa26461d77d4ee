"""From the text of a formula to a transformer. The text is parsed, never run."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping

from monge._base.checks import as_finite, as_number
from monge.layers._arithmetic.circuit import Circuit, Interval, Value, total
from monge.layers._arithmetic.layout import build_transformer
from monge.layers._arithmetic.network import ArithmeticTransformer

_LONGEST = 10_000
_HIGHEST_POWER = 1024


def compile_arithmetic(
    expression: str, ranges: Mapping[str, tuple[float, float]], *, tol: float = 1e-15
) -> ArithmeticTransformer:
    """A ReLU-attention transformer whose weights compute an expression.

    Parameters
    ----------
    expression : str
        Numbers, names, + - * /, ** with a whole exponent up to 1,024 in size, relu(...) and
        abs(...), in at most 10,000 characters.
    ranges : mapping from name to (low, high)
        The inputs, in the order that the transformer takes them. It refuses values outside these
        ranges. Interval arithmetic on them must keep every divisor away from 0.
    tol : float
        The relative error allowed in a division. Squaring it costs one more block.

    Returns
    -------
    ArithmeticTransformer
        Call it on rows that hold a value for each name.

    Examples
    --------
    >>> model = compile_arithmetic("x * y / (1 + x**2)", {"x": (-2, 2), "y": (0, 5)})
    >>> round(model([2.0, 3.0]).item(), 12)
    1.2
    """
    if not isinstance(expression, str):
        raise TypeError(f"expression must be a string, not {type(expression).__name__}")
    if len(expression) > _LONGEST:
        raise ValueError(f"expression is longer than {_LONGEST:,} characters")
    if as_number(tol, "tol") >= 1:
        raise ValueError(f"tol must be below 1, not {tol}")
    circuit = Circuit(_checked_ranges(ranges))
    try:
        tree = ast.parse(" ".join(expression.split()), mode="eval")
        return build_transformer(circuit, _Translator(circuit, tol).value(tree.body))
    except SyntaxError as error:
        raise ValueError(f"expression cannot be read: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError("expression is nested too deeply") from None
    except OverflowError:
        raise ValueError("expression has values that overflow") from None


def _checked_ranges(ranges: Mapping[str, tuple[float, float]]) -> dict[str, Interval]:
    if not isinstance(ranges, Mapping) or not all(isinstance(name, str) for name in ranges):
        raise TypeError("ranges must map each name to a pair (low, high)")
    if not ranges:
        raise ValueError("ranges must declare at least one name")
    checked = {}
    for name, pair in ranges.items():
        ends = as_finite(pair, f"ranges[{name!r}]")
        if ends.shape != (2,) or ends[0] > ends[1]:
            raise ValueError(f"ranges[{name!r}] must be a pair (low, high) in order, not {pair}")
        checked[name] = float(ends[0]), float(ends[1])
    return checked


class _Translator:
    def __init__(self, circuit: Circuit, tol: float) -> None:
        self.circuit, self.tol = circuit, tol
        self.inputs = dict(zip(circuit.ranges, circuit.inputs, strict=True))

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                if not math.isfinite(number):
                    raise OverflowError
                return Value((), float(number))
            case ast.Name(name):
                if name not in self.inputs:
                    raise ValueError(f"expression uses {name!r}, which is not in ranges")
                return self.inputs[name]
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                return self.value(operand).scaled(-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(_, ast.Add() | ast.Sub(), _):
                added, taken = _chain(node, ast.Add, ast.Sub)
                return total([*map(self.value, added), *(self.value(t).scaled(-1) for t in taken)])
            case ast.BinOp(_, ast.Mult() | ast.Div(), _):
                factors, divisors = _chain(node, ast.Mult, ast.Div)
                result = self.circuit.product([self.value(factor) for factor in factors])
                for divisor in divisors:
                    result = self._quotient(result, divisor)
                return result
            case ast.BinOp(base, ast.Pow(), exponent):
                power = self._exponent(exponent)
                value = self._quotient(Value((), 1.0), base) if power < 0 else self.value(base)
                return self.circuit.power(value, abs(power))
            case ast.Call(ast.Name("relu"), [argument], []):
                return self.circuit.relu(self.value(argument))
            case ast.Call(ast.Name("abs"), [argument], []):
                return self.circuit.absolute(self.value(argument))
        raise ValueError(
            f"expression has {_quoted(node)}, but only numbers, names, + - * / **, "
            "relu(...) and abs(...) can be compiled"
        )

    def _quotient(self, numerator: Value, divisor: ast.expr) -> Value:
        denominator = self.value(divisor)
        try:
            return self.circuit.divide(numerator, denominator, self.tol)
        except ValueError as error:
            raise ValueError(f"expression cannot divide by {_quoted(divisor)}: {error}") from None

    def _exponent(self, node: ast.expr) -> int:
        value = self.value(node)
        if value.terms or not value.constant.is_integer() or abs(value.constant) > _HIGHEST_POWER:
            raise ValueError(
                f"expression has the exponent {_quoted(node)}, "
                f"which is not a whole number up to {_HIGHEST_POWER:,} in size"
            )
        return int(value.constant)


def _chain(
    node: ast.expr, direct: type[ast.operator], inverse: type[ast.operator]
) -> tuple[list[ast.expr], list[ast.expr]]:
    """Split a + b − c + d into [a, b, d] and [c], with no recursion however long it is."""
    kept: list[ast.expr] = []
    inverted: list[ast.expr] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, direct | inverse):
        (kept if isinstance(node.op, direct) else inverted).append(node.right)
        node = node.left
    return [node, *reversed(kept)], inverted[::-1]


def _quoted(node: ast.expr) -> str:
    text = ast.unparse(node)
    return repr(text if len(text) <= 60 else text[:57] + "...")

"""Arithmetic as a graph of steps, each with an interval that holds all its values."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Interval = tuple[float, float]

_WIDEST_DIVISOR = 1e12
# Nearer to 2, a scaled divisor d would leave few digits in 2 − d.
_LARGEST_SCALED_DIVISOR = 1.9


@dataclass(frozen=True, slots=True)
class Value:
    """Σ coefficient · (the result of a step) + constant. It costs nothing until it is used."""

    terms: tuple[tuple[int, float], ...] = ()
    constant: float = 0.0

    def scaled(self, factor: float, plus: float = 0.0) -> Value:
        terms = tuple((step, factor * c) for step, c in self.terms) if factor else ()
        return Value(terms, factor * self.constant + plus)


@dataclass(frozen=True, slots=True)
class Step:
    """A "sum" stores its operand. Those of "product" and "relu" have one term each."""

    kind: Literal["input", "sum", "product", "relu"]
    operands: tuple[Value, ...] = ()


def total(values: Iterable[Value]) -> Value:
    coefficients: dict[int, float] = defaultdict(float)
    constant = 0.0
    for value in values:
        constant += value.constant
        for step, coefficient in value.terms:
            coefficients[step] += coefficient
    return Value(tuple(term for term in sorted(coefficients.items()) if term[1]), constant)


class Circuit:
    """Steps in an order in which they can be computed, starting with the inputs."""

    def __init__(self, ranges: dict[str, Interval]) -> None:
        self.ranges = ranges
        self.steps = [Step("input") for _ in ranges]
        self.intervals = list(ranges.values())
        self.inputs = [Value(((step, 1.0),)) for step in range(len(ranges))]
        self.complaints: dict[int, str] = {}
        self._known: dict[Step, int] = {}

    def interval(self, value: Value) -> Interval:
        ends = [sorted(c * end for end in self.intervals[step]) for step, c in value.terms]
        return value.constant + sum(e[0] for e in ends), value.constant + sum(e[1] for e in ends)

    def stored(self, value: Value) -> Value:
        """The same, held whole in one entry."""
        if len(value.terms) == 1 and value.terms[0][1] == 1 and value.constant == 0:
            return value
        return self._add(Step("sum", (value,)), self.interval(value))

    def required(self, value: Value, interval: Interval, complaint: str) -> Value:
        """The same, for a network that refuses any input which takes it outside the interval."""
        self.complaints[len(self.steps)] = complaint
        self.steps.append(Step("sum", (value,)))
        self.intervals.append(interval)
        return Value(((len(self.steps) - 1, 1.0),))

    def relu(self, value: Value) -> Value:
        low, high = self.interval(value)
        if low >= 0 or high <= 0:
            return value if low >= 0 else Value()
        return self._add(Step("relu", (self._one_term(value),)), (0.0, high))

    def absolute(self, value: Value) -> Value:
        low, high = self.interval(value)
        if low >= 0 or high <= 0:
            return value.scaled(1 if low >= 0 else -1)
        value = self._one_term(value)
        halves = total([self.relu(value), self.relu(value.scaled(-1))])
        return self._add(Step("sum", (halves,)), (0.0, max(-low, high)))

    def multiply(self, left: Value, right: Value, interval: Interval | None = None) -> Value:
        """The product. A caller that knows a tighter interval for it may pass that."""
        if not left.terms:
            return right.scaled(left.constant)
        if not right.terms:
            return left.scaled(right.constant)
        if interval is None:
            interval = _product(self.interval(left), self.interval(right))
            if left == right:
                low, high = self.interval(left)
                least = max(low, -high, 0)
                interval = least * least, interval[1]
        return self._add(Step("product", (self._one_term(left), self._one_term(right))), interval)

    def product(self, factors: Sequence[Value]) -> Value:
        """Multiply in a tree, so that r factors take ⌈log₂ r⌉ blocks."""
        constant = math.prod(factor.constant for factor in factors if not factor.terms)
        level = [factor for factor in factors if factor.terms] or [Value((), 1.0)]
        while len(level) > 1:
            pairs = [self.multiply(*pair) for pair in zip(level[::2], level[1::2], strict=False)]
            level = pairs + level[2 * len(pairs) :]
        return level[0].scaled(constant)

    def power(self, base: Value, exponent: int) -> Value:
        """For an exponent of at least 0, by repeated squaring."""
        result = Value((), 1.0)
        while exponent:
            exponent, odd = divmod(exponent, 2)
            if odd:
                result = self.multiply(result, base)
            if exponent:
                base = self.multiply(base, base)
        return result

    def divide(self, numerator: Value, denominator: Value, tol: float = 1e-15) -> Value:
        """The quotient, to a relative error of `tol`, by Goldschmidt's iteration.

        Both are scaled so that the denominator d is in (0, 2), and then multiplied by 2 − d again
        and again, which squares 1 − d. Holding d rather than 1 − d keeps the digits of a small d.
        """
        low, high = self.interval(denominator)
        if low <= 0 <= high:
            raise ValueError(f"the divisor ranges over [{low:g}, {high:g}], which includes 0")
        if not max(low / high, high / low) <= _WIDEST_DIVISOR:
            raise ValueError(
                f"the ends of the divisor's range are over {_WIDEST_DIVISOR:g}-fold apart"
            )
        quotients = _product(self.interval(numerator), (1 / high, 1 / low))
        near, far = sorted((low, high), key=abs)
        scale = min(2 / (near + far), _LARGEST_SCALED_DIVISOR / far, key=abs)
        y, d = numerator.scaled(scale), denominator.scaled(scale)
        error = 1 - scale * near
        while error > tol:
            error *= error
            d = self._one_term(d)
            factor = d.scaled(-1, plus=2)
            y = self.multiply(y, factor, _product(quotients, (1 - error, 1)))
            if error > tol:
                d = self.multiply(d, factor, (1 - error, 1))
        return y

    def _one_term(self, value: Value) -> Value:
        return value if len(value.terms) == 1 else self.stored(value)

    def _add(self, step: Step, interval: Interval) -> Value:
        if step not in self._known:
            if not all(math.isfinite(end) for end in interval):
                raise ValueError("the ranges allow values that overflow")
            self._known[step] = len(self.steps)
            self.steps.append(step)
            self.intervals.append(interval)
        return Value(((self._known[step], 1.0),))


def _product(left: Interval, right: Interval) -> Interval:
    corners = [p * q for p in left for q in right]
    return min(corners), max(corners)

"""Turn users' arguments into checked arrays and numbers, naming the argument at fault."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge import _core

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_DOUBLE, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)


def as_floats(values: Any, name: str) -> Floats:
    """A contiguous array that keeps float32 and otherwise holds float64."""
    if (
        type(values) is np.ndarray
        and values.dtype in (_DOUBLE, _SINGLE)
        and values.flags.c_contiguous
    ):
        return values
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill or remove them")
    if hasattr(values, "detach"):  # a PyTorch tensor, in whichever form NumPy would refuse
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_floats(one, name) for one in values]
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a rectangular array of real numbers") from error
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    return np.asarray(array, dtype=np.float32 if single else np.float64, order="C")


def as_finite(values: Any, name: str) -> Floats:
    array = as_floats(values, name)
    low, high = _core.value_range(array) if array.size else (0, 0)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"{name} contains NaN or infinity")
    return array


def as_points(points: Any, name: str) -> Floats:
    """Finite points of shape (n, d); a vector is n points on a line."""
    array = as_finite(points, name)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise ValueError(f"{name} must have shape (n, d) or (n,), not {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def as_weights(weights: Any, size: int, name: str) -> Floats:
    """Non-negative float64 masses with a positive total; uniform of total 1 by default."""
    if weights is None:
        return np.full(size, 1.0 / size)
    array = as_floats(weights, name).astype(np.float64, copy=False)
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    if array.min() < 0:
        raise ValueError(f"{name} has a negative weight, at index {int(array.argmin())}")
    total = array.sum()
    if not math.isfinite(total):
        raise ValueError(f"{name} contains NaN or infinity")
    if total == 0:
        raise ValueError(f"{name} has no mass: all its weights are zero")
    return array


def as_number(value: Any, name: str, *, at_least: float | None = None) -> float:
    """A finite number: positive, or no less than `at_least`."""
    if getattr(value, "ndim", None) == 0:  # an array or a tensor
        value = value.item()
    if type(value) not in (float, int) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    number = float(value)
    if not math.isfinite(number) or (number <= 0 if at_least is None else number < at_least):
        bound = "positive" if at_least is None else f"at least {at_least:g}"
        raise ValueError(f"{name} must be finite and {bound}, not {value}")
    return number


def as_count(value: Any, name: str, *, at_least: int = 1) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if int(value) < at_least:
        raise ValueError(f"{name} must be at least {at_least}, not {value}")
    return int(value)


def as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(value: Any, name: str, choices: Iterable[Any]) -> None:
    *others, last = allowed = list(choices)
    if not isinstance(value, Hashable) or value not in allowed:
        listed = ", ".join(map(repr, others))
        raise ValueError(f"{name} must be {listed} or {last!r}, not {value!r}")


def check_labelled(labels: Iterable[Any], name: str) -> None:
    # pandas' NA answers a comparison with itself, not with a truth value.
    if any(label is None or (label == label) not in {True} for label in labels):
        raise ValueError(f"{name} has a missing label")


def as_rows(points: Any, name: str, dim: int) -> Floats:
    """Points for a model that has `dim` coordinates."""
    array = as_points(points, name)
    if array.shape[1] != dim:
        raise ValueError(f"{name} must have shape (n, {dim}), not {np.shape(points)}")
    return array


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator from None, a seed, a `Generator` or scikit-learn's `RandomState`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"random_state must be None, a non-negative integer or a generator: {random_state!r}"
        ) from None


def draw_seed(random_state: Any) -> int:
    return int(as_generator(random_state).integers(2**31))

"""The options that all the solve functions share."""

from __future__ import annotations

import math
from typing import Any, TypedDict

import numpy as np

from monge._base.checks import as_count, as_number
from monge._base.machine import thread_count

DEFAULT_MEMORY_BUDGET = 512 * 2**20
_NO_LIMIT = 2**62
_ENTROPIC_LIMIT = 100_000


class SolveOptions(TypedDict, total=False):
    epsilon: float
    rho: float | tuple[float, float] | None
    mass: float | None
    tol: float | None
    max_iter: int | None
    init: Any
    strict: bool
    threads: int | None
    memory_budget: int | None
    device: Any


class Options:
    """Checked options. `rho` is a pair, in which infinity is a hard marginal."""

    # The defaults, so that a small solve pays only for the options that it is given.
    epsilon: float = 0.0
    rho: tuple[float, float] = math.inf, math.inf
    mass: float | None = None
    tol: float | None = None
    max_iter: int = _NO_LIMIT
    strict: bool = True
    memory_budget: float = DEFAULT_MEMORY_BUDGET
    balanced: bool = True
    device: Any = None

    def __init__(self, options: SolveOptions) -> None:
        self.threads = thread_count(options.get("threads"))
        if len(options) > ("threads" in options):
            self._read(options)

    def _read(self, options: SolveOptions) -> None:
        if unknown := options.keys() - SolveOptions.__optional_keys__:
            raise TypeError(
                f"there is no option {min(unknown)!r}; "
                f"the options are {', '.join(SolveOptions.__annotations__)}"
            )
        self.epsilon = as_number(options.get("epsilon", 0), "epsilon", at_least=0)
        self.strict = bool(options.get("strict", True))
        if (rho := options.get("rho")) is not None:
            self.rho = _as_rho(rho)
        if (mass := options.get("mass")) is not None:
            self.mass = as_number(mass, "mass")
        if (tol := options.get("tol")) is not None:
            self.tol = as_number(tol, "tol")
        if (max_iter := options.get("max_iter")) is not None:
            self.max_iter = min(as_count(max_iter, "max_iter"), _NO_LIMIT)
        elif self.epsilon:
            self.max_iter = _ENTROPIC_LIMIT
        if (budget := options.get("memory_budget")) is not None:
            self.memory_budget = as_number(budget, "memory_budget", at_least=0)
        soft = min(self.rho) < math.inf
        if soft and mass is not None:
            raise ValueError("rho and mass exclude each other: give one of them")
        if soft and self.epsilon == 0:
            raise ValueError("rho needs epsilon > 0; for exact transport of a part, use mass")
        self.balanced = not soft and mass is None
        if (device := options.get("device")) is not None:
            self.device = self._device(device)

    def _device(self, name: Any) -> Any:
        """None stands for the compiled engine."""
        if isinstance(name, str) and name == "cpu":
            return None
        from monge.transport._device import as_device, solves_in_place

        device = as_device(name)
        if not solves_in_place(device):
            if device.type == "cpu":
                return None
            raise ValueError(f"device must be the CPU or a CUDA device, not {name!r}")
        if self.epsilon == 0 or self.mass is not None:
            raise ValueError("device needs epsilon > 0 and no mass; the others run on the CPU")
        return device

    def tolerance(self, dtype: Any) -> float:
        return self.tol or (1e-4 if dtype.itemsize == 4 else 1e-6)


def _as_rho(rho: Any) -> tuple[float, float]:
    pair = list(rho) if isinstance(rho, tuple | list) or np.ndim(rho) == 1 else [rho, rho]
    if len(pair) != 2:
        raise ValueError(f"rho must be a number or a pair, not {len(pair)} numbers")
    first, second = (
        math.inf if np.ndim(side) == 0 and side == math.inf else as_number(side, "rho")
        for side in pair
    )
    return first, second

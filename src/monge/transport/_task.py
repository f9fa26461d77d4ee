"""One problem as the solvers take it, in the units of its frame."""

from __future__ import annotations

import math
from typing import NamedTuple

from monge import _core
from monge._base.checks import Floats


class Task(NamedTuple):
    """The fields of the core's Problem, in order."""

    geometry: _core.Geometry
    a: Floats
    b: Floats
    f: Floats | None
    g: Floats | None
    mass: float | None
    tol: float
    mass_rounding: float
    max_iter: int
    memory_budget: float
    epsilon: float = 0.0
    rho_a: float = math.inf
    rho_b: float = math.inf
    start_exact: bool = False

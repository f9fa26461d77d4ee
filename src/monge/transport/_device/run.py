"""One of the engine's problems, solved on a device."""

from __future__ import annotations

import math
import warnings
from functools import partial
from typing import Any

import torch

from monge import _core
from monge.transport._costs import Costs, DenseCosts, GridCosts, SparseCosts
from monge.transport._device.passes import Geometry, Lengths, Matrix, Squares
from monge.transport._device.sinkhorn import Sinkhorn
from monge.transport._task import Task

# Past this, the compiled engine's Newton steps are the quicker way.
MOST_ITERATIONS = 3000


def solve_on_device(
    task: Task, costs: Costs, device: torch.device, threads: int
) -> tuple[Any, ...]:
    """Takes a task of the core, and answers as the core does."""
    if isinstance(costs, SparseCosts):
        raise ValueError("device needs points, a grid or a dense cost matrix")
    epsilon, tol, max_iter, start = task.epsilon, task.tol, task.max_iter, task.g
    rho = task.rho_a, task.rho_b
    tensor = partial(torch.tensor, dtype=torch.float64, device=device)
    a, b = (tensor(side)[None] for side in (task.a, task.b))
    geometry: Geometry
    symmetric = False
    if isinstance(costs, DenseCosts):
        geometry = Matrix(torch.tensor(costs.values, device=device)[None], a, b)
    else:
        points = costs.as_points() if isinstance(costs, GridCosts) else costs
        x, y = (tensor(side)[None] for side in points.coordinates())
        symmetric = rho[0] == rho[1] and torch.equal(x, y) and torch.equal(a, b)
        if points.formula is _core.Formula.sqeuclidean:
            geometry = Squares(x, y, a, b, min(rho) == math.inf)
        else:
            geometry = Lengths(x, y, a, b, 1 if points.formula is _core.Formula.cityblock else 2)
    answer = Sinkhorn(geometry, a, b, rho, min(max_iter, MOST_ITERATIONS)).solve(
        epsilon, tol, start=None if start is None else tensor(start)[None], symmetric=symmetric
    )
    f, g = (side[0].cpu().numpy() for side in answer.potentials)
    error = float(answer.error)
    if error <= tol or answer.n_iter >= max_iter:
        status = _core.Status.converged if error <= tol else _core.Status.unfinished
        cost = float((answer.masses[0] * geometry.mean_costs(answer.scalings[1], epsilon)).sum())
        cost += float(
            sum((m * o).sum() for m, o in zip(answer.masses, geometry.offsets, strict=True))
        )
        return status, f, g, cost, float(answer.value), error, answer.n_iter, None
    warn_of_stall(device)
    return _core.solve_entropic([task._replace(f=None, g=g if error < 1 else None)], threads)[0]


def warn_of_stall(device: torch.device) -> None:
    warnings.warn(
        f"the solve on {device} stalled, so the CPU finishes it; a larger epsilon avoids that",
        stacklevel=2,
    )

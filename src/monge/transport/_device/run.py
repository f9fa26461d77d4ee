"""The engine's problems, solved on a device. Those that are alike go there as one batch."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from monge import _core
from monge._base.checks import Floats
from monge.transport._costs import Costs, DenseCosts, GridCosts, PointCosts
from monge.transport._device.grids import Grid
from monge.transport._device.passes import Geometry, Lengths, Matrix, Squares
from monge.transport._device.sinkhorn import Sinkhorn
from monge.transport._task import Task

# Past this, the compiled engine's Newton steps are the quicker way.
MOST_ITERATIONS = 3000
_MOST_NUMBERS = 2**28  # that one batch puts on the device
_NORMS = {
    _core.Formula.sqeuclidean: 2,
    _core.Formula.euclidean: 2,
    _core.Formula.power: 2,
    _core.Formula.cityblock: 1,
}

Reply = tuple[Any, ...]


def solve_on_device(
    tasks: Sequence[Task], costs: Sequence[Costs], device: torch.device, threads: int
) -> list[Reply]:
    """Takes the tasks of the core, and answers as the core does."""
    groups = defaultdict(list)
    for k, (task, cost) in enumerate(zip(tasks, costs, strict=True)):
        settings = task.epsilon, task.rho_a, task.rho_b, task.tol, task.g is None
        groups[_kind(cost), settings].append(k)
    replies: dict[int, Reply] = {}
    for group in groups.values():
        size = max(_MOST_NUMBERS // _numbers(costs[group[0]]), 1)
        for batch in (group[start : start + size] for start in range(0, len(group), size)):
            found = _solve([tasks[k] for k in batch], [costs[k] for k in batch], device, threads)
            replies.update(zip(batch, found, strict=True))

    stalled = {
        k: tasks[k]._replace(f=None, g=g if error < 1 else None)
        for k, (status, _, g, _, _, error, n_iter, _) in replies.items()
        if status is not _core.Status.converged and n_iter < tasks[k].max_iter
    }
    if stalled:
        warn_of_stall(device, len(stalled), len(tasks))
        finished = _core.solve_entropic(list(stalled.values()), threads)
        replies.update(zip(stalled, finished, strict=True))
    return [replies[k] for k in range(len(tasks))]


def _kind(cost: Costs) -> Hashable:
    """Problems of one kind can be padded to one size, and none then grows to twice its own."""
    sizes = tuple((size - 1).bit_length() for size in cost.shape)
    if isinstance(cost, GridCosts):
        return cost.source, cost.target
    if isinstance(cost, DenseCosts):
        return sizes, cost.values.dtype.str
    if isinstance(cost, PointCosts) and cost.formula in _NORMS:
        return sizes, cost.x.shape[1], cost.formula, cost.exponent
    raise ValueError("device needs a grid, a dense cost matrix, or a power of a straight distance")


def _numbers(cost: Costs) -> int:
    if isinstance(cost, DenseCosts):
        return cost.values.size
    return sum(cost.shape) * (64 + 4 * cost.x.shape[1] if isinstance(cost, PointCosts) else 64)


def _solve(tasks: list[Task], costs: list[Any], device: torch.device, threads: int) -> list[Reply]:
    task, cost = tasks[0], costs[0]
    a, b = (_stacked(side, device) for side in zip(*((t.a, t.b) for t in tasks), strict=True))
    rho, symmetric = (task.rho_a, task.rho_b), False
    geometry: Geometry
    if isinstance(cost, GridCosts):
        geometry = Grid(cost.source, cost.target, a, b)
    elif isinstance(cost, DenseCosts):
        shared = all(one.values is cost.values for one in costs)
        matrices = [one.values for one in (costs[:1] if shared else costs)]
        geometry = Matrix(_stacked(matrices, device), a, b)
    else:
        sides = zip(*(one.coordinates() for one in costs), strict=True)
        x, y = (_stacked(side, device, "edge").double() for side in sides)
        symmetric = rho[0] == rho[1] and torch.equal(x, y) and torch.equal(a, b)
        if cost.formula is _core.Formula.sqeuclidean:
            geometry = Squares(x, y, a, b, min(rho) == math.inf)
        else:
            geometry = Lengths(x, y, a, b, _NORMS[cost.formula], cost.exponent)
    if geometry.drowns_in(task.epsilon):
        return list(_core.solve_entropic(tasks, threads))
    start = None if task.g is None else _stacked([t.g for t in tasks], device)
    solver = Sinkhorn(geometry, a, b, rho, min(task.max_iter, MOST_ITERATIONS))
    answer = solver.solve(task.epsilon, task.tol, start=start, symmetric=symmetric)

    (rows, columns), (u, v) = answer.masses, geometry.offsets
    means = geometry.mean_costs(answer.scalings[1], task.epsilon)
    totals = (rows * (means + u)).sum(-1) + (columns * v).sum(-1)
    f, g = (side.cpu().numpy() for side in answer.potentials)
    figures = torch.stack([totals, answer.value, answer.error], -1).tolist()
    replies = []
    for k, (own, (total, value, error)) in enumerate(zip(tasks, figures, strict=True)):
        status = _core.Status.converged if error <= own.tol else _core.Status.unfinished
        potentials = f[k, : len(own.a)], g[k, : len(own.b)]
        replies.append((status, *potentials, total, value, error, answer.n_iter, None))
    return replies


def _stacked(arrays: Sequence[Any], device: torch.device, padding: Any = "constant") -> Tensor:
    shape = np.max([array.shape for array in arrays], axis=0)

    def padded(array: Floats) -> Floats:
        gaps = shape - array.shape
        return np.pad(array, [(0, gap) for gap in gaps], padding) if gaps.any() else array

    return torch.from_numpy(np.stack([padded(array) for array in arrays])).to(device)


def warn_of_stall(device: torch.device, count: int, among: int) -> None:
    which = f"{count} of {among} solves" if among > 1 else "the solve"
    warnings.warn(
        f"{which} on {device} stalled, so the CPU finishes {'them' if count > 1 else 'it'}; "
        "a larger epsilon avoids that",
        stacklevel=2,
    )

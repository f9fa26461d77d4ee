"""The engine as PyTorch operators, which `torch.compile` calls without looking inside.

Each takes tensors on one device and a flag for each of them, and returns the float64 values and
then, for each flagged tensor, what its gradient needs. Their "fake" twins give only the shapes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from monge._base.checks import Floats, as_number
from monge._base.machine import thread_count
from monge.losses._batches import Batch
from monge.losses._device import Results, entropic_matrix, entropic_points, exact_point_gradients
from monge.losses._device_slices import sliced_points
from monge.losses._envelope import exact_entries, log_scalings, point_gradients, weight_gradients
from monge.losses._slices import sliced_value_and_gradients
from monge.transport import Problem
from monge.transport._device import solves_in_place
from monge.transport._device.passes import NAMED
from monge.transport._options import SolveOptions
from monge.transport._problem import paired_points, point_problem
from monge.transport._sliced import Slices

_BLOCK, _BLOCK_ON_GPU = 2**17, 2**24  # entries of a plan that are rebuilt at once
_POINT_RANKS = (2, 2, 1, 1)
_MATRIX_RANKS = (2, 1, 1)
# They read values to decide what to do next, which a replayed CUDA graph would not.
_WAITS_FOR_HOST = (torch.Tag.cudagraph_unsafe,)


@torch.library.custom_op("monge::transport", mutates_args=(), tags=_WAITS_FOR_HOST)
def transport(
    x: Tensor,
    y: Tensor,
    a: Tensor,
    b: Tensor,
    wanted: list[bool],
    cost: str,
    epsilon: float,
    rho: list[float],
    tol: float | None,
    threads: int | None,
) -> list[Tensor]:
    def problem(x: Floats, y: Floats, a: Floats, b: Floats) -> Problem:
        if cost == "cosine":
            x, y = _with_directions(x, a), _with_directions(y, b)
        return point_problem(*paired_points(x, y, a, b), cost)

    given, options = Batch((x, y, a, b), _POINT_RANKS), _options(epsilon, rho, tol, threads)
    in_place = _in_place(given) and cost in NAMED
    if in_place and epsilon and (found := entropic_points(given, wanted, cost, options, problem)):
        return _filled(given.outputs(wanted), found)
    pull_in_place = in_place and not epsilon and any(wanted[:2])
    batch, from_cpu = given.on_cpu(), [False, False, *wanted[2:]] if pull_in_place else wanted
    outputs = batch.outputs(from_cpu)
    solutions = batch.solve(batch.build(problem), options)
    for k, solution in enumerate(solutions):
        in_points = point_gradients(solution, cost, epsilon, from_cpu[:2])
        in_weights = weight_gradients(solution, cost, epsilon, rho, wanted[2:])
        batch.store(outputs, k, solution.value, *in_points, *in_weights)
    if pull_in_place:
        pulls = exact_point_gradients(given, solutions, cost)
        return _filled(given.outputs(wanted), [outputs[0], *pulls, *outputs[3:]])
    return [output.to(x.device) for output in outputs]


@torch.library.custom_op("monge::sliced", mutates_args=(), tags=_WAITS_FOR_HOST)
def sliced(
    x: Tensor,
    y: Tensor,
    a: Tensor,
    b: Tensor,
    wanted: list[bool],
    normals: Tensor,
    p: float,
    threads: int | None,
) -> list[Tensor]:
    p, workers = as_number(p, "p", at_least=1), thread_count(threads)

    def results(*arrays: Floats) -> list[Any]:
        x, y, a, b = paired_points(*arrays)
        slices = Slices(x, y, a, b, normals.numpy())
        if any(wanted):
            return sliced_value_and_gradients(slices, x, y, p, wanted, workers)
        return [np.power(slices.distance(p, workers), p), None, None, None, None]

    batch = Batch((x, y, a, b), _POINT_RANKS)
    if _in_place(batch) and (found := sliced_points(batch, wanted, normals, p)):
        return _filled(batch.outputs(wanted), found)
    batch = batch.on_cpu()
    outputs = batch.outputs(wanted)
    for k, own in enumerate(batch.build(results)):
        batch.store(outputs, k, *own)
    return [output.to(x.device) for output in outputs]


@transport.register_fake
@sliced.register_fake
def _point_outputs(
    x: Tensor, y: Tensor, a: Tensor, b: Tensor, wanted: list[bool], *_: Any
) -> list[Tensor]:
    return Batch((x, y, a, b), _POINT_RANKS).outputs(wanted)


@torch.library.custom_op("monge::matrix_transport", mutates_args=(), tags=_WAITS_FOR_HOST)
def matrix_transport(
    cost: Tensor,
    a: Tensor,
    b: Tensor,
    wanted: list[bool],
    epsilon: float,
    rho: list[float],
    tol: float | None,
    threads: int | None,
) -> list[Tensor]:
    """The gradient in the cost is the plan, which is kept in n + m numbers for `weighted_plans`.

    Dense plans would take a matrix for each problem, even where all problems share one cost.
    """
    batch, options = Batch((cost, a, b), _MATRIX_RANKS), _options(epsilon, rho, tol, threads)
    if epsilon and _in_place(batch) and (found := entropic_matrix(batch, options)):
        return _filled(_matrix_outputs(cost, a, b, wanted, epsilon), found)
    batch = batch.on_cpu()
    outputs = _matrix_outputs(*batch.tensors, wanted, epsilon)
    solutions = batch.solve(batch.build(Problem.from_matrix), options)
    n, m = batch.cores[0]
    for k, solution in enumerate(solutions):
        plan = None
        if wanted[0] and epsilon > 0:
            plan = np.concatenate(log_scalings(solution, epsilon))
        elif wanted[0]:
            rows, columns, masses = exact_entries(solution)
            plan = np.zeros((2, n + m))
            plan[:, : len(masses)] = rows * float(m) + columns, masses
        in_weights = weight_gradients(solution, None, epsilon, rho, wanted[1:])
        batch.store(outputs, k, solution.value, plan, *in_weights)
    return [output.to(cost.device) for output in outputs]


@matrix_transport.register_fake
def _matrix_outputs(
    cost: Tensor, a: Tensor, b: Tensor, wanted: list[bool], epsilon: float, *_: Any
) -> list[Tensor]:
    batch = Batch((cost, a, b), _MATRIX_RANKS)
    outputs = batch.outputs([False, *wanted[1:]])
    if wanted[0]:
        shape = (*batch.shape, 1 if epsilon > 0 else 2, sum(batch.cores[0]))
        outputs[1] = cost.new_empty(shape, dtype=torch.float64)
    return outputs


@torch.library.custom_op("monge::weighted_plans", mutates_args=(), tags=_WAITS_FOR_HOST)
def weighted_plans(factors: Tensor, cost: Tensor, plans: Tensor, epsilon: float) -> Tensor:
    """For each cost matrix, the sum of factor * plan over the problems that use it."""
    n, m = cost.shape[-2:]
    total = cost.new_zeros(cost.shape)
    costs, totals = cost.reshape(-1, n, m), total.view(-1, n, m)
    owners = torch.arange(len(costs), device=cost.device).view(cost.shape[:-2])
    owners = owners.expand(factors.shape).flatten()
    factors, plans = factors.flatten(), plans.reshape(-1, *plans.shape[-2:])
    if epsilon == 0:
        cells = owners[:, None] * (n * m) + plans[:, 0].long()
        masses = (factors[:, None] * plans[:, 1]).to(total.dtype)
        total.view(-1).index_add_(0, cells.flatten(), masses.flatten())
        return total
    height = max((_BLOCK_ON_GPU if cost.is_cuda else _BLOCK) // m, 1)
    for factor, owner, (scalings,) in zip(factors.tolist(), owners.tolist(), plans, strict=True):
        u, v = scalings[:n, None], scalings[n:]
        for start in range(0, n, height):
            rows = slice(start, start + height)
            block = (u[rows] - costs[owner, rows]).add_(v).div_(epsilon).exp_()
            totals[owner, rows].add_(block, alpha=factor)
    return total


@weighted_plans.register_fake
def _(factors: Tensor, cost: Tensor, plans: Tensor, epsilon: float) -> Tensor:
    return cost.new_empty(cost.shape)


def _in_place(batch: Batch) -> bool:
    return solves_in_place(batch.tensors[0].device) and 0 not in batch.shape


def _filled(outputs: list[Tensor], results: Results) -> list[Tensor]:
    for output, result in zip(outputs, results, strict=True):
        if output.numel() and result is not None:
            output.copy_(result.reshape(output.shape))
    return outputs


def _options(
    epsilon: float, rho: list[float], tol: float | None, threads: int | None
) -> SolveOptions:
    return {"epsilon": epsilon, "rho": (rho[0], rho[1]), "tol": tol, "threads": threads}


def _with_directions(points: Floats, weights: Floats) -> Floats:
    """Give padding a direction, since the cosine cost refuses the zero vector."""
    padding = (weights == 0) & ~points.any(axis=1)
    return points + padding[:, None] if padding.any() else points

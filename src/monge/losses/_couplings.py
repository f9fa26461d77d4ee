"""Transport plans as tensors, and the pairs that they make of two minibatches."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from monge.losses._arguments import as_clouds, as_tensor, as_weights
from monge.losses._batches import Batch
from monge.losses._distances import TensorCost, cost_matrix
from monge.losses._implicit import differentiable_plans
from monge.transport import Problem, Solution
from monge.transport._options import Options, SolveOptions


@torch.compiler.disable
def transport_plan(
    x: Tensor,
    y: Tensor | None = None,
    a: Tensor | None = None,
    b: Tensor | None = None,
    *,
    cost: TensorCost = "sqeuclidean",
    epsilon: float = 0,
    rho: float | tuple[float, float] | None = None,
    mass: float | None = None,
    tol: float | None = None,
    threads: int | None = None,
) -> Tensor:
    """The optimal plan of `monge.solve`, differentiable once in x, y, a and b if epsilon > 0.

    The gradient comes from the conditions of optimality, and not from the iterations. An exact
    plan jumps from one matching to another, so it carries no gradient.

    Parameters
    ----------
    x, y : tensors of shape (..., n, d) and (..., m, d)
        Without y, x is the matrix of costs, of shape (..., n, m).
    a, b, cost, epsilon, rho, tol, threads
        As in `transport_loss`.
    mass : float, optional
        As in `monge.solve`.

    Returns
    -------
    tensor of shape (..., n, m)
        On the device of x.

    Examples
    --------
    >>> transport_plan(torch.tensor([0.0, 1.0]), torch.tensor([3.0, 2.0]))
    tensor([[0.0000, 0.5000],
            [0.5000, 0.0000]])
    """
    options: SolveOptions
    options = {"epsilon": epsilon, "rho": rho, "mass": mass, "tol": tol, "threads": threads}
    checked = Options(options)
    if y is None:
        if cost != "sqeuclidean":
            raise ValueError("without y, x holds the costs, so cost does not apply")
        source = as_tensor(x, "x")
        if source.ndim < 2 or 0 in source.shape[-2:]:
            raise ValueError(f"without y, x must have shape (..., n, m), not {tuple(x.shape)}")
        a = as_weights(a, source.shape[-2], "a", source.device)
        b = as_weights(b, source.shape[-1], "b", source.device)
        matrix = source
    else:
        source, target, a, b = as_clouds(x, y, a, b)
        if not checked.epsilon:
            return _stacked(*_solve_points(source, target, a, b, cost, options)).to(x.device)
        # An error in a cost is divided by epsilon, and then sits in an exponent.
        sides = (source, target) if callable(cost) else (source.double(), target.double())
        matrix = cost_matrix(*sides, cost)
        options["tol"] = checked.tolerance(source.dtype)
    batch, solutions = _solve_matrices(matrix, a, b, options)
    if not checked.epsilon:
        return _stacked(batch, solutions).to(x.device)
    return differentiable_plans(solutions, matrix, a, b, checked).to(x.device, source.dtype)


@torch.compiler.disable
def pair_batch(
    x: Tensor,
    y: Tensor,
    *labels: Tensor,
    cost: TensorCost = "sqeuclidean",
    epsilon: float = 0,
    generator: torch.Generator | None = None,
    threads: int | None = None,
) -> tuple[Tensor, ...]:
    """Give each sample of x its partner in y under optimal transport, as flow matching needs.

    For batches of equal size and epsilon = 0, every sample of y is used exactly once, and nothing
    is random. Otherwise each partner is drawn from a row of the plan (Tong et al., 2024).

    Parameters
    ----------
    x, y : tensors of shape (n, ...) and (m, ...)
        A sample may have any shape, such as that of an image.
    *labels : tensors of shape (m, ...)
        Whatever belongs to the samples of y, and must be reordered with them.
    cost, epsilon, threads
        As in `transport_loss`. The cost is taken between flattened samples.
    generator : torch.Generator, optional

    Returns
    -------
    tuple of tensors
        x as it was, then y and each of `labels` with a row for each row of x. They keep their
        types, devices and gradients.

    Examples
    --------
    >>> pair_batch(torch.tensor([0.0, 1.0]), torch.tensor([3.0, 2.0]))
    (tensor([0., 1.]), tensor([2., 3.]))
    """
    source, target, a, b = as_clouds(_flattened(x, "x"), _flattened(y, "y"), None, None)
    if any(not isinstance(one, Tensor) or one.shape[:1] != y.shape[:1] for one in labels):
        raise ValueError(f"labels must be tensors with a row for each of the {len(y)} of y")
    options: SolveOptions = {"epsilon": epsilon, "threads": threads}
    _, (solution,) = _solve_points(source, target, a, b, cost, options)
    partners = None if epsilon else _sole_partners(solution)
    if partners is None:
        device = "cpu" if generator is None else generator.device
        plan = torch.from_numpy(solution.dense_plan()).to(device)
        partners = torch.multinomial(plan, 1, generator=generator)[:, 0]
    return x, *(one[partners.to(one.device)] for one in (y, *labels))


def _flattened(samples: Any, name: str) -> Tensor:
    tensor = as_tensor(samples, name).detach()
    return tensor.flatten(1) if tensor.ndim > 2 else tensor


def _sole_partners(solution: Solution) -> Tensor | None:
    rows, columns, _ = solution._plan.entries()
    if len(rows) > solution._problem.shape[0]:
        return None
    return torch.from_numpy(columns[rows.argsort()].astype(np.int64))


def _solve_points(
    x: Tensor, y: Tensor, a: Tensor, b: Tensor, cost: TensorCost, options: SolveOptions
) -> tuple[Batch, list[Solution]]:
    """From a GPU only the costs travel, which for wide samples are far fewer numbers."""
    if callable(cost) or x.device.type != "cpu":
        with torch.no_grad():
            return _solve_matrices(cost_matrix(x, y, cost), a, b, options)
    batch = Batch([one.detach() for one in (x, y, a, b)], (2, 2, 1, 1))
    problems = batch.build(lambda *arrays: Problem.from_points(*arrays, cost=cost))
    return batch, batch.solve(problems, options)


def _solve_matrices(
    cost: Tensor, a: Tensor, b: Tensor, options: SolveOptions
) -> tuple[Batch, list[Solution]]:
    if cost.is_cuda and options.get("epsilon") and options.get("mass") is None:
        options = options | {"device": cost.device}
    batch = Batch([one.detach().cpu() for one in (cost, a, b)], (2, 1, 1))
    return batch, batch.solve(batch.build(Problem.from_matrix), options)


def _stacked(batch: Batch, solutions: list[Solution]) -> Tensor:
    shape = *batch.cores[-2], *batch.cores[-1]
    plans = batch.tensors[0].new_empty((len(solutions), *shape))
    for plan, solution in zip(plans.numpy(), solutions, strict=True):
        plan[...] = solution.dense_plan()
    return plans.reshape(*batch.shape, *shape)

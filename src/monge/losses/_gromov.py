"""The Gromov–Wasserstein loss."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from monge._base.checks import Floats, as_count
from monge.losses._arguments import _as_points, as_float, as_options, as_tensor, as_weights
from monge.losses._autograd import differentiable
from monge.losses._batches import Batch
from monge.losses._distances import TensorCost, cost_matrix, unit_vectors
from monge.losses._gromov_gradients import side_gradient, weight_gradients
from monge.transport import solve_gromov
from monge.transport._options import Options, SolveOptions


def gromov_loss(
    x: Tensor,
    y: Tensor,
    a: Tensor | None = None,
    b: Tensor | None = None,
    *,
    cost: TensorCost = "sqeuclidean",
    cross_cost: Tensor | None = None,
    alpha: float = 0.5,
    epsilon: float = 0,
    rho: float | tuple[float, float] | None = None,
    mass: float | None = None,
    n_init: int = 1,
    random_state: int | None = None,
    tol: float | None = None,
    threads: int | None = None,
) -> Tensor:
    """The value of `monge.solve_gromov`, differentiable once in x, y, a, b and cross_cost.

    No root is taken. The value is that of a local optimum, and so is its gradient. The solve runs
    on the CPU.

    Parameters
    ----------
    x, y : tensors of shape (..., n, d) and (..., m, e)
        With `cost="precomputed"`, the matrices of shape (..., n, n) and (..., m, m).
    a, b, cost
        As in `transport_loss`, but the cost is taken within each side.
    cross_cost : tensor of shape (..., n, m), optional
    alpha, epsilon, rho, mass, n_init, random_state, tol, threads
        As in `monge.solve_gromov`.

    Returns
    -------
    A loss for each problem, in the broadcast shape of the leading dimensions, on x's device.

    Examples
    --------
    >>> x = torch.tensor([0.0, 1.0], requires_grad=True)
    >>> gromov_loss(x, torch.tensor([0.0, 2.0])).backward()
    >>> x.grad
    tensor([ 6., -6.])
    """
    source, target = _described(x, "x", cost), _described(y, "y", cost)
    dtype, (n, m) = (
        torch.promote_types(source.dtype, target.dtype),
        (source.shape[-2], target.shape[-2]),
    )
    inputs = [
        source,
        target,
        as_weights(a, n, "a", source.device),
        as_weights(b, m, "b", source.device),
    ]
    if cross_cost is not None:
        inputs.append(as_tensor(cross_cost, "cross_cost"))
        if inputs[-1].shape[-2:] != (n, m):
            raise ValueError(
                f"cross_cost must have shape (..., {n}, {m}), not {tuple(cross_cost.shape)}"
            )
    loss = differentiable(
        lambda *given: _operator(list(given[: len(inputs)]), *given[len(inputs) :]),
        [tensor.cpu() for tensor in inputs],
        "sqeuclidean" if cost in ("sqeuclidean", "cosine") else "precomputed",
        as_float(alpha, "alpha"),
        None if mass is None else as_float(mass, "mass"),
        as_count(n_init, "n_init"),
        None if random_state is None else as_count(random_state, "random_state", at_least=0),
        *as_options(epsilon, rho, tol, threads),
    )
    return loss.to(x.device, dtype)


def _described(side: Any, name: str, cost: TensorCost) -> Tensor:
    """Points whose squared distances are the side's costs, or else the matrix of those."""
    if cost == "precomputed":
        matrix = as_tensor(side, name)
        if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2]:
            raise ValueError(f"{name} must have shape (..., n, n), not {tuple(matrix.shape)}")
        return matrix
    points = _as_points(side, name)
    if cost == "cosine":
        return unit_vectors(points) / math.sqrt(2)
    return points if cost == "sqeuclidean" else cost_matrix(points, points, cost)


@torch.library.custom_op("monge::gromov", mutates_args=())
def _operator(
    inputs: list[Tensor],
    wanted: list[bool],
    cost: str,
    alpha: float,
    mass: float | None,
    n_init: int,
    seed: int | None,
    epsilon: float,
    rho: list[float],
    tol: float | None,
    threads: int | None,
) -> list[Tensor]:
    options: SolveOptions = {"epsilon": epsilon, "rho": (rho[0], rho[1]), "mass": mass}
    options |= {"tol": tol, "threads": threads}

    def results(x: Floats, y: Floats, a: Floats, b: Floats, cross: Floats | None = None) -> Any:
        solution = solve_gromov(
            x,
            y,
            a,
            b,
            cost=cost,
            cross_cost=cross,
            alpha=alpha,
            n_init=n_init,
            random_state=seed,
            **options,
        )
        share = 1 if cross is None else alpha
        in_sides = [share * side_gradient(solution, k) if wanted[k] else None for k in (0, 1)]
        in_weights = (
            weight_gradients(solution, Options(options)) if any(wanted[2:4]) else [None] * 2
        )
        in_cross = [(1 - alpha) * solution.dense_plan() if one else None for one in wanted[4:]]
        return solution.value, *in_sides, *in_weights, *in_cross

    batch = _batch(inputs)
    outputs = batch.outputs(wanted)
    for k, own in enumerate(batch.build(results)):
        batch.store(outputs, k, *own)
    return outputs


@_operator.register_fake
def _(inputs: list[Tensor], wanted: list[bool], *_: Any) -> list[Tensor]:
    return _batch(inputs).outputs(wanted)


def _batch(inputs: list[Tensor]) -> Batch:
    return Batch(inputs, (2, 2, 1, 1, 2)[: len(inputs)])

"""The loss functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from monge._base.checks import as_count
from monge.losses import _operators
from monge.losses._arguments import as_clouds, as_float, as_options, as_tensor, as_weights
from monge.losses._autograd import differentiable
from monge.losses._batches import batch_shape


def transport_loss(
    x: Tensor,
    y: Tensor,
    a: Tensor | None = None,
    b: Tensor | None = None,
    *,
    cost: str | Callable[[Tensor, Tensor], Tensor] = "sqeuclidean",
    epsilon: float = 0,
    rho: float | tuple[float, float] | None = None,
    debias: bool = False,
    tol: float | None = None,
    threads: int | None = None,
) -> Tensor:
    """The optimal value of `monge.solve`, differentiable once in x, y, a and b.

    That is the least <C, P> + epsilon KL(P | a⊗b) + rho KL(P1 | a) + rho KL(Pᵀ1 | b), with no
    root taken. A solve that misses its tolerance raises `monge.ConvergenceError`.

    Parameters
    ----------
    x, y : tensors of shape (..., n, d) and (..., m, d), or vectors of points on a line
    a, b : tensors of shape (..., n) and (..., m), optional
        Non-negative masses, used as given; uniform of total 1 by default. Zeros pad ragged
        batches. Without `rho` the totals must be equal, and the gradients in a and b describe
        only changes that keep them so.
    cost : "sqeuclidean", "euclidean", "cityblock", "cosine" or a function
        A function takes the tensors x and y and returns the (..., n, m) costs. Gradients flow
        through it, to its own parameters too.
    epsilon, rho, tol, threads
        As in `monge.solve`.
    debias : bool, default False
        Return the Sinkhorn divergence, which is zero between equal clouds (Feydy et al., 2019;
        Séjourné et al., 2019): value(x, y) - value(x, x) / 2 - value(y, y) / 2, plus
        epsilon / 2 times the squared difference of the total masses.

    Returns
    -------
    A loss for each problem, in the broadcast shape of the leading dimensions, on x's device.

    Examples
    --------
    >>> x = torch.tensor([0.0, 1.0], requires_grad=True)
    >>> transport_loss(x, torch.tensor([1.0, 3.0])).backward()
    >>> x.grad
    tensor([-1., -2.])
    """
    if not isinstance(cost, str) and not callable(cost):
        raise TypeError(f"cost must be a name or a function, not {type(cost).__name__}")
    if cost == "great_circle":
        raise ValueError("the great-circle cost has no gradient here; give it as a function")
    source, target, a, b = as_clouds(x, y, a, b)
    options = as_options(epsilon, rho, tol, threads)
    epsilon, prices = options[:2]
    if debias and prices[0] != prices[1]:
        raise ValueError("debias needs the same rho on both sides")
    dtype = source.dtype

    if isinstance(cost, str):
        loss = differentiable(_operators.transport, (source, target, a, b), cost, *options)
        if debias and epsilon > 0:
            for points, weights in ((source, a), (target, b)):
                # By symmetry, one side's gradient is half of that in both.
                sides = points, points.detach(), weights, weights.detach()
                own = differentiable(_operators.transport, sides, cost, *options)
                loss = loss - (own - own.detach() / 2)
    else:
        first, second = (side[:, None] if side.ndim == 1 else side for side in (x, y))
        loss = _matrix_value(_evaluate(cost, first, second), a, b, options)
        if debias:
            for points, weights in ((first, a), (second, b)):
                own = _matrix_value(_evaluate(cost, points, points), weights, weights, options)
                loss = loss - own / 2
    if debias and epsilon > 0:
        loss = loss + epsilon / 2 * (a.double().sum(-1) - b.double().sum(-1)) ** 2
    return loss.to(dtype).to(x.device)


def matrix_transport_loss(
    cost: Tensor,
    a: Tensor | None = None,
    b: Tensor | None = None,
    *,
    epsilon: float = 0,
    rho: float | tuple[float, float] | None = None,
    tol: float | None = None,
    threads: int | None = None,
) -> Tensor:
    """The optimal value of `monge.solve_matrix`, differentiable once in cost, a and b.

    Parameters
    ----------
    cost : tensor of shape (..., n, m)
        Infinity bars a pair. One matrix serves a whole batch of weights without being copied.
        The gradient in it is the optimal plan.
    a, b, epsilon, rho, tol, threads
        As in `transport_loss`.

    Returns
    -------
    Tensor
        A loss for each problem.
    """
    matrix = as_tensor(cost, "cost")
    if matrix.ndim < 2 or matrix.shape[-1] == 0 or matrix.shape[-2] == 0:
        raise ValueError(
            f"cost must have shape (..., n, m) and some pairs, not {tuple(cost.shape)}"
        )
    a = as_weights(a, matrix.shape[-2], "a", matrix.device)
    b = as_weights(b, matrix.shape[-1], "b", matrix.device)
    loss = _matrix_value(matrix, a, b, as_options(epsilon, rho, tol, threads))
    return loss.to(matrix.dtype).to(cost.device)


def sliced_loss(
    x: Tensor,
    y: Tensor,
    a: Tensor | None = None,
    b: Tensor | None = None,
    *,
    p: float = 2,
    n_slices: int = 100,
    generator: torch.Generator | None = None,
    threads: int | None = None,
) -> Tensor:
    """`monge.sliced_wasserstein` to the power p, differentiable once in x, y, a and b.

    Parameters
    ----------
    x, y, a, b, threads
        As in `transport_loss`.
    p : float, at least 1
    n_slices : int
        The number of directions. Each call draws new ones, and all problems of a batch share them.
    generator : torch.Generator, optional
        Draws the directions, in place of PyTorch's default one.

    Returns
    -------
    Tensor
        A loss for each problem.
    """
    source, target, a, b = as_clouds(x, y, a, b)
    if generator is not None and not isinstance(generator, torch.Generator):
        raise TypeError(f"generator must be a torch.Generator, not {type(generator).__name__}")
    shape = as_count(n_slices, "n_slices"), source.shape[-1]
    if generator is None:
        normals = torch.randn(shape, dtype=torch.float64, device="cpu")
    else:
        normals = torch.randn(
            shape, dtype=torch.float64, device=generator.device, generator=generator
        )
    threads = None if threads is None else as_count(threads, "threads")
    inputs = source, target, a, b
    loss = differentiable(_operators.sliced, inputs, normals.cpu(), as_float(p, "p"), threads)
    return loss.to(source.dtype).to(x.device)


def _matrix_value(cost: Tensor, a: Tensor, b: Tensor, options: tuple[Any, ...]) -> Tensor:
    operator = _operators.matrix_transport
    return differentiable(operator, (cost.to(a.device), a, b), *options, plan_epsilon=options[0])


def _evaluate(cost: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    matrix = as_tensor(cost(x, y), "the result of cost")
    shape = (*batch_shape(x.shape[:-2], y.shape[:-2]), x.shape[-2], y.shape[-2])
    if matrix.shape != shape:
        raise ValueError(
            f"cost must take all of x and y and return a tensor of shape {shape}, "
            f"but returned shape {tuple(matrix.shape)}"
        )
    return matrix

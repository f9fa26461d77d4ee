"""The derivative of an entropic plan, by the implicit function theorem.

However the costs change, the potentials move so that the marginals stay optimal. That is one
linear system, so that neither time nor memory depends on the iterations of the solve.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from monge.losses._weights import evenly_split
from monge.transport import Solution
from monge.transport._options import Options

_RIDGE = 1e-12  # a balanced plan leaves a constant free, which changes no result
_MOST_FOR_DIRECT = 400
_RESIDUAL = 1e-9


def differentiable_plans(
    solutions: Sequence[Solution], cost: Tensor, a: Tensor, b: Tensor, options: Options
) -> Tensor:
    """The solutions' plans in float64, as a function of the tensors that they were solved for."""
    shape = torch.broadcast_shapes(cost.shape[:-2], a.shape[:-1], b.shape[:-1])
    f, g = (
        torch.from_numpy(np.array([one.potentials[side] for one in solutions]))
        .reshape(*shape, size)
        .to(cost.device)
        for side, size in enumerate(cost.shape[-2:])
    )
    weights = a.double().expand_as(f), b.double().expand_as(g)
    return _Plan.apply(cost.double().expand(*shape, -1, -1), *weights, f, g, options)


class _Plan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, cost: Tensor, a: Tensor, b: Tensor, f: Tensor, g: Tensor, options: Options
    ) -> Tensor:
        ctx.options = options
        ctx.save_for_backward(cost, a, b, f, g)
        return _kernel(cost, f, g, options).mul_(a[..., :, None]).mul_(b[..., None, :])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("a transport plan has no second derivative in monge")
        (cost, a, b, f, g), options = ctx.saved_tensors, ctx.options
        kernel = _kernel(cost, f, g, options)
        plan = kernel * a[..., :, None] * b[..., None, :]
        if options.mass is None:
            softness = [options.epsilon / rho for rho in options.rho]
            rows, columns = _multipliers(plan, plan * upstream, *softness)
            spare_row = spare_column = rows.new_zeros(())
        else:
            rows, columns, spare_row, spare_column = _partial_multipliers(plan, upstream, f, g)
        across = upstream - columns[..., None, :]
        down = upstream - rows[..., :, None]
        in_cost = (rows[..., :, None] - across).mul_(plan).div_(options.epsilon)
        in_a = (kernel * (across - spare_row[..., None, None]) * b[..., None, :]).sum(-1)
        in_b = (kernel * (down - spare_column[..., None, None]) * a[..., :, None]).sum(-2)
        if options.balanced:
            in_a, in_b = evenly_split(in_a, in_b, a, b)
        return in_cost, in_a, in_b, None, None, None


def _kernel(cost: Tensor, f: Tensor, g: Tensor, options: Options) -> Tensor:
    """The plan over a ⊗ b. Only pairs without mass can reach the cap."""
    exponents = (f[..., :, None] - cost).add_(g[..., None, :]).div_(options.epsilon)
    return exponents.clamp_max_(600).exp_()


def _partial_multipliers(plan: Tensor, upstream: Tensor, f: Tensor, g: Tensor) -> list[Tensor]:
    """Points with mass to spare share the highest potential, and so act as one point."""
    merges = []
    for potential in (f, g):
        top = potential.max(-1, keepdim=True)
        slack = 1e-12 * potential.abs().amax(-1, keepdim=True)
        own = torch.arange(potential.shape[-1], device=plan.device)
        merges.append((torch.where(potential >= top.values - slack, top.indices, own), top.indices))
    (to_rows, spare_row), (to_columns, spare_column) = merges

    def merged(matrix: Tensor) -> Tensor:
        for axis, places in ((-2, to_rows[..., :, None]), (-1, to_columns[..., None, :])):
            matrix = torch.zeros_like(matrix).scatter_add_(axis, places.expand_as(matrix), matrix)
        return matrix

    rows, columns = _multipliers(merged(plan), merged(plan * upstream), 0, 0)
    spares = rows.gather(-1, spare_row)[..., 0], columns.gather(-1, spare_column)[..., 0]
    return [rows.gather(-1, to_rows), columns.gather(-1, to_columns), *spares]


def _multipliers(
    plan: Tensor, pulled: Tensor, row_softness: float, column_softness: float
) -> tuple[Tensor, Tensor]:
    """Solve [[diag(p), P], [Pᵀ, diag(q)]] (u, v) = the marginals of `pulled`.

    p and q are the marginals of P, each times one plus its softness, which is epsilon / rho.
    """
    if plan.shape[-2] < plan.shape[-1]:
        return _multipliers(plan.mT, pulled.mT, column_softness, row_softness)[::-1]
    row_scales = _inverse_roots(plan.sum(-1) * (1 + row_softness))
    column_scales = _inverse_roots(plan.sum(-2) * (1 + column_softness))
    scaled = plan * row_scales[..., :, None] * column_scales[..., None, :]
    first = (pulled.sum(-1) * row_scales)[..., None]
    second = (pulled.sum(-2) * column_scales)[..., None]
    columns = _solve_complement(scaled, second - scaled.mT @ first)
    return (first - scaled @ columns)[..., 0] * row_scales, columns[..., 0] * column_scales


def _inverse_roots(masses: Tensor) -> Tensor:
    return torch.where(masses > 1e-280, masses, math.inf).rsqrt()


def _solve_complement(scaled: Tensor, target: Tensor) -> Tensor:
    """(I - SᵀS)⁻¹ target. Conjugate gradients go first, for as long as a factoring would take."""
    size = scaled.shape[-1]
    if size > _MOST_FOR_DIRECT:
        found, residual, direction = torch.zeros_like(target), target, target
        length = start = _dot(target, target)
        for _ in range(size // 16):
            if (length <= _RESIDUAL**2 * start).all():
                return found
            image = (1 + _RIDGE) * direction - scaled.mT @ (scaled @ direction)
            step = (length / _dot(direction, image)).nan_to_num(0)
            found, residual = found + step * direction, residual - step * image
            previous, length = length, _dot(residual, residual)
            direction = residual + (length / previous).nan_to_num(0) * direction
    system = (scaled.mT @ scaled).neg_()
    system.diagonal(dim1=-2, dim2=-1).add_(1 + _RIDGE)
    return torch.linalg.solve(system, target)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-2, keepdim=True)

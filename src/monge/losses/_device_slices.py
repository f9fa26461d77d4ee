"""The sliced loss and its gradients, for tensors on a GPU."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from monge.losses._batches import Batch
from monge.losses._device import Results, checked_weights, flat
from monge.losses._weights import evenly_split
from monge.transport._device.passes import slopes

_BLOCK = 2**22  # projections that are held at once


def sliced_points(
    batch: Batch, wanted: Sequence[bool], normals: Tensor, p: float
) -> Results | None:
    weights, x, y = checked_weights(batch, balanced=True), flat(batch, 0), flat(batch, 1)
    if weights is None or not (x.isfinite().all() and y.isfinite().all()):
        return None
    directions, mass = slopes(normals.to(x.device), 2), weights[0].sum(-1, keepdim=True)
    shares = [side / mass for side in weights]
    origin = shares[0][:, None] @ x
    points = x - origin, y - origin
    value = x.new_zeros(len(x))
    totals = [torch.zeros_like(part) for part in (x, y, *weights)]
    for block in directions.split(max(_BLOCK // (shares[0].numel() + shares[1].numel()), 1)):
        lines, orders = zip(*((block @ side.mT).sort(stable=True) for side in points), strict=True)
        ranked = [
            w[:, None].expand_as(o).gather(-1, o) for w, o in zip(shares, orders, strict=True)
        ]
        levels = [side.cumsum(-1) for side in ranked]
        *ranks, moved = _staircase(*levels)
        gaps = lines[0].gather(-1, ranks[0]) - lines[1].gather(-1, ranks[1])
        moved = moved * (ranked[0].gather(-1, ranks[0]) > 0) * (ranked[1].gather(-1, ranks[1]) > 0)
        costs = gaps.abs() ** p
        value += (moved * costs).sum((1, 2))
        pulls = p * mass[..., None] * moved * gaps.sign() * gaps.abs() ** (p - 1)
        duals = _potentials(costs, ranks, lines) if any(wanted[2:]) else []
        for own, other in ((0, 1), (1, 0)):
            if wanted[own]:
                owners = orders[own].gather(-1, ranks[own])
                along = torch.zeros_like(lines[own]).scatter_add_(-1, owners, pulls)
                totals[own] += (other - own) * along.mT @ block
            if duals:
                # A massless point is paired as a little mass there would be.
                reach = torch.minimum(levels[own], levels[other][..., -1:]).clamp(min=1e-300)
                partners = torch.searchsorted(levels[other], reach)
                price = (lines[own] - lines[other].gather(-1, partners)).abs() ** p
                dual = duals[own].where(ranked[own] > 0, price - duals[other].gather(-1, partners))
                totals[2 + own] += torch.empty_like(dual).scatter_(-1, orders[own], dual).sum(1)
    in_x, in_y, f, g = (total / len(directions) for total in totals)
    return [mass[:, 0] * value / len(directions), in_x, in_y, *evenly_split(f, g, *weights)]


def _staircase(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The ranks and masses of the monotone plan between two cumulative distributions."""
    levels, order = torch.cat([first[..., :-1], second[..., :-1]], -1).sort(stable=True)
    source_moves = order < first.shape[-1] - 1
    rows, columns = (
        torch.nn.functional.pad(moves.cumsum(-1), (1, 0)) for moves in (source_moves, ~source_moves)
    )
    total = first[..., -1:]
    return rows, columns, levels.diff(prepend=0 * total, append=total).clamp(min=0)


def _potentials(costs: Tensor, ranks: Sequence[Tensor], lines: Sequence[Tensor]) -> list[Tensor]:
    """f and g by rank. Along a monotone plan, a change of cost belongs to the side that moves."""
    changes = costs.diff(prepend=0 * costs[..., :1])
    source_moves = ranks[0].diff(prepend=ranks[0][..., :1] - 1) > 0
    return [
        torch.zeros_like(line).scatter_add_(-1, rank, changes * moves).cumsum(-1)
        for line, rank, moves in zip(lines, ranks, (source_moves, ~source_moves), strict=True)
    ]

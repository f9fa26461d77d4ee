"""The sliced loss of one problem, with its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from monge._base.checks import Floats, Integers
from monge.losses._weights import evenly_split
from monge.transport._sliced import Slices, pick, ranked


def sliced_value_and_gradients(
    slices: Slices, x: Floats, y: Floats, p: float, wanted: Sequence[bool], threads: int
) -> list[Floats]:
    """The mean of W_p^p over the slices, then its gradients in x, y, a and b where wanted."""
    held = [weights > 0 for weights in slices.weights]
    massless = [side[~mask] - slices.center for side, mask in zip((x, y), held, strict=True)]

    def block_totals(directions: Floats, *projections: Floats) -> list[Floats]:
        value, potentials = np.zeros(()), [np.zeros(len(x)), np.zeros(len(y))]
        for chunk in slices.chunks(len(directions)):
            lines, orders = zip(*(ranked(side[chunk]) for side in projections), strict=True)
            *ranks, shares = slices.match(*orders)
            for line in lines:
                line /= slices.scale
            gaps = pick(lines[0], ranks[0]) - pick(lines[1], ranks[1])
            moved = gaps * (shares > 0)
            pulls = shares * (moved if p == 2 else np.sign(moved) * np.abs(moved) ** (p - 1))
            value += np.einsum("ij,ij->", pulls, moved)
            duals = _potentials(np.abs(gaps) ** p, ranks[0]) if any(wanted[2:]) else []
            for own, other in ((0, 1), (1, 0)):
                if wanted[own]:  # the projections are done with, and give way to their gradients
                    projections[own][chunk] = _sums_by(pick(orders[own], ranks[own]), pulls)
                if duals:
                    potentials[own][held[own]] += np.bincount(
                        orders[own].ravel(), duals[own].ravel()
                    )
                if duals and len(massless[own]):
                    places = directions[chunk] @ massless[own].T
                    partners = _partners(places, lines[own], ranks[own], ranks[other])
                    costs = np.abs(places - pick(lines[other], partners)) ** p
                    potentials[own][~held[own]] += (costs - pick(duals[other], partners)).sum(0)
        pulled = [projections[k].T @ directions if wanted[k] else np.zeros(()) for k in (0, 1)]
        return [value, *pulled, *potentials]

    blocks = slices.map(block_totals, threads)
    totals = next(blocks)
    for block in blocks:
        for total, part in zip(totals, block, strict=True):
            total += part
    value, pulled_x, pulled_y, f, g = (total / len(slices.directions) for total in totals)
    in_x, in_y = np.zeros(x.shape), np.zeros(y.shape)
    in_x[held[0]], in_y[held[1]] = p * slices.mass * pulled_x, -p * slices.mass * pulled_y
    return [slices.mass * value, in_x, in_y, *evenly_split(f, g, *slices.weights)]


def _sums_by(points: Integers, values: Floats) -> Floats:
    """For each row, the total of the values of each point. Every point must appear."""
    cells = points + (points.max() + 1) * np.arange(len(points))[:, None]
    return cast(Floats, np.bincount(cells.ravel(), values.ravel()).reshape(len(points), -1))


def _potentials(costs: Floats, sources: Integers) -> list[Floats]:
    """f and g by rank. Along a monotone plan, a change of cost belongs to the side that moves."""
    changes = np.diff(costs)
    source_moves = np.broadcast_to(np.diff(sources) > 0, changes.shape)
    return [
        np.column_stack([first, changes[moves].reshape(len(costs), -1)]).cumsum(axis=1)
        for first, moves in ((costs[:, 0], source_moves), (np.zeros(len(costs)), ~source_moves))
    ]


def _partners(places: Floats, line: Floats, ranks: Integers, other_ranks: Integers) -> Integers:
    """The rank on the other side with which a little mass, added at each place, would be paired."""
    partners = np.empty(places.shape, np.int64)
    for k in range(len(places)):
        plan = k % len(ranks)
        entries = ranks[plan].searchsorted(line[k].searchsorted(places[k]))
        partners[k] = other_ranks[plan].take(entries, mode="clip")
    return partners

"""The edits that are allowed between states, and the cheapest way to reach a target by them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from monge._base.checks import Floats
from monge.tables._dependence import ratio
from monge.tables._frames import Codes
from monge.tables._states import Side, joint_codes
from monge.transport import Problem, solve_batch

MOST_STATES = 5_000_000
MOST_EDITS = 10_000_000
_TIE_BREAK = 1e-7


class Plan(NamedTuple):
    """`masses` move from the flat states `sources` to `targets`."""

    sources: Codes
    targets: Codes
    masses: Floats


class Edits:
    """A table's states, in blocks: two states share one if only editable columns differ."""

    def __init__(
        self, sides: Sequence[Side], rows: Sequence[Codes], editable: Sequence[Hashable]
    ) -> None:
        self.sides, self.shape = sides, tuple(len(side.combinations) for side in sides)
        self._refuse_over(prod(self.shape), MOST_STATES, "states")
        counts = np.bincount(np.ravel_multi_index(rows, self.shape), minlength=prod(self.shape))
        self.shares = (counts / counts.sum()).reshape(self.shape)
        frozen = [
            joint_codes(
                list(side.combinations.T[[column.name not in editable for column in side.columns]]),
                len(side.combinations),
            )
            for side in sides
        ]
        self.blocks = np.ravel_multi_index(np.ix_(*frozen), self.shape).ravel()
        self.n_edits = int(np.bincount(self.blocks)[self.blocks[counts > 0]].sum())
        self._refuse_over(self.n_edits, MOST_EDITS, "possible edits")
        self.level_costs: Mapping[Hashable, Floats] = {}

    def side_costs(self, axis: int, sources: Codes, targets: Codes) -> Floats:
        side = self.sides[axis]
        total = np.zeros(np.broadcast_shapes(sources.shape, targets.shape))
        for column, levels in zip(side.columns, side.combinations.T, strict=True):
            if column.name in self.level_costs:
                total += self.level_costs[column.name][levels[sources], levels[targets]]
        return total

    def costs(self, sources: Codes, targets: Codes) -> Floats:
        ends = (np.unravel_index(states, self.shape) for states in (sources, targets))
        return np.sum([self.side_costs(*parts) for parts in zip(range(3), *ends, strict=True)], 0)

    def cost_of(self, plan: Plan) -> float:
        return float(self.costs(plan.sources, plan.targets) @ plan.masses)

    def pairs(self, sources: Floats, targets: Floats) -> tuple[Codes, Codes]:
        """Every pair in one block from a state with mass in `sources` to one in `targets`.

        They come sorted by block, then by source and then by target.
        """
        starts, ends = np.flatnonzero(sources), np.flatnonzero(targets)
        starts = starts[np.argsort(self.blocks[starts], kind="stable")]
        size = len(self.blocks)
        members = sparse.csr_array((np.ones(len(ends)), (self.blocks[ends], ends)), (size, size))
        allowed = members[self.blocks[starts]]
        return np.repeat(starts, np.diff(allowed.indptr)), allowed.indices.astype(np.intp)

    def with_frozen_totals(self, target: Floats, axis: int) -> Floats:
        """An independent target, reweighted across `axis` to the table's total in every block."""
        have, want = (np.bincount(self.blocks, part.ravel()) for part in (target, self.shares))
        scaled = target * ratio(want, have)[self.blocks].reshape(self.shape)
        lost = self.shares * (have == 0)[self.blocks].reshape(self.shape)
        other = 3 - axis
        conditional = np.where(target.any(axis=(1, 2), keepdims=True), target, self.shares).sum(
            axis=other, keepdims=True
        )
        conditional = ratio(conditional, conditional.sum(axis=axis, keepdims=True))
        return (scaled + lost).sum(axis=axis, keepdims=True) * conditional

    def transport(self, target: Floats) -> Plan:
        """The exact plan from the table to a target with the same total in every block."""
        shares, target = self.shares.ravel(), target.ravel()
        differs = ~np.isclose(shares, target, rtol=1e-12, atol=0)
        moving = (np.bincount(self.blocks, differs) > 0)[self.blocks]
        still = np.flatnonzero(shares * ~moving)
        sources, targets = self.pairs(shares * moving, target)
        costs = self.costs(sources, targets)
        # Of plans that cost the same, small edits to two rows keep more than a large edit to one.
        costs *= 1 + _TIE_BREAK * costs / (costs.max(initial=0) or 1)
        bounds = np.r_[np.flatnonzero(np.diff(self.blocks[sources], prepend=-1)), len(sources)]
        widths = np.bincount(self.blocks, target > 0).astype(int)[self.blocks[sources[bounds[:-1]]]]
        problems = [
            Problem.from_matrix(
                costs[start:end].reshape(-1, width),
                shares[sources[start:end:width]],
                target[targets[start : start + width]],
            )
            for start, end, width in zip(bounds[:-1], bounds[1:], widths, strict=True)
        ]
        masses = np.concatenate([[], *(one.dense_plan().ravel() for one in solve_batch(problems))])
        used = masses > 1e-12 * shares[sources]
        return Plan(
            np.r_[still, sources[used]],
            np.r_[still, targets[used]],
            np.r_[shares[still], masses[used]],
        )

    def _refuse_over(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            columns = [column for side in self.sides for column in side.columns]
            widest = sorted(columns, key=lambda column: -len(column.levels))[:3]
            sizes = ", ".join(f"{one.name!r} ({len(one.levels):,} values)" for one in widest)
            raise ValueError(
                f"the columns make {count:,} {what}, and the limit is {limit:,}; "
                f"bin or merge the values of those with the most: {sizes}"
            )

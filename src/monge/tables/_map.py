"""The repair of continuous columns: a transport map onto the commonest group, whose rows stay.

A `Mixing` comes first. Then in each step a row keeps its quantile in one column, given some others,
and takes the value that this quantile has in the commonest group. Every column moves on its own.
Where the groups then still differ in how columns go together, a column moves again, given those
before it, which makes the triangular map of Knothe and Rosenblatt.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monge._base.checks import Flags, Floats
from monge._base.progress import track
from monge._base.saving import saved
from monge.tables import _frames
from monge.tables._columns import MOST_LEVELS, Column
from monge.tables._conditional import Conditional, fit_conditional
from monge.tables._dependence import ratio
from monge.tables._frames import Codes
from monge.tables._levels import basis, places
from monge.tables._mixing import Mixing, fit_mixing
from monge.tables._rows import Repair, collect_edits, row_generator, write_examples
from monge.tables._states import joint_codes

_MOST_ROWS_FITTED = 30_000
_ROWS_AT_ONCE = 20_000
_MOST_JOINT_GROUPS = 30


@saved("tables.MapStep")
@dataclass(frozen=True, eq=False)
class Step:
    """It moves the column `index`, given the columns before `stop`."""

    index: int
    stop: int
    conditional: Conditional


@saved("tables.TriangularMap")
@dataclass(frozen=True, eq=False)
class TriangularMap:
    """`columns` are the hidden ones, the given ones and then the editable, each with its `bases`.

    `reference` holds the levels of the hidden columns onto which all rows are moved, and
    `crossings` those of their combinations that have an effect of their own.
    """

    columns: list[Column]
    bases: list[Floats]
    reference: Codes
    crossings: Codes
    first_editable: int
    steps: list[Step | Mixing]
    strength: float

    def features(self, levels: Codes, start: int, stop: int) -> Floats:
        """Of some columns. A level that was never seen has none."""
        parts = [self.bases[i][levels[i]] * (levels[i, :, None] >= 0) for i in range(start, stop)]
        return np.hstack([np.empty((levels.shape[1], 0)), *parts])

    def contrasts(self, levels: Codes) -> Floats:
        """Features of the hidden columns, which are zero at the reference."""
        hidden = np.c_[self.reference, levels[: len(self.reference)]]
        crossed = (hidden.T[:, None] == self.crossings).all(axis=2)
        features = np.c_[self.features(hidden, 0, len(hidden)), crossed]
        return np.asarray(features[1:] - features[0])

    def design(self, levels: Codes) -> Floats:
        """A constant, the contrasts, and the features of the given columns."""
        given = self.features(levels, len(self.reference), self.first_editable)
        return np.c_[np.ones(len(given)), self.contrasts(levels), given]

    def movable(self, levels: Codes) -> Flags:
        hidden = levels[: len(self.reference)].T
        return np.asarray((hidden >= 0).all(axis=1) & (hidden != self.reference).any(axis=1))

    def advance(
        self,
        step: Step | Mixing,
        rows: Codes,
        levels: Codes,
        within: Floats,
        rng: np.random.Generator,
    ) -> None:
        """Change the levels of these rows, and their places `within` those."""
        if isinstance(step, Mixing):
            for part in _parts(rows):
                own = levels[:, part]
                levels[:, part], within[:, part] = step.move(self.design(own), own, within[:, part])
            return
        column = self.columns[step.index]
        for part in _parts(rows[levels[step.index, rows] >= 0]):
            context = self.features(levels[:, part], len(self.reference), step.stop)
            group, cells = self.contrasts(levels[:, part]), (step.index, part)
            source, target = (step.conditional.chances(context, one) for one in (group, 0 * group))
            levels[cells], within[cells] = _couple(
                column, source, target, levels[cells], within[cells], rng
            )


def _parts(rows: Codes) -> list[Codes]:
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def fit_map(
    table: Any, sides: Sequence[list[Column]], strength: float, rng: np.random.Generator
) -> TriangularMap:
    """`sides` holds the hidden, the given and the editable columns."""
    hidden, given, editable = sides
    for column in editable:
        if len(column.levels) > MOST_LEVELS:
            raise ValueError(
                f"column {column.name!r} has {len(column.levels):,} values that are not numbers, "
                f"and the limit is {MOST_LEVELS:,}; merge them, or leave the column out"
            )
    columns = [*hidden, *given, *editable]
    levels, within = _encode(table, columns, rng)
    bases = [basis(one, np.bincount(row)) for one, row in zip(columns, levels, strict=True)]
    first, groups = len(hidden) + len(given), _groups(hidden, levels[: len(hidden)])
    rule = TriangularMap(columns, bases, *groups, first, [], strength)
    kept = _balanced_sample(levels[: len(hidden)], rng)
    levels, within = levels[:, kept], within[:, kept]
    group, rows = rule.contrasts(levels), np.flatnonzero(rule.movable(levels))
    moving = dict(enumerate(editable, first))
    if mixing := fit_mixing(moving, rule.reference, rule.design(levels), levels, within):
        rule.steps.append(mixing)
        rule.advance(mixing, rows, levels, within, rng)
    alone = [(index, first) for index in range(first, len(columns))]
    together = [(index, index) for index, _ in alone[1:]]
    for index, stop in track(alone + together, description="Repairing columns"):
        context = rule.features(levels, len(hidden), stop)
        model = fit_conditional(context, group, levels[index], bases[index], if_clear=stop > first)
        if model is not None:
            rule.steps.append(Step(index, stop, model))
            rule.advance(rule.steps[-1], rows, levels, within, rng)
    return rule


def _encode(table: Any, columns: list[Column], rng: np.random.Generator) -> tuple[Codes, Floats]:
    """The level of every cell, and its place within that."""
    levels, within = [], []
    for column in columns:
        values = _frames.distinct(table, column.name)
        levels.append(column.encode(values))
        within.append(places(column, values, levels[-1], rng))
    return np.array(levels), np.array(within)


def _groups(hidden: list[Column], levels: Codes) -> tuple[Codes, Codes]:
    """The commonest combination, or the median of a continuous column; and the crossings."""
    combinations, counts = np.unique(levels.T, axis=0, return_counts=True)
    reference = combinations[counts.argmax()].copy()
    for index, column in enumerate(hidden):
        if column.ordered and np.bincount(levels[index]).max() < 0.1 * levels.shape[1]:
            reference[index] = np.median(levels[index])
    crossed = len(hidden) > 1 and len(combinations) <= _MOST_JOINT_GROUPS
    return reference, combinations if crossed else combinations[:0]


def _balanced_sample(hidden: Codes, rng: np.random.Generator) -> Codes:
    """Rows to fit on. Large groups are thinned first, which leaves every conditional as it is."""
    groups = joint_codes(list(hidden), hidden.shape[1])
    if len(groups) <= _MOST_ROWS_FITTED:
        return np.arange(len(groups))
    return np.argsort(rng.random(len(groups)) * np.bincount(groups)[groups])[:_MOST_ROWS_FITTED]


def map_rows(table: Any, rule: TriangularMap, random_state: Any) -> Repair:
    _frames.check_table(table, [column.name for column in rule.columns])
    rng = row_generator(table, random_state)
    levels, within = _encode(table, rule.columns, rng)
    moving = rule.movable(levels) & (rng.random(len(table)) < rule.strength)
    for step in rule.steps:
        rule.advance(step, np.flatnonzero(moving), levels, within, rng)

    repaired, changes = _frames.copied(table), []
    for index, column in list(enumerate(rule.columns))[rule.first_editable :]:
        rows = np.flatnonzero(moving & (levels[index] >= 0))
        sizes = np.array([len(examples) for examples in column.examples])[levels[index, rows]]
        picks = np.minimum((within[index, rows] * sizes).astype(np.intp), sizes - 1)
        changes.append(write_examples(repaired, column, rows, levels[index, rows], picks))
    unknown = np.delete(levels, np.s_[len(rule.reference) : rule.first_editable], axis=0) < 0
    return Repair(repaired, collect_edits(changes), np.flatnonzero(unknown.any(axis=0)))


def _couple(
    column: Column,
    source: Floats,
    target: Floats,
    levels: Codes,
    within: Floats,
    rng: np.random.Generator,
) -> tuple[Codes, Floats]:
    """Each row's new level and its place there, by the optimal plan between its two distributions.

    Categories, and the choice between a value and a gap, change as seldom as they can. Ordered
    values keep their quantile.
    """
    if not column.ordered:
        return _fewest_changes(source, target, levels, rng), within
    count = len(column.levels) - (column.levels[-1] is None)
    was_gap, rows = levels >= count, np.arange(len(levels))
    kinds = (np.c_[one[:, :count].sum(1), one[:, count:].sum(1)] for one in (source, target))
    is_gap = _fewest_changes(*kinds, was_gap.astype(np.intp), rng) == 1  # type: ignore[call-arg]
    below = source.cumsum(axis=1)[rows, levels] - (1 - within) * source[rows, levels]
    quantiles = np.where(was_gap, within, ratio(below, source[:, :count].sum(axis=1)))
    arrived, within = _invert(target[:, :count], quantiles)
    return np.where(is_gap, count, arrived), within


def _fewest_changes(
    source: Floats, target: Floats, levels: Codes, rng: np.random.Generator
) -> Codes:
    rows, (stay, where) = np.arange(len(levels)), rng.random((2, len(levels)))
    stays = stay * source[rows, levels] <= target[rows, levels]
    return np.where(stays, levels, _invert((target - source).clip(0), where)[0])


def _invert(masses: Floats, quantiles: Floats) -> tuple[Codes, Floats]:
    totals, rows = masses.cumsum(axis=1), np.arange(len(masses))
    reached = quantiles * totals[:, -1]
    levels = np.minimum((totals < reached[:, None]).sum(axis=1), masses.shape[1] - 1)
    return levels, (1 - ratio(totals[rows, levels] - reached, masses[rows, levels])).clip(0, 1)

"""A plan between states, carried out on the rows of a table."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from monge._base.checks import as_generator
from monge._base.saving import saved
from monge.tables import _frames
from monge.tables._columns import Column
from monge.tables._dependence import shuffled_within
from monge.tables._frames import Codes
from monge.tables._states import GIVEN, Side

_EDIT_COLUMNS = ["row", "column", "before", "after"]


@dataclass(frozen=True, eq=False)
class Repair:
    """A repaired table and what was done to it.

    Attributes
    ----------
    table : DataFrame
        Of the same kind as the input.
    edits : pandas.DataFrame
        `row` (a position), `column`, `before` and `after` of every changed cell.
    unseen : array of int
        The positions of rows in a state that `fit` never saw.
    """

    table: Any
    edits: pd.DataFrame
    unseen: Codes


@saved("tables.Rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """The chances of going from each state to each, and of each value of a side in each stratum."""

    sides: Sequence[Side]
    transitions: sparse.csr_array
    axis: int
    conditionals: sparse.csr_array


def repair_rows(table: Any, rule: Rule, random_state: Any, *, redraw: bool) -> Repair:
    sides, transitions = rule.sides, rule.transitions
    _frames.check_table(table, [column.name for side in sides for column in side.columns])
    shape = tuple(len(side.combinations) for side in sides)
    before = np.array([side.encode(table) for side in sides])
    states, known = (
        np.ravel_multi_index(tuple(before), shape, mode="clip"),
        (before >= 0).all(axis=0),
    )
    seen = known & (np.diff(transitions.indptr) > 0)[states]
    rng, after = row_generator(table, random_state), before.copy()
    after[:, seen] = np.unravel_index(_draw(transitions, states[seen], rng), shape)
    if redraw:
        novel = known & ~seen & (np.diff(rule.conditionals.indptr) > 0)[before[GIVEN]]
        after[rule.axis, novel] = _draw(rule.conditionals, before[GIVEN, novel], rng)
    rows = np.flatnonzero((after != before).any(axis=0))

    repaired, changes = _frames.copied(table), []
    for side, old, new in zip(sides, before[:, rows], after[:, rows], strict=True):
        for column, levels in zip(side.columns, side.combinations.T, strict=True):
            changed = levels[old] != levels[new]
            if changed.any():
                ends = levels[new[changed]]
                picks = rng.integers(np.array([len(values) for values in column.examples])[ends])
                changes.append(write_examples(repaired, column, rows[changed], ends, picks))
    return Repair(repaired, collect_edits(changes), np.flatnonzero(~seen))


def collect_edits(changes: list[pd.DataFrame]) -> pd.DataFrame:
    listed = pd.concat(changes) if changes else pd.DataFrame(columns=_EDIT_COLUMNS)
    return listed.sort_values("row", kind="stable", ignore_index=True)


def row_generator(table: Any, random_state: Any) -> np.random.Generator:
    """With a fixed seed alone, rows that come one at a time would all get the same draw."""
    cells = _frames.first_row(table) if len(table) else []
    text = "|".join(str(cell) for cell in cells if isinstance(cell, str | Real))
    salt = zlib.crc32(text.encode(errors="replace"))
    return np.random.default_rng([int(as_generator(random_state).integers(2**63)), salt])


def _draw(transitions: sparse.csr_array, states: Codes, rng: np.random.Generator) -> Codes:
    """Systematic sampling, which keeps every count within one row of the plan's."""
    order = shuffled_within(states, rng)
    firsts = np.flatnonzero(np.diff(states[order], prepend=-1))
    counts = np.diff(firsts, append=len(states))
    options = transitions[states[order[firsts]]]
    owners = np.repeat(np.arange(len(firsts)), np.diff(options.indptr))
    totals = np.r_[0, options.data.cumsum()]
    reached = (totals[1:] - totals[options.indptr[owners]]) * counts[owners]
    ends = np.minimum((reached + rng.random(len(firsts))[owners]).astype(int), counts[owners])
    ends[options.indptr[1:] - 1] = counts
    drawn = np.empty_like(states)
    drawn[order] = np.repeat(options.indices, np.diff(ends + firsts[owners], prepend=0))
    return drawn


def write_examples(
    table: Any, column: Column, rows: Codes, levels: Codes, picks: Codes
) -> pd.DataFrame:
    """Write the picked example of each new level into the table, and list the changes."""
    sizes = np.array([len(values) for values in column.examples])
    values = _objects([value for values in column.examples for value in values])
    chosen = (sizes.cumsum() - sizes)[levels] + picks
    old = _frames.distinct(table, column.name)
    before = _objects(old.values)[old.codes[rows]]
    differs = before != values[chosen]
    rows, before, chosen = rows[differs], before[differs], chosen[differs]
    codes, used = pd.factorize(chosen)
    _frames.overwrite(table, column.name, rows, values[used].tolist(), codes)
    cells = _objects([column.name]).repeat(len(rows)), before, values[chosen]
    parts = [rows, *(pd.Series(part, dtype=object) for part in cells)]
    return pd.DataFrame(dict(zip(_EDIT_COLUMNS, parts, strict=True)))


def _objects(values: list[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))

"""Populations: how a specimen's cells are shared out, with every cell counted."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge import _core
from monge._base.checks import Flags, Floats, Integers
from monge._base.saving import added, saved
from monge.analysis._geometry import departure_limit
from monge.analysis.views._cells import Cells
from monge.analysis.views._partitions import FurtherPartitions
from monge.analysis.views._sorting import ByPoints, ByTypes
from monge.analysis.views._view import Record, Training, View
from monge.clouds._populations.pool import POOLED_CELLS, draw_rows, pool_order
from monge.clouds._populations.shares import cell_counts, centered_log_ratios, common_count
from monge.io._errors import quoted
from monge.io._text import in_natural_order
from monge.study._cells.cell_types import MOST_CELL_TYPES
from monge.study._cells.channels import find_columns
from monge.study._preparation import Prepared
from monge.study._study import Study

_MOST_POOLED_NUMBERS = 15_000_000
_CELLS_FOR_A_MEDIAN = 20_000
_SHOWN_CELLS, _SHOWN_FROM = 4000, 50
# A population's mean counts half in a specimen that has this many of its cells.
_HALF_TRUSTED = 5
_UNUSUALLY_UNTYPED = 0.1
# With fewer to a population, the training cells fit it far better than any new cells will.
_CELLS_FOR_LIMITS = 5


@dataclass(frozen=True, kw_only=True)
class PopulationSettings:
    """Those left out of the `repr` change only how the results are given."""

    reference_points: int | None = None
    state_channels: tuple[str, ...] = ()
    control: Any = field(default=None, repr=False)
    write_cells: bool = field(default=False, repr=False)


@saved("analysis.PopulationView", upgrades=[added(further=None)])
@dataclass(frozen=True)
class PopulationView(View):
    """The vector holds the log-ratios of the finest populations, and how their `states` depart.

    `states` are the channels that do not define populations. `medians`, `means` and `variances`
    are of the pooled cells, with a row for each population; `masses` is for the finest alone.
    If the number of cells would give the target away, the vector is made of `thinned_to` cells.
    The `further` partitions only steady the vector; the findings are about `sorting`.
    """

    title = "Populations"
    compared_by = "the shares of their cell populations"
    settings_type = PopulationSettings
    most_at_once = 2

    sorting: ByPoints | ByTypes
    states: Integers
    masses: Floats
    medians: Floats
    means: Floats
    variances: Floats
    common_count: float
    thinned_to: int | None
    n_shown: int
    further: FurtherPartitions | None

    @classmethod
    def suits(cls, study: Study, settings: PopulationSettings) -> bool:
        is_asked = settings.state_channels or settings.write_cells or settings.control is not None
        has_cells = study.reading.preset in ("cytometry", "expression") or study.reader.cell_type
        return bool(is_asked or has_cells)

    @classmethod
    def fixed_by(cls, study: Study, settings: PopulationSettings) -> object:
        """The user's types may be renamed or added to, and then an earlier list will not do."""
        return settings, study.reader.cell_type and study.digests

    @classmethod
    def fit(cls, training: Training, settings: PopulationSettings) -> Self:
        study = training.study
        states = _state_columns(study, settings.state_channels)
        cells, weights, types = _pool(training)
        sorting: ByPoints | ByTypes
        further = None
        if types is not None:
            sorting = ByTypes(in_natural_order(types.categories))
            states = states if len(states) else np.arange(study.dim)
        else:
            columns = np.setdiff1d(np.arange(study.dim), states).astype(np.int32)
            search = columns, settings.reference_points or 1, training.seed, training.workers.n_jobs
            sorting = ByPoints.fit(cells, weights, *search)
            further = FurtherPartitions.fit(cells, weights, *search)
        totals = np.array([one.stored_points for one in study.specimens])
        labels, members = sorting.sort(cells, types), sorting.members
        medians, means, variances = _profiles(cells, labels, members)
        return cls(
            sorting,
            states,
            np.bincount(labels, weights, members.shape[1]).astype(np.float64),
            medians,
            means,
            variances,
            common_count(totals.clip(max=study.common_count or totals.max())),
            study.common_count,
            -(-_SHOWN_CELLS // len(study.entries)),
            further,
        )

    def describe(self, specimen: Prepared) -> Record:
        cells, size = Cells.of(specimen), len(self.masses)
        rng = np.random.default_rng(specimen.reader.seed)
        counts, labels = {"all": cell_counts(cells.weights)}, np.empty(len(cells), np.int32)
        if self.thinned_to is not None:
            counts["thinned"] = counts["all"] * (rng.permutation(len(cells)) < self.thinned_to)
        totals = {name: np.zeros((size, self.means.shape[1] + 1)) for name in counts}
        for rows, block in cells.blocks():
            labels[rows] = self._sort(cells, rows, block)
            for name, sums in totals.items():
                sums += _core.sum_cells(block, labels[rows], counts[name][rows], size)
        compared = totals.get("thinned", totals["all"])
        ratios = list(centered_log_ratios(compared[None, :, -1], self.common_count))
        if self.further is not None:
            counted = counts.get("thinned", counts["all"])
            ratios += self.further.log_ratios(cells, counted, self.common_count)
        moves = self._moves(compared[:, -1], compared[:, :-1])
        shown = self._shown_rows(cells.weights, labels, rng)
        return {
            "vector": np.append(np.concatenate(ratios) / np.sqrt(len(ratios)), moves),
            "counts": totals["all"][:, -1],
            "sums": totals["all"][:, :-1],
            "shown": cells.prepared(shown).astype(np.float32),
            "shown_labels": labels[shown],
        }

    def departures(self, records: Record) -> Record:
        """How far cells lie from their populations' centres, and the chance that two share one.

        Log-ratios miss both: any cell has a nearest population, and an empty one moves them little.
        """
        counts, finest = records["counts"], slice(len(self.masses))
        totals, variances = counts.sum(axis=1), self.variances[finest].sum(axis=1)
        offsets = np.square(records["sums"] - counts[..., None] * self.means[finest]).sum(axis=2)
        # Both are rid of the part that comes from having few cells.
        excess = np.where(counts > 0, offsets / np.where(counts, counts, 1) - variances, 0)
        return {
            "distance": np.sqrt(self.masses @ variances + (excess.sum(axis=1) / totals).clip(0)),
            "crowding": (counts * (counts - 1)).sum(axis=1).clip(0) / np.square(totals),
        }

    def departure_limits(self, records: Record, rows: Integers) -> dict[str, float]:
        if records["counts"].sum() < _CELLS_FOR_LIMITS * len(self.masses):
            return {}
        return {name: departure_limit(own[rows]) for name, own in self.departures(records).items()}

    def remarks(self, records: Record) -> Record:
        if not isinstance(self.sorting, ByTypes):
            return {}
        untyped = records["counts"][:, -1] / records["counts"].sum(axis=1)
        return {"untyped": untyped, "unusual": untyped > self.masses[-1] + _UNUSUALLY_UNTYPED}

    @property
    def overall(self) -> tuple[Floats, Floats]:
        """Each channel's mean and standard deviation over all cells."""
        means, variances = self.means[: len(self.masses)], self.variances[: len(self.masses)]
        center = self.masses @ means
        return center, np.sqrt(self.masses @ (variances + np.square(means - center)))

    def labels(self, cells: Cells) -> NDArray[np.int32]:
        """The finest population of every cell."""
        return np.concatenate([self._sort(cells, rows, block) for rows, block in cells.blocks()])

    def _moves(self, counts: Floats, sums: Floats) -> Floats:
        finest = slice(len(self.masses))
        moves = sums[:, self.states] - counts[:, None] * self.means[finest, self.states]
        moves /= counts[:, None] + _HALF_TRUSTED
        # A move of one standard deviation in all states counts as a log-ratio of one.
        spreads = np.sqrt(self.masses @ self.variances[finest, self.states] * len(self.states))
        moves *= np.sqrt(self.masses * len(self.masses))[:, None] / np.where(spreads, spreads, 1)
        return moves

    def _sort(self, cells: Cells, rows: slice, block: Floats) -> NDArray[np.int32]:
        return self.sorting.sort(block, None if cells.types is None else cells.types[rows])

    def _shown_rows(self, weights: Floats, labels: Integers, rng: np.random.Generator) -> Integers:
        """Cells for the report's map, in which rare populations get more than their share."""
        rows = draw_rows(weights, _SHOWN_FROM * self.n_shown, rng)
        masses = np.maximum(self.masses[labels[rows]], 1 / POOLED_CELLS)
        order = np.argsort(rng.exponential(size=len(rows)) * np.sqrt(masses))
        return np.resize(rows[order], self.n_shown)


def _state_columns(study: Study, names: tuple[str, ...]) -> Integers:
    try:
        columns = np.unique(find_columns(names, study.channels or (), study.specimens[0].stains))
    except ValueError as error:
        raise ValueError(f"`state_channels`: {error}") from None
    if len(columns) == study.dim and study.reader.cell_type is None:
        raise ValueError("`state_channels` leaves no channel to define the populations")
    return columns.astype(np.intp)


def _pool(training: Training) -> tuple[Floats, Floats, Any]:
    """Cells of the training specimens in random order, their weights, and their types or None."""
    total = min(POOLED_CELLS, _MOST_POOLED_NUMBERS // training.study.dim)
    draw = partial(_draw, count=max(total // len(training.specimens), 1))
    workers = training.workers.at_most(PopulationView.most_at_once)
    cells, weights, types = zip(*workers.map(draw, training.specimens, "Pooling"), strict=True)
    order, pooled = pool_order(weights, np.random.default_rng(training.seed))
    if types[0] is None:
        return np.concatenate(cells)[order], pooled, None
    joined = pd.api.types.union_categoricals(types)[order]
    if not 0 < len(joined.categories) <= MOST_CELL_TYPES:
        raise ValueError(
            f"`cell_type` {quoted(str(training.study.reader.cell_type))} has"
            f" {len(joined.categories):,} different values, and needs 1 to {MOST_CELL_TYPES:,}"
        )
    return np.concatenate(cells)[order], pooled, joined


def _draw(specimen: Prepared, count: int) -> tuple[Floats, Floats, pd.Categorical | None]:
    cells = Cells.of(specimen)
    rows = draw_rows(cells.weights, count, np.random.default_rng(specimen.reader.seed))
    types = None if cells.types is None else cells.types[rows]
    return cells.prepared(rows), cells.weights[rows], types


def _profiles(cells: Floats, labels: Integers, members: Flags) -> Floats:
    """Medians, means and variances. Those of a population with no pooled cell are of all cells."""
    profiles = np.empty((3, len(members), cells.shape[1]))
    for node, finest in enumerate(members):
        rows = np.flatnonzero(finest[labels])[:_CELLS_FOR_A_MEDIAN]
        own = np.sort((cells[rows] if len(rows) else cells[:_CELLS_FOR_A_MEDIAN]).T.copy())
        middle = own[:, [(own.shape[1] - 1) // 2, own.shape[1] // 2]]
        profiles[:, node] = middle.mean(1), own.mean(1, np.float64), own.var(1, np.float64)
    return profiles

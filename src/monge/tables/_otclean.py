"""The estimator, and its choice of solver."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from monge._base.checks import Floats, as_count, as_generator, as_number, check_choice
from monge._base.progress import track
from monge._base.saving import saved
from monge.tables._alternating import alternate
from monge.tables._barycenters import barycenter_target
from monge.tables._columns import MOST_LEVELS, edit_costs, fit_column
from monge.tables._dependence import (
    by_single_column,
    conditional_mutual_information,
    independent_part,
    information,
    quartiles,
    ratio,
)
from monge.tables._edits import Edits
from monge.tables._frames import Codes, distinct
from monge.tables._levels import fit_levels, is_continuous
from monge.tables._map import TriangularMap, fit_map, map_rows
from monge.tables._relaxed import relax
from monge.tables._rows import Repair, Rule, repair_rows
from monge.tables._states import (
    GIVEN,
    LEFT,
    RIGHT,
    as_names,
    by_column,
    fit_sides,
    joint_codes,
    name_sides,
)
from monge.transport import ConvergenceError

_SOLVERS = ("auto", "exact", "alternating", "sinkhorn", "map")
# Where more rows than this are alone in their state, as many new rows will be in unseen ones.
_MOST_LONE_ROWS = 0.02
# A discrete table keeps its exact plan for longer, and a small one always.
_MOST_LONE_DISCRETE, _FEW_ROWS = 0.1, 100
_MOST_ALTERNATING_EDITS = 30_000


@saved(
    "tables.OTClean",
    "solver_ bin_edges_ cost_ changed_share_ dependence_before_ dependence_after_ _rule _redraws",
)
class OTClean(TransformerMixin, BaseEstimator):
    """Edit a table as little as possible, so that `left` and `right` are independent given `given`.

    After Pirhadi, Moslemi, Cloninger, Milani and Salimi (2024).

    Parameters
    ----------
    left, right, given : a column or a list of columns
    editable : a column or a list of columns, default `right`
        It must hold all of `left` or all of `right`.
    bins : mapping, optional
        For numeric columns, a number of quantile bins or the values at which bins start.
    costs : mapping, optional
        For editable columns: "nominal" (any edit costs 1), "ordered" (the squared difference in
        rank, the default for numbers and ordered types), a list of the values in order, or a
        function of the old and the new value.
    column_weights : mapping, optional
        Factors on the costs of editable columns.
    strength : float, default 1
        The share of the repair that is carried out.
    unseen : "redraw" or "keep"
        For a new row whose stratum, left and right were each seen, but never together: draw the
        editable side from the repaired stratum, or leave the row. A partial repair leaves it, and
        a row with a stratum or a value that was never seen is always left.
    solver : "auto", "exact", "alternating", "sinkhorn" or "map"
        "map" moves every group onto the commonest by a smooth transport map, which also covers
        new rows. "auto" takes it where columns without bins make many rows unique. Otherwise
        "auto" is exact if one side alone is editable, and else goes by the size.
    n_init : int, default 4
        Random starts of the alternating solver, beside its fixed ones.
    max_iter : int, default 200
        Rounds of the two iterative solvers. Stopping early costs edits, and never independence.
    epsilon, rho : float, optional
        The relaxation of "sinkhorn": by default 0.05 and 10 times the cheapest edit.
    random_state : int or Generator, optional

    Attributes
    ----------
    cost_ : float
        The mean cost of a row's edits.
    changed_share_ : float
        The expected share of rows that change.
    dependence_before_, dependence_after_ : float
        The conditional mutual information of the table and of its repaired distribution. With
        "map" it is summed over the columns of `right`, with continuous ones cut at quartiles.
    bin_edges_ : dict
        For each binned column, the values at which its bins start. It can be passed as `bins`.
    solver_ : str

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> male = np.arange(2000) % 3 == 0
    >>> pay = np.random.default_rng(0).normal(30 + 10 * male, 3)
    >>> staff = pd.DataFrame({"male": male, "pay": pay})
    >>> repaired = OTClean("male", "pay", random_state=0).fit_transform(staff)
    >>> repaired.groupby("male").pay.mean().round().tolist()
    [30.0, 30.0]
    """

    def __init__(
        self,
        left: Any,
        right: Any,
        given: Any = (),
        *,
        editable: Any = None,
        bins: Mapping[Hashable, Any] | None = None,
        costs: Mapping[Hashable, Any] | None = None,
        column_weights: Mapping[Hashable, float] | None = None,
        strength: float = 1.0,
        unseen: str = "redraw",
        solver: str = "auto",
        n_init: int = 4,
        max_iter: int = 200,
        epsilon: float | None = None,
        rho: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.left = left
        self.right = right
        self.given = given
        self.editable = editable
        self.bins = bins
        self.costs = costs
        self.column_weights = column_weights
        self.strength = strength
        self.unseen = unseen
        self.solver = solver
        self.n_init = n_init
        self.max_iter = max_iter
        self.epsilon = epsilon
        self.rho = rho
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the repair of a pandas or polars table. `y` is ignored."""
        if (strength := as_number(self.strength, "strength", at_least=0)) > 1:
            raise ValueError(f"strength must be from 0 to 1, not {self.strength}")
        check_choice(self.unseen, "unseen", ("redraw", "keep"))
        check_choice(self.solver, "solver", _SOLVERS)
        if self.solver == "map" or (self.solver == "auto" and self._needs_map(X)):
            self._fit_map(X, strength)
        else:
            self._fit_plan(X, strength)
        return self

    def _fit_plan(self, table: Any, strength: float) -> None:
        edits, axes = self._allowed_edits(table)
        solver = self._choose_solver(edits, axes)
        _warn_of_thin_strata(edits, len(table))
        plans = (edits.transport(target) for target in self._targets(edits, axes, solver))
        plan = min(plans, key=edits.cost_of)

        shares, size = edits.shares.ravel(), edits.shares.size
        repaired = np.bincount(plan.targets, plan.masses, size).reshape(edits.shape)
        if information(repaired) > 1e-10:
            raise ConvergenceError("the repair left some dependence", None)
        chances = strength * plan.masses / shares[plan.sources]
        transitions = sparse.csr_array((chances, (plan.sources, plan.targets)), (size, size))
        transitions += sparse.diags_array((1 - strength) * (shares > 0))
        transitions.eliminate_zeros()
        conditionals = repaired.sum(axis=LEFT + RIGHT - axes[0])
        conditionals = ratio(conditionals, conditionals.sum(axis=1, keepdims=True))
        rule = Rule(edits.sides, transitions, axes[0], sparse.csr_array(conditionals))
        self._rule: Rule | TriangularMap = rule
        self._redraws, self.solver_ = self.unseen == "redraw" and strength == 1, solver
        self.bin_edges_ = {
            column.name: column.edges
            for side in edits.sides
            for column in side.columns
            if column.edges is not None
        }
        self.cost_ = strength * edits.cost_of(plan)
        self.changed_share_ = strength * float(plan.masses[plan.sources != plan.targets].sum())
        self.dependence_before_ = information(edits.shares)
        self.dependence_after_ = information((shares @ transitions).reshape(edits.shape))

    def _map_sides(self, table: Any) -> list[list[Hashable]] | None:
        """The hidden, given and editable columns, if the settings allow a map."""
        given, left, right = name_sides(table, self.left, self.right, self.given)
        editable = set(right if self.editable is None else as_names(self.editable))
        if editable not in (set(left), set(right)):
            return None
        hidden, moved = (left, right) if editable == set(right) else (right, left)
        has_functions = any(map(callable, by_column(self.costs, moved, "costs").values()))
        return None if has_functions else [hidden, given, moved]

    def _needs_map(self, table: Any) -> bool:
        """Whether states are so rare that a plan would not cover new rows."""
        if (sides := self._map_sides(table)) is None:
            return False
        names = [name for side in sides for name in side]
        bins, costs = by_column(self.bins, names, "bins"), self.costs or {}
        columns = {name: distinct(table, name) for name in names}
        free = [
            columns[name] for name in names if name not in bins and costs.get(name) != "nominal"
        ]
        most = max((len(column.values) for column in free if is_continuous(column)), default=0)
        if most > MOST_LEVELS:
            return True
        if not most:
            # Counts and scores can be many too. Bins and costs are a wish for the plan.
            moved = [columns[name] for name in sides[-1]]
            if max(len(column.values) for column in moved) > MOST_LEVELS:
                return False
            lone = _count_lone([column.codes for column in moved], len(table))
            is_sparse = lone > max(_MOST_LONE_DISCRETE * len(table), _FEW_ROWS)
            return is_sparse and not (bins or costs or self.column_weights)
        codes = [
            fit_column(name, column, bins[name]).encode(column) if name in bins else column.codes
            for name, column in columns.items()
        ]
        return _count_lone(codes, len(table)) > _MOST_LONE_ROWS * len(table)

    def _fit_map(self, table: Any, strength: float) -> None:
        if (sides := self._map_sides(table)) is None:
            raise ValueError(
                "the map needs editable to be left alone, or right alone, and takes no function "
                "among costs"
            )
        names = [name for side in sides for name in side]
        bins, rules = by_column(self.bins, names, "bins"), self.costs or {}
        weights = self._weights(sides[-1])
        columns = {
            name: fit_levels(name, distinct(table, name), bins.get(name), rules.get(name))
            for name in names
        }
        rng = as_generator(self.random_state)
        self._rule = fit_map(
            table, [[columns[name] for name in side] for side in sides], strength, rng
        )
        self._redraws, self.solver_ = False, "map"
        self.bin_edges_ = {name: np.asarray(columns[name].edges) for name in bins}

        repair = map_rows(table, self._rule, rng)
        self.changed_share_ = repair.edits["row"].nunique() / len(table)
        self.cost_ = 0.0
        for name in sides[-1]:
            old, new = (columns[name].encode(distinct(one, name)) for one in (table, repair.table))
            self.cost_ += weights[name] * float(edit_costs(columns[name])[old, new].mean())
        edges = quartiles(table, names, bins)
        stated = [as_names(side) for side in (self.left, self.right, self.given)]
        self.dependence_before_, self.dependence_after_ = (
            by_single_column(conditional_mutual_information, one, stated, edges)
            for one in (table, repair.table)
        )

    def _weights(self, editable: list[Hashable]) -> dict[Hashable, float]:
        weights = by_column(self.column_weights, editable, "column_weights")
        return {
            name: as_number(weights.get(name, 1), f"column_weights[{name!r}]") for name in editable
        }

    def transform(self, X: Any) -> Any:
        """The repaired table. It warns of rows in a state that `fit` never saw."""
        repair = self.repair(X)
        if len(repair.unseen):
            warnings.warn(
                f"{len(repair.unseen):,} of {len(X):,} rows are in a state that fit never saw, "
                "so the plan does not cover them; repair(table).unseen lists them",
                stacklevel=2,
            )
        return repair.table

    def repair(self, X: Any) -> Repair:
        """The repaired table, with a list of its edits and of the rows in unseen states."""
        check_is_fitted(self)
        if isinstance(self._rule, TriangularMap):
            return map_rows(X, self._rule, self.random_state)
        return repair_rows(X, self._rule, self.random_state, redraw=self._redraws)

    def _allowed_edits(self, table: Any) -> tuple[Edits, list[int]]:
        """Also the sides that may change as a whole."""
        sides, rows = fit_sides(table, self.left, self.right, self.given, self.bins)
        columns = {column.name: column for side in sides for column in side.columns}
        editable = as_names(self.right if self.editable is None else self.editable)
        by_column(dict.fromkeys(editable), list(columns), "editable")
        axes = [
            axis for axis in (RIGHT, LEFT) if all(c.name in editable for c in sides[axis].columns)
        ]
        if not axes:
            raise ValueError("editable must hold all the columns of left, or all those of right")
        rules = by_column(self.costs, editable, "costs")
        weights = self._weights(editable)
        edits = Edits(sides, rows, editable)
        edits.level_costs = {
            name: weights[name] * edit_costs(columns[name], rules.get(name)) for name in editable
        }
        return edits, axes

    def _choose_solver(self, edits: Edits, axes: list[int]) -> str:
        one_side = len(edits.level_costs) == len(edits.sides[axes[0]].columns)
        if self.solver == "exact" and not one_side:
            raise ValueError("the exact solver needs editable to be left alone, or right alone")
        if self.solver != "auto":
            return self.solver
        small = edits.n_edits <= _MOST_ALTERNATING_EDITS
        return "exact" if one_side else "alternating" if small else "sinkhorn"

    def _targets(self, edits: Edits, axes: list[int], solver: str) -> Iterator[Floats]:
        """Independent distributions within reach, of which the cheapest is taken."""
        max_iter, n_init = as_count(self.max_iter, "max_iter"), as_count(self.n_init, "n_init")
        if solver == "sinkhorn":
            steps = np.concatenate([costs[costs > 0] for costs in edits.level_costs.values()])
            unit = steps.min() if len(steps) else 1
            epsilon = 0.05 * unit if self.epsilon is None else as_number(self.epsilon, "epsilon")
            rho = 10 * unit if self.rho is None else as_number(self.rho, "rho")
            yield edits.with_frozen_totals(relax(edits, epsilon, rho, max_iter)[0], axes[0])
            if self.solver == "sinkhorn":
                return
        starts = [(barycenter_target(edits, axis), axis) for axis in axes]
        yield from (target for target, _ in starts)
        if solver == "alternating":
            rng, nearest = as_generator(self.random_state), independent_part(edits.shares)
            starts += [(nearest, axis) for axis in axes]
            for axis in np.resize(axes, n_init):
                starts.append((nearest * rng.lognormal(0, 0.7, nearest.shape), axis))
            for start, axis in track(starts, description="Repairing"):
                yield edits.with_frozen_totals(alternate(edits, start, axis, max_iter), axes[0])


def _count_lone(codes: list[Codes], n_rows: int) -> int:
    return int(np.sum(np.bincount(joint_codes(codes, n_rows)) == 1))


def _warn_of_thin_strata(edits: Edits, n_rows: int) -> None:
    mixed = np.count_nonzero(edits.shares.sum(axis=RIGHT), axis=1) > 1
    alone = edits.shares[~mixed].sum()
    if alone > 0.25 and edits.shape[GIVEN] > n_rows / 10 and edits.shape[LEFT] > 1:
        warnings.warn(
            f"{alone:.0%} of the rows are in strata that hold one value of left, and so show no "
            "dependence to repair; bin the given columns, or give fewer",
            stacklevel=3,
        )

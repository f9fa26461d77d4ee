"""Problems of one shape that arrive as arrays with a leading axis, and their solution."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monge import _core
from monge._base.checks import Floats, as_finite, as_floats
from monge._base.machine import require_memory
from monge.transport._cloud import Cloud
from monge.transport._costs import Frame, finite_range
from monge.transport._names import Names, column_names, in_order
from monge.transport._options import Options, SolveOptions
from monge.transport._plans import ExactPlan
from monge.transport._problem import CostFunction, Problem, paired_points, point_problem
from monge.transport._run import run, run_batch
from monge.transport._solution import Solution

_LARGEST_ASSIGNMENT = 160  # past this, choosing a solver for each matrix is worth its cost


@dataclass(frozen=True, eq=False, slots=True)
class StackSolution(Solution):
    """A `Solution` in which every attribute and result has a leading axis for the problems.

    `converged` is one flag for all. `solution[k]` is the solution of the k-th problem alone.
    """

    _member: Callable[[int], Solution] = field(repr=False)
    _columns: Any = field(default=None, repr=False)  # of each row, if all are assignments

    def __len__(self) -> int:
        return len(self.potentials[0])

    def __getitem__(self, index: int) -> Solution:
        return self._member(range(len(self))[index])

    def __iter__(self) -> Iterator[Solution]:
        return map(self._member, range(len(self)))

    def dense_plan(self) -> Floats:
        """The plans as a (batch, n, m) array."""
        count, (n, m), dtype = len(self), self._problem.shape, self._problem._dtype
        require_memory(float(dtype.itemsize) * count * n * m, "a stack of plans", "take one by one")
        if self._columns is None:
            return np.stack([member.dense_plan() for member in self])
        plans = np.zeros((count, n, m), dtype)
        np.put_along_axis(plans, self._columns[:, :, None], 1 / n, axis=2)
        return plans

    def sparse_plan(self) -> Any:
        """A list of the plans, as SciPy sparse arrays."""
        return [member.sparse_plan() for member in self]

    def apply(self, v: ArrayLike, *, transpose: bool = False) -> Floats:
        """P @ v for each problem. `v` is one vector, or has a leading axis for the problems."""
        each = zip(self, _each(as_finite(v, "v"), 1, len(self), "v"), strict=True)
        return np.stack([member.apply(values, transpose=transpose) for member, values in each])

    def barycentric_map(self, points: ArrayLike | None = None) -> Floats:
        """Each problem's map. `points` is one set for all, or a stack."""
        each = zip(self, _each(points, 2, len(self), "points"), strict=True)
        return np.stack([member.barycentric_map(own) for member, own in each])


@dataclass(slots=True)
class _Assignments:
    """The results of `assign_stack`, which become a `Solution` only when one is asked for."""

    costs: Floats
    columns: Any
    f: Floats
    g: Floats
    means: Floats
    steps: Any
    threads: int

    def __call__(self, k: int) -> Solution:
        problem, cost = Problem.from_matrix(self.costs[k]), float(self.means[k])
        rows, potentials = np.arange(len(problem.a), dtype=np.int32), (self.f[k], self.g[k])
        entries = rows, self.columns[k], problem.a
        plan = ExactPlan(problem.shape, *entries, self.g[k], problem.b, self.threads)
        frame, steps = Frame(problem._costs), int(self.steps[k])
        return Solution(cost, cost, potentials, 0.0, True, steps, problem, frame, plan)


def is_stack(array: Any) -> bool:
    return _rank(array) == 3


def _rank(array: Any) -> int:
    """The number of axes, without making an array."""
    if isinstance(array, list | tuple):
        return 1 + _rank(array[0]) if array else 1
    return getattr(array, "ndim", 0)


def solve_matrix_stack(cost: Any, a: Any, b: Any, options: SolveOptions) -> Solution:
    costs, checked = _non_empty(as_floats(cost, "cost"), "cost"), Options(options)
    count, n, m = costs.shape
    plain = not (checked.epsilon or options.keys() & {"init", "mass", "max_iter"})
    if plain and a is None and b is None and n == m <= _LARGEST_ASSIGNMENT:
        solution = _assign(costs, checked)
        if solution is not None:
            return solution
    sides = costs, _each(a, 1, count, "a"), _each(b, 1, count, "b")
    return _solve_each(Problem.from_matrix, sides, options)


def solve_point_stack(
    x: Any, y: Any, a: Any, b: Any, cost: str | CostFunction, p: Any, options: SolveOptions
) -> Solution:
    def problem(*arguments: Any) -> Problem:
        return point_problem(*paired_points(*arguments), cost, p, names=names)

    members = (*_members(x), *_members(y))
    names = next(filter(None, map(column_names, members)), None)
    x, y = _ordered(x, names, "x"), _ordered(y, names, "y")
    count = len(x if is_stack(x) else y)
    points = _each(x, 2, count, "x"), _each(y, 2, count, "y")
    return _solve_each(
        problem, (*points, _each(a, 1, count, "a"), _each(b, 1, count, "b")), options
    )


def _members(side: Any) -> Sequence[Any]:
    return side if isinstance(side, list | tuple) and is_stack(side) else [side]


def _ordered(side: Any, names: Names, name: str) -> Any:
    """With its columns in the order of `names`. A stack becomes an array of our own."""
    if isinstance(side, Cloud):
        return Cloud(in_order(side.points, side.feature_names, names, name), side.weights)
    members = [
        in_order(as_floats(one, name), column_names(one), names, name) for one in _members(side)
    ]
    if not is_stack(side):
        return members[0]
    return _non_empty(as_floats(members if _rank(members) == 3 else members[0].copy(), name), name)


def _assign(costs: Floats, options: Options) -> StackSolution | None:
    low, high, _ = finite_range(costs, "cost")
    if not 1e-90 < max(-low, high) < 1e90:
        return None
    found = _Assignments(costs, *_core.assign_stack(costs, options.threads), options.threads)
    for k in np.flatnonzero(np.isnan(found.means)):
        try:
            alone = run(Problem.from_matrix(costs[k]), None, options)
        except ValueError as error:
            raise type(error)(f"problem {k}: {error}") from None
        rows, columns, _ = alone._plan.entries()
        found.columns[k, rows], found.means[k], found.steps[k] = columns, alone.cost, alone.n_iter
        found.f[k], found.g[k] = alone.potentials
    figures: Any = (
        found.means,
        found.means,
        (found.f, found.g),
        np.zeros(len(costs)),
        True,
        found.steps,
    )
    fields: Any = (*figures, *_private_fields(found(0)), found, found.columns)
    return StackSolution(*fields)


def _solve_each(
    build: Callable[..., Problem], sides: Sequence[Any], options: SolveOptions
) -> StackSolution:
    problems: list[Problem] = []
    try:
        for arguments in zip(*sides, strict=True):
            problems.append(build(*arguments))
    except ValueError as error:
        raise ValueError(f"problem {len(problems)}: {error}") from None
    start = options.get("init")
    pair = start.potentials if isinstance(start, Solution) else start
    starts: Sequence[Any] = [pair] * len(problems)
    if isinstance(pair, tuple | list) and len(pair) == 2:
        starts = list(zip(*(_each(side, 1, len(problems), "init") for side in pair), strict=True))
    members = run_batch(problems, starts, Options(options))

    def stacked(name: str) -> Any:
        return np.array([getattr(member, name) for member in members])

    f, g = (np.array([member.potentials[side] for member in members]) for side in (0, 1))
    converged = all(member.converged for member in members)
    figures = stacked("cost"), stacked("value"), (f, g), stacked("marginal_error"), converged
    return StackSolution(
        *figures, stacked("n_iter"), *_private_fields(members[0]), members.__getitem__
    )


def _private_fields(first: Solution) -> tuple[Problem, Frame, Any]:
    return first._problem, first._frame, first._plan


def _non_empty(stack: Floats, name: str) -> Floats:
    if stack.size == 0:
        raise ValueError(f"{name} is empty: its shape is {stack.shape}")
    return stack


def _each(given: Any, rank: int, count: int, name: str) -> Any:
    """An argument for each problem, from one that has more than `rank` axes or is shared."""
    if _rank(given) <= rank:
        return [given] * count
    if len(given) not in (1, count):
        raise ValueError(f"{name} has {len(given)} entries for a stack of {count} problems")
    stack = as_floats(given, name)
    return np.broadcast_to(stack, (count, *stack.shape[1:]))

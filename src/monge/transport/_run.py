"""Put problems to the core, and turn its answers into solutions or errors."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from monge import _core
from monge._base.checks import Floats, as_finite
from monge.transport._costs import DenseCosts, Frame, PointCosts, SparseCosts
from monge.transport._errors import ConvergenceError, ConvergenceWarning, InfeasibleError
from monge.transport._options import Options
from monge.transport._plans import EntropicPlan, ExactPlan
from monge.transport._problem import LEAST_SLACK, Problem, balanced
from monge.transport._solution import Solution
from monge.transport._task import Task


class _Matrix(NamedTuple):
    """Wide points' costs for an entropic solve, and what their rounding does to the marginals."""

    values: Floats | None = None
    error: float = 0.0
    largest: float = math.inf


_NO_MATRIX, _CONVERGED = _Matrix(), _core.Status.converged


# A problem with the frame and the matrix in which its task is set.
_Setting = tuple[Problem, Frame, _Matrix]


def run(problem: Problem, start: Any, options: Options) -> Solution:
    task, setting = _pose(problem, start, options, 1, options.memory_budget)
    return _solution(setting, _answers([task], [setting], options)[0], options, "")


def run_batch(
    problems: Sequence[Problem], starts: Sequence[Any], options: Options
) -> list[Solution]:
    tasks, settings = [], []
    budget = options.memory_budget / max(min(options.threads, len(problems)), 1)
    for index, (problem, start) in enumerate(zip(problems, starts, strict=True)):
        try:
            task, setting = _pose(problem, start, options, len(problems), budget)
        except ValueError as error:
            raise ValueError(f"problem {index}: {error}") from None
        tasks.append(task)
        settings.append(setting)
    solutions = []
    for index, answer in enumerate(_answers(tasks, settings, options)):
        solutions.append(_solution(settings[index], answer, options, f"problem {index}: "))
    return solutions


def _answers(tasks: list[Task], settings: list[_Setting], options: Options) -> Sequence[Any]:
    if options.device is None:
        solver = _core.solve_entropic if options.epsilon else _core.solve_exact
        return solver(tasks, options.threads)
    from monge.transport._device.run import solve_on_device

    costs = [frame.costs for _, frame, _ in settings]
    return solve_on_device(tasks, costs, options.device, options.threads)


def _matrix(problem: Problem, frame: Frame, options: Options, count: int) -> _Matrix:
    """Solutions keep their matrices, so all `count` of them share half of the budget."""
    costs = frame.costs
    if options.device is not None or not isinstance(costs, PointCosts):
        return _NO_MATRIX
    if costs.matrix_bytes() > options.memory_budget / (2 * count):
        return _NO_MATRIX
    epsilon = options.epsilon / frame.scale
    # Only points in single precision may have their costs in it.
    allowed = epsilon * options.tolerance(problem._dtype) / 4 * (problem._dtype == np.float32)
    values, error, largest = costs.wide().cost_matrix(allowed, options.threads)
    return _Matrix(values, 2 * error / epsilon if error else 0.0, largest)


def _pose(
    problem: Problem, start: Any, options: Options, count: int, budget: float
) -> tuple[Task, _Setting]:
    if options.balanced:
        problem = balanced(problem, "normalise them, or give rho or mass")
    frame = problem._costs.frame(options.balanced)
    matrix = _matrix(problem, frame, options, count) if options.epsilon else _NO_MATRIX
    a, b, mass, rounding = problem.a, problem.b, options.mass, problem._weight_rounding
    if mass is not None:
        most = min(problem._totals)
        if mass > most * (1 + max(rounding, LEAST_SLACK)):
            raise ValueError(f"mass is {mass:.9g}, but the smaller total of a and b is {most:.9g}")
        mass = min(mass, most)
    f, g = (None, None) if start is None else _starting_potentials(start, problem, frame)
    tolerance = options.tolerance(problem._dtype) - matrix.error
    if matrix.values is not None:
        geometry, budget = _core.Geometry.from_dense(matrix.values, matrix.largest), budget / 2
    elif (
        not options.epsilon
        and isinstance(frame.costs, PointCosts)
        and frame.costs.matrix_bytes() <= budget
    ):
        geometry = frame.costs.wide()
    else:
        geometry = frame.costs.native()
    common = geometry, a, b, f, g, mass, tolerance, rounding, options.max_iter, budget
    if not options.epsilon:
        return Task(*common), (problem, frame, matrix)
    epsilon, rho_a, rho_b = (value / frame.scale for value in (options.epsilon, *options.rho))
    if not 1e-290 < epsilon < 1e290:
        raise ValueError(f"epsilon={options.epsilon:g} is out of all proportion to the costs")
    costs = problem._costs
    start_exact = (
        min(options.rho) == math.inf
        and isinstance(costs, DenseCosts | SparseCosts)
        and (costs.barred or costs.high - costs.low > 1e6 * options.epsilon)
    )
    return Task(*common, epsilon, rho_a, rho_b, start_exact), (problem, frame, matrix)


def _starting_potentials(start: Any, problem: Problem, frame: Frame) -> list[Floats | None]:
    pair = start.potentials if isinstance(start, Solution) else start
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError("init must be a Solution or a pair of potentials (f, g)")
    potentials: list[Floats | None] = [None, None]
    for side, (given, size) in enumerate(zip(pair, problem.shape, strict=True)):
        if given is None:
            continue
        values = as_finite(given, "init").astype(np.float64).ravel()
        if len(values) != size:
            raise ValueError(f"init has {len(values)} potentials for the {size} of {'ab'[side]}")
        if frame.offsets is not None:
            values -= frame.offsets[side]
        if max(map(abs, _core.value_range(values))) < 1e280 * frame.scale:  # or it is no help
            potentials[side] = values / frame.scale
    return potentials


def _solution(setting: _Setting, answer: Any, options: Options, prefix: str) -> Solution:
    problem, frame, matrix = setting
    status, f, g, cost, value, error, n_iter, entries = answer
    plan: ExactPlan | EntropicPlan
    if entries is None:
        epsilon = options.epsilon / frame.scale
        plan = EntropicPlan(
            frame.costs, (problem.a, problem.b), (f, g), epsilon, options.threads, matrix.values
        )
        error += matrix.error
    else:
        rows, columns, masses = entries
        plan = ExactPlan(problem.shape, rows, columns, masses, g, problem.b, options.threads)
    # The plan has its own potentials, whatever the user does to these.
    if (scale := frame.scale) == 1:
        f, g = f if entries else f.copy(), g.copy()
    else:
        cost, value, f, g = cost * scale, value * scale, f * scale, g * scale
    if frame.offsets is not None:
        u, v = frame.offsets
        constant = float(problem.a @ u + problem.b @ v)
        cost, value, f, g = cost + constant, value + constant, f + u, g + v
    converged = status is _CONVERGED
    solution = Solution(cost, value, (f, g), error, converged, n_iter, problem, frame, plan)
    if not converged:
        _report_miss(status, solution, options, prefix)
    return solution


def _report_miss(status: _core.Status, solution: Solution, options: Options, prefix: str) -> None:
    if status is _core.Status.infeasible:
        raise InfeasibleError(
            f"{prefix}the pairs that cost allows cannot carry all the mass that must move"
        )
    tolerance = options.tolerance(solution._problem._dtype)
    state = (
        f"its marginal error is {solution.marginal_error:.3g}, and tol is {tolerance:.3g}"
        if not solution.marginal_error <= tolerance
        else "the plan is not proved optimal"
    )
    limited = solution.n_iter >= options.max_iter
    remedy = "raise max_iter" if limited else "raise tol or epsilon"
    message = f"{prefix}the solver stopped after {solution.n_iter} iterations: {state}; {remedy}"
    if options.strict:
        raise ConvergenceError(message, solution)
    warnings.warn(message, ConvergenceWarning, stacklevel=5)

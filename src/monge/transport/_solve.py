"""The front door of the engine."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Unpack

from numpy.typing import ArrayLike

from monge.transport._cloud import Cloud
from monge.transport._options import Options, SolveOptions
from monge.transport._problem import CostFunction, Problem
from monge.transport._run import run, run_batch
from monge.transport._solution import Solution
from monge.transport._stack import is_stack, solve_matrix_stack, solve_point_stack


def solve(
    x: ArrayLike | Cloud,
    y: ArrayLike | Cloud,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    cost: str | CostFunction = "sqeuclidean",
    p: float | None = None,
    **options: Unpack[SolveOptions],
) -> Solution:
    """Optimal transport between two sets of points.

    Minimises <C, P> + epsilon KL(P | a⊗b) + rho KL(P1 | a) + rho KL(Pᵀ1 | b) over plans P >= 0,
    with KL(p | q) = Σ p log(p / q) - p + q. Without `rho`, the marginals are a and b.

    Parameters
    ----------
    x, y : arrays of shape (n, d) and (m, d), vectors of points on a line, or `Cloud`s
        Named columns are matched by name. Either may be a stack of shape (batch, n, d), and then
        the weights may have a leading axis too.
    a, b : arrays of shape (n,) and (m,), optional
        Non-negative masses, used as given. By default uniform of total 1, or a `Cloud`'s own.
    cost : "sqeuclidean", "euclidean", "cityblock", "cosine", "great_circle" or a function
        The default is squared distance, with no factor 1/2. The great-circle cost is the angle in
        radians between places given as latitude and longitude in radians, or between vectors of
        three or more coordinates. A function takes all of x and y and returns the (n, m) matrix.
    p : float, optional
        The cost is the distance to this power, which may be any positive number. The distance is
        the Euclidean one unless `cost` is "cityblock" or "great_circle".
    epsilon : float, default 0
        The strength of the entropy term, in units of cost. 0 is exact transport.
    rho : float or pair, optional
        Unbalanced transport: the price of departing from a and b. Infinity is a hard marginal.
    mass : float, optional
        Partial transport: move exactly this much, with P1 <= a and Pᵀ1 <= b.
    tol : float, optional
        The bound on `marginal_error`: 1e-6 by default, or 1e-4 for float32 input.
    max_iter : int, optional
        A limit on `n_iter`. By default none for exact transport, and otherwise 100,000.
    init : Solution or pair (f, g), optional
        Potentials to start from; either may be None. They change the time, not the answer.
    strict : bool, default True
        Whether a miss raises `ConvergenceError`, or warns and sets `converged` to False.
    threads : int, optional
        By default the cores available to the process, capped by OMP_NUM_THREADS.
    memory_budget : int, default 512 MiB
        Bytes that a solve may spend on storing its kernel, or the costs of wide points.
    device : str or torch.device, optional
        A CUDA device for an entropic solve. The solution is on the CPU.

    Returns
    -------
    Solution
        For a stack, its attributes and results have a leading axis.

    Examples
    --------
    >>> solve([0, 1], [1, 3]).cost
    2.5
    """
    if is_stack(x) or is_stack(y):
        return solve_point_stack(x, y, a, b, cost, p, options)
    return solve_problem(Problem.from_points(x, y, a, b, cost=cost, p=p), options)


def solve_matrix(
    cost: Any,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    **options: Unpack[SolveOptions],
) -> Solution:
    """Optimal transport for a given cost matrix.

    Parameters
    ----------
    cost : array of shape (n, m) or (batch, n, m), or SciPy sparse matrix
        In a dense matrix, infinity bars a pair. In a sparse matrix only the stored pairs are
        allowed, stored zeros included. If that leaves no plan, `InfeasibleError` is raised.
    a, b : arrays of shape (n,) and (m,), or with a leading axis for a stack, optional
    **options
        Those of `solve`.

    Returns
    -------
    Solution
        For a stack, its attributes and results have a leading axis.

    Examples
    --------
    >>> solve_matrix([[[1, 2], [2, 4]], [[0, 1], [1, 0]]]).cost
    array([2., 0.])
    """
    if is_stack(cost):
        return solve_matrix_stack(cost, a, b, options)
    return solve_problem(Problem.from_matrix(cost, a, b), options)


def solve_grid(a: ArrayLike, b: ArrayLike, **options: Unpack[SolveOptions]) -> Solution:
    """Optimal transport between two images or volumes.

    Parameters
    ----------
    a, b : arrays with the same number of axes
        The masses, used as given. The cost is squared distance at unit spacing.
    **options
        Those of `solve`.

    Returns
    -------
    Solution
        Plans and potentials number the cells as `a.ravel()` and `b.ravel()` do.

    Examples
    --------
    >>> solve_grid([[1, 0], [0, 0]], [[0, 0], [0, 1]]).cost
    2.0
    """
    return solve_problem(Problem.from_grid(a, b), options)


def solve_batch(problems: Iterable[Problem], **options: Unpack[SolveOptions]) -> list[Solution]:
    """Solve problems of any sizes across threads; each answer is that of the single solve.

    Parameters
    ----------
    problems : list of `Problem`
    **options
        Those of `solve`. They apply to every problem, except that `init` is a list with an entry,
        or None, for each.

    Returns
    -------
    list of Solution

    Examples
    --------
    >>> problems = [Problem.from_points([0], [2]), Problem.from_points([0, 1], [1, 3])]
    >>> [solution.cost for solution in solve_batch(problems)]
    [4.0, 2.5]
    """
    checked = Options(options)
    if not isinstance(problems, Iterable):
        raise TypeError("problems must be a list of Problem objects")
    problems = list(problems)
    if not all(isinstance(problem, Problem) for problem in problems):
        raise TypeError(
            "problems must come from Problem.from_points, from_matrix or from_grid; "
            "give a stack of arrays to solve or solve_matrix"
        )
    starts = options.get("init")
    if starts is None:
        starts = [None] * len(problems)
    if not isinstance(starts, list | tuple) or len(starts) != len(problems):
        raise ValueError(f"init must be a list with an entry for each of {len(problems)} problems")
    return run_batch(problems, starts, checked)


def solve_problem(problem: Problem, options: SolveOptions) -> Solution:
    return run(problem, options.get("init"), Options(options))

"""The exact repair when one side alone may change: a barycentre in every stratum."""

from __future__ import annotations

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.optimize import linprog

from monge._base.checks import Floats
from monge._base.progress import track
from monge.tables._dependence import ratio
from monge.tables._edits import Edits
from monge.tables._states import RIGHT
from monge.transport import ConvergenceError, Problem, solve_batch

_FEWEST_FOR_A_PROCESS = 20_000


def barycenter_target(edits: Edits, axis: int) -> Floats:
    """The cheapest independent distribution that edits of the side `axis` can reach."""
    shares = edits.shares.swapaxes(axis, RIGHT)
    levels = np.arange(shares.shape[RIGHT])
    costs = edits.side_costs(axis, levels[:, None], levels)
    groups = shares.sum(axis=RIGHT)
    n_groups = np.count_nonzero(groups, axis=1)
    centers = shares.sum(axis=1)

    # Two groups need one transport, in which each pair of values meets where that is cheapest.
    strata, problems, meetings = np.flatnonzero(n_groups == 2), [], []
    for stratum in strata:
        first, second = shares[stratum, groups[stratum] > 0]
        weights = first.sum(), second.sum()
        starts, ends = weights[0] * costs[first > 0], weights[1] * costs[second > 0]
        meeting = np.array([(start + ends).argmin(axis=1) for start in starts])
        joint = np.take_along_axis(starts, meeting, 1) + ends[np.arange(len(ends)), meeting]
        a, b = first[first > 0] / weights[0], second[second > 0] / weights[1]
        problems.append(Problem.from_matrix(joint, a, b))
        meetings.append(meeting.ravel())
    for stratum, meeting, solution in zip(strata, meetings, solve_batch(problems), strict=True):
        centers[stratum] = np.bincount(meeting, solution.dense_plan().ravel(), len(levels))

    for stratum in track(np.flatnonzero(n_groups > 2), description="Repairing strata"):
        centers[stratum] = _barycenter(shares[stratum, groups[stratum] > 0], costs)
    centers = ratio(centers, centers.sum(axis=1, keepdims=True))
    return (groups[:, :, None] * centers[:, None]).swapaxes(axis, RIGHT)


def cheapest(costs: Floats, constraints: sparse.sparray, totals: Floats) -> Floats:
    """The non-negative solution of least cost. HiGHS's tolerances are absolute, so both scale."""
    unit = totals[totals > 0].min()
    # HiGHS does not look for Ctrl-C, so a long program runs in a process that can be ended.
    run = Parallel(1 if len(costs) < _FEWEST_FOR_A_PROCESS else 2, backend="loky", max_nbytes=None)
    (result,) = run(
        [delayed(linprog)(costs / (costs.max() or 1), A_eq=constraints, b_eq=totals / unit)]
    )
    if not result.success:
        raise ConvergenceError(f"a linear program of the repair failed: {result.message}", None)
    return np.where(result.x > 1e-9, result.x, 0) * unit


def _barycenter(shares: Floats, costs: Floats) -> Floats:
    """The variables are a plan from each value of each group, and then the barycentre."""
    groups, values = np.nonzero(shares)
    each = sparse.eye_array(len(costs))
    membership = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    weights = shares.sum(axis=1, keepdims=True) / shares.sum()
    constraints = sparse.block_array(
        [
            [sparse.kron(sparse.eye_array(len(groups)), np.ones((1, len(costs)))), None],
            [sparse.kron(membership, each), -sparse.kron(weights, each)],
        ]
    )
    totals = np.r_[shares[groups, values], np.zeros(shares.size)]
    return cheapest(np.r_[costs[values].ravel(), 0 * costs[0]], constraints, totals)[-len(costs) :]

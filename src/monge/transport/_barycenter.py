"""The Wasserstein barycentre of point clouds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monge._base.checks import Floats, as_count, as_generator, as_number, as_weights
from monge.transport._cloud import Cloud, as_cloud
from monge.transport._names import Names, in_order
from monge.transport._problem import Problem
from monge.transport._solve import solve_batch


def barycenter(
    clouds: Iterable[Cloud | ArrayLike],
    *,
    n_points: int,
    coefficients: ArrayLike | None = None,
    random_state: Any = None,
    init: Cloud | ArrayLike | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
    threads: int | None = None,
) -> Cloud:
    """A cloud σ of `n_points` points that locally minimises Σ_k λ_k W2²(σ, clouds[k]).

    Each round solves the exact problems and moves every point to the mean of its images, which
    never raises the objective (Cuturi and Doucet, 2014). The limit is a fixed point and depends
    on the start.

    Parameters
    ----------
    clouds : list of `Cloud`s or of (n_k, d) arrays
    n_points : int
        The number of points in the result.
    coefficients : array with an entry per cloud, optional
        The λ_k, scaled to total 1. Equal by default.
    random_state : int, Generator or RandomState, optional
        Draws the starting points from one of the clouds.
    init : `Cloud` or array of `n_points` points, optional
        The start. Its weights are kept; otherwise the points weigh equally.
    max_iter, tol
        Stop after this many rounds, or once a round lowers the objective by less than this share.
    threads : int, optional
        As in `solve`.

    Returns
    -------
    Cloud

    Examples
    --------
    >>> middle = barycenter([[0, 1], [4, 7]], n_points=2)
    >>> sorted(middle.points[:, 0].tolist())
    [2.0, 4.0]
    """
    members = [as_cloud(cloud, f"clouds[{k}]") for k, cloud in enumerate(clouds)]
    if not members:
        raise ValueError("clouds is empty")
    if len({cloud.dim for cloud in members}) > 1:
        raise ValueError("clouds must all have the same number of coordinates")
    names = next((cloud.feature_names for cloud in members if cloud.feature_names), None)
    members = [_ordered(cloud, names, f"clouds[{k}]") for k, cloud in enumerate(members)]
    n_points, tol = as_count(n_points, "n_points"), as_number(tol, "tol", at_least=0)
    shares = as_weights(coefficients, len(members), "coefficients")
    members = [cloud for cloud, share in zip(members, shares, strict=True) if share > 0]
    shares = shares[shares > 0] / shares.sum()
    if init is None:
        start = Cloud(_draw_start(members, shares, n_points, as_generator(random_state)))
    else:
        start = _ordered(as_cloud(init, "init"), names, "init")
    if start.points.shape != (n_points, members[0].dim):
        raise ValueError(
            f"init must have shape {(n_points, members[0].dim)}, not {start.points.shape}"
        )

    points, solutions, objective = start.points.astype(np.float64), None, np.inf
    for _ in range(as_count(max_iter, "max_iter")):
        problems = [Problem.from_points(points, cloud, start.weights) for cloud in members]
        # The targets stay where they are, so their potentials change least.
        starts = solutions and [(None, solution.potentials[1]) for solution in solutions]
        solutions = solve_batch(problems, init=starts, threads=threads)
        points = np.tensordot(shares, [solution.barycentric_map() for solution in solutions], 1)
        previous, objective = objective, shares @ [solution.cost for solution in solutions]
        if previous - objective <= tol * objective:
            break
    return Cloud(points, start.weights, feature_names=names)


def _ordered(cloud: Cloud, names: Names, name: str) -> Cloud:
    points = in_order(cloud.points, cloud.feature_names, names, name)
    return cloud if points is cloud.points else Cloud(points, cloud.weights)


def _draw_start(
    clouds: list[Cloud], shares: Floats, n_points: int, rng: np.random.Generator
) -> Floats:
    cloud = clouds[rng.choice(len(clouds), p=shares)]
    # Systematic sampling repeats a point only where its weight calls for that.
    order = rng.permutation(len(cloud))
    marks = (np.arange(n_points) + rng.uniform(0.01, 0.99)) / n_points
    drawn = np.searchsorted(np.cumsum(cloud.weights[order]), marks)
    return cloud.points[order[np.minimum(drawn, len(cloud) - 1)]]

"""Two classes of clouds that imitate cytometry: four populations of cells in seven channels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge._base.checks import Floats, as_count, as_generator, check_choice

_DIM, _N_POPULATIONS = 7, 4
_DIFFERENCES = ("rare_population", "proportions", "marker_shift")


def make_labelled_clouds(
    n_clouds: int = 120,
    n_points: int = 500,
    *,
    difference: str = "rare_population",
    random_state: Any = None,
) -> tuple[list[Floats], NDArray[np.int64]]:
    """Clouds, and labels that alternate between 0 and 1.

    Each call draws four unit Gaussians whose centres have standard deviation 2. Each cloud moves
    these centres, varies their equal shares, and is shifted and scaled as a whole, all a little.

    Parameters
    ----------
    n_clouds : int
    n_points : int
        In each cloud.
    difference : str
        What marks class 1. "rare_population": a fifth Gaussian holds 2% to 10% of the points.
        "proportions": two populations hold 35% and 15%, and all clouds are shifted and scaled a
        lot. "marker_shift": the whole cloud is higher by 1 in the first channel.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    clouds : list of arrays of shape (n_points, 7)
    labels : array of shape (n_clouds,)

    Examples
    --------
    >>> from monge.datasets import make_labelled_clouds
    >>> clouds, labels = make_labelled_clouds(4, 100, random_state=0)
    >>> clouds[0].shape, labels.tolist()
    ((100, 7), [0, 1, 0, 1])
    """
    n_clouds, n_points = as_count(n_clouds, "n_clouds"), as_count(n_points, "n_points")
    check_choice(difference, "difference", _DIFFERENCES)
    rng = as_generator(random_state)
    centers = rng.normal(0, 2, (_N_POPULATIONS + 1, _DIM))
    labels = np.arange(n_clouds, dtype=np.int64) % 2
    return [_draw(centers, n_points, difference, int(label), rng) for label in labels], labels


def _draw(
    centers: Floats, n_points: int, difference: str, label: int, rng: np.random.Generator
) -> Floats:
    uneven = label and difference == "proportions"
    usual = np.array([0.35, 0.15, 0.25, 0.25] if uneven else [0.25] * _N_POPULATIONS)
    rare = rng.uniform(0.02, 0.1) if label and difference == "rare_population" else 0.0
    shares = np.append((1 - rare) * rng.dirichlet(200 * usual), rare)
    own_centers = centers + rng.normal(0, 0.1, centers.shape)
    points = rng.choice(own_centers, n_points, p=shares) + rng.standard_normal((n_points, _DIM))
    shift, log_scale = (2.0, 0.3) if difference == "proportions" else (0.3, 0.05)
    points = points * rng.lognormal(0, log_scale) + rng.normal(0, shift, _DIM)
    points[:, 0] += label and difference == "marker_shift"
    return points

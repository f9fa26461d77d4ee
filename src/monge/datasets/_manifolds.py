"""Points in a tube around a manifold. Each manifold has a reach of at least 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from monge._base.checks import Floats, as_count, as_generator, as_number
from monge._base.saving import saved


@saved("datasets.NoisyManifold")
@dataclass(frozen=True, eq=False, slots=True)
class NoisyManifold:
    """A sample near a manifold that has been turned at random into D dimensions.

    Attributes
    ----------
    points : array of shape (n, D)
        What a learner sees.
    coordinates : array of shape (n, e)
        The manifold's nearest point to each, before the turn. Make targets from these.
    basis : array of shape (e, D)
        The turn, as orthonormal rows.
    """

    points: Floats
    coordinates: Floats
    basis: Floats

    @property
    def projections(self) -> Floats:
        """The manifold's nearest point to each of `points`, of shape (n, D)."""
        return self.coordinates @ self.basis


def make_noisy_sphere(
    n_samples: int = 1000,
    *,
    dimension: int = 2,
    n_features: int | None = None,
    noise: float = 0.3,
    random_state: Any = None,
) -> NoisyManifold:
    """Uniform points on the unit sphere, each pushed off it at a right angle.

    Parameters
    ----------
    n_samples : int
    dimension : int
        Of the sphere itself: 1 is the circle. It has `dimension + 1` coordinates.
    n_features : int, optional
        The ambient dimension. By default the least that holds the manifold.
    noise : float in [0, 1)
        The push has a length uniform on [0, noise], whatever the ambient dimension.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    NoisyManifold

    Examples
    --------
    >>> from monge.datasets import make_noisy_sphere
    >>> sample = make_noisy_sphere(50, n_features=10, random_state=0)
    >>> sample.points.shape, sample.coordinates.shape
    ((50, 10), (50, 3))
    """
    rng = as_generator(random_state)
    n, d = as_count(n_samples, "n_samples"), as_count(dimension, "dimension")
    coordinates = _unit(rng.standard_normal((n, d + 1)))
    return _tube(coordinates, coordinates[:, None], n_features, noise, rng)


def make_noisy_torus(
    n_samples: int = 1000,
    *,
    dimension: int = 2,
    n_features: int | None = None,
    noise: float = 0.3,
    random_state: Any = None,
) -> NoisyManifold:
    """Uniform points on a product of unit circles, each pushed off it at a right angle.

    Parameters
    ----------
    n_samples, n_features, noise, random_state
        As in `make_noisy_sphere`.
    dimension : int
        The number of circles.

    Returns
    -------
    NoisyManifold
        Its coordinates are the cosines of `dimension` angles, and then their sines.
    """
    rng = as_generator(random_state)
    n, d = as_count(n_samples, "n_samples"), as_count(dimension, "dimension")
    angles = rng.uniform(0, 2 * np.pi, (n, d))
    coordinates = np.hstack([np.cos(angles), np.sin(angles)])
    return _tube(coordinates, coordinates[:, None] * np.tile(np.eye(d), 2), n_features, noise, rng)


def make_noisy_swiss_roll(
    n_samples: int = 1000,
    *,
    n_features: int | None = None,
    noise: float = 0.3,
    random_state: Any = None,
) -> NoisyManifold:
    """Points on a rolled sheet whose turns lie about 2 apart, each pushed off it at a right angle.

    Parameters
    ----------
    n_samples, n_features, noise, random_state
        As in `make_noisy_sphere`.

    Returns
    -------
    NoisyManifold
        Its coordinates are (t cos t, t sin t, h) / 3, with t in [1.5π, 4.5π] and h in [0, 21].
    """
    rng = as_generator(random_state)
    n = as_count(n_samples, "n_samples")
    # Length along the spiral grows almost as t², so this spreads the points evenly.
    t = np.pi * np.sqrt(rng.uniform(1.5**2, 4.5**2, n))
    cos, sin = np.cos(t), np.sin(t)
    coordinates = np.column_stack([t * cos, t * sin, rng.uniform(0, 21, n)]) / 3
    normals = _unit(np.column_stack([sin + t * cos, t * sin - cos, np.zeros(n)]))
    return _tube(coordinates, normals[:, None], n_features, noise, rng)


def _tube(
    coordinates: Floats,
    normals: Floats,
    n_features: int | None,
    noise: float,
    rng: np.random.Generator,
) -> NoisyManifold:
    """`normals` holds, for each point, an orthonormal basis of those within the coordinates."""
    n, own = coordinates.shape
    ambient = own if n_features is None else as_count(n_features, "n_features")
    if ambient < own:
        raise ValueError(f"n_features must be at least {own} to hold this manifold, not {ambient}")
    if as_number(noise, "noise", at_least=0) >= 1:
        raise ValueError(f"noise must be below 1, for each point to keep its projection: {noise}")
    basis = np.linalg.qr(rng.standard_normal((ambient, own)))[0].T
    directions = rng.standard_normal((n, ambient))
    within = directions @ basis.T
    normal_part = np.einsum("nk,nke->ne", np.einsum("ne,nke->nk", within, normals), normals)
    outward = _unit(directions + (normal_part - within) @ basis)
    points = coordinates @ basis + rng.uniform(0, noise, (n, 1)) * outward
    return NoisyManifold(points, coordinates, basis)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

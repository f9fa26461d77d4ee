"""Points along lines, among clutter. Noise has the label -1."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monge._base.checks import Floats, as_count, as_generator, as_number

Labelled = tuple[Floats, NDArray[np.int64]]


def make_crossing_lines(
    n_samples: int = 300, *, angle: float = 60.0, noise: float = 0.01, random_state: Any = None
) -> Labelled:
    """Two lines of `n_samples` points and length 2, which cross at `angle` degrees.

    A third as many points again are uniform on the square around them.

    Parameters
    ----------
    n_samples : int
    angle : float
    noise : float
        The standard deviation of the points about their lines.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    points : array of shape (n, 2)
    labels : array of shape (n,)
        0 or 1 for the lines, and -1 for the clutter.
    """
    size, rng = as_count(n_samples, "n_samples"), as_generator(random_state)
    headings = 0.3 + np.radians([0, as_number(angle, "angle")])
    lines = [np.outer(rng.uniform(-1, 1, size), _unit(heading)) for heading in headings]
    jittered = rng.normal(np.vstack(lines), as_number(noise, "noise", at_least=0))
    points = np.vstack([jittered, rng.uniform(-1, 1, (size // 3, 2))])
    return points, np.repeat([0, 1, -1], [size, size, size // 3])


def make_line_field(*, random_state: Any = None) -> Labelled:
    """The benchmark of LINSCAN's authors: 3,900 points on the square from -50 to 50.

    Of its 25 cells, ten hold a line, ten a line with a branch that stops short of it, and five a
    blob. The blobs and 400 uniform points are noise.

    Parameters
    ----------
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    points : array of shape (3900, 2)
    labels : array of shape (3900,)
        From 0 to 29 for the lines and branches, and -1 for noise.
    """
    rng = as_generator(random_state)

    def stroke(center: Floats, heading: float, positions: Floats, spread: float) -> Floats:
        shape = len(positions), 2
        jitter = spread * rng.uniform(-0.5, 0.5, shape) * rng.uniform(0.1, 1.1, shape)
        return center + np.outer(positions, _unit(heading)) + jitter

    lines = []
    clutter: list[Floats] = [rng.uniform(-50, 50, (400, 2))]
    for place, center in enumerate(rng.permutation(20 * np.indices((5, 5)).reshape(2, -1).T - 40)):
        heading, half = rng.uniform(0, np.pi), rng.uniform(5, 9)
        if place >= 20:
            clutter.append(stroke(center, heading, np.linspace(-1, 1, 200), 10))
            continue
        lines.append(stroke(center, heading, half * np.linspace(-1, 1, 100), 2))
        if place >= 10:
            turn = rng.choice([-np.pi, np.pi]) * rng.uniform(0.3, 0.7)
            positions = half * (rng.uniform(0.2, 0.4) + np.linspace(0, 1, 50))
            lines.append(stroke(center, heading + turn, positions, 2))
    parts = [*lines, np.vstack(clutter)]
    return np.vstack(parts), np.repeat([*range(len(lines)), -1], list(map(len, parts)))


def _unit(heading: float) -> Floats:
    return np.array([np.cos(heading), np.sin(heading)])

"""A sample of the cells of many clouds, in which every cloud weighs the same."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from monge._base.checks import Floats, Integers

# Holds 25 cells of a population of one in 10,000.
POOLED_CELLS = 250_000


def draw_rows(weights: Floats, count: int, rng: np.random.Generator) -> Integers:
    """All the points that have mass, or a random `count` of them."""
    rows = np.flatnonzero(weights)
    return rows if len(rows) <= count else rows[np.sort(rng.choice(len(rows), count, False))]


def pool_order(weights: Sequence[Floats], rng: np.random.Generator) -> tuple[Integers, Floats]:
    """A random order for the clouds' joined cells, and in that order weights of total 1."""
    joined = np.concatenate([part / part.sum() / len(weights) for part in weights])
    order = rng.permutation(len(joined))
    return order, joined[order]

"""Arithmetic on rows of three coordinates."""

from __future__ import annotations

import numpy as np

from monge import _core
from monge._base.checks import Floats


def dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("...k,...k->...", a, b)


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def mean_of(rows: Floats) -> Floats:
    """NumPy's own mean is slow down a narrow array."""
    return np.ones(len(rows)) @ rows / len(rows)


def directions(vectors: Floats) -> Floats:
    """Of unit length, or zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]


def in_space(points: Floats) -> Floats:
    """Points of the plane get z = 0."""
    return np.hstack([points, np.zeros((len(points), 3 - points.shape[1]))])


def best_turn(overlap: Floats, dim: int) -> Floats:
    """The rotation R that brings rows p @ R nearest to rows q, where `overlap` is pᵀq."""
    return turns_in_space(_core.procrustes(overlap[None, :dim, :dim].copy(), np.eye(dim)[None])[0])


def turns_in_space(rotations: Floats) -> Floats:
    """Rotations of the plane leave z as it is."""
    dim = rotations.shape[-1]
    turns = np.zeros((*rotations.shape[:-2], 3, 3))
    turns[..., 2, 2], turns[..., :dim, :dim] = 1, rotations
    return turns

"""The lowest eigenvectors of a grounded Laplacian."""

from __future__ import annotations

import numpy as np

from monge._base.checks import Floats
from monge.graphs._algebra.laplacian import LaplacianSolver

_MOST_STEPS = 100


def lowest_eigenpairs(solver: LaplacianSolver, start: Floats, count: int) -> tuple[Floats, Floats]:
    """LOBPCG among vectors of sum zero, with the solver as its preconditioner.

    Columns of `start` beyond `count` speed it up. The vectors only guide a choice, so three
    digits are enough, and crowded eigenvalues that prevent those do no harm.
    """

    def project(vectors: Floats) -> Floats:
        return vectors - vectors.mean(axis=0)

    width = start.shape[1]
    basis = orthonormal(project(solver.solve(project(start), 0.1)))
    vectors = basis
    for _ in range(_MOST_STEPS):
        images = project(solver.multiply(basis))
        values, turns = np.linalg.eigh(basis.T @ images)
        values, turns = values[:width], turns[:, :width]
        previous, vectors = vectors, basis @ turns
        residuals = images @ turns - vectors * values
        if (np.linalg.norm(residuals, axis=0) <= 1e-3 * values)[:count].all():
            break
        corrections = project(solver.solve(residuals, 0.1))
        basis = extended(vectors, np.hstack([corrections, previous]))
    return values[:count], vectors[:, :count]


def extended(basis: Floats, vectors: Floats) -> Floats:
    """An orthonormal basis, followed by what the vectors add to it."""
    for _ in range(2):  # the second pass removes the rounding that the first has magnified
        sizes = np.linalg.norm(vectors, axis=0)
        vectors = vectors - basis @ (basis.T @ vectors)
        vectors = vectors - vectors.mean(axis=0)
        vectors = orthonormal(vectors[:, np.linalg.norm(vectors, axis=0) > 1e-10 * sizes])
    return np.hstack([basis, vectors])


def orthonormal(vectors: Floats) -> Floats:
    """A basis of their span, without the directions that they barely reach."""
    products = vectors.T @ vectors
    sizes = np.sqrt(products.diagonal())
    values, turns = np.linalg.eigh(products / np.outer(sizes, sizes))
    kept = values > 1e-12
    return vectors @ (turns[:, kept] / np.sqrt(values[kept]) / sizes[:, None])

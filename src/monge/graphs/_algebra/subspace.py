"""The sequential subspace method for min tr(XᵀAXC) / 2 - tr(XᵀB) over orthonormal frames X."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from monge._base.checks import Floats
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._algebra.spectral import extended, lowest_eigenpairs

Operator = Callable[[Floats], Floats]

_CG_STEPS, _SMALL_NEWTON_STEPS, _MOST_HALVINGS = 30, 6, 30
_SPARE_EIGENVECTORS = 2


@dataclass(frozen=True, eq=False)
class Quadratic:
    multiply: Operator  # by A
    B: Floats
    C: Floats

    def value(self, X: Floats) -> float:
        return float(np.vdot(X, self.multiply(X) @ self.C / 2 - self.B))

    def gradient(self, X: Floats) -> tuple[Floats, Floats]:
        """The gradient on the manifold, and the multiplier."""
        ambient = self.multiply(X) @ self.C - self.B
        multiplier = _symmetric(X.T @ ambient)
        return ambient - X @ multiplier, multiplier


def descend(solver: LaplacianSolver, B: Floats, C: Floats) -> Iterator[tuple[Floats, float]]:
    """The Procrustes start and every later frame, each with its gradient's norm over that of B.

    A is the solver's matrix among vectors of sum zero, and the frames have sum zero too.
    """
    n, k = B.shape
    problem = Quadratic(lambda X: _centered(solver.multiply(X)), B, C)
    start = np.random.default_rng(0).standard_normal((n, min(k + _SPARE_EIGENVECTORS, n - 1)))
    eigenvalues, lowest = lowest_eigenpairs(solver, start, k)
    X = lowest @ _nearest_frame(lowest.T @ B)
    # B vanishes where every node is as close to one label as to another.
    size = max(np.linalg.norm(B), 1e-6 * eigenvalues[-1] * np.linalg.norm(C))
    while True:
        gradient, multiplier = problem.gradient(X)
        yield X, float(np.linalg.norm(gradient) / size)
        shifts, turns = eigh(multiplier, C)
        newton = _directions(solver, X, np.minimum(shifts, eigenvalues[-1]), gradient @ turns)
        basis = extended(X, np.hstack([lowest, gradient, newton]))
        X = basis @ _minimize_small(_symmetric(basis.T @ solver.multiply(basis)), basis.T @ B, C)


def _directions(solver: LaplacianSolver, X: Floats, shifts: Floats, gradient: Floats) -> Floats:
    barred = np.column_stack([X, np.full(len(X), len(X) ** -0.5)])

    def project(Z: Floats) -> Floats:
        return Z - barred @ (barred.T @ Z)

    return _truncated_cg(
        lambda Z: project(solver.multiply(Z) - Z * shifts),
        -project(gradient),
        lambda Z: project(Z / solver.diagonal[:, None]),
    )


def _minimize_small(A: Floats, B: Floats, C: Floats) -> Floats:
    """Damped Newton steps with the polar retraction, from the first coordinate axes."""
    problem, X = Quadratic(A.__matmul__, B, C), np.eye(*B.shape)
    inverses = np.linalg.inv(A), np.linalg.inv(C)
    enough = 1e-2 * np.linalg.norm(problem.gradient(X)[0])
    for _ in range(_SMALL_NEWTON_STEPS):
        gradient, multiplier = problem.gradient(X)
        if np.linalg.norm(gradient) <= enough:
            break
        step = _newton_step(problem, X, gradient, multiplier, inverses)
        value, decrease = problem.value(X), 1e-4 * np.vdot(gradient, step)
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = _nearest_frame(X + length * step)
            if problem.value(trial) < value + length * decrease:
                break
        else:
            break
        X = np.asarray(trial)
    return X


def _newton_step(
    problem: Quadratic,
    X: Floats,
    gradient: Floats,
    multiplier: Floats,
    inverses: tuple[Floats, Floats],
) -> Floats:
    def tangent(N: Floats) -> Floats:
        return (N - X @ _symmetric(X.T @ N)).reshape(-1, 1)

    def hessian(column: Floats) -> Floats:
        N = column.reshape(X.shape)
        return tangent(problem.multiply(N) @ problem.C - N @ multiplier)

    def precondition(column: Floats) -> Floats:
        return tangent(inverses[0] @ column.reshape(X.shape) @ inverses[1])

    downhill = -gradient.reshape(-1, 1)
    step = _truncated_cg(hessian, downhill, precondition)
    return (step if step.any() else precondition(downhill)).reshape(X.shape)


def _truncated_cg(multiply: Operator, b: Floats, precondition: Operator) -> Floats:
    """Conjugate gradients on each column, until it is solved or meets negative curvature."""
    x, residual, direction = np.zeros_like(b), b.copy(), precondition(b)
    energy = np.einsum("ij,ij->j", residual, direction)
    goal = 1e-4 * energy
    running = energy > 0
    for _ in range(_CG_STEPS):
        image = multiply(direction)
        curvature = np.einsum("ij,ij->j", direction, image)
        running &= (curvature > 0) & (energy > goal)
        if not running.any():
            break
        length = running * energy / np.where(running, curvature, 1)
        x += length * direction
        residual -= length * image
        preconditioned = precondition(residual)
        previous, energy = energy, np.einsum("ij,ij->j", residual, preconditioned)
        direction = preconditioned + running * energy / np.where(running, previous, 1) * direction
    return x


def _nearest_frame(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def _centered(vectors: Floats) -> Floats:
    return vectors - vectors.mean(axis=0)


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2

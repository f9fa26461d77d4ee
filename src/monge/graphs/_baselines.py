"""Laplace and Poisson learning."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._classifier import GraphClassifier, assign
from monge.graphs._graph import Graph
from monge.graphs._sizes import Sizes

SCORE_TOLERANCE = 1e-4  # of conjugate gradients, where the solution only ranks classes


class PlainClassifier(GraphClassifier):
    def __init__(
        self,
        *,
        affinity: str = "knn",
        n_neighbors: int = 10,
        class_sizes: Any = None,
        size_slack: float = 0,
    ) -> None:
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.class_sizes = class_sizes
        self.size_slack = size_slack


@saved("graphs.LaplaceClassifier")
class LaplaceClassifier(PlainClassifier):
    """Harmonic scores that equal the labels where they are given (Zhu, Ghahramani and Lafferty).

    With few labels the scores flatten and one class takes most nodes.

    Parameters
    ----------
    affinity, n_neighbors, class_sizes, size_slack : as in `ConductanceClassifier`

    Attributes
    ----------
    transduction_, label_distributions_ and the others : as in `ConductanceClassifier`
    """

    def _label(
        self, graph: Graph, given: Floats, sizes: Sizes | None
    ) -> tuple[Floats, Integers, Floats]:
        scores = harmonic_scores(graph, given)
        return scores, *assign(graph, scores, given, sizes)


@saved("graphs.PoissonClassifier")
class PoissonClassifier(PlainClassifier):
    """Scores with a source at each label (Calder, Cook, Thorpe and Slepčev, 2020).

    Parameters
    ----------
    affinity, n_neighbors, class_sizes, size_slack : as in `ConductanceClassifier`

    Attributes
    ----------
    transduction_, label_distributions_ and the others : as in `ConductanceClassifier`
    """

    def _label(
        self, graph: Graph, given: Floats, sizes: Sizes | None
    ) -> tuple[Floats, Integers, Floats]:
        scores = potentials(LaplacianSolver(graph), poisson_sources(graph, given))
        return scores, *assign(graph, scores, given, sizes)


def poisson_sources(graph: Graph, given: Floats) -> Floats:
    return graph.centered(given, given.sum(axis=1)) * given.any(axis=1, keepdims=True)


def potentials(solver: LaplacianSolver, sources: Floats) -> Floats:
    return solver.graph.centered(solver.solve(sources, SCORE_TOLERANCE), solver.graph.degrees)


def harmonic_scores(graph: Graph, given: Floats) -> Floats:
    scores, free = given.copy(), np.flatnonzero(~given.any(axis=1))
    if len(free):
        # Far from the labels the classes differ in late digits.
        solver = LaplacianSolver.held_at_zero(graph, free)
        scores[free] = solver.solve((graph.weights @ given)[free], 1e-8)
    return scores

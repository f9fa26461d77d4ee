"""Semi-supervised learning by p-conductances."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

from monge._base.checks import Floats, Integers, as_count, as_number
from monge._base.progress import track
from monge._base.saving import saved
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._baselines import SCORE_TOLERANCE
from monge.graphs._classifier import GraphClassifier, assign
from monge.graphs._distances import as_solver, solve_program
from monge.graphs._graph import Graph
from monge.graphs._programs.program import Program, as_order, root_of
from monge.graphs._sizes import Sizes

_MOST_HEAT_STEPS = 1e5


@saved("graphs.ConductanceClassifier")
class ConductanceClassifier(GraphClassifier):
    """Labels a graph from a few labels, some of which may be wrong or partial.

    Each class is scored by the potential that attains the p-conductance between its labels and
    those of the other classes (Robertson, Holtz, Wan, Mishne and Cloninger).

    Parameters
    ----------
    p : float from 1 to infinity
        2 is the quickest and usually the best. Near 1 the scores are flat, save around the labels.
    affinity : "knn" or "precomputed"
        Whether X holds features, for `neighbor_graph`, or is the graph.
    n_neighbors : int
    class_sizes : array in the order of `classes_`, or mapping from classes, optional
        Counts or shares over all nodes. Their proportions hold among the reachable ones.
    size_slack : int or float
        How far a class may be from its size: a number of nodes, or a share of that size.
    heat_time : float
        The labels first diffuse by exp(-heat_time L).
    n_rounds : int
        With `class_sizes`, how often the assignment is smoothed on the graph and made again.
    solver : "auto" or "semismooth", as in `conductance`
    tol : float
        The relative gap to which each conductance is solved, where that takes iterations.

    Attributes
    ----------
    classes_ : array of shape (k,)
    transduction_ : array of shape (n,)
        Each node's class, or -1 if its connected piece has no label. Given labels are kept.
    unreachable_ : array
        The nodes that got -1, by number or by name.
    label_distributions_ : array of shape (n, k)
        Confidence in each class, which ranks nodes but is no calibrated probability.
    scores_ : array of shape (n, k)
        The potentials: minus infinity for a class with no label in the node's piece, and NaN at
        unreachable nodes.
    graph_ : sparse array of shape (n, n)
    nodes_ : array of shape (n,)
        The nodes in the order of all these rows.
    """

    def __init__(
        self,
        p: float = 2,
        *,
        affinity: str = "knn",
        n_neighbors: int = 10,
        class_sizes: Any = None,
        size_slack: float = 0,
        heat_time: float = 0,
        n_rounds: int = 3,
        solver: str = "auto",
        tol: float = 1e-4,
    ) -> None:
        self.p = p
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.class_sizes = class_sizes
        self.size_slack = size_slack
        self.heat_time = heat_time
        self.n_rounds = n_rounds
        self.solver = solver
        self.tol = tol

    def _scores(self, graph: Graph, given: Floats) -> Floats:
        p, solver, tol = as_order(self.p), as_solver(self.solver), as_number(self.tol, "tol")
        as_count(self.n_rounds, "n_rounds", at_least=0)
        supplies = one_against_all(graph, given)
        if heat_time := as_number(self.heat_time, "heat_time", at_least=0):
            supplies = _diffused(graph, supplies, heat_time)
        scores = LaplacianSolver(graph).solve(supplies, min(tol, SCORE_TOLERANCE))
        if p != 2:
            contested = np.flatnonzero(graph.totals(np.abs(supplies)).any(axis=1))
            for nodes in graph.members(contested):
                piece = graph.part(nodes)
                scales = root_of(piece.edges.data, p)
                classes = np.flatnonzero(supplies[nodes].any(axis=0))
                for column in track(classes, description="Classes"):
                    own = supplies[nodes, column]
                    potential = solve_program(Program(piece, scales, own, p), tol, solver).potential
                    # Classes compare best on the scale of L⁺r, and not on that of φ · r = 1.
                    scores[nodes, column] = (
                        potential * (own @ scores[nodes, column]) / (own @ potential)
                    )
        return graph.centered(scores, graph.degrees)

    def _label(
        self, graph: Graph, given: Floats, sizes: Sizes | None
    ) -> tuple[Floats, Integers, Floats]:
        scores = self._scores(graph, given)
        return scores, *assign(graph, scores, given, sizes, self.n_rounds)


def one_against_all(graph: Graph, given: Floats) -> Floats:
    """On each piece, a class's labels less the mean of the other classes', all of total 1."""
    masses = graph.totals(given)
    labelled = np.flatnonzero(given.any(axis=1))
    masses = masses[graph.pieces[labelled]]
    present = masses > 0
    own = given[labelled] / np.where(present, masses, 1)
    rivals = present.sum(axis=1, keepdims=True) - 1
    others = (own.sum(axis=1, keepdims=True) - own) / np.maximum(rivals, 1)
    # Partial labels can make two classes' measures equal but for rounding.
    differs = np.abs(own - others) > 1e-12 * own
    supplies = np.zeros_like(given)
    supplies[labelled] = (own - others) * (present & (rivals > 0) & differs)
    return supplies


def _diffused(graph: Graph, supplies: Floats, time: float) -> Floats:
    if time * graph.degrees.max() > _MOST_HEAT_STEPS:
        raise ValueError(
            f"heat_time must be under {_MOST_HEAT_STEPS:g} over the largest degree, which makes "
            f"{_MOST_HEAT_STEPS / graph.degrees.max():.3g} here"
        )
    generator = graph.weights - sparse.diags_array(graph.degrees)
    return graph.centered(expm_multiply(time * generator, supplies))

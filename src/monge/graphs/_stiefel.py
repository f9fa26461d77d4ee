"""Laplace learning on a Stiefel manifold."""

from __future__ import annotations

import warnings
from itertools import islice
from typing import Any

import numpy as np

from monge import _core
from monge._base.checks import Floats, Integers, as_count, as_number
from monge._base.progress import track
from monge._base.saving import saved
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._algebra.subspace import descend
from monge.graphs._baselines import harmonic_scores
from monge.graphs._classifier import GraphClassifier, allowed_classes, assign
from monge.graphs._graph import Graph
from monge.graphs._sizes import Sizes
from monge.transport._errors import ConvergenceWarning

_MOST_CLASSES = 100


@saved("graphs.StiefelClassifier", "n_iter_")
class StiefelClassifier(GraphClassifier):
    """Labels a graph of well separated classes from a few trusted labels.

    It minimises tr(FᵀLF) among scores that equal the labels, have mean zero and satisfy
    FᵀF = (n / k) I, which keeps them from flattening (Holtz, Chen, Cloninger, Cheng and Mishne).
    No such scores exist once about half the nodes are labelled, or n / k of one class. Such a
    connected piece gets Laplace learning, which does well with many labels.

    Parameters
    ----------
    affinity, n_neighbors, class_sizes, size_slack : as in `ConductanceClassifier`
    refine : bool
        Whether to lower the cut between the classes by Kernighan-Lin swaps, which keep the sizes.
    max_iter : int
        Rounds of the sequential subspace method. 0 leaves the Procrustes start.
    tol : float
        The relative gradient at which they stop. A miss gives a `ConvergenceWarning`.

    Attributes
    ----------
    n_iter_ : int
        The most rounds that a piece took, counting its start.

    The others are those of `ConductanceClassifier`.
    """

    def __init__(
        self,
        *,
        affinity: str = "knn",
        n_neighbors: int = 10,
        class_sizes: Any = None,
        size_slack: float = 0,
        refine: bool = True,
        max_iter: int = 100,
        tol: float = 1e-4,
    ) -> None:
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.class_sizes = class_sizes
        self.size_slack = size_slack
        self.refine = refine
        self.max_iter = max_iter
        self.tol = tol

    def _scores(self, graph: Graph, given: Floats) -> Floats:
        as_number(self.tol, "tol")
        as_count(self.max_iter, "max_iter", at_least=0)
        if given.shape[1] > _MOST_CLASSES:
            raise ValueError(f"y has {given.shape[1]} classes, and the limit is {_MOST_CLASSES}")
        if ((given > 0) & (given < 1)).any():
            raise ValueError("y has partial labels, for which use ConductanceClassifier")
        present = graph.totals(given) > 0
        scores = present[graph.pieces].astype(np.float64)
        self.n_iter_: int = 1
        for nodes in graph.members(np.flatnonzero(present.sum(axis=1) > 1)):
            block = np.ix_(nodes, present[graph.pieces[nodes[0]]])
            scores[block] = self._piece_scores(graph.part(nodes), given[block])
        return scores

    def _piece_scores(self, graph: Graph, given: Floats) -> Floats:
        (n, k), counts = given.shape, given.sum(axis=0)
        free = np.flatnonzero(~given.any(axis=1))
        means = -counts / max(len(free), 1)
        moments = np.diag(n / k - counts) + np.outer(counts, means)
        values, axes = np.linalg.eigh(moments)
        if len(free) <= k or values[0] <= 1e-6 * n / k:
            return harmonic_scores(graph, given)
        root = axes * np.sqrt(values) @ axes.T
        solver = LaplacianSolver.held_at_zero(graph, free)
        pull = (graph.weights @ given)[free] - np.outer(solver.multiply(np.ones(len(free))), means)
        frames = descend(solver, (pull - pull.mean(axis=0)) @ root, moments)
        scores = given.copy()
        rounds = track(islice(frames, self.max_iter + 1), description="Subspace rounds")
        for count, (frame, residual) in enumerate(rounds, 1):
            scores[free] = frame @ root + means
            self.n_iter_ = max(self.n_iter_, count)
            if residual <= self.tol:
                return scores
        if self.max_iter:
            warnings.warn(
                f"the subspace method stopped after {self.max_iter} rounds with a relative "
                f"gradient of {residual:.2g}, and tol is {self.tol:.2g}; raise max_iter",
                ConvergenceWarning,
                stacklevel=4,
            )
        return scores

    def _label(
        self, graph: Graph, given: Floats, sizes: Sizes | None
    ) -> tuple[Floats, Integers, Floats]:
        scores = self._scores(graph, given)
        labels, shifted = assign(graph, scores, given, sizes)
        if self.refine:
            allowed = allowed_classes(graph, given)
            labels = _core.kernighan_lin(*graph.native(), labels.astype(np.int32), allowed)
        return scores, labels, shifted

"""The classifier that chooses its method from the given labels."""

from __future__ import annotations

import numpy as np

from monge._base.checks import Flags, Floats, Integers
from monge._base.progress import track
from monge._base.saving import saved
from monge.graphs._baselines import PlainClassifier, harmonic_scores, poisson_sources, potentials
from monge.graphs._classifier import assign
from monge.graphs._conductance import one_against_all
from monge.graphs._graph import Graph
from monge.graphs._laplacian import LaplacianSolver
from monge.graphs._sizes import Sizes

_FOLDS = 5
_FEWEST_VALIDATED, _ENOUGH_VALIDATED = 30, 2000
# In standard errors: how far a method must beat the blend on held-out labels to replace it.
_CLEAR_LEAD = 1.5
_SMOOTHING_STEPS, _SIZED_ROUNDS = 4, 3


@saved("graphs.AutoClassifier", "method_ validation_")
class AutoClassifier(PlainClassifier):
    """Labels a graph well at any share of labelled nodes, with nothing to tune.

    It blends the scores of conductance, Poisson and Laplace learning, and lets neighbours vote on
    the result. One of the three replaces the blend if it is clearly better on held-out labels.

    Parameters
    ----------
    affinity, n_neighbors, class_sizes, size_slack : as in `ConductanceClassifier`

    Attributes
    ----------
    method_ : "blend", "conductance", "poisson" or "laplace"
    validation_ : dict
        Each method's accuracy on held-out labels. It is empty if there are too few of those.

    The others are those of `ConductanceClassifier`.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.3], [5.0], [5.1], [5.3]]
    >>> AutoClassifier(n_neighbors=2).fit(X, [0, -1, -1, 1, -1, -1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def _label(
        self, graph: Graph, given: Floats, sizes: Sizes | None
    ) -> tuple[Floats, Integers, Floats]:
        solver = LaplacianSolver(graph)
        hits = _validate(solver, given, sizes)
        self.validation_ = {name: float(one.mean()) for name, one in hits.items()}
        self.method_ = _choose(hits)
        scores = _candidates(solver, given)[self.method_]
        return scores, *_decide(self.method_, graph, scores, given, sizes)


def _candidates(solver: LaplacianSolver, given: Floats) -> dict[str, Floats]:
    graph = solver.graph
    conductance = potentials(solver, one_against_all(graph, given))
    poisson = potentials(solver, poisson_sources(graph, given))
    laplace = harmonic_scores(graph, given)
    # With few labels Laplace's scores are nearly constant, and only their ripples tell.
    ripples = graph.centered(laplace, graph.degrees)
    balanced = ripples / np.sqrt(np.maximum(laplace - ripples, 1e-12))
    free = given.sum(axis=1) == 0

    def scaled(scores: Floats) -> Floats:
        size = graph.totals(np.abs(scores).mean(axis=1) * free) / graph.totals(free).clip(1)
        return scores / np.where(size > 0, size, 1)[graph.pieces, None]

    blend = (scaled(conductance) + scaled(poisson)) / 4 + scaled(balanced) / 2
    return {"blend": blend, "conductance": conductance, "poisson": poisson, "laplace": laplace}


def _decide(
    method: str, graph: Graph, scores: Floats, given: Floats, sizes: Sizes | None
) -> tuple[Integers, Floats]:
    rounds = 0 if method == "laplace" else _SIZED_ROUNDS
    labels, shifted = assign(graph, scores, given, sizes, rounds)
    if method != "blend" or sizes is not None:
        return labels, shifted
    votes, labelled = np.eye(given.shape[1])[labels], given.any(axis=1)
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)[:, None]
    for _ in range(_SMOOTHING_STEPS):
        votes[labelled] = given[labelled]
        votes = (votes + graph.weights @ votes / degrees) / 2
    # A trace of the scores gives an order to nodes whose votes are unanimous.
    return assign(graph, votes + np.arcsinh(scores) / 20, given, None)


def _validate(solver: LaplacianSolver, given: Floats, sizes: Sizes | None) -> dict[str, Flags]:
    """For each method, which held-out labels it gets right."""
    graph = solver.graph
    hits: dict[str, list[Flags]] = {}
    for held_out in track(_folds(graph, given), description="Choosing a method"):
        rest = given.copy()
        rest[held_out] = 0
        for name, scores in _candidates(solver, rest).items():
            labels = _decide(name, graph, scores, rest, sizes)[0]
            hits.setdefault(name, []).append(given[held_out, labels[held_out]] > 0)
    return {name: np.concatenate(parts) for name, parts in hits.items()}


def _folds(graph: Graph, given: Floats) -> list[Integers]:
    """Nodes to hold out, such that each piece keeps a label of each of its classes."""
    nodes, classes = np.nonzero(given == 1)
    cells = graph.pieces[nodes].astype(np.int64) * given.shape[1] + classes
    _, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    order = np.lexsort([np.random.default_rng(0).random(len(nodes)), cells])
    nodes = nodes[order][counts[cells[order]] > 1]
    if len(nodes) < _FEWEST_VALIDATED:
        return []
    wanted = min(_FOLDS, -(-_FOLDS * _ENOUGH_VALIDATED // len(nodes)))
    return [nodes[fold::_FOLDS] for fold in range(wanted)]


def _choose(hits: dict[str, Flags]) -> str:
    clear = [
        name
        for name, own in hits.items()
        if own.sum() - hits["blend"].sum() > _CLEAR_LEAD * np.sqrt(np.sum(own != hits["blend"]) + 2)
    ]
    return max(clear, key=lambda name: hits[name].sum(), default="blend")

"""The classifier that chooses its method from the given labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import Flags, Floats, Integers
from monge._base.progress import track
from monge._base.saving import added, saved
from monge.graphs._algebra.laplacian import LaplacianSolver
from monge.graphs._baselines import PlainClassifier, harmonic_scores, poisson_sources, potentials
from monge.graphs._blend import (
    ON_FEATURES,
    ON_NETWORKS,
    NewRows,
    blended,
    fit_weights,
    gather_evidence,
)
from monge.graphs._classifier import allowed_classes, assign
from monge.graphs._conductance import one_against_all
from monge.graphs._graph import Graph
from monge.graphs._linear import Regression
from monge.graphs._sizes import Sizes

_FOLDS = 5
_ENOUGH_VALIDATED = 2000
# In standard errors: how far a method must beat the blend on held-out labels to replace it.
_CLEAR_LEAD = 1.5
_SIZED_ROUNDS = {"blend": 3, "conductance": 3, "poisson": 3, "laplace": 0}


@saved("graphs.AutoClassifier", "method_ validation_ _new_rows", upgrades=[added(new_rows=None)])
class AutoClassifier(PlainClassifier):
    """Labels a graph well at any share of labelled nodes, with nothing to tune.

    It blends the scores of conductance, Poisson and Laplace learning, and lets neighbours vote on
    the result. Given features and not a graph, it also consults a logistic regression on them,
    as `predict` does for new rows.
    Held-out labels say how far to trust the votes, the regression, and how common each class is.
    One of the three methods replaces the blend if it is clearly better on those labels.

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
        hits, weights = _validate(solver, given, sizes)
        self.validation_ = {name: float(one.mean()) for name, one in hits.items()}
        self.method_ = _choose(hits)
        candidates = _candidates(solver, given)
        scores = candidates[self.method_]
        labels, shifted = assign(graph, scores, given, sizes, _SIZED_ROUNDS[self.method_])
        self._new_rows: NewRows | None = None
        if self.method_ == "blend" and _weighs_evidence(graph, sizes):
            linear = _regression(graph, given)
            evidence = gather_evidence(graph, given, scores, labels, candidates["laplace"], linear)
            labels, shifted = assign(graph, evidence @ weights, given, sizes)
            if linear is not None:
                self._new_rows = NewRows.of(shifted, graph.points, linear, float(weights[-1]))
        return scores, labels, shifted

    def _votes(self, X: Any) -> Floats:
        if self._new_rows is None:
            return super()._votes(X)
        votes = np.zeros_like(self.label_distributions_)
        votes[self.label_distributions_.any(axis=1)] = self._new_rows.votes
        return self._from_neighbors(votes, X) * self._new_rows.factors(X)


def _regression(graph: Graph, given: Floats) -> Regression | None:
    return None if graph.points is None else Regression.fit(graph.points, given)


def _weighs_evidence(graph: Graph, sizes: Sizes | None) -> bool:
    """On a network, known sizes tell all that the evidence would add to the blend."""
    return sizes is None or graph.points is not None


def _candidates(solver: LaplacianSolver, given: Floats) -> dict[str, Floats]:
    graph = solver.graph
    single = {
        "conductance": potentials(solver, one_against_all(graph, given)),
        "poisson": potentials(solver, poisson_sources(graph, given)),
        "laplace": harmonic_scores(graph, given),
    }
    return {"blend": blended(graph, given, **single), **single}


def _validate(
    solver: LaplacianSolver, given: Floats, sizes: Sizes | None
) -> tuple[dict[str, Flags], Floats]:
    """For each method, which held-out labels it gets right; and the blend's weights."""
    graph = solver.graph
    trust = ON_NETWORKS if graph.points is None else ON_FEATURES
    if not (folds := _folds(graph, given, trust.fewest_held_out)):
        return {}, np.array(trust.unchecked)
    guesses: dict[str, list[Integers]] = {}
    gathered, in_full = [], []
    for held_out in track(folds, description="Choosing a method"):
        rest = given.copy()
        rest[held_out] = 0
        candidates, labels = _candidates(solver, rest), {}
        for name, scores in candidates.items():
            labels[name] = assign(graph, scores, rest, sizes, _SIZED_ROUNDS[name])[0]
            guesses.setdefault(name, []).append(labels[name][held_out])
        if _weighs_evidence(graph, sizes):
            found = gather_evidence(
                graph,
                rest,
                candidates["blend"],
                labels["blend"],
                candidates["laplace"],
                _regression(graph, rest),
            )
            gathered.append((found[held_out], allowed_classes(graph, rest)[held_out]))
            if sizes is not None:  # to meet them takes the evidence on every node
                in_full.append((found, rest, held_out))
    classes, weights = given[np.concatenate(folds)].argmax(axis=1), np.array(trust.unchecked)
    if gathered:
        evidence, allowed = map(np.concatenate, zip(*gathered, strict=True))
        weights = fit_weights(evidence, allowed, classes, trust)
        guesses["blend"] = [np.where(allowed, evidence @ weights, -np.inf).argmax(axis=1)]
    if in_full:
        guesses["blend"] = [
            assign(graph, found @ weights, rest, sizes)[0][nodes] for found, rest, nodes in in_full
        ]
    return {name: np.concatenate(parts) == classes for name, parts in guesses.items()}, weights


def _folds(graph: Graph, given: Floats, fewest: int) -> list[Integers]:
    """Nodes to hold out, such that each piece keeps a label of each of its classes."""
    nodes, classes = np.nonzero(given == 1)
    cells = graph.pieces[nodes].astype(np.int64) * given.shape[1] + classes
    _, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    order = np.lexsort([np.random.default_rng(0).random(len(nodes)), cells])
    nodes = nodes[order][counts[cells[order]] > 1]
    if len(nodes) < fewest:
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

"""How `AutoClassifier` joins the scores of its methods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from monge._base.checks import Flags, Floats, Integers
from monge._base.saving import saved
from monge.graphs._graph import Graph
from monge.graphs._linear import Regression

_LEAST_WEIGHT = 0.01
_LEAST_CHANCE = 0.02
_SMOOTHING_STEPS = 4


@dataclass(frozen=True)
class Trust:
    """The weights of the kinds of evidence.

    `fewest_held_out` labels or more move them from `usual`, by about `spreads` at most. With fewer
    they are `unchecked`.
    """

    usual: tuple[float, ...]
    spreads: tuple[float, ...]
    unchecked: tuple[float, ...]
    fewest_held_out: int


# Among few labels, Laplace's scores favour the class of the best connected ones. In a network that
# is luck. Among nearest neighbours it tends to be the class that lies where most rows do.
ON_NETWORKS = Trust((1.5, 1.0), (1.5, 0.5), (1.0, 0.0), 30)
ON_FEATURES = Trust((0.7, 1.0, 0.3), (1.0, 0.5, 0.5), (1.0, 0.5, 0.2), 10)


def blended(
    graph: Graph, given: Floats, conductance: Floats, poisson: Floats, laplace: Floats
) -> Floats:
    """Scores that favour no class for being common."""
    # With few labels Laplace's scores are nearly constant, and only their ripples tell.
    ripples = graph.centered(laplace, graph.degrees)
    balanced = ripples / np.sqrt(np.maximum(laplace - ripples, 1e-12))
    free = given.sum(axis=1) == 0

    def scaled(scores: Floats) -> Floats:
        size = graph.totals(np.abs(scores).mean(axis=1) * free) / graph.totals(free).clip(1)
        return scores / np.where(size > 0, size, 1)[graph.pieces, None]

    return (scaled(conductance) + scaled(poisson)) / 4 + scaled(balanced) / 2


def gather_evidence(
    graph: Graph,
    given: Floats,
    blend: Floats,
    guesses: Integers,
    laplace: Floats,
    regression: Regression | None,
) -> Floats:
    """Of shape (n, k, kinds): the neighbours' votes on the blend's guesses, then logs of chances.

    The votes find the borders of classes. Laplace's scores know which classes are common, which
    counts for more the less the graph says about them. If the nodes have features, a linear model
    finds the directions that matter, which distances drown in all the others.
    """
    votes = np.eye(given.shape[1])[guesses]
    labelled = given.any(axis=1)
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)[:, None]
    for _ in range(_SMOOTHING_STEPS):
        votes[labelled] = given[labelled]
        votes = (votes + graph.weights @ votes / degrees) / 2
    chances = [laplace.clip(0)]
    if regression is not None:
        chances.append(regression.chances(graph.points))
    # A trace of the scores gives an order to nodes whose votes are unanimous.
    return np.dstack([votes + np.arcsinh(blend) / 20, *np.log(np.add(chances, _LEAST_CHANCE))])


@saved("graphs.NewRows")
@dataclass(frozen=True, eq=False)
class NewRows:
    """A new row takes its neighbours' `votes`, times what the regression says of the row itself."""

    votes: Floats
    regression: Regression
    weight: float

    @classmethod
    def of(cls, scores: Floats, points: Any, regression: Regression, weight: float) -> Self:
        linear = weight * np.log(regression.chances(points) + _LEAST_CHANCE)
        return cls(softmax(scores - linear, axis=1), regression, weight)

    def factors(self, points: Any) -> Floats:
        return (self.regression.chances(points) + _LEAST_CHANCE) ** self.weight


def fit_weights(evidence: Floats, allowed: Flags, classes: Integers, trust: Trust) -> Floats:
    """The most probable weights, if a softmax of the weighted evidence gave these classes."""
    rows, usual, spreads = np.arange(len(classes)), np.array(trust.usual), np.array(trust.spreads)

    def objective(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.where(allowed, evidence @ weights, -np.inf), axis=1)
        surprise = (weights - usual) / spreads
        slope = np.tensordot(np.exp(logs), evidence) - evidence[rows, classes].sum(axis=0)
        return surprise @ surprise / 2 - logs[rows, classes].sum(), slope + surprise / spreads

    bounds = [(_LEAST_WEIGHT, None)] * len(usual)
    return np.asarray(minimize(objective, usual, jac=True, bounds=bounds).x)

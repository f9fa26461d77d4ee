"""What the graph classifiers share: their input, connected pieces, class sizes and new points."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from monge._base.checks import Flags, Floats, Integers, check_choice
from monge._base.saving import inherited_state
from monge.graphs._graph import Graph, as_graph
from monge.graphs._labels import as_labels, decoded
from monge.graphs._neighbors import Neighborhoods
from monge.graphs._sizes import Sizes, assign_in_rounds, between_classes


@inherited_state(
    "graph_ nodes_ classes_ scores_ label_distributions_ transduction_ unreachable_ _neighborhoods"
)
class GraphClassifier(ClassifierMixin, BaseEstimator, ABC):
    affinity: str
    n_neighbors: int
    class_sizes: Any
    size_slack: float

    def fit(self, X: Any, y: Any) -> Self:
        """Label every node that a label can reach.

        Parameters
        ----------
        X : features of shape (n, d), or with `affinity="precomputed"` the graph
        y : array of shape (n,), or a mapping from nodes to labels
            -1, None and NaN mean no label. A set lists the candidates of a partial label.
        """
        whole = self._build_graph(X)
        labels = as_labels(whole, y)
        given = labels.weights(len(whole))
        present = (whole.totals(given) > 0)[whole.pieces]
        reached = np.flatnonzero(present.any(axis=1))
        graph, given, present = whole.part(reached), given[reached], present[reached]
        if whole.points is not None and graph is not whole:
            graph = Graph(graph.weights, points=whole.points[reached])
        sizes = None
        if self.class_sizes is not None:
            sizes = Sizes.checked(self.class_sizes, self.size_slack, labels.classes, len(graph))

        scores, codes, shifted = self._label(graph, given, sizes)
        if sizes is not None:
            shifted = between_classes(shifted, codes)
        if sizes is not None and (missed := sizes.missed(codes)):
            warnings.warn(
                f"class_sizes is missed by {missed} nodes, because a labelled node keeps its label "
                "and a connected piece takes only the classes that are labelled in it",
                stacklevel=2,
            )

        def spread(values: NDArray[Any], elsewhere: float) -> NDArray[Any]:
            full = np.full((len(whole), *values.shape[1:]), elsewhere, values.dtype)
            full[reached] = values
            return full

        all_codes = spread(codes, -1)
        self.graph_, self.nodes_, self.classes_ = whole.weights, whole.nodes(), labels.classes
        self.scores_ = spread(np.where(present, scores, -np.inf), np.nan)
        self.label_distributions_ = spread(_distributions(shifted, codes), 0)
        self.transduction_ = decoded(labels.classes, all_codes)
        self.unreachable_ = self.nodes_[all_codes < 0]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of `label_distributions_` over each new point's neighbours.

        With `affinity="precomputed"`, X holds the affinities of the new nodes to the fitted ones.
        A row is zero where no label reaches.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        votes = self._votes(X)
        totals = votes.sum(axis=1, keepdims=True)
        return votes / np.where(totals > 0, totals, 1)

    def predict(self, X: Any) -> NDArray[Any]:
        """The classes of new points, or -1 where no label reaches."""
        votes = self.predict_proba(X)
        return decoded(self.classes_, np.where(votes.any(axis=1), votes.argmax(axis=1), -1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity == "precomputed"
        return tags

    @abstractmethod
    def _label(
        self, graph: Graph, given: Floats, sizes: Sizes | None
    ) -> tuple[Floats, Integers, Floats]:
        """On a graph whose every piece has a label: finite scores, and what `assign` returns."""

    def _votes(self, X: Any) -> Floats:
        return self._from_neighbors(self.label_distributions_, X)

    def _from_neighbors(self, values: Floats, X: Any) -> Floats:
        if self._neighborhoods is not None:
            return self._neighborhoods.average(values, X)
        check_non_negative(X, "predict")
        return np.asarray(X @ values)

    def _build_graph(self, X: Any) -> Graph:
        self._neighborhoods: Neighborhoods | None = None
        check_choice(self.affinity, "affinity", ("knn", "precomputed"))
        if self.affinity == "precomputed":
            graph = as_graph(X, "X")
            validate_data(self, graph.weights, skip_check_array=True)
            return graph
        if hasattr(X, "is_directed"):
            raise TypeError("X is a graph, so give affinity='precomputed'")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        self._neighborhoods, weights = Neighborhoods.build(X, self.n_neighbors)
        return Graph(weights, points=X)


def allowed_classes(graph: Graph, given: Floats) -> Flags:
    """A labelled node's own classes, and for the others those that are labelled in their piece."""
    present = (graph.totals(given) > 0)[graph.pieces]
    return np.where(given.any(axis=1, keepdims=True), given > 0, present)


def assign(
    graph: Graph, scores: Floats, given: Floats, sizes: Sizes | None, rounds: int = 0
) -> tuple[Integers, Floats]:
    """The labels, and the scores that they maximise, with minus infinity where not allowed."""
    allowed = allowed_classes(graph, given)
    if sizes is not None:
        return assign_in_rounds(graph, scores, allowed, sizes, rounds)
    scores = np.where(allowed, scores, -np.inf)
    return scores.argmax(axis=1), scores


def _distributions(scores: Floats, labels: Integers) -> Floats:
    """A softmax in which the median node's class has 9 times the odds of its runner-up."""
    rows = np.arange(len(labels))
    behind = np.minimum(scores - scores[rows, labels][:, None], 0)
    behind[rows, labels] = -np.inf
    leads = -behind.max(axis=1)
    leads = leads[np.isfinite(leads) & (leads > 0)]
    behind *= np.log(9) / (np.median(leads) if len(leads) else 1)
    behind[rows, labels] = 1e-9  # it also wins a tie
    return softmax(behind, axis=1)

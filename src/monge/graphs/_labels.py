"""A user's labels as a matrix of weights, whatever their values."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from monge._base.checks import Floats, Integers
from monge._base.machine import require_memory
from monge.graphs._graph import Graph

_MOST_CLASSES = 1000
_BYTES_PER_SCORE = 100


@dataclass(frozen=True, eq=False)
class Labels:
    """Each pair of a node and a class that it has or may have."""

    classes: NDArray[Any]
    nodes: Integers
    codes: Integers

    def weights(self, n: int) -> Floats:
        """A row of total 1 for each labelled node, spread evenly over its candidates."""
        k = len(self.classes)
        if not k:
            raise ValueError("y has no labels: every node is marked as unlabelled")
        if k > _MOST_CLASSES:
            raise ValueError(f"y has {k:,} classes, and the limit is {_MOST_CLASSES:,}")
        require_memory(
            float(_BYTES_PER_SCORE) * n * k, f"scoring {n:,} nodes in {k} classes", "merge classes"
        )
        weights = np.zeros((n, k))
        weights[self.nodes, self.codes] = 1 / np.bincount(self.nodes)[self.nodes]
        return weights


def as_labels(graph: Graph, y: Any) -> Labels:
    """-1, None, NaN and empty text mean no label. A set holds the candidates of a partial one."""
    if isinstance(y, Mapping):
        given, y = y, np.full(len(graph), None)
        for node, label in given.items():
            y[graph.position(node, "y")] = label
    elif isinstance(y, list | tuple) and any(isinstance(item, Set | str) for item in y):
        y = np.fromiter(y, object)
    elif hasattr(y, "isna") and np.asarray(y.isna()).any():  # pandas has gaps of its own
        y = np.where(y.isna(), np.array(None), np.asarray(y.astype(object)))
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != len(graph):
        raise ValueError(f"y has {len(y)} entries, but the graph has {len(graph)} nodes")
    if y.dtype.kind in "OUS":
        nodes, values = _listed_labels(y)
    else:
        nodes = np.flatnonzero((y == y) & (y.astype(np.float64) != -1))
        values = y[nodes]
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise ValueError("y contains infinity")
        check_classification_targets(values)
    classes, codes = np.unique(values, return_inverse=True)
    return Labels(classes, nodes, codes)


def decoded(classes: NDArray[Any], codes: Integers) -> NDArray[Any]:
    """The classes at these codes, and -1 where the code is."""
    if codes.min(initial=0) >= 0:
        return classes[codes]
    kind = {"i": classes.dtype, "f": classes.dtype, "u": np.dtype(np.int64)}
    labels = classes.astype(kind.get(classes.dtype.kind, object))[codes]
    labels[codes < 0] = -1
    return labels


def _listed_labels(y: NDArray[Any]) -> tuple[Integers, NDArray[Any]]:
    # In an array of text, NumPy has turned -1 into "-1".
    pairs = [
        (node, label)
        for node, entry in enumerate(y.tolist())
        for label in (entry if isinstance(entry, Set) else [entry])
        if label == label and label not in (None, -1, "-1", "")
    ]
    labels = [label for _, label in pairs]
    if not all(map(np.isscalar, labels)):
        raise TypeError("each entry of y must be a number, a text, or a set of candidates")
    texts = {isinstance(label, str) for label in labels}
    if len(texts) > 1:
        raise TypeError("y mixes text and numbers; of numbers, only -1 may stand among text")
    nodes = np.array([node for node, _ in pairs], dtype=int)
    return nodes, np.array(labels, dtype=y.dtype if texts == {True} else None)

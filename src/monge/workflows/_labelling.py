"""What `monge label` computes: from a graph and a few labels to a label for every node."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from monge import graphs
from monge._base.checks import check_choice
from monge.io._errors import fault, listed, quoted
from monge.io.tables._graphs.tables import read_class_sizes
from monge.io.tables._table import Spellings
from monge.workflows._networks import Files, read_network

_METHODS = {
    "auto": graphs.AutoClassifier,
    "conductance": graphs.ConductanceClassifier,
    "stiefel": graphs.StiefelClassifier,
    "poisson": graphs.PoissonClassifier,
    "laplace": graphs.LaplaceClassifier,
}
# The classifiers take "-1" for no label. No cell of a table ends in a space.
_MINUS_ONE = "-1 "


@dataclass(frozen=True)
class Request:
    files: Files
    method: str
    settings: dict[str, float]  # for the classifier
    sizes: str | None
    n_suggested: int


def label_graph(request: Request) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A row for each node, and a summary."""
    classifier = _classifier(request)
    network = read_network(request.files)
    positions = {name: position for position, name in enumerate(network.nodes)}
    given = _given_labels(network.labels, positions, request.files)
    n, measured = len(positions), network.measured
    if has_edges := sparse.issparse(measured):
        measured.resize((n, n))
        classifier.set_params(affinity="precomputed")
    if request.sizes is not None:
        classes = set().union(*given.values())
        classifier.set_params(
            class_sizes=_class_sizes(request.sizes, classes, request.files.encoding)
        )
    if request.n_suggested > n - len(given):
        raise ValueError(f"`suggest` is over the {n - len(given)} nodes that have no label")
    with warnings.catch_warnings():
        # Files usually list each edge one way, so the summary says this and no warning does.
        warnings.filterwarnings("ignore", "X was made symmetric")
        classifier.fit(measured, given)

    reached = np.isin(np.arange(n), classifier.unreachable_, invert=True)
    status = np.where(reached, "predicted", "unreachable").astype(object)
    status[list(given)] = ["given" if len(labels) == 1 else "chosen" for labels in given.values()]
    table = pd.DataFrame(
        {
            "node": list(positions),
            "label": np.where(reached, classifier.transduction_, ""),
            "confidence": np.where(reached, classifier.label_distributions_.max(axis=1), np.nan),
            "status": status,
        }
    ).round(4)
    table["label"] = table["label"].replace(_MINUS_ONE, "-1")
    suggested = []
    if request.n_suggested:
        suggested = graphs.suggest_labels(classifier.graph_, given, request.n_suggested).tolist()
        table["suggested"] = pd.Series(range(1, len(suggested) + 1), suggested, dtype="Int64")
    return table, {
        "method": getattr(classifier, "method_", request.method),
        "validation": getattr(classifier, "validation_", {}),
        "features": network.features,
        "nodes": n,
        "edges": classifier.graph_.nnz // 2,
        "one_way_edges": int(classifier.graph_.nnz - _directed_count(measured)) if has_edges else 0,
        "labelled": len(given),
        "unreachable": len(classifier.unreachable_),
        "classes": dict(sorted(Counter(table["label"][reached]).items())),
        "suggested": list(table["node"].iloc[suggested]),
    }


def _classifier(request: Request) -> Any:
    check_choice(request.method, "`method`", _METHODS)
    classifier = _METHODS[request.method]()
    for name in request.settings.keys() - classifier.get_params().keys():
        raise ValueError(f"`{name}` needs `method='conductance'`")
    if "size_slack" in request.settings and request.sizes is None:
        raise ValueError("`slack` needs `sizes`")
    return classifier.set_params(**request.settings)


def _given_labels(
    rows: list[tuple[str, str]], positions: dict[str, int], files: Files
) -> dict[int, set[str]]:
    """The candidates of each labelled node. Nodes that no edge names are added to `positions`."""
    source = files.labels or files.edges
    n_linked, spellings = len(positions), Spellings(positions)
    given: dict[int, set[str]] = {}
    for name, label in rows:
        position = positions.setdefault(spellings.of(name), len(positions))
        if label:
            given.setdefault(position, set()).add(_MINUS_ONE if label == "-1" else label)
    if not given:
        raise fault(source, "no row has a label")
    if min(given) >= n_linked:
        example = quoted(list(positions)[min(given)])
        raise fault(source, f"no labelled node, such as {example}, is in {files.edges}")
    names = list(positions)
    if alone := [names[position] for position in given if position >= n_linked]:
        warnings.warn(f"labelled nodes with no edge: {listed(alone, 5)}", stacklevel=2)
    if several := [names[position] for position, labels in given.items() if len(labels) > 1]:
        warnings.warn(f"nodes that get one of several labels: {listed(several, 5)}", stacklevel=2)
    if alike := Spellings(sorted(set().union(*given.values()))).alike:
        warnings.warn(f"these are taken as different classes: {listed(alike, 6)}", stacklevel=2)
    return given


def _class_sizes(text: str, classes: set[str], encoding: str | None) -> dict[str, float]:
    rows: Sequence[tuple[str, float]]
    if "=" not in text or Path(text[:255]).is_file():
        rows = read_class_sizes(Path(text), encoding=encoding)
    else:
        try:
            pairs = [part.rpartition("=") for part in text.split(",")]
            rows = [(name.strip(), float(size)) for name, _, size in pairs]
        except ValueError:
            raise ValueError("`sizes` must be a table, or pairs such as a=120,b=300") from None
    spellings = Spellings(classes)
    sizes = {spellings.of(name): size for name, size in rows}
    if len(sizes) < len(rows) or sizes.keys() != classes:
        raise ValueError(
            f"`sizes` must name each of the labelled classes {listed(sorted(classes))} once, "
            f"but names {listed(name for name, _ in rows)}"
        )
    return sizes


def _directed_count(edges: sparse.coo_array) -> int:
    rows = edges.tocsr()
    return int(rows.count_nonzero() - np.count_nonzero(rows.diagonal()))

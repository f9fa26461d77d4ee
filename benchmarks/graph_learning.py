"""Learning from few labels on graphs, beside GraphLearning.

    MONGE_DATA=... python benchmarks/graph_learning.py [CASE ...]

Accuracy is the mean over 20 draws of the labels (5 on MNIST), on the largest connected piece.
"""

from functools import partial

import graphlearning
import numpy as np
from _graph_data import accuracy, citations, class_sizes, draw, mnist
from _harness import best_time, duration, factor, print_header, print_row, run_alone, run_cases
from sklearn.datasets import load_digits

from monge import graphs

COLUMNS = {"1": (1, None), "3": (3, None), "5": (5, None), "5, 40% wrong": (5, "wrong")}


def own(kind, sized, graph, truth, y, **settings):
    sizes = class_sizes(truth) if sized else None
    return kind(affinity="precomputed", class_sizes=sizes, **settings).fit(graph, y).transduction_


def peer(name, graph, truth, y):
    """A new model for each fit, since the peer's remember their class weights."""
    sizes = class_sizes(truth)
    priors = [sizes / sizes.sum()] if name == "poisson_mbo" else []
    known = np.flatnonzero(y >= 0)
    return getattr(graphlearning.ssl, name)(graph, *priors).fit_predict(known, y[known])


METHODS = {
    "Conductance, sizes": partial(own, graphs.ConductanceClassifier, True),
    "Conductance": partial(own, graphs.ConductanceClassifier, False),
    "Stiefel, sizes": partial(own, graphs.StiefelClassifier, True),
    "Stiefel": partial(own, graphs.StiefelClassifier, False),
    "Laplace": partial(own, graphs.LaplaceClassifier, False),
    "GraphLearning's Laplace": partial(peer, "laplace"),
    "GraphLearning's Poisson": partial(peer, "poisson"),
    "GraphLearning's Poisson MBO, sizes": partial(peer, "poisson_mbo"),
}
DEFAULT, UNSIZED, STIEFEL, PLAIN_STIEFEL, LAPLACE, PEER_LAPLACE, POISSON, MBO = METHODS


def mean_accuracy(method, graph, truth, count, spoil=None, draws=20):
    ys = (draw(truth, count, seed, spoil) for seed in range(draws))
    return f"{np.mean([accuracy(method(graph, truth, y), truth, y) for y in ys]):.1f}"


def citation_table(name):
    data = citations(name)
    print_header(name, *COLUMNS, "5, partial")
    for title in (DEFAULT, UNSIZED, STIEFEL, PLAIN_STIEFEL, PEER_LAPLACE, POISSON, MBO):
        draws = 3 if title == MBO else 20  # it takes seconds a fit
        cells = [mean_accuracy(METHODS[title], *data, *c, draws) for c in COLUMNS.values()]
        takes_partial = title in (DEFAULT, UNSIZED)
        last = mean_accuracy(METHODS[title], *data, 5, "partial") if takes_partial else ""
        print_row(title + ("" if draws == 20 else f" ({draws} draws)"), *cells, last)


def mnist_table():
    data = mnist()
    print_header("mnist", 1, 5)
    for title in (DEFAULT, UNSIZED, POISSON):
        print_row(title, *(mean_accuracy(METHODS[title], *data, n, draws=5) for n in (1, 5)))


def options():
    data = citations("cora")
    print_header("cora, 5 labels, 5 draws", "No sizes", "Sizes", "Sizes, 40% wrong")
    for setting in ({"p": 1}, {"p": 1.5}, {"p": 2}, {"p": 5}, {"p": np.inf}, {"heat_time": 1}):
        cells = [
            mean_accuracy(partial(METHODS[title], **setting), *data, 5, spoil, draws=5)
            for title, spoil in ((UNSIZED, None), (DEFAULT, None), (DEFAULT, "wrong"))
        ]
        print_row(*(f"{name} = {value}" for name, value in setting.items()), *cells)


def label_rates():
    data, shares = citations("cora"), (0.05, 0.2, 0.4, 0.8)
    print_header("cora, share labelled, 5 draws", *shares)
    for title in (STIEFEL, PLAIN_STIEFEL, DEFAULT, LAPLACE):
        print_row(title, *(mean_accuracy(METHODS[title], *data, s, draws=5) for s in shares))


def suggestions():
    X, truth = load_digits(return_X_y=True)
    graph = graphs.neighbor_graph(X)
    rules = {
        "Random": lambda y, rng: rng.choice(np.flatnonzero(y < 0), 20, replace=False),
        "Highest degree": lambda y, _: np.argsort(-graph.sum(axis=1) * (y < 0))[:20],
        "suggest_labels": lambda y, _: graphs.suggest_labels(graph, y, 20),
    }
    titles = DEFAULT, UNSIZED, LAPLACE
    print_header("digits, 1 label a class and 20 more, 10 draws", *titles)
    for name, rule in rules.items():
        scores = []
        for seed in range(10):
            y = draw(truth, 1, seed)
            asked = rule(y, np.random.default_rng(seed))
            y[asked] = truth[asked]
            scores.append([accuracy(METHODS[title](graph, truth, y), truth, y) for title in titles])
        print_row(name, *(f"{score:.1f}" for score in np.mean(scores, axis=0)))


def speed():
    print_header("One fit, 5 labels a class", "monge, with sizes", "GraphLearning", "Factor")
    for name, (graph, truth), rival in (
        ("cora", citations("cora"), MBO),
        ("mnist", mnist(), POISSON),
    ):
        y = draw(truth, 5, 0)
        seconds, peer_seconds = (
            best_time(partial(METHODS[title], graph, truth, y), patience=5, most=5)[0]
            for title in (DEFAULT, rival)
        )
        peer_time = f"{duration(peer_seconds)}, {rival}"
        print_row(name, duration(seconds), peer_time, factor(peer_seconds / seconds))


def million():
    print(run_alone("million_nodes"))


CASES = {
    "cora": partial(citation_table, "cora"),
    "citeseer": partial(citation_table, "citeseer"),
    "mnist": mnist_table,
    "options": options,
    "rates": label_rates,
    "suggestions": suggestions,
    "speed": speed,
    "million": million,
}

if __name__ == "__main__":
    run_cases(CASES)

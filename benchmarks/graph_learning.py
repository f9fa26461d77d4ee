"""Learning from few labels on graphs, beside GraphLearning.

    MONGE_DATA=... python benchmarks/graph_learning.py [CASE ...]

Accuracy is the mean over 20 draws of the labels (5 on MNIST), on the largest connected piece.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from _graph_data import (
    HELD_OUT,
    accuracy,
    balanced_accuracy,
    citations,
    class_sizes,
    draw,
    feature_tables,
    mnist,
)
from _harness import best_time, duration, factor, print_header, print_row, run_alone, run_cases
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from monge import graphs

COLUMNS = {"1": (1, None), "3": (3, None), "5": (5, None), "5, 40% wrong": (5, "wrong")}


def own(kind, sized, X, truth, y, **settings):
    """X is a sparse graph or dense features."""
    classes = slice(None) if y.dtype == object else np.unique(y[y >= 0])  # a draw may miss some
    sizes = class_sizes(truth)[classes] if sized else None
    affinity = "precomputed" if sparse.issparse(X) else "knn"
    return kind(affinity=affinity, class_sizes=sizes, **settings).fit(X, y).transduction_


def logistic(features, truth, y):
    points = scale(features)
    return LogisticRegression().fit(points[y >= 0], y[y >= 0]).predict(points)


def peer(name, graph, truth, y):
    """A new model for each fit, since the peer's remember their class weights."""
    import graphlearning

    sizes = class_sizes(truth)
    priors = [sizes / sizes.sum()] if name == "poisson_mbo" else []
    known = np.flatnonzero(y >= 0)
    return getattr(graphlearning.ssl, name)(graph, *priors).fit_predict(known, y[known])


METHODS = {
    "Auto": partial(own, graphs.AutoClassifier, False),
    "Auto, sizes": partial(own, graphs.AutoClassifier, True),
    "Poisson": partial(own, graphs.PoissonClassifier, False),
    "Conductance, sizes": partial(own, graphs.ConductanceClassifier, True),
    "Conductance": partial(own, graphs.ConductanceClassifier, False),
    "Stiefel, sizes": partial(own, graphs.StiefelClassifier, True),
    "Stiefel": partial(own, graphs.StiefelClassifier, False),
    "Laplace": partial(own, graphs.LaplaceClassifier, False),
    "GraphLearning's Laplace": partial(peer, "laplace"),
    "GraphLearning's Poisson": partial(peer, "poisson"),
    "GraphLearning's Poisson MBO, sizes": partial(peer, "poisson_mbo"),
}
AUTO, SIZED_AUTO, OWN_POISSON, *_ = METHODS
*_, DEFAULT, UNSIZED, STIEFEL, PLAIN_STIEFEL, LAPLACE, PEER_LAPLACE, POISSON, MBO = METHODS


def score(method, graph, truth, count, spoil=None, draws=20):
    ys = (draw(truth, count, seed, spoil) for seed in range(draws))
    return np.mean([accuracy(method(graph, truth, y), truth, y) for y in ys])


def mean_accuracy(*arguments, **keywords):
    return f"{score(*arguments, **keywords):.1f}"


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


GRAPH_TITLES = {"cora": "Cora", "citeseer": "CiteSeer", "lastfm": "LastFM"}
RATES = {"1 a class": 1, "5 a class": 5, "5%": 0.05, "20%": 0.2}
SINGLE_METHODS = UNSIZED, OWN_POISSON, LAPLACE, PLAIN_STIEFEL
RULES = {
    "Random": lambda _, y, count, rng: rng.choice(np.flatnonzero(y < 0), count, replace=False),
    "Highest degree": lambda graph, y, count, _: np.argsort(-graph.sum(axis=1) * (y < 0))[:count],
    "`suggest_labels`": lambda graph, y, count, _: graphs.suggest_labels(graph, y, count),
}


def label_rates():
    titles = AUTO, *SINGLE_METHODS, SIZED_AUTO
    print_header("Graph", "Labels", *titles)
    for name, title in GRAPH_TITLES.items():
        data, draws = citations(name), 2 if name == "lastfm" else 6
        for row, rate in enumerate(("1 a class", "5 a class", "20%")):
            cells = (mean_accuracy(METHODS[t], *data, RATES[rate], draws=draws) for t in titles)
            print_row("" if row else title, rate, *cells)


def both_accuracies(labels, truth, y):
    return accuracy(labels, truth, y), balanced_accuracy(labels, truth, y)


def lead_and_error(leads):
    return f"{np.mean(leads):+.1f} ± {stats.sem(leads):.1f}"


def tables():
    """The lead is that of `AutoClassifier` over the single method that proved best.

    Few labels vary most, so they are drawn 24 times and shares 6. Each ± is a standard error.
    """
    methods = {title: METHODS[title] for title in (AUTO, *SINGLE_METHODS)} | {"Logistic": logistic}
    print_header("Table", "Labels", *methods, "Lead", "Balanced lead")
    records = []
    for name, (X, truth) in feature_tables():
        for rate, count in RATES.items():
            ys = [draw(truth, count, seed) for seed in range(6 if count < 1 else 24)]
            runs = [
                [both_accuracies(m(X, truth, y), truth, y) for y in ys] for m in methods.values()
            ]
            plain, balanced = np.moveaxis(runs, 2, 0)
            leads = [auto - max(single, key=np.mean) for auto, *single, _ in (plain, balanced)]
            cells = (f"{one:.1f}" for one in plain.mean(axis=1))
            print_row(name, rate, *cells, *map(lead_and_error, leads))
            records.append((rate, name in HELD_OUT, *np.mean([*leads, plain[0] - plain[-1]], 1)))
    print()
    titles = (
        "Within a point",
        "Of those held out",
        "Mean lead",
        "Worst",
        "Balanced",
        "Over logistic",
    )
    print_header("Labels", *titles)
    found = pd.DataFrame(records, columns=["rate", "held_out", "lead", "balanced", "logistic"])
    for rate, own in found.groupby("rate", sort=False):
        close = (f"{(part.lead >= -1).sum()} of {len(part)}" for part in (own, own[own.held_out]))
        leads = own.lead.mean(), own.lead.min(), own.balanced.mean(), own.logistic.mean()
        print_row(rate, *close, *(f"{lead:+.1f}" for lead in leads))


def after_asking(X, truth, draws):
    """For each rule and draw, both accuracies with one label a class and twice as many chosen."""
    graph = sparse.csr_array(X) if sparse.issparse(X) else graphs.neighbor_graph(X)

    def measure(rule, seed):
        y = draw(truth, 1, seed)
        asked = rule(graph, y, 2 * (truth.max() + 1), np.random.default_rng(seed))
        y[asked] = truth[asked]
        return both_accuracies(METHODS[AUTO](X, truth, y), truth, y)

    return np.array([[measure(rule, 100 + n) for n in range(draws)] for rule in RULES.values()])


def suggestions():
    """Leads are those of `suggest_labels`, with their standard errors over the draws."""
    on_tables = {name: after_asking(*data, 30) for name, data in feature_tables()}
    on_graphs = {title: after_asking(*citations(name), 5) for name, title in GRAPH_TITLES.items()}
    mean = {f"Mean of {len(on_tables)} tables": np.mean(list(on_tables.values()), axis=0)}
    for heading, rows in (("Table", on_tables), ("Graph", on_graphs | mean)):
        print_header(heading, *RULES, "Lead over random", "Balanced")
        for name, runs in rows.items():
            cells = (f"{one:.1f}" for one in runs[..., 0].mean(axis=1))
            print_row(name, *cells, *map(lead_and_error, (runs[-1] - runs[0]).T))
        print()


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
    "tables": tables,
    "suggestions": suggestions,
    "speed": speed,
    "million": million,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "class_sizes is missed")
    run_cases(CASES)

"""LINSCAN beside density clustering, on generated lines and on 98,254 epicentres.

    MONGE_DATA=... python benchmarks/linscan.py [CASE ...]

LINSCAN's defaults were chosen on the draws with seeds below 20. Each baseline is tuned on three of
those for each set apart, and has the same filter. All are scored on the seeds from 1,000.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from _harness import data_folder, print_header, print_row, run_alone, run_cases
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, OPTICS
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import ParameterGrid

from monge.cluster import LINSCAN
from monge.datasets import make_crossing_lines, make_line_field
from monge.workflows._projection import Projection

RATIOS = (0.1, 0.3, 1)
BASELINES = {
    DBSCAN: {"eps": [0.01, 0.015, 0.02, 0.03, 0.05], "min_samples": [5, 10]},
    HDBSCAN: {"min_cluster_size": [10, 20, 40], "copy": [True]},
    OPTICS: {"min_samples": [10, 20, 40]},
}


def draws(make, seeds):
    for seed in seeds:
        X, y = make(random_state=seed)
        yield X / np.abs(X).max(), y


def filtered(X, labels, ratio):
    labels = labels.copy()
    for label in range(labels.max() + 1):
        low, high = np.linalg.eigvalsh(np.cov(X[labels == label].T, ddof=0))
        if low > ratio * high:
            labels[labels == label] = -1
    return labels


def by_ratio(model, sets):
    runs = [(X, y, model.fit_predict(X)) for X, y in sets]
    return {
        r: [adjusted_rand_score(y, filtered(X, found, r)) for X, y, found in runs] for r in RATIOS
    }


def tuned(kind, make):
    trials = [
        (np.mean(values), ratio, settings)
        for settings in ParameterGrid(BASELINES[kind])
        for ratio, values in by_ratio(kind(**settings), draws(make, range(3))).items()
    ]
    _, ratio, settings = max(trials, key=lambda trial: trial[0])
    return by_ratio(kind(**settings), draws(make, range(1000, 1010)))[ratio]


def accuracy():
    def row(name, measure):
        scores = map(measure, (make_line_field, make_crossing_lines))
        print_row(name, *(f"{np.mean(values):.2f} ± {np.std(values):.2f}" for values in scores))

    print_header("Method", "Authors' benchmark", "Crossing lines")
    for name, model in (
        ("One search", LINSCAN(n_runs=0)),
        ("`refine=False`", LINSCAN(refine=False)),
    ):
        row(name, lambda make, model=model: by_ratio(model, draws(make, range(1000, 1040)))[1])
    for kind in BASELINES:
        row(f"{kind.__name__}, tuned", lambda make, kind=kind: tuned(kind, make))


def agreement(name):
    """Between the whole catalogue and draws that lack a random 5% of it."""
    table = pd.read_csv(data_folder() / "quakes" / name)
    positions = table[["longitude", "latitude"]].to_numpy()
    X = Projection(positions, geographic=True).to_plane(positions)
    kept = [np.random.default_rng(seed).random(len(X)) > 0.05 for seed in (100, 101)]
    print_header(
        "Search", "Agreement", "Largest fault in km: all events, and the two draws", "Time"
    )
    for title, model in (("Once (`n_runs=0`)", LINSCAN(n_runs=0)), ("Consensus", LINSCAN())):
        start = time.process_time()
        whole = clone(model).fit(X)
        seconds, parts = time.process_time() - start, [clone(model).fit(X[rows]) for rows in kept]
        pairs = zip(kept, parts, strict=True)
        scores = (f"{adjusted_rand_score(whole.labels_[r], p.labels_):.2f}" for r, p in pairs)
        lengths = (f"{fit.lineaments_[0].length:.0f}" for fit in (whole, *parts))
        print_row(title, ", ".join(scores), ", ".join(lengths), f"{seconds:.1f} s")


CATALOGUES = {"luding": "luding_2022.csv", "ridgecrest": "ridgecrest_2019.csv.gz"}


def speed():
    print(run_alone("epicentres"))


if __name__ == "__main__":
    run_cases(
        {"accuracy": accuracy, "speed": speed}
        | {case: partial(agreement, name) for case, name in CATALOGUES.items()}
    )

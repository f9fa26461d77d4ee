"""Measurements of peak memory. Each has a process of its own, and imports only what it needs."""

import json
import sys
import time

import numpy as np
from _harness import clouds, data_folder, mean_cost, peak_megabytes

import monge


def solve(n, dim, threads, epsilon_share):
    x, y = clouds(n, dim)
    start = time.perf_counter()
    solution = monge.solve(x, y, epsilon=epsilon_share * mean_cost(x, y), tol=1e-4, threads=threads)
    print(time.perf_counter() - start, peak_megabytes(), solution.marginal_error)


def million_nodes():
    from _graph_data import accuracy, draw

    from monge.graphs import ConductanceClassifier

    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=1_000_000)
    angles = np.pi * truth / 5
    X = rng.normal(size=(len(truth), 3)) + 7 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    y, start = draw(truth, 5, 0), time.perf_counter()
    labels = ConductanceClassifier(class_sizes=np.bincount(truth)).fit(X, y).transduction_
    print(
        f"A million points, 10 classes: {time.perf_counter() - start:.0f} s with the search,"
        f" {peak_megabytes():.0f} MB, {accuracy(labels, truth, y):.1f}% right"
    )


def epicentres():
    from sklearn.cluster import OPTICS

    from monge.cluster import LINSCAN

    X = np.loadtxt(data_folder() / "quakes/socal_epicentres.csv.gz", delimiter=",", skiprows=1)
    times = []
    for model in (LINSCAN(threads=1), OPTICS(min_samples=20)):
        start = time.perf_counter()
        labels = model.fit_predict(X)
        times.append(time.perf_counter() - start)
        print(
            f"{type(model).__name__}: {times[-1]:.1f} s, peak so far {peak_megabytes():.0f} MB,"
            f" {labels.max() + 1} clusters with {np.mean(labels >= 0):.0%} of the events"
        )
    print(f"Factor {times[1] / times[0]:.1f}")


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    {case.__name__: case for case in (solve, million_nodes, epicentres)}[name](*arguments)

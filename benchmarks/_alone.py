"""Measurements that need a process of their own. Each imports only what it needs."""

import json
import sys
import time

import numpy as np
from _harness import clouds, data_folder, dotmark, mean_cost, peak_megabytes

import monge


def solve(n, dim, threads, epsilon_share):
    x, y = clouds(n, dim)
    start = time.perf_counter()
    solution = monge.solve(x, y, epsilon=epsilon_share * mean_cost(x, y), tol=1e-4, threads=threads)
    print(time.perf_counter() - start, peak_megabytes(), solution.marginal_error)


def loop(n, dim, epsilon_share):
    """The median seconds of a solve, while malloc is as a new program finds it."""
    x, y = (side.astype(np.float32) for side in clouds(n, dim))
    epsilon, ends = epsilon_share * mean_cost(x, y), [time.thread_time()]
    while ends[-1] < ends[0] + 1:
        monge.solve(x, y, epsilon=epsilon, threads=1)
        ends.append(time.thread_time())
    print(np.median(np.diff(ends)))


def blobs(n, dim):
    """Two mixtures of five blobs."""
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(2, 5, dim))
    return [own[rng.integers(5, size=n)] + rng.normal(0, 0.5, (n, dim)) for own in centres]


def scans(n, _):
    """Points drawn from the surfaces of two teeth."""
    import trimesh

    paths = sorted((data_folder() / "teeth" / "meshes").glob("*.ply"))[:2]
    drawn = [trimesh.sample.sample_surface(trimesh.load(path), n, seed=0)[0] for path in paths]
    return [
        np.asarray(points - points.mean(axis=0)) / points.std(axis=0).mean() for points in drawn
    ]


def images(n):
    """DOTmark's classic images of 128², enlarged by interpolation."""
    from scipy.ndimage import zoom

    enlarged = [zoom(image, n**0.5 / 128, order=1) for image in dotmark("ClassicImages", 128)]
    return [image / image.sum() for image in enlarged]


def large(kind, n, dim, threads, epsilon_share):
    if kind == "images":
        solver, data, epsilon = monge.solve_grid, images(n), 0
    else:
        solver, data = (
            monge.solve,
            {"standard": clouds, "blobs": blobs, "scans": scans}[kind](n, dim),
        )
        epsilon = epsilon_share * mean_cost(*data)
    start = time.perf_counter()
    solver(*data, epsilon=epsilon, tol=1e-4, threads=threads)
    print(time.perf_counter() - start, peak_megabytes())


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
    cases = solve, loop, large, million_nodes, epicentres
    {case.__name__: case for case in cases}[name](*arguments)

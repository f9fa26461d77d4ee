"""Exact transport beside POT, SciPy's linear_sum_assignment and lap.lapjv.

    MONGE_DATA=... python benchmarks/exact.py [CASE ...]

Every peer's time includes its cost matrix, POT's pivot cap is lifted, and all run on one thread.
The run stops if any cost differs from monge's by more than 1e-9 of it. SciPy and lap are stopped
after 20 seconds, and their factor is then a lower bound.
"""

import multiprocessing
import sys

import lap
import numpy as np
import ot
from _harness import (
    best_time,
    clouds,
    data_folder,
    dotmark,
    dotmark_classes,
    duration,
    factor,
    parse_cases,
    print_header,
    print_row,
)
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits

import monge
from monge.clouds import Normalize, Subsample
from monge.io import read_cloud

PATIENCE = 20


def uniform(x, y):
    return x, y, np.full(len(x), 1 / len(x)), np.full(len(y), 1 / len(y))


def teeth(count):
    paths = sorted((data_folder() / "teeth" / "meshes").glob("*.ply"))[:count]
    return Normalize().fit_transform([read_cloud(path) for path in paths])


def reference_against_teeth():
    scans = teeth(11)
    (reference,) = Subsample(200, method="farthest", random_state=0).fit_transform(scans[:1])
    samples = Subsample(1000, method="farthest", random_state=0).fit_transform(scans[1:])
    return [uniform(reference.points, sample.points) for sample in samples]


def full_teeth():
    first, second = teeth(2)
    return [(first.points, second.points, first.weights, second.weights)]


def images():
    cells = np.indices((64, 64), dtype=float).reshape(2, -1).T
    return [(cells, cells, *(i.ravel() for i in dotmark(k, 64))) for k in dotmark_classes()]


CASES = {
    "small": ("200 × 1,000, teeth", reference_against_teeth),
    "1000": ("1,000², d = 3", lambda: [uniform(*clouds(1000, 3, seed)) for seed in range(3)]),
    "4000": ("4,000², d = 32", lambda: [uniform(*clouds(4000, 32))]),
    "teeth": ("two full teeth", full_teeth),
    "10000": ("10,000², d = 3", lambda: [uniform(*clouds(10_000, 3))]),
    "dotmark": ("DOTmark 64, ten classes", images),
}


def with_pot(x, y, a, b):
    return ot.emd2(a, b, ot.dist(x, y), numItermax=2**62)


def with_scipy(x, y, a, b):
    costs = ot.dist(x, y)
    return costs[linear_sum_assignment(costs)].mean()


def with_lap(x, y, a, b):
    return lap.lapjv(ot.dist(x, y))[0] / len(x)


def time_peer(peer, problem):
    return best_time(lambda: peer(*problem))


def time_problem(x, y, a, b):
    """Seconds for monge on one and two threads, POT, SciPy and lap; NaN where one can't apply."""
    one, solution = best_time(lambda: monge.solve(x, y, a, b, threads=1))
    two, threaded = best_time(lambda: monge.solve(x, y, a, b, threads=2))
    results = [(one, solution.cost), (two, threaded.cost), time_peer(with_pot, (x, y, a, b))]
    for peer in (with_scipy, with_lap):
        if len(x) != len(y) or np.ptp(np.r_[a, b]) > 0:
            results.append((np.nan, None))
            continue
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                results.append(pool.apply_async(time_peer, (peer, (x, y, a, b))).get(PATIENCE))
            except multiprocessing.TimeoutError:
                results.append((PATIENCE, None))
    costs = [cost for _, cost in results if cost is not None]
    np.testing.assert_allclose(costs, solution.cost, rtol=1e-9)
    print(f"    monge {duration(one)}, POT {duration(results[2][0])}", file=sys.stderr, flush=True)
    return [seconds for seconds, _ in results]


def describe_factor(peer, own):
    if np.isnan(peer):
        return ""
    return ("over " if np.isclose(peer, PATIENCE, rtol=1e-9) else "") + factor(peer / own)


def main(names):
    print_header("Problem", "monge", "POT", "× POT", "× SciPy", "× lap", "Second thread")
    for name in names:
        title, problems = CASES[name]
        times = np.exp(np.log([time_problem(*problem) for problem in problems()]).mean(axis=0))
        one, two, pot = times[:3]
        factors = [describe_factor(peer, one) for peer in times[2:]]
        print_row(title, duration(one), duration(pot), *factors, f"{one / two:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(parse_cases(CASES).cases)

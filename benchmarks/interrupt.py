"""How long Ctrl-C takes to stop each long call.

    python benchmarks/interrupt.py [CASE ...]

Python runs a signal's handler wherever it would raise Ctrl-C's KeyboardInterrupt. So a timer rings
all through the first 20 seconds of each call, and the longest time between two answers is the worst
wait at any moment. The last answer interrupts the call, and the time to unwind is added.
"""

import signal
import time
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import torch
from _harness import parse_cases, print_header, print_row

import monge
from monge import clouds, cluster, graphs, manifold, neural, particles, tables
from monge.losses import transport_loss

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(2, 300_000, 3))
MANY = list(X.reshape(300, 1000, 3)) * 10
IMAGES = rng.dirichlet(np.ones(2000**2), 2).reshape(2, 2000, 2000)
LABELS = np.where(np.arange(len(X)) < 50, np.arange(len(X)) % 10, -1)
TABLE = pd.DataFrame(rng.integers(0, [6, 20, 40], (200_000, 3)), columns=list("xyz"))
CASES = {
    "exact": partial(monge.solve, X, Y),
    "entropic": partial(monge.solve, X, Y, epsilon=0.01),
    "exact grid": partial(monge.solve_grid, *IMAGES),
    "entropic grid": partial(monge.solve_grid, *IMAGES, epsilon=10),
    "sliced": partial(monge.sliced_wasserstein, X, Y, n_slices=10_000),
    "loss": partial(transport_loss, torch.tensor(X), torch.tensor(Y), epsilon=0.01),
    "align": partial(clouds.Align(n_jobs=2).fit_transform, MANY),
    "embed": partial(clouds.LOTEmbedding(n_jobs=2).fit_transform, MANY),
    "conductance": partial(graphs.ConductanceClassifier(p=3).fit, X, LABELS),
    "stiefel": partial(graphs.StiefelClassifier().fit, X, LABELS),
    "otclean": partial(
        tables.OTClean(*"xyz", editable=list("xy"), solver="alternating").fit, TABLE
    ),
    "linscan": partial(cluster.LINSCAN().fit, X),
    "extrapolate": partial(particles.extrapolate, X, Y, window=1, jump=1),
    "manifold": partial(manifold.ManifoldRegressor().fit, X, Y[:, 0]),
    "enot": partial(neural.ENOT().fit, X, Y),
    "deep set": partial(neural.DeepSetLOTEmbedding().fit_transform, MANY),
    "two-sample": partial(neural.two_sample_test, X, Y),
}


def longest_wait(call, seconds=20):
    answers = [time.perf_counter()]

    def answer(*_):
        answers.append(time.perf_counter())
        if answers[-1] > answers[0] + seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, answer)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    with suppress(KeyboardInterrupt):
        call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff(answers).max() + time.perf_counter() - answers[-1]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names = parse_cases(CASES).cases
    print_header("Call", "Longest wait, s")
    for name in names:
        print_row(name, f"{longest_wait(CASES[name]):.2f}")

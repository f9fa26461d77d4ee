"""Layers needed to reach a plan, and what training teaches a transformer about sorting.

    python benchmarks/transport_transformer.py [identity] [depth] [speed] [sorting]
        [--seeds 1] [--picture FILE]

Points are uniform in the unit cube. Times are CPU seconds, so set OMP_NUM_THREADS=1.
"""

import time
import timeit

import matplotlib.pyplot as plt
import numpy as np
import torch
from _harness import parse_cases
from scipy.spatial.distance import cdist

import monge
from monge.layers import SortingTransformer, TransportTransformer
from monge.neural import score_sorter, train_sorter

DEPTH = 1500
LENGTHS = 7, 9, 14


def identity_table():
    """One model against the recursion that its layers are meant to be."""
    epsilon, depth = 0.1, 2000
    (layer,) = (model := TransportTransformer(10, depth, epsilon=epsilon, form="descent")).layers
    print(f"Largest gap between layer l and step l of adaptive descent, l up to {depth}")
    for n, d in [(2, 2), (8, 1), (16, 3), (32, 10), (100, 5)]:
        x, y = np.random.default_rng(0).random((2, n, d))
        cost, potentials, gap = cdist(x, y, "sqeuclidean"), np.zeros((n, 2)), 0
        tokens = model.prompt(x, y)
        for _ in range(depth):
            M = np.exp((potentials[:, :1] + potentials[:, 1] - cost) / epsilon - 1)
            sums = np.column_stack([M.sum(axis=1), M.sum(axis=0)])
            potentials -= epsilon * (sums - 1 / n) / (sums + 1)
            tokens = tokens + layer(tokens, tokens, tokens)[0]
            gap = max(gap, np.abs(tokens[:n, -2:].numpy() - potentials).max())
        print(f"n = {n:3}, d = {d:2}: {gap:.0e}", flush=True)


def layers_needed(plans, optimal):
    """For each problem, the first layer whose plan is within 1e-2, and 1e-6, of the optimal one."""
    errors = np.array([np.abs(plan - optimal).sum(axis=(1, 2)) for plan in plans])
    reached = errors < np.array([1e-2, 1e-6])[:, None, None]
    return np.where(reached.any(axis=1), reached.argmax(axis=1), np.inf)


def sinkhorn_half_steps(costs, epsilon):
    plans = np.exp(-costs / epsilon)
    for step in range(DEPTH + 1):
        yield plans
        plans = plans / plans.sum(axis=2 - step % 2, keepdims=True) / costs.shape[1]


def depth_table():
    print("Layers to an L1 error of 1e-2 / 1e-6, the median of 21 problems")
    for n, d, epsilon in [(8, 1, 0.05), (32, 2, 0.05), (32, 2, 0.01)]:
        x, y = np.random.default_rng(0).random((2, 21, n, d))
        pairs = list(zip(x, y, strict=True))
        optimal = [monge.solve(*pair, epsilon=epsilon, tol=1e-11).dense_plan() for pair in pairs]
        costs = np.array([cdist(*pair, "sqeuclidean") for pair in pairs])
        contenders = {
            "descent": {"form": "descent"},
            "descent, relaxation (n + 1) / 2": {"form": "descent", "relaxation": (n + 1) / 2},
            "balanced": {},
            "balanced, relaxation 1.7": {"relaxation": 1.7},
            "Sinkhorn half-steps": None,
        }
        print(f"n = {n}, d = {d}, epsilon = {epsilon}")
        for name, options in contenders.items():
            if options is None:
                plans = sinkhorn_half_steps(costs, epsilon)
            else:
                model = TransportTransformer(d, DEPTH, epsilon=epsilon, **options)
                plans = (result.plan.numpy() for result in model.by_layer(x, y))
            needed = layers_needed(plans, np.array(optimal))
            medians = np.median(needed, axis=1)
            cells = " / ".join(f"{m:.0f}" if np.isfinite(m) else f"over {DEPTH}" for m in medians)
            print(f"  {name:32} {cells:22} {(needed[1] <= 150).sum()} within 150", flush=True)


def milliseconds(function, *args, **kwargs):
    timer = timeit.Timer(lambda: function(*args, **kwargs), timer=time.process_time)
    return 1000 * min(timer.repeat(repeat=3, number=1))


def speed_table():
    print("150 layers with relaxation 1.7 against the engine, d = 2, epsilon = 0.01")
    model = TransportTransformer(2, 150, epsilon=0.01, relaxation=1.7)
    for n in (32, 512):
        x, y = np.random.default_rng(0).random((2, n, 2))
        layers, engine = milliseconds(model, x, y), milliseconds(monge.solve, x, y, epsilon=0.01)
        error = model(x, y).marginal_error
        print(f"n = {n}: {layers:.3g} ms to {error:.0e}, against {engine:.3g} ms to 1e-6")


def scheduled(depth, learn):
    return TransportTransformer(1, depth, epsilon=0.002, anneal_from=0.05, learn_schedule=learn)


SORTERS = {
    "raw prompt": (lambda: SortingTransformer(prompt="raw"), 1500),
    "engineered prompt": (lambda: SortingTransformer(prompt="engineered"), 1500),
    "learned prompt": (lambda: SortingTransformer(prompt="learned"), 1500),
    "learned schedule, 8 layers": (lambda: scheduled(8, True), 300),
    "learned schedule, 20 layers": (lambda: scheduled(20, True), 300),
    "untrained schedule, 20 layers": (lambda: scheduled(20, False), 0),
}


def sorting_table(seeds, picture):
    print(f"Trained on lists of 7. Accuracy at {LENGTHS} and rank at 9, over {seeds} starts")
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for name, (build, n_steps) in SORTERS.items():
        finals, curves = [], []
        for seed in range(seeds):
            torch.manual_seed(seed)
            model = build()
            if n_steps:
                train_sorter(model, length=7, n_steps=n_steps, random_state=seed)
            scores = [score_sorter(model, length=n, random_state=1000 + seed) for n in LENGTHS]
            finals.append([*(s.accuracy[-1] for s in scores), scores[1].effective_rank[-1]])
            curves.append([scores[1].accuracy, scores[1].effective_rank])
        ends = [sorted({min(column), max(column)}) for column in np.transpose(finals)]
        spans = ["-".join(f"{end:.3f}" for end in pair) for pair in ends]
        print(f"{name:30}", *spans, sep="  ")
        means = np.mean(curves, axis=0)
        for label, curve, axes in zip(("accuracy", "rank"), means, panels, strict=True):
            print(f"  {label} by layer at 9:", *np.round(curve, 2), flush=True)
            axes.plot(1 + np.arange(len(curve)), curve, ".-", label=name)
    for axes, title in zip(panels, ["Positions right", "Effective rank"], strict=True):
        axes.set(title=f"{title}, lists of 9", xlabel="attention read at layer")
        axes.set_xticks(range(1, 22, 4))
    panels[0].legend(fontsize=8)
    if picture:
        figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    parts = {
        "identity": identity_table,
        "depth": depth_table,
        "speed": speed_table,
        "sorting": lambda: sorting_table(arguments.seeds, arguments.picture),
    }
    arguments = parse_cases(parts, seeds={"type": int, "default": 1}, picture={})
    for part in arguments.cases:
        parts[part]()

"""ENOT and LightSB against bridges that are known in closed form.

python benchmarks/bridges.py [CASE ...] [--dims 2 16 64 128]

Scores are BW2-UVP in percent, as mean ± standard deviation over cold starts. Times are the CPU
seconds of fitting, on one thread. All settings are the defaults unless a row names others.
"""

import runpy
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from _harness import data_folder, parse_cases, print_header, print_row
from threadpoolctl import threadpool_limits

import monge
from monge.datasets import GaussianBridge, bw2_uvp, make_gaussian_bridge, make_mixture_bridge
from monge.neural import ENOT, LightSB, TimeCourse

TEST_POINTS = 100_000
PROBLEM_SEED = 1  # the defaults were chosen on seed 0
SCORES = ("Plan", "Target", "t = ½", "Seconds")


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def learned(kind, **settings):
    """Every method takes two samples and new starts, and gives midpoints, ends and seconds."""

    def run(truth, source, target, x, rng):
        model = kind(truth.diffusion, random_state=rng, **settings)
        _, seconds = timed(lambda: model.fit(source, target))
        return *model.trajectory(x, times=[0.5, 1]).swapaxes(0, 1), seconds

    return run


def with_midpoints(truth, x, ends, seconds, rng):
    return rng.normal((x + ends) / 2, np.sqrt(truth.diffusion) / 2), ends, seconds


def exact(truth, source, target, x, rng):
    return with_midpoints(truth, x, truth.sample(x, random_state=rng), 0, rng)


def fitted_gaussians(truth, source, target, x, rng):
    moments = source.mean(axis=0), np.cov(source.T), target.mean(axis=0), np.cov(target.T)
    bridge, seconds = timed(lambda: GaussianBridge(*moments, truth.diffusion))
    return with_midpoints(truth, x, bridge.sample(x, random_state=rng), seconds, rng)


def engine(truth, source, target, x, rng, *, draw):
    """The entropic plan extended to new starts: its mean end, or a draw among the targets."""
    epsilon, (source, target) = 2 * truth.diffusion, np.float32([source, target])
    plan, seconds = timed(lambda: monge.solve(source, target, epsilon=epsilon, threads=1))
    if not draw:
        return with_midpoints(truth, x, plan.barycentric_map(np.float32(x)), seconds, rng)
    bias = torch.tensor(plan.potentials[1] - np.square(target).sum(axis=1)).float() / epsilon
    slopes, chosen = torch.tensor(2 * target.T / epsilon), []
    for rows in torch.tensor(x).float().split(50):
        totals = torch.addmm(bias, rows, slopes).softmax(dim=1).cumsum(dim=1)
        levels = torch.tensor(rng.random((len(rows), 1))).float() * totals[:, -1:]
        chosen.append(torch.searchsorted(totals, levels)[:, 0])
    return with_midpoints(truth, x, target[torch.cat(chosen).numpy()], seconds, rng)


def spread(values):
    digits = max(0, 1 - int(np.floor(np.log10(np.mean(values)))))
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def gaussian_scores(method, dim, *, diffusion=1.0, budget=None, starts=None):
    truth, runs = make_gaussian_bridge(dim, diffusion=diffusion, random_state=PROBLEM_SEED), []
    for start in range(starts or (5 if dim <= 16 else 2)):
        rng, samples = np.random.default_rng(start), (truth.sample_source, truth.sample_target)
        x = truth.sample_source(TEST_POINTS, rng)
        if budget:
            samples = [sampler(budget, rng) for sampler in samples]
        middles, ends, seconds = method(truth, *samples, x, rng)
        plan = bw2_uvp(np.hstack([x, ends]), truth.plan_mean, truth.plan_cov)
        target, middle = bw2_uvp(ends, *truth.marginal(1)), bw2_uvp(middles, *truth.marginal(0.5))
        runs.append((plan, target, middle, seconds))
    *scores, seconds = np.transpose(runs)
    return *map(spread, scores), f"{seconds.mean():.1f}"


def gaussian(dims):
    """Fresh points in every batch. The exact bridge shows the noise of the score."""
    methods = {"ENOT": learned(ENOT), "LightSB": learned(LightSB), "Exact bridge": exact}
    print_header("d", "Method", *SCORES)
    for dim in dims:
        for name, method in methods.items():
            print_row(dim, name, *gaussian_scores(method, dim))


def budget(dims):
    """A fixed number of points on each side, drawn anew for each start."""
    methods = {
        "ENOT": learned(ENOT),
        "LightSB": learned(LightSB),
        "Entropic map": partial(engine, draw=False),
        "Entropic plan, drawn from": partial(engine, draw=True),
        "Fitted Gaussians": fitted_gaussians,
    }
    print_header("d", "Points", "Method", *SCORES)
    for dim in dims:
        for n in (1000, 10_000):
            for name, method in methods.items():
                print_row(dim, f"{n:,}", name, *gaussian_scores(method, dim, budget=n))


def variants(_):
    """Other settings at d = 2, from two starts."""
    print_header("Method", "Diffusion", *SCORES)
    for name, method, diffusion in (
        (
            "ENOT, backpropagation, 300 rounds",
            learned(ENOT, training="backpropagation", n_rounds=300),
            1,
        ),
        ("ENOT", learned(ENOT), 0),
        ("ENOT", learned(ENOT), 10),
        ("LightSB, diagonal", learned(LightSB, covariance_type="diag"), 1),
    ):
        print_row(name, diffusion, *gaussian_scores(method, 2, diffusion=diffusion, starts=2))


def conditional_score(truth, sample, rng, *, n_starts=100, n_ends=1000):
    """The BW2 distance between the ends of one start and their true law, over the variance."""
    x = truth.sample_source(n_starts, rng)
    ends = sample(x.repeat(n_ends, axis=0), random_state=rng).reshape(n_starts, n_ends, -1)
    errors = [
        monge.gaussian_wasserstein(own.mean(axis=0), np.cov(own.T), mean, cov) ** 2
        for own, mean, cov in zip(ends, *truth.conditional_moments(x), strict=True)
    ]
    return 100 * np.mean(errors) / truth.sample_target(TEST_POINTS, rng).var(axis=0).sum()


def mixture(dims):
    """Plans that are not Gaussian, at diffusion 1, from two starts."""
    print_header("d", "ENOT", "LightSB", "Fitted Gaussians", "Exact bridge")
    for dim in dims:
        truth, runs = make_mixture_bridge(dim, random_state=PROBLEM_SEED), []
        samplers = truth.sample_source, truth.sample_target
        for rng in map(np.random.default_rng, range(2)):
            x, y = (sampler(TEST_POINTS, rng) for sampler in samplers)
            models = [kind(1.0, random_state=rng).fit(*samplers) for kind in (ENOT, LightSB)]
            models += [GaussianBridge(x.mean(0), np.cov(x.T), y.mean(0), np.cov(y.T), 1.0), truth]
            runs.append([conditional_score(truth, model.sample, rng) for model in models])
        print_row(dim, *map(spread, np.transpose(runs)))


def time_course(_):
    """The sliced Wasserstein distance to the cells of a hidden time of the EMT course."""
    table = pd.read_csv(data_folder() / "cytometry/emt.csv")
    times, X = table.pop("samples").to_numpy(), table.to_numpy()
    rows = {}
    for hidden in np.unique(times)[1:-1]:
        seen, around = times != hidden, abs(times - hidden) == 1
        methods = {
            "Exact transport between the two neighbouring times": (None, around),
            "`TimeCourse()`": (None, seen),
            "`TimeCourse(LightSB())`": (LightSB(), seen),
        }
        predictions = {"The cells of the time before": (X[times == hidden - 1], 0)}
        for name, (bridge, known) in methods.items():
            course = TimeCourse(bridge, random_state=0)
            _, seconds = timed(partial(course.fit, X[known], times[known]))
            predictions[name] = course.predict(hidden), seconds
        for name, (cells, seconds) in predictions.items():
            distance = monge.sliced_wasserstein(cells, X[~seen], random_state=0)
            rows.setdefault(name, []).append((distance, seconds))
    print_header("Prediction", "Second time hidden", "Third time hidden", "Seconds")
    for name, runs in rows.items():
        distances, seconds = np.transpose(runs)
        print_row(name, *(f"{one:.3f}" for one in distances), f"{seconds.mean():.1g}")


def donors(_):
    """The sliced Wasserstein distance to a held-out donor's stimulated cells, as in the example."""
    titles = {
        "unchanged": "Unchanged",
        "mean shift": "Shifted by the mean",
        "other donors": "Other donors' stimulated cells",
        "ENOT": "`ENOT`",
        "LightSB": "`LightSB`",
    }
    example = Path(__file__).parents[1] / "examples/bridge_cells.py"
    with TemporaryDirectory() as scratch, redirect_stdout(None):
        arguments = [example, data_folder() / "cytometry/bcrxl", Path(scratch, "picture.png")]
        with patch("sys.argv", list(map(str, arguments))):
            distances = runpy.run_path(str(example))["distances"]
    print_header("Donor", *titles.values())
    for number, own in enumerate(distances.values(), 1):
        print_row(number, *(f"{own[name]:.3f}" for name in titles))


def main():
    cases = gaussian, budget, mixture, variants, time_course, donors
    tables = {table.__name__: table for table in cases}
    arguments = parse_cases(tables, dims={"nargs": "+", "type": int, "default": [2, 16, 64, 128]})
    torch.set_num_threads(1)
    # The first optimizer imports much of PyTorch, which is no part of training.
    torch.optim.Adam([torch.zeros(1)])
    with threadpool_limits(1):
        for name in arguments.cases:
            print(f"{tables[name].__doc__}\n")
            tables[name](arguments.dims)
            print()


if __name__ == "__main__":
    main()

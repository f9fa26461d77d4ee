"""Entropic, batched, differentiable and sliced transport beside POT, OTT-JAX and GeomLoss.

    MONGE_DATA=... python benchmarks/entropic.py [CASE ...]

Each library has two threads, and compilation is left out. An answer counts only if the plan of its
potentials, rebuilt here in float64, has both marginals right to 1e-4 in L1 together. Every peer is
tried in many settings, which are listed on standard error, and the fastest that counts is shown.
"""

import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

import _entropic_peers as peers
import numpy as np
import ot
import torch
from _harness import (
    best_time,
    clouds,
    dotmark,
    duration,
    factor,
    mean_cost,
    measure_alone,
    parse_cases,
    print_header,
    print_row,
)
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

import monge
from monge.losses import transport_loss

TOLERANCE, THREADS = 1e-4, 2


def points_error(x, y, epsilon, u, v, *_):
    """The worst error of a batch of problems, or that of one."""
    if x.ndim == 3:
        return np.max([points_error(*p[:2], epsilon, *p[2:]) for p in zip(x, y, u, v, strict=True)])
    x, y, u, v = (torch.as_tensor(np.array(part, dtype=float)) for part in (x, y, u, v))
    u, v = u - x.square().sum(1) / epsilon, v - y.square().sum(1) / epsilon
    error, columns = 0.0, torch.zeros_like(v)
    for points, offsets in zip(x.split(64), u.split(64), strict=True):
        plan = torch.addmm(offsets[:, None] + v, points, y.T, alpha=2 / epsilon)
        plan = plan.clamp_(min=-700).exp_()
        error += (plan.sum(1) - 1 / len(x)).abs().sum()
        columns += plan.sum(0)
    return float(error + (columns - 1 / len(y)).abs().sum())


def grid_error(a, b, epsilon, u, v):
    steps = np.arange(len(a))
    kernel = -((steps[:, None] - steps) ** 2) / epsilon

    def error(own, other, weights):
        sums = other.reshape(a.shape)
        for _ in range(2):
            sums = logsumexp(kernel[:, None, :] + sums, axis=2)
        return np.abs(np.exp(own.reshape(a.shape) + sums) - weights).sum()

    return error(u, v, a) + error(v, u, b)


def scalings(solution, epsilon, a, b):
    f, g = solution.potentials
    return f / epsilon + np.log(a), g / epsilon + np.log(b)


def timed(solve, effort, limit):
    getattr(solve, "compile", lambda _: None)(limit)
    start = time.perf_counter()
    answer = solve(effort, limit)
    return time.perf_counter() - start, answer


def race(settings, problem, error_of, limit, *, enough=None):
    """The settings that get the answer, as (seconds, setting, effort, answer), fastest first.

    A setting has as many iterations as fit in 1.4 times the leader's time, and at most `limit`.
    """
    finishers, paces = [], {}
    for setting in settings:
        if len(finishers) == enough:
            break
        solve, allowed = setting.prepare(*problem), limit
        lead = finishers[0][0] if finishers else np.inf
        if finishers and setting.library == "OTT-JAX" and not enough:
            kind = setting.name.split(",")[0]
            if kind not in paces:
                paces[kind] = (timed(solve, 0, 30)[0] - timed(solve, 0, 10)[0]) / 20
            allowed = min(limit, 30 + 10 * int(0.14 * lead / max(paces[kind], 1e-6)))
        for effort in setting.efforts:
            seconds, answer = timed(solve, effort, allowed)
            error = error_of(*problem, *answer)
            if error <= TOLERANCE or not error < 30 * TOLERANCE or seconds > 1.5 * lead:
                break
        if error <= TOLERANCE:
            if seconds < min(2 * lead, 3):
                seconds = min(seconds, best_time(partial(solve, effort, allowed), patience=0.6)[0])
            finishers = sorted([*finishers, (seconds, setting, effort, answer)], key=lambda f: f[0])
        log(f"{setting.library} {setting.name}: {duration(seconds)}, error {error:.2g}")
    return finishers


def final(heat, problem, error_of, limit):
    """Large work is tried in the order of a race on small work: two settings if that was close."""
    settings = [
        replace(setting, efforts=setting.efforts[setting.efforts.index(effort) :])
        for _, setting, effort, _ in heat
    ]
    close = len(heat) > 1 and heat[1][0] < 1.2 * heat[0][0]
    return race(settings, problem, error_of, limit, enough=2 if close else 1)


def log(line):
    print("   ", line, file=sys.stderr, flush=True)


def report(title, seconds, peer_seconds, peer):
    print_row(
        title, duration(seconds), peer, duration(peer_seconds), factor(peer_seconds / seconds)
    )


def report_race(title, seconds, error, finishers):
    if not error <= TOLERANCE:
        raise SystemExit(f"{title}: monge's error is {error:.3g}")
    if not finishers:
        return print_row(title, duration(seconds), "none gets the answer", "", "")
    peer_seconds, setting = finishers[0][:2]
    report(title, seconds, peer_seconds, f"{setting.library}, {setting.name}")


def point_problem(n, dim, share):
    x, y = clouds(n, dim)
    return x, y, share * mean_cost(x, y)


@cache
def small_race(dim, share):
    limit = 3000 if share < 0.01 else 600
    return race(peers.POINTS, point_problem(2000, dim, share), points_error, limit)


def points(n, dim, share):
    x, y, epsilon = problem = point_problem(n, dim, share)
    finishers = small_race(dim, share)
    seconds, solution = best_time(
        lambda: monge.solve(x, y, epsilon=epsilon, tol=TOLERANCE, threads=THREADS)
    )
    error = points_error(*problem, *scalings(solution, epsilon, 1 / n, 1 / n))
    title = f"n = {n:,}, d = {dim}, at {share}"
    if n > 2000:
        title += f", in {measure_alone(n, dim, threads=THREADS, epsilon_share=share)[1]:.0f} MB"
        if error <= TOLERANCE and finishers:
            for library in dict.fromkeys(setting.library for _, setting, *_ in finishers):
                best = next(one for one in finishers if one[1].library == library)
                outlast(title, seconds, problem, *best[1:3])
            return
    report_race(title, seconds, error, finishers)


def outlast(title, seconds, problem, setting, effort):
    """A library's best on small work runs until it has the answer or has taken 8 times as long."""
    solve, limit = setting.prepare(*problem), 10
    while True:
        peer_seconds, answer = timed(solve, effort, limit)
        error, peer = points_error(*problem, *answer), f"{setting.library}, {setting.name}"
        if error <= TOLERANCE:
            return report(title, seconds, peer_seconds, peer)
        if peer_seconds > 8 * seconds or limit > 1000:
            peer += f", stopped at error {error:.2g}"
            bound = f"over {factor(peer_seconds / seconds)}"
            return print_row(title, duration(seconds), peer, duration(peer_seconds), bound)
        limit *= 3


def images(kind):
    a, b = dotmark(kind, 128)
    cells = np.indices(a.shape).reshape(2, -1).T
    source, target = a.ravel(), b.ravel()
    lengths = np.sum(cells**2, axis=1)
    epsilon = 0.001 * ((source + target) @ lengths - 2 * (source @ cells) @ (target @ cells))
    seconds, solution = best_time(
        lambda: monge.solve_grid(a, b, epsilon=epsilon, tol=TOLERANCE, threads=THREADS)
    )
    error = grid_error(a, b, epsilon, *scalings(solution, epsilon, source, target))
    finishers = race(peers.GRIDS, (a, b, epsilon), grid_error, 1500)
    report_race(f"128 × 128 DOTmark, {kind}, at 0.001", seconds, error, finishers)


def batch():
    pairs = [clouds(64, 3, seed) for seed in range(1000)]
    x, y = map(np.stack, zip(*pairs, strict=True))

    def solve(**options):
        problems = [monge.Problem.from_points(*pair) for pair in pairs]
        return monge.solve_batch(problems, threads=THREADS, **options)

    def with_pot(pair):
        return ot.emd2(np.full(64, 1 / 64), np.full(64, 1 / 64), ot.dist(*pair))

    def with_scipy(pair):
        costs = ot.dist(*pair)
        return costs[linear_sum_assignment(costs)].mean()

    seconds, solutions = best_time(solve)
    with ThreadPoolExecutor(THREADS) as pool:
        for name, peer in (("POT", with_pot), ("SciPy's assignment", with_scipy)):
            times = {}
            for how, spread in (("loop", map), ("thread pool", pool.map)):
                times[how], costs = best_time(lambda p=peer, s=spread: list(s(p, pairs)))
                np.testing.assert_allclose(costs, [s.cost for s in solutions], rtol=1e-9)
            how = min(times, key=times.get)
            report("1,000 of 64 × 64, exact", seconds, times[how], f"{name}, {how}")

    epsilon = 0.01 * np.mean([mean_cost(*pair) for pair in pairs])
    seconds, solutions = best_time(lambda: solve(epsilon=epsilon, tol=TOLERANCE))
    u, v = zip(*(scalings(s, epsilon, 1 / 64, 1 / 64) for s in solutions), strict=True)
    heat = race(peers.BATCHES, (x[:40], y[:40], epsilon), points_error, 20_000)
    finishers = final(heat, (x, y, epsilon), points_error, 20_000)
    report_race("1,000 of 64 × 64, at 0.01", seconds, points_error(x, y, epsilon, u, v), finishers)


def loss():
    x, y, epsilon = problem = point_problem(2000, 3, 0.01)
    source, target = torch.tensor(x, requires_grad=True), torch.tensor(y)

    def step():
        value = transport_loss(source, target, epsilon=epsilon, tol=TOLERANCE, threads=THREADS)
        return torch.autograd.grad(value, source)[0].numpy()

    seconds, gradient = best_time(step)
    solution = monge.solve(x, y, epsilon=epsilon, tol=TOLERANCE)  # the solve that the loss makes
    error = points_error(*problem, *scalings(solution, epsilon, 1 / 2000, 1 / 2000))
    finishers = [
        finisher
        for finisher in race(peers.LOSSES, problem, points_error, 600)
        if np.linalg.norm(finisher[3][2] - gradient) <= 1e-2 * np.linalg.norm(gradient)
    ]
    report_race("Loss and gradient, n = 2,000, d = 3, at 0.01", seconds, error, finishers)


def sliced():
    x, y = clouds(100_000, 16)
    seconds, distance = best_time(lambda: monge.sliced_wasserstein(x, y, random_state=0))
    peer_seconds, peer = best_time(lambda: ot.sliced_wasserstein_distance(x, y, n_projections=100))
    np.testing.assert_allclose(distance, peer, rtol=0.25)  # their random slices differ
    report("Sliced, 100,000 points, d = 16", seconds, peer_seconds, "POT")


CASES = {
    "0.05": partial(points, 2000, 3, 0.05),
    "0.01": partial(points, 2000, 3, 0.01),
    "0.001": partial(points, 2000, 3, 0.001),
    "d32": partial(points, 2000, 32, 0.01),
    "large": partial(points, 20_000, 3, 0.01),
    "large-d64": partial(points, 20_000, 64, 0.01),
    "images": partial(images, "ClassicImages"),
    "batch": batch,
    "loss": loss,
    "sliced": sliced,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers warn in the settings where they fail
    torch.set_num_threads(THREADS)
    names = parse_cases(CASES).cases
    print_header("Work", "monge", "Fastest peer", "Its time", "Factor")
    with threadpool_limits(THREADS):
        for name in names:
            CASES[name]()

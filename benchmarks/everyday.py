"""The small, wide and lopsided problems that users run most, beside the fastest of their peers.

    python benchmarks/everyday.py [CASE ...]

All libraries have one thread, and are timed by its CPU clock. A peer's time includes its cost
matrix, from a matrix product where that is quicker. The run stops if a peer's cost differs from
monge's by more than the rounding of that matrix. The last table sums up each kind of work.
"""

import time
import warnings
from functools import partial

import lap
import numpy as np
import ot
from _harness import (
    best_time,
    clouds,
    duration,
    factor,
    mean_cost,
    parse_cases,
    print_header,
    print_row,
    run_alone,
)
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import monge

NO_CAP = 2**62
PATIENCE = 0.15  # seconds that each contender may spend on repeats
factors = []


def compare(title, own, peers, rtol=1e-9):
    """Print a row. The contenders take turns, so that a busy moment does not fall on one alone."""
    calls = {"monge": own, **peers}
    times, costs = {name: [] for name in calls}, {}
    for repeat in range(200):
        for name, call in calls.items():
            if sum(times[name]) < PATIENCE or (repeat < 3 and sum(times[name]) < 4 * PATIENCE):
                start = time.thread_time()
                costs[name] = call()
                times[name].append(time.thread_time() - start)
    # A peer that answers NaN has missed the accuracy that monge was asked for.
    counted = [name for name in peers if not np.isnan(np.asarray(costs[name])).any()]
    for name in counted:
        np.testing.assert_allclose(costs[name], costs["monge"], rtol, 1e-13, err_msg=name)
    best = min(counted, key=lambda name: min(times[name]))
    own_time, peer_time = min(times["monge"]), min(times[best])
    factors.append(peer_time / own_time)
    print_row(title, duration(own_time), best, duration(peer_time), f"{factors[-1]:.3g}")


def weights(rng, n):
    counts = rng.geometric(0.5, n)
    return counts / counts.sum()


def with_pot(costs, a=None, b=None):
    a, b = (ot.unif(n) if w is None else w for w, n in zip((a, b), costs.shape, strict=True))
    return ot.emd2(a, b, costs.astype(float, copy=False), numItermax=NO_CAP)


def with_scipy(costs):
    return costs[linear_sum_assignment(costs)].mean(dtype=float)


def with_lap(costs):
    return lap.lapjv(costs)[0] / len(costs)


def assigners(matrix):
    solvers = {"POT": with_pot, "SciPy": with_scipy, "lap": with_lap}
    return {name: lambda solver=solver: solver(matrix()) for name, solver in solvers.items()}


def cost_of(solve, *arguments, **options):
    return lambda: solve(*arguments, threads=1, **options).cost


def squares(x, y):
    costs = x @ y.T
    costs *= -2
    costs += np.einsum("ij,ij->i", x, x)[:, None]
    costs += np.einsum("ij,ij->i", y, y)
    return costs


def flow(rng):
    for n, dim in (256, 784), (256, 3072), (512, 128), (1024, 784), (1024, 3072):
        x, y = (side.astype(np.float32) for side in clouds(n, dim))
        title = f"Flow matching, {n:,}², d = {dim:,}"
        compare(title, cost_of(monge.solve, x, y), assigners(partial(squares, x, y)), 1e-5)


def pot_plan(costs, epsilon, method):
    """POT's plan, or NaN unless its marginals are right to 1e-4. It stops on their L2 error."""
    n = len(costs)
    a = ot.unif(n, type_as=costs)
    plan = ot.sinkhorn(a, a, costs, epsilon, method=method, stopThr=1e-4 / n**0.5)
    error = sum(float(abs(plan.sum(axis) - a).sum()) for axis in (0, 1))
    return plan if error <= 1e-4 else plan * np.nan


def entropic(rng):
    def peer(x, y, epsilon, dtype):
        costs = squares(x, y).astype(dtype, copy=False)
        return np.vdot(pot_plan(costs, epsilon, "sinkhorn"), costs)

    for n, share in (256, 0.05), (1024, 0.05), (1024, 0.01), (2048, 0.01):
        x, y = (side.astype(np.float32) for side in clouds(n, 784))
        epsilon = share * mean_cost(x, y)
        peers = {f"POT, {t}": partial(peer, x, y, epsilon, t) for t in ("float32", "float64")}
        own = cost_of(monge.solve, x, y, epsilon=epsilon)
        compare(f"Entropic, {n:,}², d = 784, at {share}", own, peers, 1e-3)


def loss(rng):
    import torch

    from monge.losses import transport_loss

    def own(x, y, epsilon):
        return torch.autograd.grad(transport_loss(x, y, epsilon=epsilon, threads=1), x)[0].norm()

    def peer(x, y, epsilon, dtype):
        costs = ot.dist(x, y)
        plan = pot_plan(costs.detach().to(dtype), epsilon, "sinkhorn")
        return torch.autograd.grad(costs, x, plan.float())[0].norm()

    torch.set_num_threads(1)
    for n, share in (256, 0.05), (1024, 0.05), (1024, 0.01):
        epsilon = share * mean_cost(*clouds(n, 784))
        x, y = (torch.tensor(side, dtype=torch.float32) for side in clouds(n, 784))
        given = x.requires_grad_(), y, epsilon
        peers = {
            f"POT, {t}": partial(peer, *given, getattr(torch, t)) for t in ("float32", "float64")
        }
        compare(
            f"Loss and gradient, {n:,}², d = 784, at {share}", partial(own, *given), peers, 1e-3
        )


def words(rng):
    def peer(x, y, a, b):
        return with_pot(np.sqrt(squares(x, y)), a, b)

    for n, m in (20, 20), (30, 70), (100, 100), (200, 200):
        x, y = (rng.normal(size=(size, 300)).astype(np.float32) for size in (n, m))
        given = x, y, weights(rng, n), weights(rng, m)
        own = cost_of(monge.solve, *given, cost="euclidean")
        compare(f"Word mover's, {n} × {m}, d = 300", own, {"POT": partial(peer, *given)}, 1e-5)


MATRICES = {
    "random": lambda rng, n: rng.random((n, n)),
    "distances": lambda rng, n: squares(*clouds(n, 3, rng.integers(1000))),
    "integers below 10": lambda rng, n: rng.integers(10, size=(n, n)).astype(float),
    "integers below 100": lambda rng, n: rng.integers(100, size=(n, n)).astype(float),
    "products": lambda rng, n: np.outer(rng.random(n), rng.random(n)),
    "noisy products": lambda rng, n: np.outer(*rng.random((2, n))) + 1e-4 * rng.random((n, n)),
    "Gromov gradient": lambda rng, n: gromov_gradient(*clouds(n, 3)),
}


def gromov_gradient(x, y):
    """After one step from the independent plan, and shifted because POT refuses negative costs."""
    within_x, within_y = cdist(x, x), cdist(y, y)
    by_x, by_y = np.argsort(within_x.sum(1)), np.argsort(within_y.sum(1))
    overlap = within_x[:, by_x] @ within_y[by_y] / len(x)
    return overlap.max() - overlap


def weighted(rng):
    for kind in "random", "distances":
        for n in 20, 50, 100, 200, 400:
            given = MATRICES[kind](rng, n), weights(rng, n), weights(rng, n)
            own = cost_of(monge.solve_matrix, *given)
            compare(f"Weighted, {kind}, {n}²", own, {"POT": partial(with_pot, *given)})


def stacks(rng):
    def loop(stack):
        columns = np.array([linear_sum_assignment(costs)[1] for costs in stack])
        return np.take_along_axis(stack, columns[:, :, None], 2).mean((1, 2))

    for kind in "random", "distances":
        for n, count in (5, 2000), (10, 1000), (30, 200), (100, 30):
            stack = np.array([MATRICES[kind](rng, n) for _ in range(count)])
            own = cost_of(monge.solve_matrix, stack)
            compare(f"Stack of {count:,}, {kind}, {n}²", own, {"SciPy": partial(loop, stack)})


def uniform_matrices(rng, kinds, sizes):
    for kind in kinds:
        for n in sizes:
            costs = MATRICES[kind](rng, n)
            compare(
                f"Uniform, {kind}, {n:,}²",
                cost_of(monge.solve_matrix, costs),
                assigners(costs.view),
            )


def unstructured(rng):
    uniform_matrices(rng, ("integers below 10", "integers below 100", "random"), (200, 1000, 3000))


def structured(rng):
    uniform_matrices(rng, ("products", "noisy products", "Gromov gradient"), (400, 1000))


def between_points(title, x, y, cost="sqeuclidean"):
    peers = assigners(partial(cdist, x, y, cost))
    if len(x) != len(y):
        peers = {"POT": peers["POT"]}
    compare(title, cost_of(monge.solve, x, y, cost=cost), peers)


def lopsided(rng):
    x, y = clouds(40_000, 3)
    between_points("20 × 5,000, d = 3", x[:20], y[:5000])
    between_points("50 × 40,000, d = 3", x[:50], y)
    between_points("40,000 × 50, d = 3", y, x[:50])


def growth(rng):
    """The peer is the problem of a tenth of the size, so the factor is the growth of the time."""
    x, y = clouds(1_000_000, 3)
    for share in 0, 0.01:
        small, large = (
            cost_of(monge.solve, x[:100], y[:m], epsilon=share * mean_cost(x, y))
            for m in (100_000, 1_000_000)
        )
        compare(f"100 × 100,000, at {share}", small, {"100 × 1,000,000": large}, 0.05)


def colours(rng):
    def peer(x, y):
        (x, a), (y, b) = (np.unique(side, axis=0, return_counts=True) for side in (x, y))
        return with_pot(cdist(x, y, "sqeuclidean"), a / a.sum(), b / b.sum())

    for n, levels in (20_000, 8), (5000, 4):
        x, y = (rng.binomial(levels - 1, p, (n, 3)).astype(float) for p in (0.4, 0.55))
        peers = {"np.unique and POT": partial(peer, x, y)}
        compare(f"{n:,} colours on {levels} levels", cost_of(monge.solve, x, y), peers)


def line(rng):
    def peers(*given):
        return {
            "POT, emd2_1d": lambda: ot.emd2_1d(*given) ** 0.5,
            "POT, wasserstein_1d": lambda: ot.wasserstein_1d(*given, p=2) ** 0.5,
        }

    for n in 3000, 300_000:
        x, y = (side.ravel() for side in clouds(n, 1))
        for kind, given in (
            ("equal", (x, y)),
            ("weighted", (x, y, weights(rng, n), weights(rng, n))),
        ):
            own = partial(monge.wasserstein, *given, threads=1)
            compare(f"Line, {n:,} points, {kind}", own, peers(*given), 1e-8)


def cityblock(rng):
    for n, dim in (500, 2), (1500, 2), (2500, 2), (1500, 3):
        between_points(f"Cityblock, {n:,}², d = {dim}", *clouds(n, dim), "cityblock")


def warm(rng):
    """The peer is a cold start."""
    x, y = clouds(2000, 3)
    moves = {
        "y × 1.5": 1.5 * y,
        "y + noise": y + 0.01 * rng.normal(size=y.shape),
        "other y": y[::-1],
    }
    for kind, n, epsilon in (
        ("points", 2000, 0),
        ("points", 2000, 0.05),
        ("matrix", 1000, 0),
        ("matrix", 150, 0),
    ):
        solve = monge.solve if kind == "points" else monge.solve_matrix
        pose = (
            (lambda y, n=n: (x[:n], y[:n]))
            if kind == "points"
            else lambda y, n=n: (squares(x[:n], y[:n]),)
        )
        start = solve(*pose(y), epsilon=epsilon)
        for name, moved in moves.items():
            cost = partial(cost_of, solve, *pose(moved), epsilon=epsilon)
            title = f"Warm, {kind}, {n:,}², epsilon {epsilon}, {name}"
            compare(title, cost(init=start), {"cold": cost()}, 1e-4)


def loops(rng):
    """The other rows take the best of many calls, which would hide a cost of fresh memory."""
    for n, dim, share in (256, 784, 0), (256, 3072, 0), (256, 784, 0.05), (1024, 784, 0.05):
        x, y = (side.astype(np.float32) for side in clouds(n, dim))
        best, _ = best_time(cost_of(monge.solve, x, y, epsilon=share * mean_cost(x, y)), most=50)
        usual = float(run_alone("loop", n, dim, share))
        title = f"Median of a new program's loop, {n:,}², d = {dim:,}, at {share}"
        print_row(title, duration(usual), "best call here", duration(best), f"{best / usual:.3g}")


KINDS = {
    flow: "Exact, d = 128 to 3,072",
    entropic: "Entropic, d = 784",
    loss: "The same with its gradient",
    words: "Word mover's distance",
    weighted: "Weighted matrices, 20² to 400²",
    stacks: "Stacks of matrices, 5² to 100²",
    unstructured: "Random matrices, 200² to 3,000²",
    structured: "Products and Gromov–Wasserstein gradients",
    lopsided: "A few points against thousands",
    colours: "Repeated colours",
    line: "Points on a line",
    cityblock: "Cityblock distance",
}
CASES = {case.__name__: case for case in (*KINDS, growth, warm, loops)}

if __name__ == "__main__":
    names, summary = parse_cases(CASES).cases, []
    print_header("Work", "monge", "Fastest peer", "Its time", "Factor")
    warnings.filterwarnings("ignore", module="ot")
    with threadpool_limits(1):
        for case in map(CASES.get, names):
            factors.clear()
            case(np.random.default_rng(0))
            if case in KINDS:
                summary.append((KINDS[case], factor(min(factors)), factor(max(factors))))
    print()
    print_header("Work", "Least factor", "Greatest")
    for row in summary:
        print_row(*row)

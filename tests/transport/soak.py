"""Seeded problems across all solvers, scales and types, each checked by its certificate.

python -m tests.transport.soak [COUNT] [FIRST_SEED]

It ends with the cliffs: the problems that took far longer than others of their size and kind.
"""

import faulthandler
import sys
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import monge
from monge import _core
from monge.graphs import beckmann
from monge.transport._costs import directions
from tests.transport import certificates, problems

SECONDS_FOR_ONE = 120
CLIFF_RATIO, CLIFF_SECONDS, FEWEST_ALIKE = 20, 0.05, 5


def size(rng):
    """Mostly small, and now and then past the sizes at which the solvers change their route."""
    return int(rng.integers(1, rng.choice([8, 40, 400], p=[0.4, 0.58, 0.02])))


def masses(rng, *sizes):
    scale = 10.0 ** rng.choice([0, 0, -12, 9])
    return [scale * problems.weights(rng, n, rng.choice(list(problems._WEIGHTS))) for n in sizes]


def points(rng, n, m):
    dim, draw = rng.choice([1, 2, 3, 7]), problems._POINTS[rng.choice(list(problems._POINTS))]
    single = rng.random() < 0.3
    scale = 10.0 ** rng.choice([0, 0, -6, 6] if single else [0, 0, -40, -6, 6, 40])
    return np.split((scale * draw(rng, (n + m, dim))).astype(np.float32 if single else float), [n])


def options_for(rng, costs, total):
    spread = np.ptp(np.append(costs[np.isfinite(costs)], 0)) or 1.0
    epsilon = {"epsilon": spread * 10 ** rng.uniform(-3.5, 0)}
    part, rho = {"mass": total * rng.uniform(0.05, 1)}, spread * 10 ** rng.uniform(-1.5, 1.5)
    kinds = [
        {},
        {},
        part,
        epsilon,
        epsilon | part,
        epsilon | {"rho": rho},
        epsilon | {"rho": (np.inf, rho)},
    ]
    return kinds[rng.integers(len(kinds))]


def certify(solution, costs, a, b, options, single=False):
    if "epsilon" in options:
        certificates.check_entropic(solution, costs, a, b, tol=1e-4 if single else 1e-6, **options)
    else:
        certificates.check_exact(solution, costs, a, b, rtol=1e-6 if single else 1e-10, **options)


def timed(solve, *arguments, **options):
    """The solution, with the class of problems that are like it and its CPU seconds."""
    start = time.process_time()
    solution = solve(*arguments, **options)
    seconds = time.process_time() - start
    n, m = map(len, solution.potentials)
    solver = "entropic" if "epsilon" in options else "exact"
    return solution, (f"{solver}, under {2 ** (n + m).bit_length()} points", seconds)


AWKWARD = {
    "far clusters": lambda rng, x, y: [
        1e3 * np.sin(rng.integers(8, size=(len(s), 1)) * np.arange(1, x.shape[1] + 1)) + s
        for s in (x, y)
    ],
    "long tails": lambda rng, x, y: (np.exp(2 * x), np.exp(2 * y)),
    "shifted": lambda rng, x, y: (x, y + 1e4),
    "stretched": lambda rng, x, y: (x, 1e4 * y),
    "rounded": lambda rng, x, y: (np.round(3 * x), np.round(3 * y)),
    "plain": lambda rng, x, y: (x, y),
}


def awkward_points(rng):
    """Epsilon is set by the nearest neighbours, however far apart the other points are."""
    n, m = (int(2 ** rng.uniform(2, rng.choice([6, 11], p=[0.9, 0.1]))) for _ in "nm")
    if is_even := (n + m) % 6 == 0:  # each point takes a whole number of others
        n, m = rng.permutation((30 + n % 90) * np.array([1, 2 + m % 7]))
    dim = rng.choice([2, 3, 40], p=[0.45, 0.45, 0.1])
    x, y = AWKWARD[rng.choice(list(AWKWARD))](rng, *problems.clouds(rng, n, m, dim))
    cost, (a, b) = str(rng.choice(problems.COSTS[:3])), masses(rng, n, m)
    if is_even:
        a, b = np.full(n, 1 / n), np.full(m, 1 / m)
    costs, options = certificates.cost_matrix(x, y, cost), {}
    if rng.random() < 0.5:
        options["epsilon"] = max(
            np.median(costs.min(axis=1)), 1e-5 * costs.mean()
        ) * 10 ** rng.uniform(-1, 1)
    solution, timing = timed(monge.solve, x, y, a, b, cost=cost, threads=1, **options)
    certify(solution, costs, a, b, options)
    return timing


def between_points(rng):
    (x, y), cost = points(rng, size(rng), size(rng)), str(rng.choice(problems.COSTS))
    (a, b), costs = masses(rng, len(x), len(y)), certificates.cost_matrix(x, y, cost)
    if cost == "cosine":  # at small angles, the last bit of a direction shows in the cost
        costs = certificates.cost_matrix(directions(x, "x"), directions(y, "y")) / 2
    options, problem = (
        options_for(rng, costs, a.sum()),
        monge.Problem.from_points(x, y, a, b, cost=cost),
    )
    count, threads = rng.integers(1, 3), int(rng.integers(1, 3))
    solution, timing = timed(
        lambda **given: monge.solve_batch([problem] * count, threads=threads, **given)[-1],
        **options,
    )
    certify(solution, costs, a, b, options, x.dtype == np.float32)
    return timing


def with_a_matrix(rng):
    shape = min(size(rng), 40), min(size(rng), 40)
    plain = rng.integers(-2, 3, shape) if rng.random() < 0.5 else rng.normal(size=shape)
    plain = np.where(rng.random(shape) < rng.choice([0, 0.2, 0.5]), np.inf, plain)
    costs, (a, b) = plain * 10.0 ** rng.choice([0, -30, 30]), masses(rng, *shape)
    options = options_for(rng, costs, a.sum())
    options = {key: value for key, value in options.items() if not isinstance(value, tuple)}
    try:
        given = problems.stored_pairs(costs) if rng.random() < 0.5 else costs
        solution, timing = timed(monge.solve_matrix, given, a, b, **options)
    except monge.InfeasibleError:
        # With a price of 1 on the barred pairs, no plan is free.
        barred = np.isinf(costs).astype(float)
        part = {key: options[key] for key in options.keys() & {"mass"}}
        cheapest = monge.solve_matrix(barred, a, b, **part)
        certify(cheapest, barred, a, b, part)
        assert cheapest.cost > 0
        return None
    certify(solution, costs, a, b, options)
    return timing


def on_a_grid(rng):
    shapes = rng.integers(1, 7, (2, rng.integers(1, 4)))
    cells = [np.indices(shape).reshape(len(shape), -1).T for shape in shapes]
    costs, (a, b) = certificates.cost_matrix(*cells), masses(rng, *map(len, cells))
    options = options_for(rng, costs, a.sum())
    solution, timing = timed(
        monge.solve_grid, a.reshape(shapes[0]), b.reshape(shapes[1]), **options
    )
    certify(solution, costs, a, b, options)
    return timing


def sliced(rng):
    x, y = (side[:, 0].astype(float) for side in points(rng, size(rng), size(rng)))
    (a, b), p = masses(rng, len(x), len(y)), rng.choice([1, 2, 3])
    costs = np.abs(x[:, None] - y) ** p
    certify(solution := monge.solve_matrix(costs, a, b), costs, a, b, {})
    found = monge.sliced_wasserstein(x, y, a, b, p=p) ** p
    assert abs(found - solution.cost) <= 1e-9 * costs.max() * a.sum()


def on_a_graph(rng):
    n, p = min(size(rng), 40) + 1, rng.choice([1, 1.5, 2, 4])
    tails = np.r_[np.arange(1, n), rng.integers(1, n, rng.integers(2 * n))]
    lengths = 10 ** rng.uniform(-1, 1, len(tails)) * 10.0 ** rng.choice([0, -9, 9])
    graph = sparse.csr_array((lengths, (tails, rng.integers(tails))), (n, n))
    graph, (a, b) = graph + graph.T, masses(rng, n, n)
    found = beckmann(graph, a, b, p=p, edge_values="length")
    flow, edges = found.flow.toarray().clip(min=0), sparse.triu(graph).tocoo()
    assert np.abs(flow.sum(1) - flow.sum(0) - a + b).sum() <= 1e-8 * a.sum()
    slack = 1e-12 * a.sum() * lengths.sum() ** (1 / p)
    assert (
        abs(np.sum(graph.toarray() * flow**p) ** (1 / p) - found.value)
        <= 1e-6 * found.value + slack
    )
    if p == 1:
        bound = monge.solve_matrix(shortest_path(graph), a, b).cost
    else:  # Hölder's inequality
        steps, q = np.abs(found.potential[edges.row] - found.potential[edges.col]), p / (p - 1)
        norm = np.sum((steps / edges.data ** (1 / p)) ** q) ** (1 / q)
        bound = abs(found.potential @ (a - b)) / (norm or 1)
    assert abs(bound - found.value) <= 1e-6 * found.value + slack


KINDS = (
    [between_points] * 4 + [awkward_points] + [with_a_matrix] * 2 + [on_a_grid, sliced, on_a_graph]
)


def check(seed):
    rng = np.random.default_rng(seed)
    _core.use_instruction_set(str(rng.choice(_core.instruction_sets())))
    try:
        return KINDS[seed % len(KINDS)](rng)
    finally:
        _core.use_instruction_set(_core.instruction_sets()[-1])


def outcome(seed):
    faulthandler.dump_traceback_later(SECONDS_FOR_ONE, exit=True)
    try:
        return "certified", check(seed)
    except monge.ConvergenceError as error:
        print(f"seed {seed} gave up: {error}", flush=True)
        return "gave up", None
    except Exception:
        print(f"seed {seed} failed:\n{traceback.format_exc(limit=-1)}", flush=True)
        return "failed", None


def cliffs(timings):
    """(times the median of its class, seed, class, seconds) for each slow seed, the worst first."""
    classes = defaultdict(dict)
    for seed, (name, seconds) in timings.items():
        classes[name][seed] = seconds
    found = []
    for name, times in classes.items():
        usual = max(np.median(list(times.values())), 1e-6)
        if len(times) >= FEWEST_ALIKE:
            limit = max(CLIFF_RATIO * usual, CLIFF_SECONDS)
            found += [(s / usual, seed, name, s) for seed, s in times.items() if s > limit]
    return sorted(found, reverse=True)


def main(count=100_000, first=0):
    seeds = range(first, first + count)
    with ProcessPoolExecutor() as pool:
        verdicts, timings = zip(*pool.map(outcome, seeds, chunksize=100), strict=True)
    slow = cliffs({seed: timing for seed, timing in zip(seeds, timings, strict=True) if timing})
    for ratio, seed, name, seconds in slow[:30]:
        print(f"seed {seed} took {seconds:.2f} s, {ratio:.0f} times the median ({name})")
    tally = Counter(verdicts, slow=len(slow))
    print(dict(tally))
    return tally["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

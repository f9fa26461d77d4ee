"""Up to a million points a side, in units of POT's time for the exact 10,000², d = 3.

    MONGE_DATA=... python benchmarks/million.py [CASE ...] [--points N]

Each solve has two threads and a process of its own. Entropic solves stop at a marginal error of
1e-4. The serial share is the one for which Amdahl's law gives the measured gain of two threads.
"""

import time
from functools import cache

import ot
from _harness import clouds, duration, factor, parse_cases, print_header, print_row, run_alone
from threadpoolctl import threadpool_limits


@cache
def unit():
    x, y = clouds(10_000, 3)
    with threadpool_limits(1):
        start = time.perf_counter()
        ot.emd2([], [], ot.dist(x, y), numItermax=10**12)
    return time.perf_counter() - start


def measure(kind, n, dim, share=0.0, threads=2):
    """Seconds and peak megabytes."""
    return tuple(map(float, run_alone("large", kind, n, dim, threads, share).split()))


def best_in_turns(*settings):
    """The least of three times for each, since two short runs may meet different loads."""
    rounds = [[measure(*one)[0] for one in settings] for _ in range(3)]
    return map(min, zip(*rounds, strict=True))


def title(kind, dim, share):
    return f"{f'At {share}' if share else 'Exact'}, {kind}, d = {dim}"


def large(n):
    work = [("standard", n, 2, 0), ("standard", n, 3, 0), ("images", 512**2, 2, 0)]
    work += [("standard", n, 3, 0.01), ("standard", n, 3, 0.001)]
    work += [(kind, n, 3, share) for share in (0, 0.001) for kind in ("blobs", "scans")]
    print(f"The unit is {duration(unit())}.\n")
    print_header("Work", "Points a side", "Time", "Units", "Memory")
    for kind, size, dim, share in work:
        seconds, megabytes = measure(kind, size, dim, share)
        cells = duration(seconds), f"{seconds / unit():.2f}", f"{megabytes:,.0f} MB"
        print_row(title(kind, dim, share), f"{size:,}", *cells)


SCALED = [("standard", 2, 0), ("standard", 3, 0), ("standard", 3, 0.01), ("standard", 3, 0.001)]


def growth(_):
    print_header("Work", "15,000 points", "120,000 points", "Factor")
    for kind, dim, share in SCALED:
        few, many = best_in_turns(*((kind, n, dim, share) for n in (15_000, 120_000)))
        print_row(title(kind, dim, share), duration(few), duration(many), factor(many / few))


def threads(_):
    print_header("Work, 100,000 points", "One thread", "Two", "Factor", "Serial share")
    for kind, dim, share in SCALED[:3]:
        one, two = best_in_turns(*((kind, 100_000, dim, share, count) for count in (1, 2)))
        cells = duration(one), duration(two), f"{one / two:.2f}", f"{2 * two / one - 1:.0%}"
        print_row(title(kind, dim, share), *cells)


CASES = {case.__name__: case for case in (large, growth, threads)}

if __name__ == "__main__":
    arguments = parse_cases(CASES, points={"type": int, "default": 1_000_000})
    for name in arguments.cases:
        CASES[name](arguments.points)
        print()

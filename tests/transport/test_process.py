"""How the engine lives in a process: import, signals, threads and fork."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import monge
from monge._base.machine import thread_count
from tests.transport.problems import clouds


def run(program):
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.slow
def test_the_import_loads_numpy_alone():
    loaded = run(
        "import sys; before = set(sys.modules); import monge\n"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    assert set(loaded.split()) - sys.stdlib_module_names == {"monge", "numpy"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "monge.solve(x, y, threads=2)",
        "monge.solve(x, y, epsilon=0.1, threads=2)",
        "monge.solve_batch([monge.Problem.from_points(x, y)] * 3, epsilon=1, threads=2)",
    ],
)
def test_ctrl_c_stops_a_solve_and_leaves_the_library_usable(call):
    # Left alone, each call would run for many minutes.
    program = f"""
import signal, threading
import numpy as np, monge
signal.signal(signal.SIGINT, signal.default_int_handler)
x, y = np.random.default_rng(0).normal(size=(2, 600_000, 16))
threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print(round(monge.solve(x[:2000], x[:2000] + 1, threads=2).cost, 9))
"""
    assert run(program) == "16.0"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_the_pool_works_in_a_forked_child():
    program = """
import os
import numpy as np, monge
x, y = np.random.default_rng(0).normal(size=(2, 2000, 8))
cost = monge.solve(x, y, threads=2).cost
if os.fork() == 0:
    os._exit(monge.solve(x, y, threads=2).cost != cost)
print(os.wait()[1])
"""
    assert run(program) == "0"


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_calls_from_several_threads(rng, epsilon):
    pairs = [clouds(rng, 700, 800, 3) for _ in range(6)]

    def value(pair):
        return monge.solve(*pair, epsilon=epsilon, threads=2).value

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(value, pairs)), [value(p) for p in pairs])


@pytest.mark.parametrize("epsilon", [0, 50])
def test_memory_passes_between_solves_without_harm_to_those_still_in_use(rng, epsilon):
    # More bytes and more arrays than are kept for the next solve, in sizes that share blocks.
    sizes = [*range(150, 170), 1100, *range(150, 160)]
    pairs = [clouds(rng, n, n, 600) for n in sizes]

    def solved(pair):
        monge.solve(*pair[::-1], epsilon=epsilon, threads=1)
        return monge.solve(*pair, epsilon=epsilon, threads=1)

    with ThreadPoolExecutor(3) as pool:
        solutions = list(pool.map(solved, pairs))
    for (x, y), solution in zip(pairs, solutions, strict=True):
        plan = solution.dense_plan()
        assert solution.cost == pytest.approx(np.vdot(plan, cdist(x, y, "sqeuclidean")))
        np.testing.assert_allclose(
            solution.barycentric_map(), plan @ y / plan.sum(1)[:, None], atol=1e-9
        )


def test_omp_num_threads_caps_only_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(3)) == (1, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "100000")
    assert thread_count(None) <= os.cpu_count()

import subprocess
import sys
import threading

import pytest

from monge.clouds._parallel import map_parallel, stream_parallel


def test_work_begins_before_the_first_result_is_asked_for():
    begun = threading.Event()

    def double(item):
        begun.set()
        return 2 * item

    results = stream_parallel(double, range(50), n_jobs=2, description="")
    assert begun.wait(60)
    assert list(results) == list(range(0, 100, 2))


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_whatever_a_thread_raises_reaches_the_caller(kind):
    def fail_at_three(item):
        if item == 3:
            raise kind("three")

    with pytest.raises(kind, match="three"):
        map_parallel(fail_at_three, range(9), n_jobs=2, description="")


@pytest.mark.slow
def test_a_program_that_ends_during_the_work_keeps_its_exit_status():
    program = """
import sys, numpy, monge
from monge.clouds._parallel import stream_parallel
x, y = numpy.random.default_rng(0).random((2, 1500, 3))
results = stream_parallel(lambda _: monge.solve(x, y), range(10**5), n_jobs=2, description="")
next(results)
sys.exit(2)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=100).returncode == 2

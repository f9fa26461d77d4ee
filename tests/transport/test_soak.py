import pytest

from tests.transport.soak import KINDS, check, cliffs


@pytest.mark.parametrize("kind", range(len(KINDS)))
def test_the_first_problems_of_the_soak(kind):
    for seed in range(kind, 600, len(KINDS)):
        check(seed)


def test_a_cliff_is_slow_beside_problems_of_its_own_class():
    timings = dict.fromkeys(range(9), ("small", 0.01))
    timings |= dict.fromkeys(range(10, 19), ("large", 5.0))
    assert cliffs(timings | {9: ("small", 2.0)}) == [(200, 9, "small", 2.0)]

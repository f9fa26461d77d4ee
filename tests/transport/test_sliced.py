import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monge import Cloud, sliced_wasserstein, wasserstein


def by_quantiles(u, v, a, b, p):
    """W_p^p on a line, as the integral of the gap between the quantile functions."""
    (u, a), (v, b) = ((np.sort(w), np.cumsum(c[np.argsort(w)])) for w, c in ((u, a), (v, b)))
    levels = np.union1d(np.append(a, 0), b)
    middles = (levels[1:] + levels[:-1]) / 2
    gaps = u.take(a.searchsorted(middles), mode="clip") - v.take(
        b.searchsorted(middles), mode="clip"
    )
    return np.diff(levels) @ np.abs(gaps) ** p


def clouds(n, m, d, weighted, seed=0):
    rng = np.random.default_rng(seed)
    a, b = (rng.random(k) if weighted else np.ones(k) for k in (n, m))
    return rng.normal(size=(n, d)), rng.uniform(-1.5, 2.5, (m, d)), a / a.sum(), b / b.sum()


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "n, m, d", [(1, 1, 2), (1, 7, 3), (40, 40, 5), (900, 371, 700), (20_000, 20_000, 3)]
)
def test_is_the_mean_over_directions_of_transport_on_a_line(n, m, d, weighted, p):
    x, y, a, b = clouds(n, m, d, weighted)
    normals = np.random.default_rng(1).normal(size=(35, d))
    lines = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    expected = np.mean([by_quantiles(x @ line, y @ line, a, b, p) for line in lines]) ** (1 / p)
    found = sliced_wasserstein(x, y, a, b, p=p, n_slices=35, random_state=1)
    assert found == pytest.approx(expected, rel=1e-10)


atoms = st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 4)), min_size=1, max_size=8).filter(
    lambda side: any(count for _, count in side)
)


@pytest.mark.slow
@given(atoms, atoms, st.sampled_from([1, 2, 3, 40]))
def test_ties_and_zero_weights_agree_with_rational_arithmetic(first, second, p):
    (x, a), (y, b) = (np.array(side).T for side in (first, second))
    u, v = np.sort(np.repeat(x, a * b.sum())), np.sort(np.repeat(y, b * a.sum()))
    expected = Fraction(sum(abs(int(gap)) ** p for gap in u - v), len(u))
    found = sliced_wasserstein(x, y, a / a.sum(), b / b.sum(), p=p)
    assert found == pytest.approx(float(expected) ** (1 / p), rel=1e-12)


@pytest.mark.parametrize("dtype", [int, np.uint8, np.float32, float])
def test_integers_are_not_truncated(dtype):
    x, y = np.array([0, 1], dtype), np.array([1, 3], dtype)
    assert sliced_wasserstein(x, y) == pytest.approx(2.5**0.5, rel=1e-15)
    plane = [np.column_stack([side, side[::-1]]) for side in (x, y)]
    expected = sliced_wasserstein(*np.array(plane, float), random_state=0)
    assert sliced_wasserstein(*plane, random_state=0) == expected > 0


def test_unsorted_weighted_points():
    found = sliced_wasserstein([3, 0, 1], [2, -1], [0.5, 0.2, 0.3], [0.6, 0.4])
    assert found**2 == pytest.approx(1.6)


def test_masses_are_used_as_given_like_the_exact_distance():
    x, y, a, b = clouds(30, 17, 1, True)
    expected = wasserstein(x, y, 5 * a, 5 * b, p=3)
    assert sliced_wasserstein(x, y, 5 * a, 5 * b, p=3) == pytest.approx(expected)


def test_a_shift_is_seen_at_one_over_root_d_of_its_length():
    x = clouds(20, 1, 4, False)[0]
    found = sliced_wasserstein(x, x + 1, n_slices=20_000, random_state=0)
    assert found == pytest.approx(1, rel=0.02)


def test_clouds_bring_their_weights():
    x, y, a, b = clouds(30, 17, 3, True)
    found = sliced_wasserstein(Cloud(x, 3 * a), Cloud(y, b), random_state=0)
    assert found == pytest.approx(sliced_wasserstein(x, y, a, b, random_state=0))


@pytest.mark.parametrize("p", [1, 2, 50])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scale", [1e-300, 1e-30, 1e200, 1e305])
def test_scales_with_the_units(scale, weighted, p):
    x, y, a, b = clouds(30, 17, 3, weighted)
    found = sliced_wasserstein(scale * x, scale * y, a, b, p=p, random_state=0)
    assert found / scale == pytest.approx(sliced_wasserstein(x, y, a, b, p=p, random_state=0))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype, offset", [(np.float32, 1e4), (float, 1e13), (float, 5)])
def test_an_offset_costs_no_digits(dtype, offset, weighted):
    x, y, a, b = clouds(30, 17, 3, weighted)
    x, y = np.round(8 * x) / 8, np.round(8 * y) / 8
    moved = (x + offset).astype(dtype), (y + offset).astype(dtype)
    expected = sliced_wasserstein(x, y, a, b, random_state=0)
    assert sliced_wasserstein(*moved, a, b, random_state=0) == pytest.approx(expected, rel=1e-12)


def test_a_shared_outlier_does_not_blur_the_order_of_the_rest():
    x, y, a, b = clouds(300, 300, 1, True)
    a, b = np.append(1, a) / 2, np.append(1, b) / 2
    near, far = (sliced_wasserstein(np.append(z, x), np.append(z, y), a, b) for z in (9, 1e18))
    assert far == pytest.approx(near, rel=1e-10)


def test_a_tiny_gap_beside_a_large_extent_does_not_underflow():
    assert sliced_wasserstein([0, 0, 1], [0, 3e-200, 1]) / 1e-200 == pytest.approx(3**0.5)


def test_a_huge_p_gives_the_longest_move():
    assert sliced_wasserstein([0, 1, 1000], [0, 3, 1000], p=1e12) == pytest.approx(2)


def test_points_without_mass_do_not_count_wherever_they_are():
    x, y, a, b = clouds(30, 17, 3, True)
    padded = np.vstack([x, np.full((40, 3), 1e300)]), y, np.append(a, np.zeros(40)), b
    assert sliced_wasserstein(*padded, random_state=0) == sliced_wasserstein(
        x, y, a, b, random_state=0
    )


def test_a_cloud_is_at_distance_zero_from_itself_in_any_order():
    x, _, a, _ = clouds(500, 1, 3, True)
    assert sliced_wasserstein(x, x[::-1], a, a[::-1], p=10, random_state=0) < 1e-14
    assert sliced_wasserstein(x, np.repeat(x, 3, axis=0), p=10, random_state=0) < 1e-14


@pytest.mark.parametrize("weighted", [False, True])
def test_threads_do_not_change_the_result_or_the_input(weighted):
    given = clouds(3000, 3000, 4, weighted)
    results = {sliced_wasserstein(*given, random_state=0, threads=k) for k in (1, 2, 5)}
    assert len(results) == 1
    for array, fresh in zip(given, clouds(3000, 3000, 4, weighted), strict=True):
        np.testing.assert_array_equal(array, fresh)


def test_memory_does_not_grow_with_the_slices():
    given, peaks = clouds(5000, 4000, 2, True), []
    for n_slices in (32, 640):
        tracemalloc.start()
        sliced_wasserstein(*given, n_slices=n_slices, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    "change, error, words",
    [
        ({"p": 0.5}, ValueError, "p must"),
        ({"p": np.inf}, ValueError, "p must"),
        ({"n_slices": 0}, ValueError, "n_slices"),
        ({"n_slices": 2.5}, TypeError, "n_slices"),
        ({"threads": 0}, ValueError, "threads"),
        ({"random_state": "x"}, TypeError, "random_state"),
        ({"a": [1, 1]}, ValueError, "equal totals"),
        ({"b": [2, -1]}, ValueError, "b has a negative"),
        ({"x": [0, np.nan]}, ValueError, "x contains NaN"),
        ({"y": [[0, 1]]}, ValueError, "coordinates"),
        ({"x": [-1.7e308], "y": [1.7e308]}, ValueError, "overflow"),
    ],
)
def test_bad_arguments_are_named(change, error, words):
    with pytest.raises(error, match=words):
        sliced_wasserstein(**{"x": [0, 1], "y": [1, 3]} | change)

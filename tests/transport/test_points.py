"""The one pass in which points are copied, checked and measured."""

import numpy as np
import pytest

import monge
from monge import _core

SHAPES = [(1, 1), (3, 2), (9, 3), (150, 1), (47, 5), (6, 64), (11, 77)]


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("shape", SHAPES)
def test_copies_and_extents(rng, instruction_set, dtype, shape):
    x = rng.normal(size=shape).astype(dtype)
    y = rng.normal(3, 2, size=(shape[0] + 2, shape[1])).astype(dtype)
    *copies, extents = _core.copy_points(x, y)
    sides = [np.ptp(points.astype(float), axis=0).max() for points in (x, y, np.r_[x, y])]
    assert extents == _core.extents(x, y) == (max(sides[:2]), sides[2])
    np.testing.assert_array_equal(np.concatenate(copies), np.r_[x, y], strict=True)


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_place_hides_a_coordinate_that_is_not_finite(instruction_set, dtype, shape):
    good = np.full(shape, np.finfo(np.float32).max, dtype)
    assert monge.solve(good, good).cost == 0
    for place in range(good.size):
        bad = good.copy()
        bad.flat[place] = (np.nan, np.inf, -np.inf)[place % 3]
        name, pair = ("x", (bad, good)) if place % 2 else ("y", (good, bad))
        with pytest.raises(ValueError, match=f"{name} contains NaN or infinity"):
            monge.solve(*pair)

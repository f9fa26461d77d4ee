"""The compiled passes over cells, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from monge import _core


@pytest.fixture(params=_core.instruction_sets(), autouse=True)
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[-1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_arcsinh_keeps_its_digits_at_every_size(dtype):
    sizes = np.append(0, np.logspace(-30, 37, 3001))
    points = np.c_[sizes, np.ones_like(sizes), -sizes].astype(dtype)
    found = _core.arcsinh_columns(points, np.int32([2, 0]), 5.0)
    assert_allclose(found, np.arcsinh(points[:, [2, 0]].astype(float) / 5), rtol=5e-6)


@pytest.mark.parametrize(("n", "dim", "k"), [(1, 1, 1), (47, 3, 5), (7000, 19, 130)])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-40), (0, 1e40)])
def test_a_cell_goes_to_the_centre_of_least_distance_and_toll(n, dim, k, offset, unit):
    rng = np.random.default_rng(n)
    cells = offset + unit * rng.normal(size=(n, dim + 2))
    centers, tolls = offset + unit * rng.normal(size=(k, dim)), unit**2 * rng.random(k)
    columns = rng.permutation(dim + 2)[:dim].astype(np.int32)
    labels = _core.assign_cells(cells, columns, centers, tolls, unit, 1)
    expected = (cdist(cells[:, columns], centers, "sqeuclidean") + tolls) / unit**2
    assert_allclose(expected[np.arange(n), labels], expected.min(axis=1), atol=1e-4)
    assert_array_equal(_core.assign_cells(cells, columns, centers, tolls, unit, 3), labels)


def test_sums_are_weighted_and_end_with_the_mass():
    rng = np.random.default_rng(0)
    cells, weights = rng.normal(size=(50, 3)).astype(np.float32), rng.random(50)
    labels = rng.integers(4, size=50, dtype=np.int32)
    expected = (np.eye(5)[labels].T * weights) @ np.c_[cells, np.ones(50)]
    assert_allclose(_core.sum_cells(cells, labels, weights, 5), expected)
    with pytest.raises(ValueError, match="out of range"):
        _core.sum_cells(cells, labels, weights, 3)

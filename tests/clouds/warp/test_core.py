"""The compiled parts of the warp, against SciPy and a dense solve."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from monge import _core


@pytest.mark.parametrize("count", [1, 7, 8, 9, 64, 65, 700])
def test_the_tree_finds_the_nearest_point(count):
    rng = np.random.default_rng(count)
    # Rounding makes ties and repeated points.
    points = rng.normal(size=(count, 6)).round().astype(np.float32)
    queries = 3 * rng.normal(size=(200, 6)).astype(np.float32)
    distances = cdist(queries, points)
    found = _core.BoxTree(points).nearest(queries)
    np.testing.assert_allclose(distances[np.arange(200), found], distances.min(axis=1), rtol=1e-6)


@pytest.mark.parametrize("name", _core.instruction_sets())
def test_relaxing_solves_the_least_squares_problem(name):
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(90, 48)).astype(np.float32)
    points, weights = rng.integers(90, size=200), rng.random(200) / 100
    offsets, normals = rng.normal(size=(2, 200, 3))
    penalties, strain = rng.random(32), rng.normal(size=(32, 3))
    springs = normals[:, :, None] * normals[:, None] + 0.1 * np.eye(3)
    rows = basis[points, :32]
    matrix = np.einsum("j,jk,jab,jl->kalb", weights, rows, springs, rows).reshape(96, 96)
    pull = np.einsum("j,jk,jab,jb->ka", weights, rows, springs, offsets)
    expected = np.linalg.solve(
        matrix + np.diag(penalties.repeat(3)), (pull - penalties[:, None] * strain).ravel()
    )
    _core.use_instruction_set(name)
    try:
        found = _core.relax_field(
            basis, points, offsets, normals, weights, 0.1, penalties, strain, 40
        )
    finally:
        _core.use_instruction_set(_core.instruction_sets()[-1])
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4)

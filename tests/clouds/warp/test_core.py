"""The compiled parts of the warp, against plain NumPy."""

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist

from monge import _core
from monge.clouds._warp.bending import Bend, Level, bend
from monge.clouds._warp.mean import template_from
from monge.clouds._warp.surface import Surface
from tests.clouds.warp.specimens import potato
from tests.transport.conftest import instruction_set  # noqa: F401


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("oriented", [True, False])
@pytest.mark.parametrize("count", [1, 7, 8, 9, 64, 65, 700, 4100])
def test_the_index_finds_the_nearest_point(count, oriented):
    rng = np.random.default_rng(count)
    # Rounding makes ties and repeated points.
    rows, queries = rng.normal(size=(count, 6)).round(), 3 * rng.normal(size=(200, 6))
    index = _core.SurfaceIndex(rows, 0.5, oriented)
    found = index.nearest(queries)
    np.testing.assert_array_equal(rows[index.nearest_rows(queries), :3], found[:, :3])
    weights = np.repeat([1, 0.5], 3)
    allowed = rows if oriented else np.vstack([rows, rows * np.repeat([1, -1], 3)])
    assert not cdist(found, allowed).min(axis=1).any()
    least = cdist(queries * weights, allowed * weights).min(axis=1)
    np.testing.assert_allclose(np.linalg.norm((found - queries) * weights, axis=1), least, 1e-5)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("n_points", [33, 250, 700])
def test_rounds_that_remember_their_matches_end_as_single_rounds_do(n_points):
    template = template_from(potato(), Surface.of(potato(), 0), n_points)
    target = Surface.of(potato(stretch=1.4, bump=0.3), 0)
    spread, level = target.spread(n_points), Level(1, None, (0.1, 0.01, 0.001), 0.2)
    single = Bend(template.spline.identity)
    together = bend(template, single, target, spread, level)
    for stiffness in level.stiffnesses:
        single = bend(template, single, target, spread, level._replace(stiffnesses=(stiffness,)))
    np.testing.assert_array_equal(together.coefficients, single.coefficients)
    moved = template.spline.move(template.surface.points, single.coefficients)
    np.testing.assert_allclose(template.bent(single.coefficients)[:, :3], moved, atol=1e-5)


@pytest.mark.usefixtures("instruction_set")
def test_a_round_solves_its_least_squares_problem():
    template = template_from(potato(), Surface.of(potato(), 0), 256)
    target = Surface.of(potato(stretch=1.2, bump=0.3), 0).spread(256)
    spline, stiffness = template.spline, 1.0
    start = spline.identity + 0.003 * np.random.default_rng(0).normal(size=spline.identity.shape)
    found = bend(template, Bend(start), target, target, Level(1, None, (stiffness,), 0.2))

    points = spline.move(template.surface.points, start)
    normals = np.linalg.inv(spline.jacobians(template.surface.points, start))
    normals = _unit(np.einsum("iab,ib->ia", normals, template.surface.normals))
    gaps = cdist(np.c_[points, 0.2 * normals], np.c_[target.points, 0.2 * target.normals])
    own, other = np.r_[:256, gaps.argmin(axis=0)], np.r_[gaps.argmin(axis=1), :256]
    offsets = target.points[other] - points[own]
    across = _unit(target.normals[other] + normals[own])
    springs = across[:, :, None] * across[:, None] + 0.02 * np.eye(3)
    misses = np.einsum("ja,jab,jb->j", offsets, springs, offsets)
    weights = (target.normals[other] * normals[own]).sum(axis=1).clip(min=0.05) / 512
    weights /= 1 + misses / (16 * np.median(misses))
    turn, overlap = orthogonal_procrustes(spline.rest, start[1:4])
    strain = np.vstack([np.zeros(3), start[1:]])
    strain[1:4] -= spline.rest @ turn * overlap / np.square(spline.rest).sum()
    basis, penalties = spline.values(template.surface.points)[own], stiffness * spline.prices
    matrix = np.einsum("j,jk,jab,jl->kalb", weights, basis, springs, basis, optimize=True)
    pull = np.einsum("j,jk,jab,jb->ka", weights, basis, springs, offsets, optimize=True)
    change = np.linalg.solve(
        matrix.reshape(start.size, -1) + np.diag(penalties.repeat(3)),
        (pull - penalties[:, None] * strain).ravel(),
    )
    moved = (found.coefficients - start).ravel()
    assert np.linalg.norm(moved - 1.4 * change) < 0.02 * np.linalg.norm(change)
    assert found.strain == pytest.approx(spline.prices @ np.square(strain).sum(axis=1))


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

import numpy as np
import pytest
import trimesh

from monge import Cloud, _core
from monge.clouds._warp.mesh import coarsened, rim_of
from monge.clouds._warp.surface import Surface
from tests.clouds.warp.specimens import cut


def test_a_coarsened_shell_keeps_both_of_its_walls():
    sphere = trimesh.creation.icosphere(4)
    vertices = np.vstack([sphere.vertices, 0.99 * sphere.vertices])
    faces = np.vstack([sphere.faces, sphere.faces[:, ::-1] + len(sphere.vertices)])
    vertices, faces = coarsened(vertices, faces, 2000)
    assert 800 < len(vertices) <= 2000
    assert trimesh.Trimesh(vertices, faces).area == pytest.approx(8 * np.pi, rel=0.05)


def test_the_rim_is_the_large_opening_and_not_a_small_hole():
    sphere = trimesh.creation.icosphere(3)
    heights = sphere.vertices[:, 2]
    bowl = cut(cut(Cloud(sphere.vertices, faces=sphere.faces), heights, 0.5), -heights, 0.01)
    rim = rim_of(bowl.points, bowl.faces)
    assert len(rim) > 30
    assert np.abs(rim[:, 2]).max() < 0.2


def test_a_box_is_sampled_by_area_with_exact_moments():
    box = trimesh.creation.box([2, 2, 2])
    surface = Surface.of(Cloud(1e-9 * (box.vertices + 5), faces=box.faces[:, ::-1]), 0)
    np.testing.assert_allclose(surface.center, 5e-9)
    assert surface.radius == pytest.approx(1e-9 * (5 / 3) ** 0.5)
    assert surface.area == pytest.approx(24 / (5 / 3))
    assert np.square(surface.points).sum(axis=1).mean() == pytest.approx(1, abs=0.02)
    assert ((surface.points * surface.normals).sum(axis=1) > 0).all()


def test_faces_wound_at_random_give_normals_without_a_side():
    sphere = trimesh.creation.icosphere(2)
    flipped = np.random.default_rng(0).random((len(sphere.faces), 1)) < 0.5
    faces = np.where(flipped, sphere.faces[:, ::-1], sphere.faces)
    assert Surface.of(Cloud(sphere.vertices, faces=sphere.faces), 0).oriented
    surface = Surface.of(Cloud(sphere.vertices, faces=faces), 0)
    assert not surface.oriented
    assert np.abs((surface.points * surface.normals).sum(axis=1)).min() > 0.98


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_vertices_weigh_the_area_around_them_in_any_unit(unit):
    cone = trimesh.creation.cone(1, 3)
    expected = np.append(cone.faces_sparse @ cone.area_faces, 0)
    areas = _core.vertex_areas(np.vstack([unit * cone.vertices, [1e305, 0, 0]]), cone.faces)
    np.testing.assert_allclose(areas / areas.sum(), expected / expected.sum())

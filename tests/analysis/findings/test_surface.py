import numpy as np

from monge.analysis.findings._surface import fit_surface
from tests.analysis.synthetic import hill


def test_the_mesh_follows_an_affine_move_of_its_points_exactly():
    mesh = hill(0.5, np.random.default_rng(0))
    matrix = np.array([[1.2, 0.1, 0], [0, 0.9, 0.3], [0.2, 0, 1.5]])
    surface = fit_surface("hill", mesh.points, mesh.faces, mesh.points[::5])
    warped = surface.warped_to(mesh.points[::5] @ matrix + 3)
    np.testing.assert_allclose(warped, mesh.points @ matrix + 3, atol=1e-9)
    assert surface.facing[2] > 0.5


def test_a_flat_mesh_gets_no_surface():
    mesh = hill(0.5, np.random.default_rng(0))
    flat = mesh.points * [1, 1, 0]
    assert fit_surface("flat", flat, mesh.faces, flat[::5]) is None

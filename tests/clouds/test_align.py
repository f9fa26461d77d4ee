import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group

from monge import Cloud
from monge.clouds import Align, Normalize, Pose


def arms(rng, dim, n_points=300):
    """A shape with no symmetry: arms of unlike lengths from one corner."""
    tips = np.array([[3, 0, 0], [0.5, 2, 0], [-0.5, -0.4, 1], [2, 1.5, 0.8], [1, -0.6, -0.5]])[
        :, :dim
    ]
    along = rng.uniform(size=(n_points, 1)) * tips[np.arange(n_points) % len(tips)]
    return along + 0.03 * rng.normal(size=(n_points, dim))


def motions(dim, count, *, mirrors):
    turns = special_ortho_group.rvs(dim, count, random_state=1)
    if mirrors:
        turns[::2, 0] *= -1
    return turns


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("mirrors", [False, True])
def test_known_motions_of_a_shape_are_undone(rng, dim, mirrors):
    shape = arms(rng, dim)
    turns = motions(dim, 4, mirrors=mirrors)
    scales = [1, 70, 1e-5, 1]
    clouds = [scale * (shape @ turn + 9) for scale, turn in zip(scales, turns, strict=True)]
    aligned = Align(mirrors=mirrors, n_points=50).fit_transform(clouds)
    for cloud, scale in zip(aligned, scales, strict=True):
        assert_allclose(cloud.points / scale, aligned[0].points, atol=1e-6)
    assert_allclose(aligned[0].points.mean(axis=0), 0, atol=1e-12)
    assert aligned[0].points.var(axis=0).sum() == pytest.approx(shape.var(axis=0).sum())


@pytest.mark.parametrize("dim", [2, 3])
def test_new_samples_with_uninformative_axes_are_aligned(rng, dim):
    def whitened():
        points = arms(rng, dim, 3000)
        variances, axes = np.linalg.eigh(np.cov(points.T))
        return points @ (axes / np.sqrt(variances)) @ axes.T

    align = Align(n_points=64).fit([whitened() for _ in range(3)])
    turns = motions(dim, 6, mirrors=True)
    poses = align.poses([whitened() @ turn.T for turn in turns])
    overall = [pose.rotation @ turn for pose, turn in zip(poses, turns, strict=True)]
    assert_allclose(overall, [overall[0]] * 6, atol=0.2)


def test_mirror_image_is_used_only_when_allowed(rng):
    shape = arms(rng, 3)
    (free,), (bound,) = (
        Align(mirrors=mirrors, n_points=50).fit([shape]).poses([-shape])
        for mirrors in (True, False)
    )
    assert free.mirrored
    assert not bound.mirrored
    assert free.cost < 1e-9 < 0.01 < bound.cost


def test_cost_is_the_transport_cost_to_the_template(rng):
    clouds = [arms(rng, 3, 30) for _ in range(3)]
    align = Align(n_points=30).fit(clouds)
    (posed,) = Normalize().transform(align.transform(clouds[:1]))
    costs = cdist(posed.points, align.template_.points, "sqeuclidean")
    assert align.poses(clouds)[0].cost == pytest.approx(costs[linear_sum_assignment(costs)].mean())


def test_a_symmetric_shape_is_not_mirrored_and_has_no_close_runner_up(rng):
    half = arms(rng, 3, 24) + 1
    for shape, is_symmetric in (half, False), (np.vstack([half, half * [-1, 1, 1]]), True):
        align = Align().fit([shape])
        (pose,) = align.poses([shape * [1, -1, 1] + 0.02 * rng.normal(size=shape.shape)])
        assert align.symmetric_ == is_symmetric
        assert pose.mirrored != is_symmetric
        assert pose.runner_up_cost > 10 * pose.cost


def test_a_second_pose_counts_unless_it_looks_the_same(rng):
    half = arms(rng, 3, 24) + 1
    both = np.vstack([half, half * [-1, -1, 1]])
    same, different = Align().fit([both]).poses([both, np.vstack([both, half[:12] + 0.1])])
    assert same.runner_up_cost == np.inf
    assert different.runner_up_cost == pytest.approx(different.cost, rel=0.01)
    turn = different.rotation.T @ different.runner_up_rotation
    assert np.trace(turn) == pytest.approx(-1, abs=0.01)  # half a turn


def test_weights_decide_the_pose_of_a_symmetric_lattice():
    lattice = np.argwhere(np.ones((5, 5)))
    image = np.zeros((5, 5)) + 0.01
    image[0, :], image[:3, 0] = 1, 2
    clouds = [Cloud(lattice, np.rot90(image, turns).ravel()) for turns in (0, 1)]
    first, second = Align(mirrors=False).fit(clouds).poses(clouds)
    assert_allclose(first.rotation.T @ second.rotation, [[0, 1], [-1, 0]], atol=0.02)


@pytest.mark.parametrize("points", [[[1, 2, 3]], [[0, 0, 0], [1, 1, 1]], np.eye(3)])
@pytest.mark.parametrize("mirrors", [False, True])
def test_degenerate_clouds_get_a_rigid_motion(points, mirrors):
    (pose,) = Align(mirrors=mirrors).fit([points]).poses([points])
    assert_allclose(pose.rotation @ pose.rotation.T, np.eye(3), atol=1e-12)
    assert pose.cost == pytest.approx(0, abs=1e-12)
    assert mirrors or not pose.mirrored


def test_mirrored_mesh_still_faces_outwards():
    triangle = Cloud(np.eye(3), faces=[[0, 1, 2]])
    mirrored = Pose(-np.eye(3), np.zeros(3), 0, 0).apply(triangle)
    assert np.linalg.det(mirrored.points[mirrored.faces[0]]) > 0
    assert triangle.faces.tolist() == [[0, 1, 2]]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="X must have 2 or 3 coordinates"):
        Align().fit([np.eye(4)])
    with pytest.raises(TypeError, match="mirrors"):
        Align(mirrors="no").fit([np.eye(3)])
    with pytest.raises(ValueError, match="n_points must be at least 4"):
        Align(n_points=1).fit([np.eye(3)])
    with pytest.raises(ValueError, match="cloud has 2 coordinates"):
        Pose(np.eye(3), np.zeros(3), 0, 0).apply(np.eye(2))

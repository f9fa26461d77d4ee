import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from monge import Cloud
from monge.clouds import TemplateWarp
from monge.clouds._outline import even_outline
from monge.clouds._warp.habits import shared_habit
from monge.clouds._warp.surface import Surface
from monge.io import read_cloud
from tests.clouds.warp.specimens import leaf


def turned(points, angle):
    return points @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]


def test_a_square_gets_equal_steps_anticlockwise_from_its_start():
    clockwise_and_closed = [[0, 0], [0, 2], [2, 2], [2, 1.9], [2, 0], [0, 0]]
    expected = [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [1, 2], [0, 2], [0, 1]]
    found = even_outline(Cloud(clockwise_and_closed), 8).points
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(("ground", "fill"), [(0, 255), (60, 200), (0, None)])
def test_a_silhouette_is_traced_without_its_holes_and_specks(tmp_path, ground, fill):
    curve = 40 * leaf(count=2000) + [70, 70]
    image = Image.new("L", (180, 140), ground)
    draw = ImageDraw.Draw(image)
    draw.polygon([(x, 139 - y) for x, y in curve.round()], fill, outline=fill or 255)
    draw.rectangle([68, 68, 72, 72], ground)
    draw.rectangle([2, 2, 4, 4], fill or 255)
    image.save(tmp_path / "leaf.png")
    traced = even_outline(read_cloud(tmp_path / "leaf.png"), 500).points
    assert KDTree(curve).query(traced)[0].max() < 1.5
    assert KDTree(traced).query(curve)[0].max() < 1.5


def test_points_that_are_no_outline_are_refused(rng):
    with pytest.raises(ValueError, match="not in order"):
        even_outline(Cloud(rng.permutation(leaf())), 50)
    with pytest.raises(ValueError, match="enclose some area"):
        even_outline(Cloud([[0, 0], [1, 1], [2, 2]]), 50)


@pytest.mark.slow
def test_the_tip_is_found_whatever_the_pose_start_and_direction(rng):
    leaves = [
        turned(leaf(*rng.uniform([0.1, 0.9], [0.4, 1.1])) * [1, (-1) ** i], rng.uniform(0, 7))
        for i in range(6)
    ]
    stored = [np.roll(one, rng.integers(120), axis=0)[:: rng.choice([1, -1])] for one in leaves]
    warp = TemplateWarp(random_state=0).fit(stored)
    found = warp.carry_landmarks(stored, sources=stored[:1], landmarks=[leaves[0][:1]])
    np.testing.assert_allclose(found[:, 0], [one[0] for one in leaves], atol=0.05)


@pytest.mark.parametrize(
    ("turns", "shifts", "habit"), [(0, 1, "upright"), (1, 0, "start"), (1, 1, None)]
)
def test_a_habit_of_recording_is_recognised(rng, turns, shifts, habit):
    leaves = [turned(leaf(rng.random() / 3), turns * rng.uniform(0, 7)) for _ in range(20)]
    stored = [np.roll(one, shifts * rng.integers(120), axis=0) for one in leaves]
    assert shared_habit([Surface.of(Cloud(one), 0) for one in stored]) == habit

"""Whether a turn or a reflection leaves a shape as it was, as far as a sketch of it can tell."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from monge._base.checks import Floats
from monge.clouds._geometry import with_points
from monge.clouds._parallel import map_parallel
from monge.clouds._pose import Pose
from monge.clouds._rotations import promising_rotations, refined_rotations
from monge.clouds._sketch import Sketch
from monge.transport import Cloud

_POINTS = 256
# A symmetry costs about as much as drawing a second sketch does. Molars cost three times as much.
_SYMMETRIC_BELOW = 1.7
# A small cloud is its own sketch, and any two of those are the same.
_LEAST_NOISE = 1e-4
_CLOUDS_ASKED = 5
# Two poses whose costs differ by more than this factor cannot look the same.
_TIED = 1.1


class _TwoSketches:
    """Two independent sketches of one cloud, and the cost of transport between them."""

    def __init__(self, cloud: Cloud) -> None:
        self.first, self.second = (Sketch.of(cloud, _POINTS, outermost=o) for o in (True, False))
        self._noise = max(self._cost(np.eye(cloud.dim)[None]), _LEAST_NOISE)

    def change(self, motions: Floats) -> float:
        """The least cost of a motion near one of these, as a multiple of the noise."""
        return self._cost(motions) / self._noise

    def _cost(self, motions: Floats) -> float:
        return float(refined_rotations(self.first.shape, self.second.shape, motions).costs[0])


def chosen_pose(
    cloud: Callable[[], Cloud], rotations: Floats, costs: Floats, translation: Floats
) -> Pose:
    """The first of the rotations, with the second as its runner-up unless that looks the same."""
    if len(costs) == 1 or (
        costs[1] <= _TIED * costs[0] + _LEAST_NOISE
        and _TwoSketches(cloud()).change((rotations[0].T @ rotations[1])[None]) < _SYMMETRIC_BELOW
    ):
        return Pose(rotations[0], translation, float(costs[0]), np.inf)
    return Pose(rotations[0], translation, float(costs[0]), float(costs[1]), rotations[1])


def are_own_mirror_images(clouds: Iterable[Cloud], n_jobs: int | None) -> bool:
    """Whether most of the first few are: one damaged skull does not give skulls a hand."""
    asked = list(islice(clouds, _CLOUDS_ASKED))
    changes = map_parallel(_mirror_change, asked, n_jobs=n_jobs, description="Comparing mirrors")
    return bool(np.median(changes) < _SYMMETRIC_BELOW)


def _mirror_change(cloud: Cloud) -> float:
    sketches = _TwoSketches(cloud)
    mirror = np.diag([-1.0, 1.0, 1.0][: cloud.dim])
    image = Sketch.around(with_points(sketches.first.shape, sketches.first.shape.points @ mirror))
    turns, _ = promising_rotations(image, sketches.second, mirrors=False)
    return sketches.change(turns @ mirror)

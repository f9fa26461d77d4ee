"""Bring scans into a common pose, with no landmarks and no labels."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

from monge._base.checks import as_count, as_flag, as_generator
from monge._base.saving import added, saved
from monge.clouds._collection import CloudList, CloudTransformer, at_most
from monge.clouds._geometry import mean
from monge.clouds._parallel import map_parallel
from monge.clouds._pose import Pose
from monge.clouds._rotations import best_rotations
from monge.clouds._sketch import Sketch
from monge.clouds._symmetry import are_own_mirror_images, chosen_pose
from monge.clouds._template import make_template
from monge.transport import Cloud

# Fewer points cannot tell a shape from its mirror image.
_FEWEST_POINTS = 4
# All their pairs are matched. With a dozen, neighbours are too often unlike.
_TEMPLATE_CLOUDS = 20


@saved("clouds.Align", "template_ symmetric_", upgrades=[added(symmetric_=False)])
class Align(CloudTransformer):
    """Centre each cloud and turn it to match a template, in two or three dimensions.

    The template is a barycentre of the fitted clouds, made without labels. A cloud's pose is the
    one that costs least to transport to it, searched from many starts. Size plays no part in the
    search and is left as it is.

    Parameters
    ----------
    mirrors : bool
        Also try mirror images, so that left and right specimens match. Shapes that are their own
        mirror images, such as skulls, are never mirrored.
    n_points : int
        Points in the template, and in the sketch of each cloud that is matched to it.
    n_jobs : int, optional
        Clouds aligned at once, as in joblib.
    random_state : int, RandomState or Generator, optional
        Picks the clouds that make the template, when there are many.

    Attributes
    ----------
    template_ : Cloud
        Centred and of unit size, and posed like the most typical of the clouds.
    symmetric_ : bool
        Whether most of the clouds are their own mirror images.

    Examples
    --------
    >>> import numpy as np
    >>> wedge = np.random.default_rng(0).exponential([3, 1], (300, 2))
    >>> turned = wedge @ [[0, 1], [-1, 0]] + 10
    >>> first, second = Align(random_state=0).fit_transform([wedge, turned])
    >>> bool(np.allclose(first.points, second.points))
    True
    """

    _fitted_attribute = "template_"

    def __init__(
        self,
        *,
        mirrors: bool = True,
        n_points: int = 128,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.mirrors = mirrors
        self.n_points = n_points
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Make the template."""
        mirrors = as_flag(self.mirrors, "mirrors")
        n_points = as_count(self.n_points, "n_points", at_least=_FEWEST_POINTS)
        rng = as_generator(self.random_state)
        clouds = self._fit_clouds(X)
        if self.dim_ not in (2, 3):
            raise ValueError(f"X must have 2 or 3 coordinates to be aligned, not {self.dim_}")
        chosen = at_most(_TEMPLATE_CLOUDS, clouds, rng)
        self.symmetric_ = are_own_mirror_images(chosen, self.n_jobs)
        mirrors = mirrors and not self.symmetric_
        sketches = [Sketch.of(cloud, n_points) for cloud in chosen]
        self.template_ = make_template(sketches, mirrors=mirrors, n_jobs=self.n_jobs)
        return self

    def transform(self, X: CloudList) -> list[Cloud]:
        """The clouds in their poses.

        Returns
        -------
        list of Cloud
        """
        clouds = self._matching_clouds(X)
        return [pose.apply(cloud) for pose, cloud in zip(self.poses(clouds), clouds, strict=True)]

    def poses(self, X: CloudList) -> list[Pose]:
        """The motion that `transform` gives each cloud, and how sure it is.

        Returns
        -------
        list of Pose
        """
        clouds = self._matching_clouds(X)
        template = Sketch.around(self.template_)
        mirrors = self.mirrors and not self.symmetric_
        find = partial(_find_pose, template=template, n_points=self.n_points, mirrors=mirrors)
        return map_parallel(find, clouds, n_jobs=self.n_jobs, description="Aligning")


def _find_pose(cloud: Cloud, template: Sketch, n_points: int, mirrors: bool) -> Pose:
    rotations, costs = best_rotations(Sketch.of(cloud, n_points), template, mirrors=mirrors)
    return chosen_pose(lambda: cloud, rotations, costs, -rotations[0] @ mean(cloud))

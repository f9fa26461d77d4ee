"""Bring reduced clouds into common units and a common pose."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds import Align, Arcsinh, Normalize, Pose
from monge.clouds._geometry import mean, size
from monge.study._options import Options
from monge.transport import Cloud


@dataclass(frozen=True)
class Placements:
    """The centres and sizes that clouds had before normalising, and the poses that they got."""

    centers: Floats
    sizes: Floats
    poses: list[Pose] | None


@saved("analysis.Preparation")
@dataclass(frozen=True)
class Preparation:
    """Saved models hold one, so its fields must stay. A cofactor of 0 means no arcsinh."""

    cofactor: float
    center: bool
    scale: bool
    aligner: Align | None = None

    @classmethod
    def fit(cls, clouds: Sequence[Cloud], options: Options) -> Preparation:
        unaligned = cls(options.cofactor or 0.0, bool(options.center), bool(options.scale))
        if not options.align:
            return unaligned
        aligner = Align(
            mirrors=bool(options.mirrors), n_jobs=options.n_jobs, random_state=options.seed
        )
        return replace(unaligned, aligner=aligner.fit(unaligned.apply(clouds)[0]))

    def with_jobs(self, n_jobs: int) -> Preparation:
        return replace(self, aligner=self.aligner and copy(self.aligner).set_params(n_jobs=n_jobs))

    def apply(self, clouds: Sequence[Cloud]) -> tuple[list[Cloud], Placements]:
        if self.cofactor:
            clouds = Arcsinh(self.cofactor).transform(clouds)
        centers, sizes = np.array(list(map(mean, clouds))), np.array(list(map(size, clouds)))
        clouds = Normalize(center=self.center, scale=self.scale).transform(clouds)
        if self.aligner is None:
            return clouds, Placements(centers, sizes, None)
        poses = self.aligner.poses(clouds)
        posed = [pose.apply(cloud) for pose, cloud in zip(poses, clouds, strict=True)]
        return posed, Placements(centers, sizes, poses)

    def repeat(self, cloud: Cloud, placements: Placements, row: int) -> Cloud:
        """What `apply` made of this cloud, without a second search for its pose."""
        (cloud,), _ = replace(self, aligner=None).apply([cloud])
        return cloud if placements.poses is None else placements.poses[row].apply(cloud)

    def motion(self, placements: Placements, row: int) -> tuple[Floats, Floats, float]:
        """Rotation R, translation t and divisor s such that a point x is prepared as (Rx + t)/s."""
        dim = placements.centers.shape[1]
        divisor = float(placements.sizes[row]) if self.scale else 1.0
        shift = -placements.centers[row] if self.center else np.zeros(dim)
        if placements.poses is None:
            return np.eye(dim), shift, divisor
        pose = placements.poses[row]
        return pose.rotation, pose.rotation @ shift + divisor * pose.translation, divisor

    def restore(self, points: Floats, placements: Placements) -> Floats:
        """Generated points in the files' units: of median size and, if not aligned, position."""
        if self.scale:
            points = points * np.median(placements.sizes)
        if self.center and self.aligner is None:
            points = points + np.median(placements.centers, axis=0)
        return np.sinh(points) * self.cofactor if self.cofactor else points

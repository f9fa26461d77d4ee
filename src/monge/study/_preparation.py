"""Bring clouds into common units and a common pose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds import Align, Arcsinh, Pose
from monge.clouds._geometry import mean, size, with_points
from monge.clouds._subsample import random_sample
from monge.study._batches import BatchMap
from monge.study._entries import Entry
from monge.study._reader import Reader, Whole
from monge.study._settings import Preparing
from monge.transport import Cloud


@saved("analysis.Placement")
@dataclass(frozen=True)
class Placement:
    """The centre and size that a cloud had before normalising, and the pose that it got."""

    center: Floats
    size: float
    pose: Pose | None = None


@saved("analysis.Preparation")
@dataclass(frozen=True)
class Preparation:
    """A cofactor of 0 means no arcsinh. Clouds of more points than `count` are thinned to it."""

    cofactor: float
    center: bool
    scale: bool
    aligner: Align | None = None
    count: int | None = None
    seed: int = 0

    @classmethod
    def fit(
        cls,
        clouds: Sequence[Cloud],
        settings: Preparing,
        n_jobs: int,
        seed: int,
        count: int | None = None,
    ) -> Preparation:
        unaligned = cls(
            settings.cofactor or 0.0, bool(settings.center), bool(settings.scale), None, count, seed
        )
        if not settings.align:
            return unaligned
        aligner = Align(mirrors=bool(settings.mirrors), n_jobs=n_jobs, random_state=seed)
        aligner.fit(list(map(unaligned.prepare, clouds)))
        # From here on the work is shared out by cloud.
        return replace(unaligned, aligner=aligner.set_params(n_jobs=1))

    def thin(self, cloud: Cloud) -> Cloud:
        if self.count is None:
            return cloud
        return random_sample(cloud, self.count, np.random.default_rng(self.seed))

    def place(self, cloud: Cloud) -> Placement:
        """Measure a reduced cloud, and search for its pose."""
        transformed = self._transform(cloud)
        placement = Placement(mean(transformed), size(transformed))
        if self.aligner is None:
            return placement
        (pose,) = self.aligner.poses([self._move(transformed, placement)])
        return replace(placement, pose=pose)

    def prepare(self, cloud: Cloud, placement: Placement | None = None) -> Cloud:
        """With a placement, any points in the same file's coordinates, such as the whole mesh."""
        return self._move(self._transform(cloud), placement or self.place(cloud))

    def motion(self, placement: Placement) -> tuple[Floats, Floats, float]:
        """Rotation R, translation t and divisor s such that a point x is prepared as (Rx + t)/s."""
        dim, pose = len(placement.center), placement.pose
        divisor = placement.size if self.scale else 1.0
        shift = -placement.center if self.center else np.zeros(dim)
        if pose is None:
            return np.eye(dim), shift, divisor
        return pose.rotation, pose.rotation @ shift + divisor * pose.translation, divisor

    def restore(self, points: Floats, placements: Sequence[Placement]) -> Floats:
        """Generated points in the files' units: of median size and, if not aligned, position."""
        if self.scale:
            points = points * np.median([one.size for one in placements])
        if self.center and self.aligner is None:
            points = points + np.median([one.center for one in placements], axis=0)
        return np.sinh(points) * self.cofactor if self.cofactor else points

    def _transform(self, cloud: Cloud) -> Cloud:
        return Arcsinh(self.cofactor).transform([cloud])[0] if self.cofactor else cloud

    def _move(self, cloud: Cloud, placement: Placement) -> Cloud:
        if self.center:
            cloud = with_points(cloud, cloud.points - placement.center)
        if self.scale:
            cloud = with_points(cloud, cloud.points / placement.size)
        return cloud if placement.pose is None else placement.pose.apply(cloud)


@dataclass(frozen=True)
class Prepared:
    """One specimen as a view sees it. `cloud` is reduced to a few points, and prepared."""

    entry: Entry
    reader: Reader
    cloud: Cloud
    preparation: Preparation
    placement: Placement
    batch_map: BatchMap | None = None

    @classmethod
    def of(
        cls,
        entry: Entry,
        reader: Reader,
        reduced: Cloud,
        preparation: Preparation,
        placement: Placement | None = None,
    ) -> Prepared:
        reduced = preparation.thin(reduced)
        placement = placement or preparation.place(reduced)
        return cls(entry, reader, preparation.prepare(reduced, placement), preparation, placement)

    def read_whole(self) -> Whole:
        """Read the file again, for every point in its own coordinates. Do not keep them."""
        return Whole.of(self.entry.source(self.reader), self.reader, self.cloud.feature_names)

    def prepare(self, cloud: Cloud) -> Cloud:
        """Points in the file's own coordinates, brought to those of `cloud`."""
        cloud = self.preparation.prepare(cloud, self.placement)
        return cloud if self.batch_map is None else with_points(cloud, self.correct(cloud.points))

    def correct(self, points: Floats) -> Floats:
        """The last step of `prepare`, which takes out the batch's effect."""
        return points if self.batch_map is None else self.batch_map.apply(points)

    def moved_by(self, batch_map: BatchMap | None) -> Prepared:
        if batch_map is None:
            return self
        cloud = with_points(self.cloud, batch_map.apply(self.cloud.points))
        return replace(self, cloud=cloud, batch_map=batch_map)

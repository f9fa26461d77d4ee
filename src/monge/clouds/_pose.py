"""A rigid motion that brings a cloud onto a template."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds._geometry import with_points
from monge.transport._cloud import Cloud, as_cloud


@saved("clouds.Pose")
@dataclass(frozen=True, eq=False)
class Pose:
    """The motion x ↦ rotation @ x + translation, as found by `Align.poses`.

    Attributes
    ----------
    rotation : orthogonal array of shape (d, d)
        Includes the reflection, if there is one.
    translation : array of shape (d,)
    cost : float
        Squared 2-Wasserstein distance from the posed cloud's sketch to the template, both of unit
        size. A high cost marks an unusual shape.
    runner_up_cost : float
        The cost of the best clearly different pose that was found: one of the other hand, or over
        30° away. Close to `cost`, it marks a doubtful pose. Infinite if every start led
        to the same pose, or if the shape's symmetry makes the two the same.
    runner_up_rotation : orthogonal array of shape (d, d), or None
        The rotation of that second pose.
    """

    rotation: Floats
    translation: Floats
    cost: float
    runner_up_cost: float
    runner_up_rotation: Floats | None = None

    @property
    def mirrored(self) -> bool:
        """Whether the motion turns the cloud into its mirror image."""
        return bool(np.linalg.det(self.rotation) < 0)

    def apply(self, cloud: Cloud | ArrayLike) -> Cloud:
        """Move a cloud given in the same coordinates, such as the full mesh or its landmarks.

        Parameters
        ----------
        cloud : Cloud or array of shape (n, d)

        Returns
        -------
        Cloud
            With its weights and faces.
        """
        cloud = as_cloud(cloud, "cloud")
        if cloud.dim != len(self.rotation):
            raise ValueError(
                f"cloud has {cloud.dim} coordinates, but the pose has {len(self.rotation)}"
            )
        moved = with_points(cloud, cloud.points @ self.rotation.T + self.translation)
        if self.mirrored and moved.faces is not None:
            # Reversing each triangle keeps a mirrored surface facing outwards.
            moved.faces = moved.faces[:, ::-1].copy()
        return moved

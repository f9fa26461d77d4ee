"""The template, bent onto one specimen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from monge._base.checks import Flags, Floats
from monge._base.saving import saved
from monge.clouds._pose import Pose
from monge.clouds._symmetry import chosen_pose
from monge.clouds._warp.matching import Match
from monge.clouds._warp.template import Template
from monge.clouds._warp.vectors import best_turn, dots, mean_of
from monge.transport import Cloud


@saved("clouds.Warp")
@dataclass(frozen=True, eq=False)
class Warp:
    """The template's points on one specimen, as found by `TemplateWarp.warps`.

    Attributes
    ----------
    points : array of shape (m, d)
        Row i is the same anatomical point in every specimen. The points are centred, of unit size
        and turned to lie on the template, as after a Procrustes fit.
    pose : Pose
        The motion that, followed by division by `size`, takes the specimen to `points`. Its costs
        can be compared with each other, but not between specimens.
    size : float
        The root mean square radius in the specimen's own units, with any missing part put back.
    misfit : float
        The root mean square distance that is left between the two surfaces, in radii.
    missing : boolean array of shape (m,)
        The points that a broken specimen lacks. They follow the rest smoothly.
    """

    points: Floats
    pose: Pose
    size: float
    misfit: float
    missing: Flags

    @property
    def points_on_specimen(self) -> Floats:
        """`points` in the specimen's own coordinates."""
        return self._to_specimen(self.points)

    def _to_specimen(self, points: Floats) -> Floats:
        return (self.size * points - self.pose.translation) @ self.pose.rotation

    def _from_specimen(self, points: Floats) -> Floats:
        return (points @ self.pose.rotation.T + self.pose.translation) / self.size


def procrustes_fit(
    template: Template, found: Match, *, turn: bool
) -> tuple[Floats, Floats, float, Floats]:
    """The bent points without their position, size and, if `turn`, rotation; and those three."""
    points = template.basis @ found.bend.coefficients
    center = mean_of(points)
    points -= center
    size = float(np.sqrt(dots(points, points).mean()))
    rotation = best_turn(points.T @ template.surface.points, template.dim) if turn else np.eye(3)
    return points @ rotation / size, center, size, rotation


def _unposed(found: Match, dim: int) -> Cloud:
    return Cloud((found.posed.points @ found.rotations[0])[:, :dim])


def superimposed(template: Template, found: Match, *, turn: bool) -> Warp:
    dim, posed = template.dim, found.posed
    points, center, size, last_turn = procrustes_fit(template, found, turn=turn)
    rotations = last_turn.T @ found.rotations
    translation = -rotations[0] @ posed.center - posed.radius * center @ last_turn
    unposed = partial(_unposed, found, dim)
    pose = chosen_pose(unposed, rotations[:, :dim, :dim], found.costs, translation[:dim])
    return Warp(points[:, :dim], pose, size * posed.radius, found.bend.misfit**0.5, found.missing)

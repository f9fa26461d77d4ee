"""Pose one specimen, find what it lacks, and bend the template onto the rest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Flags, Floats
from monge.clouds._warp.bending import FINE, MIDDLE, SETTLING, Bend, bend
from monge.clouds._warp.damage import find_damage
from monge.clouds._warp.posing import Posing
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template


@dataclass(frozen=True)
class Match:
    """`posed` is the specimen under the first of the `rotations`."""

    rotations: Floats
    costs: Floats
    posed: Surface
    bend: Bend
    missing: Flags


def match(template: Template, surface: Surface, *, posing: Posing, fine: bool = True) -> Match:
    spread = surface.spread(len(template))
    rotations, costs, fit = posing.choose(template, spread)
    posed, spread = (one.posed(rotations[0], template.surface) for one in (surface, spread))
    missing = np.zeros(len(template), bool)
    # A closed curve has no part to lack.
    if template.dim == 3:
        fit, missing = find_damage(template, posed, spread) or (fit, missing)
    if fine:
        fit = bend(template, fit, spread, spread, SETTLING, missing=missing)
    fit = bend(template, fit, spread, spread, MIDDLE, missing=missing)
    if fine:
        fit = bend(template, fit, posed, spread, FINE, missing=missing)
    return Match(rotations, costs, posed, fit, missing)

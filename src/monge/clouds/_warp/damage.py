"""Find the part of the template that a broken specimen lacks.

Matched both ways, the template would shrink onto the stump. So here the matching is partial: all of
the specimen must find a place, but not all of the template. What then sticks out is missing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from monge import _core
from monge._base.checks import Flags
from monge.clouds._warp.bending import COARSE, Bend, bend
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template
from monge.clouds._warp.vectors import dots, lengths

_ONE_SIDED = COARSE._replace(forward=0, stiffnesses=(1e-1, 5e-2, 2e-2, 8e-3, 4e-3, 2e-3))
# In radii. The less a specimen is like the template, the longer the gaps that are only its shape.
_LEAST_GAP, _GAP_A_STRAIN = 0.07, 0.55
# Between samples at random there are gaps too, up to this many times their mean spacing.
_GAP_A_SPACING = 1.3
# Open scans are trimmed by eye, so a gap within this many radii of the rim shows no damage.
_TRIMMED = 0.2
# Of the template's points: in all, and away from the rim.
_LEAST_SHARE, _LEAST_INLAND_SHARE = 0.01, 0.002
# Most of what an open scan has lost lies near its rim. But another shape leaves gaps across the
# surface, and a break leaves them along it, so of that kind a few shorter ones are enough.
_OVERHANG_A_STRAIN, _LEAST_OVERHANG = 0.35, 0.0015
_EDGE_STEPS = 3


class Damage(NamedTuple):
    fit: Bend
    missing: Flags


def find_damage(template: Template, posed: Surface, spread: Surface) -> Damage | None:
    fit = bend(template, Bend(template.spline.identity), spread, spread, _ONE_SIDED)
    bent = template.bent(fit.coefficients[: _ONE_SIDED.functions])
    some = posed.rows[: 3 * len(template)]
    nearest = _core.SurfaceIndex(some, 0, True).nearest(bent)
    offsets, normals = nearest[:, :3] - bent[:, :3], nearest[:, 3:]
    gaps, strain = lengths(offsets), np.sqrt(fit.strain)
    least = max(_LEAST_GAP, _GAP_A_SPACING * np.sqrt(posed.area / len(some)))
    missing = gaps > least + _GAP_A_STRAIN * strain
    inland = missing & (template.inland > _TRIMMED)
    is_broken = missing.mean() >= _LEAST_SHARE and inland.mean() >= _LEAST_INLAND_SHARE
    if np.isfinite(template.inland).all():
        along = lengths(offsets - dots(offsets, normals)[:, None] * normals)
        overhang = along > least + _OVERHANG_A_STRAIN * strain
        overhang &= template.inland > _TRIMMED
        if overhang.mean() >= _LEAST_OVERHANG:
            is_broken, missing = True, missing | overhang
    if not is_broken:
        return None
    # The edge of the missing part is close to the break, and so has short gaps.
    for _ in range(_EDGE_STEPS):
        missing |= missing[template.neighbors].any(axis=1) & (gaps > 0.6 * least)
    return Damage(fit, missing)

"""Bend a template onto a posed surface, from coarse to fine. The rounds run in the core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from monge import _core
from monge._base.checks import Flags, Floats
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import TRANSPORTED_POINTS, Template
from monge.transport import solve

_STRAIN_PRICE = 2e-2


class Level(NamedTuple):
    """Some rounds at one scale, one for each stiffness.

    They use the first 1/`thinning` of the points and at most `functions` functions. `forward` is
    the share of the weight that goes to matches from the template, and not from the specimen. Where
    `slides`, matches also pull along the surface, which moves far but brings in sampling noise.
    """

    thinning: int
    functions: int | None
    stiffnesses: tuple[float, ...]
    normal_weight: float
    forward: float = 0.5
    slides: bool = True


COARSE = Level(5, 32, (3e-2, 1.5e-2, 8e-3, 4e-3, 2e-3), 0.25)
# Stiff again, so that a smooth surface undoes the sliding that only sampling noise caused.
SETTLING = COARSE._replace(stiffnesses=(3e-2, 1e-2, 4e-3), slides=False)
MIDDLE = Level(2, 96, (2e-3, 1e-3, 5e-4, 3e-4), 0.15, slides=False)
FINE = Level(1, None, (2e-4, 1e-4, 7e-5), 0.07, forward=2 / 3, slides=False)


@dataclass(frozen=True)
class Bend:
    """`misfit` is the mean squared distance across the surface; `strain` prices the bending."""

    coefficients: Floats
    misfit: float = np.inf
    strain: float = np.inf

    @property
    def energy(self) -> float:
        """By which two coarse fits can be compared."""
        return self.misfit + _STRAIN_PRICE * self.strain


def transported(template: Template, spread: Surface) -> Bend:
    """The smoothed transport map, which shares the template out over the whole specimen."""
    sources, targets = (one.points[:TRANSPORTED_POINTS] for one in (template.surface, spread))
    if len(sources) == len(targets):  # at this size, `solve`'s checks take as long as its work
        images = targets[_core.assign_stack(cdist(sources, targets, "sqeuclidean")[None], 1)[0][0]]
    else:
        images = solve(sources, targets, threads=1).barycentric_map()
    change = template.smoother @ (images - sources)
    coefficients = template.spline.identity.copy()
    coefficients[: len(change)] += change
    return Bend(coefficients)


def bend(
    template: Template,
    start: Bend,
    target: Surface,
    spread: Surface,
    level: Level,
    *,
    missing: Flags | None = None,
) -> Bend:
    """Match the template's points to `target`, and the points of `spread` to the template.

    The template's `missing` points seek no match.
    """
    spline, coefficients = template.spline, start.coefficients.copy()
    used = coefficients[: level.functions]
    count = max(len(template) // level.thinning, min(len(template), 2 * len(used)))
    present = np.ones(count) if missing is None else ~missing[:count]
    probes = spread.rows[:count]
    used[:], misfit, strain = _core.bend_template(
        template.tables,
        spline.prices[: len(used)],
        spline.rest,
        template.dim,
        used,
        target.rows,
        probes,
        np.array(level.stiffnesses),
        level.normal_weight,
        template.surface.oriented and target.oriented,
        level.forward * present / count,
        (1 - level.forward) / len(probes),
        level.slides,
    )
    return Bend(coefficients, misfit, strain)

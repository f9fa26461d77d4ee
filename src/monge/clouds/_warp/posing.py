"""Choose a specimen's pose: by transport where that is clear, and otherwise by coarse warps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds._rotations import best_distinct, promising_rotations, refined_rotations
from monge.clouds._warp.bending import COARSE, Bend, bend, transported
from monge.clouds._warp.habits import habitual_pose
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template, sketch_of
from monge.clouds._warp.vectors import turns_in_space

# Transport alone decides if the second pose costs this many times the first.
_CLEAR_LEAD = 1.4
# An outline is taken out of its habitual pose only for one that fits this many times better.
_AGAINST_HABIT = 3


class Posed(NamedTuple):
    """The chosen rotation and any runner-up, their costs, and the coarse fit in the first."""

    rotations: Floats
    costs: Floats
    fit: Bend


@saved("clouds.Posing")
@dataclass(frozen=True)
class Posing:
    """Whether poses are searched for, whether among mirror images, and which habit is trusted."""

    searches: bool
    mirrors: bool
    habit: str | None = None

    def choose(self, template: Template, spread: Surface) -> Posed:
        if not self.searches:
            return Posed(np.eye(3)[None], np.zeros(1), _coarse_fit(template, spread, np.eye(3)))
        sketch = sketch_of(spread, template.dim)
        starts, _ = promising_rotations(sketch, template.sketch, mirrors=self.mirrors)
        if self.habit is not None:
            usual = habitual_pose(self.habit, spread, template.surface)
            starts = np.array([usual, turns_in_space(starts[0])])
            return _by_warping(template, spread, starts, np.array([1, _AGAINST_HABIT]))
        best, costs = refined_rotations(sketch.shape, template.sketch.shape, starts)
        if len(costs) == 1 or costs[1] > _CLEAR_LEAD * costs[0]:
            rotations = turns_in_space(best)
            return Posed(rotations, costs, _coarse_fit(template, spread, rotations[0]))
        # A start that was far off would be charged for that, so each gets a second try.
        starts, _, _ = _warped(template, spread, turns_in_space(starts))
        return _by_warping(template, spread, starts, np.ones(len(starts)))


def _by_warping(template: Template, spread: Surface, starts: Floats, handicaps: Floats) -> Posed:
    """The starts that take least bending."""
    rotations, turns, fits = _warped(template, spread, starts)
    energies = handicaps * [fit.energy for fit in fits]
    best = best_distinct(rotations, energies, 2)
    fit, turn = fits[best[0]], turns[best[0]]
    turned = replace(fit, coefficients=fit.coefficients @ turn.T)
    return Posed(rotations[best], energies[best], turned)


def _warped(
    template: Template, spread: Surface, starts: Floats
) -> tuple[Floats, Floats, list[Bend]]:
    """Each start turned as far as its warp turned the template, those turns, and the warps."""
    fits = [_coarse_fit(template, spread, start) for start in starts]
    turns = np.array([template.spline.turn(fit.coefficients, template.dim) for fit in fits])
    return turns @ starts, turns, fits


def _coarse_fit(template: Template, spread: Surface, rotation: Floats) -> Bend:
    posed = spread.posed(rotation, template.surface)
    return bend(template, transported(template, posed), posed, posed, COARSE)

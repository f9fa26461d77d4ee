"""Choose a specimen's pose: by transport where that is clear, and otherwise by coarse warps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from monge import _core
from monge._base.checks import Floats
from monge._base.saving import saved
from monge.clouds._rotations import promising_rotations, refined_rotations
from monge.clouds._warp.bending import COARSE, Bend, bend, transported
from monge.clouds._warp.habits import habitual_pose
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template, sketch_of
from monge.clouds._warp.vectors import turns_in_space

# Transport alone decides if the second pose costs this many times the first.
_CLEAR_LEAD = 1.4
# An outline is taken out of its habitual pose only for one that fits this many times better.
_AGAINST_HABIT = 3
_MOST_RETRIES, _SETTLED_DEGREES, _HOPELESS = 6, 3, 2.5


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
            tries = [_Try.of(template, spread, one) for one in (usual, turns_in_space(starts[0]))]
            return _least_bent(tries, np.array([1, _AGAINST_HABIT]))
        best, costs = refined_rotations(sketch.shape, template.sketch.shape, starts)
        if len(costs) == 1 or costs[1] > _CLEAR_LEAD * costs[0]:
            rotations = turns_in_space(best)
            return Posed(rotations, costs, _coarse_fit(template, spread, rotations[0]))
        return _least_bent(_settled(template, spread, turns_in_space(starts)))


class _Try(NamedTuple):
    """A start, turned as far as its warp turned the template: by `angle` degrees."""

    rotation: Floats
    fit: Bend
    angle: float

    @classmethod
    def of(cls, template: Template, spread: Surface, start: Floats) -> _Try:
        fit = _coarse_fit(template, spread, start)
        turn = template.spline.turn(fit.coefficients, template.dim)
        angle = np.degrees(np.arccos(np.clip((np.trace(turn) - 1) / 2, -1, 1)))
        return cls(turn @ start, replace(fit, coefficients=fit.coefficients @ turn.T), angle)


def _settled(template: Template, spread: Surface, starts: Floats) -> list[_Try]:
    """A start that was far off would be charged for that, so it is tried again while it turns."""
    tries = [_Try.of(template, spread, start) for start in starts]
    for _ in range(_MOST_RETRIES):
        hopeless = _HOPELESS * min(one.fit.energy for one in tries)
        for i, one in enumerate(tries):
            if one.angle > _SETTLED_DEGREES and one.fit.energy < hopeless:
                tries[i] = _Try.of(template, spread, one.rotation)
    return tries


def _least_bent(tries: list[_Try], handicaps: Floats | float = 1.0) -> Posed:
    rotations = np.array([one.rotation for one in tries])
    energies = handicaps * np.array([one.fit.energy for one in tries])
    best = _core.best_distinct(rotations, energies, 2)
    return Posed(rotations[best], energies[best], tries[best[0]].fit)


def _coarse_fit(template: Template, spread: Surface, rotation: Floats) -> Bend:
    posed = spread.posed(rotation, template.surface)
    return bend(template, transported(template, posed), posed, posed, COARSE)

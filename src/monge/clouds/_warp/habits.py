"""Whether outlines were recorded by a habit that gives their pose away.

Many outlines are too round for their shape alone to say which way is up. But people photograph
specimens the same way up, or begin to trace each at the same place.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from monge._base.checks import Floats
from monge.clouds._warp.surface import Surface

_HABITS = ("upright", "start")
_BEARINGS = np.linspace(0, 2 * np.pi, 36, endpoint=False)
# Without a habit the mean rank of n outlines is 1/2, with a standard error of about 0.4 / √n.
_CONVINCING, _WORST_RANK = 3 * 0.4, 0.3


def habitual_pose(habit: str, outline: Surface, like: Surface) -> Floats:
    angle = _bearing(habit, like) - _bearing(habit, outline)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def shared_habit(outlines: Sequence[Surface]) -> str | None:
    """The habit under which each outline fits the others better than it does if turned."""
    if len(outlines) < 2:
        return None
    rank, habit = min((_mean_rank(habit, outlines), habit) for habit in _HABITS)
    return habit if rank < min(0.5 - _CONVINCING / np.sqrt(len(outlines)), _WORST_RANK) else None


def _bearing(habit: str, outline: Surface) -> float:
    return outline.start if habit == "start" else 0.0


def _mean_rank(habit: str, outlines: Sequence[Surface]) -> float:
    """The share of all turns that fit the other outlines better than the habit's pose does."""
    reaches = np.array([_reaches(one, _BEARINGS + _bearing(habit, one)) for one in outlines])
    others = reaches.sum(axis=0) - reaches
    fits = np.array([np.roll(reaches, turn, axis=1) * others for turn in range(len(_BEARINGS))])
    fits = fits.sum(axis=2)
    return float(np.mean(fits[1:] > fits[0]))


def _reaches(outline: Surface, bearings: Floats) -> Floats:
    return (outline.points[:, :2] @ [np.cos(bearings), np.sin(bearings)]).max(axis=0)

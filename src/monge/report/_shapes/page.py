"""What the page's scripts draw of LOT's generated clouds."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import Floats, Integers
from monge.analysis._run import Results
from monge.report._packing import encoded, packed, short
from monge.report._shapes.forms import Forms, centered, drawn_as, lot_forms, pixel_width

_POINTS_IN_ALL = 200_000


def shapes_data(results: Results, rows: Integers) -> dict[str, Any]:
    """The clouds of the first `rows`, as many as there is room for, can be drawn singly."""
    shapes = results.shapes
    shared = {"weights": shapes.weights, "pair": shapes.farthest_pair}
    if drawn_as(results) == "channels":
        points = {key: short(getattr(shapes, key)) for key in ("mean", "barycenters", "modes")}
        return shared | {
            "points": points,
            "channelShares": shapes.channel_shares,
            "order": shapes.point_order,
        }
    loose = lot_forms(results, as_surface=False)
    return shared | {
        "points": forms_data(loose),
        "surface": shapes.surface and forms_data(lot_forms(results, as_surface=True)),
        "pixel": pixel_width(results),
        "specimens": [
            _specimen(results, row) for row in rows[: _POINTS_IN_ALL // len(loose.mean) + 1]
        ],
    }


def forms_data(forms: Forms) -> dict[str, Any]:
    """For `modelOf` in stage.js."""
    return {
        "mean": packed(forms.mean),
        "sets": forms.sets,
        "setMoves": [packed(one - forms.mean) for one in forms.means],
        "modes": list(map(packed, forms.modes)),
        "faces": None if forms.faces is None else encoded(forms.faces, "<u2"),
        "axes": forms.axes,
        "units": forms.units,
    }


def second_pose(rotations: Floats, costs: Floats) -> dict[str, Any]:
    """The turn from the chosen pose to the next best, and how much worse that fits."""
    turn, dim = np.eye(3), len(rotations[0])
    turn[:dim, :dim] = rotations[1] @ rotations[0].T
    return {"turn": turn, "excess": costs[1] / max(costs[0], 1e-12) - 1}


def _specimen(results: Results, row: int) -> dict[str, Any]:
    pose = results.placements[row].pose
    specimen = {
        "name": results.study.entries[row].name,
        "points": packed(centered(results, results.shapes.corresponding[row])),
        "mirrored": pose is not None and pose.mirrored,
    }
    if pose and pose.runner_up_rotation is not None and np.isfinite(pose.runner_up_cost):
        rotations = np.array([pose.rotation, pose.runner_up_rotation])
        specimen["second"] = second_pose(rotations, np.array([pose.cost, pose.runner_up_cost]))
    return specimen

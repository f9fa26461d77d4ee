"""What each kind of data gets for the settings that a user leaves open."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

Settings = TypeVar("Settings")

# `view` is the headline: fixed here, it cannot be picked for having scored best.
_AS_STORED: dict[str, Any] = {
    "points": 1000,
    "sampling": "random",
    "center": False,
    "scale": False,
    "align": False,
    "mirrors": True,
    "reference": "barycenter",
    "reference_points": 100,
    "view": "lot",
}
_CELLS = _AS_STORED | {"points": 2000, "reference": "kmeans", "view": "populations"}
PRESETS: dict[str, dict[str, Any]] = {
    "scan": _AS_STORED
    | {"sampling": "farthest", "reference_points": 200}
    | dict.fromkeys(("center", "scale", "align"), True),
    "cytometry": _CELLS,
    "expression": _CELLS,
    "outline": _AS_STORED
    | {"points": 200, "sampling": "outline"}
    | dict.fromkeys(("center", "scale", "align"), True),
    "image": _AS_STORED | {"center": True, "scale": True},
    "none": _AS_STORED,
}
PRESET_OF_KIND = {
    "mesh": "scan",
    "points": "scan",
    "fcs": "cytometry",
    "counts": "expression",
    "image": "image",
}


def fill(settings: Settings, preset: str | None) -> Settings:
    """Any settings, with the preset's value in each field that is still open."""
    values = PRESETS[preset or "none"]
    chosen = {
        name: values[name] for name, v in vars(settings).items() if v is None and name in values
    }
    return replace(settings, **chosen)  # type: ignore[type-var]

"""Shapes side by side, each with a caption."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from monge._base.checks import Floats, Integers
from monge.report._figures.drawing.style import ramp

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In inches.
_WIDTH, _LARGEST_CELL, _TITLE, _CAPTION, _SCALE = 7.0, 1.8, 0.4, 0.3, 0.7
_WARM = (0, "#e6e9ed"), (0.35, "#f6cf8a"), (0.7, "#e0702b"), (1, "#8e1b23")


class Panel(NamedTuple):
    caption: str
    points: Floats
    heat: Floats | None = None
    is_from_behind: bool = False


class Look(NamedTuple):
    """`axes` point right, up and towards the eye. An image has `ink` at each point."""

    axes: Floats
    faces: Integers | None
    is_outline: bool
    ink: Floats | None
    pixel: float


def cell_width(columns: int) -> float:
    return min(_WIDTH / columns, _LARGEST_CELL)


def draw_shapes(title: str, panels: list[Panel], columns: int, scale: str, look: Look) -> Figure:
    """All panels share one pair of axes, measured in inches, since more are slow to make."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.figure import Figure

    from monge.report._figures.drawing import painters

    cell, rows = cell_width(columns), -(-len(panels) // columns)
    heats = [one.heat.max() for one in panels if one.heat is not None]
    width, foot = max(columns * cell, 4.4), _SCALE * bool(heats)
    height = _TITLE + rows * (cell + _CAPTION) + foot
    figure = Figure((width, height))
    figure.suptitle(title, y=1 - 0.1 / height)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height), xticks=[], yticks=[])
    axes.set_axis_off()
    colors = ScalarMappable(Normalize(0, max(heats, default=0) or 1), ramp(*_WARM))
    seen = [one.points @ look.axes.T for one in panels]
    half = cell * (0.47 if look.ink is None else 0.38)  # ink spreads beyond its points
    zoom = half / (max(np.abs(one[:, :2]).max() for one in seen) or 1)
    for i, (panel, points) in enumerate(zip(panels, seen, strict=True)):
        row, column = divmod(i, columns)
        x = width / 2 + (column - (columns - 1) / 2) * cell
        y = height - _TITLE - row * (cell + _CAPTION) - cell / 2
        placed = zoom * points * ([1, -1, -1] if panel.is_from_behind else 1) + [x, y, 0]
        paint = None if panel.heat is None else colors.to_rgba(panel.heat)[:, :3]
        if look.faces is not None:
            painters.paint_surface(axes, placed, look.faces, paint)
        elif look.is_outline:
            painters.paint_outline(axes, placed, paint)
        elif look.ink is not None and paint is None:
            blur = 0.52 * zoom * look.pixel
            painters.paint_ink(axes, placed, look.ink, (x, y), cell, blur)
        else:
            painters.paint_dots(axes, placed, paint, cell)
        axes.text(x, y - cell / 2, panel.caption, ha="center", va="top", fontsize=8)
    if heats:
        bar = figure.add_axes((0.5 - 1.4 / width, 0.48 / height, 2.8 / width, 0.1 / height))
        figure.colorbar(colors, cax=bar, orientation="horizontal", label=scale)
    return figure

"""Figures of shapes: the sets' means, the main modes, and where the sets differ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from monge._base.checks import Floats
from monge.analysis._run import Results
from monge.report._figures.painters import paint_dots, paint_ink, paint_outline, paint_surface
from monge.report._figures.style import WARM, plain
from monge.report._forms import Forms, drawn_as, largest_sets, lot_forms, pixel_width, warp_forms
from monge.report._warp_shapes import Mould, tested_vertices
from monge.report._wording import percent

_MOST_MEANS, _N_MODES, _MOST_VERTICES = 24, 2, 2000
# In inches.
_WIDTH, _LARGEST_CELL, _TITLE, _CAPTION, _SCALE = 7.0, 1.8, 0.4, 0.3, 0.7


@dataclass(frozen=True)
class Panel:
    caption: str
    points: Floats
    heat: Floats | None = None
    is_from_behind: bool = False


class ShapeFigures:
    """The warp's shapes if it was run, and else LOT's."""

    def __init__(self, results: Results) -> None:
        self._results, self._warp = results, results.findings.get("warp")
        self._is_ink = self._warp is None and drawn_as(results) == "image"

    @cached_property
    def _mould(self) -> Mould:
        return Mould.of(self._results, _MOST_VERTICES)

    @cached_property
    def _forms(self) -> Forms:
        if self._warp is None:
            return lot_forms(self._results, as_surface=True)
        return warp_forms(self._results, self._mould, largest_sets(self._results))

    def means(self) -> Figure:
        forms, partition = self._forms, self._results.partition
        shown = largest_sets(self._results, most=_MOST_MEANS)
        columns = len(shown) if len(shown) <= 5 else min(6, -(-len(shown) // 2))
        most = int(14 * min(_WIDTH / columns, _LARGEST_CELL))
        panels = [
            Panel(f"{plain(partition.names[code], most)}\nn = {partition.sizes[code]}", points)
            for code, points in zip(forms.sets, forms.means, strict=True)
            if code in shown
        ]
        some = f" of the {len(shown)} largest sets" * (len(shown) < len(partition.names))
        return self._figure(f"Mean shapes{some}", panels, columns)

    def modes(self) -> Figure:
        forms, panels = self._forms, []
        shares = (self._warp or self._results.shapes).mode_shares
        for i, moves in enumerate(forms.modes[:_N_MODES]):
            heat = None if self._is_ink else np.linalg.norm(moves, axis=1)
            captions = {-2: "−2 SD", 0: f"Mode {i + 1} ({percent(shares[i], 0)})", 2: "+2 SD"}
            panels += [Panel(text, forms.mean + at * moves, heat) for at, text in captions.items()]
        scale = f"Move per standard deviation, {forms.units}"
        return self._figure("Main modes of variation", panels, 3, scale)

    def differences(self) -> Figure:
        forms, study = self._forms, self._results.study
        if self._warp is not None and self._warp.differences is not None:
            explained, differs = tested_vertices(self._results, self._mould)
            heat = 100 * explained
            title = f"Where the shape differs with {plain(study.labels.target)}"
            scale = "% of the variation explained; no point has p ≤ 0.05"
            if differs.any():
                heat, scale = heat * differs, "% of the variation explained, where p ≤ 0.05"
        else:
            sizes = self._results.partition.sizes[forms.sets]
            gaps = forms.means - np.average(forms.means, axis=0, weights=sizes)
            heat = np.sqrt(np.average(np.square(gaps).sum(axis=2), axis=0, weights=sizes))
            title = "Where the mean shapes differ"
            scale = f"Distance from their mean, {forms.units}"
        panels = [Panel("The mean shape", forms.mean, heat)]
        if study.dim == 3:
            panels.append(Panel("From the other side", forms.mean, heat, is_from_behind=True))
        return self._figure(title, panels, len(panels), scale)

    def _figure(self, title: str, panels: list[Panel], columns: int, scale: str = "") -> Figure:
        """All panels share one pair of axes, measured in inches, since more are slow to make."""
        cell, rows = min(_WIDTH / columns, _LARGEST_CELL), -(-len(panels) // columns)
        heats = [one.heat.max() for one in panels if one.heat is not None]
        width, foot = max(columns * cell, 4.4), _SCALE * bool(heats)
        height = _TITLE + rows * (cell + _CAPTION) + foot
        figure = Figure((width, height))
        figure.suptitle(title, y=1 - 0.1 / height)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()
        colors = ScalarMappable(Normalize(0, max(heats, default=0) or 1), WARM)
        seen = [one.points @ self._forms.axes.T for one in panels]
        half = cell * (0.38 if self._is_ink else 0.47)  # ink spreads beyond its points
        zoom = half / (max(np.abs(one[:, :2]).max() for one in seen) or 1)
        for i, (panel, points) in enumerate(zip(panels, seen, strict=True)):
            row, column = divmod(i, columns)
            x = width / 2 + (column - (columns - 1) / 2) * cell
            y = height - _TITLE - row * (cell + _CAPTION) - cell / 2
            placed = zoom * points * ([1, -1, -1] if panel.is_from_behind else 1) + [x, y, 0]
            paint = None if panel.heat is None else colors.to_rgba(panel.heat)[:, :3]
            if self._forms.faces is not None:
                paint_surface(axes, placed, self._forms.faces, paint)
            elif self._warp is not None and self._results.study.dim == 2:
                paint_outline(axes, placed, paint)
            elif self._is_ink and paint is None:
                blur = 0.52 * zoom * pixel_width(self._results)
                paint_ink(axes, placed, self._results.shapes.weights, (x, y), cell, blur)
            else:
                paint_dots(axes, placed, paint, cell)
            axes.text(x, y - cell / 2, panel.caption, ha="center", va="top", fontsize=8)
        if heats:
            bar = figure.add_axes((0.5 - 1.4 / width, 0.48 / height, 2.8 / width, 0.1 / height))
            figure.colorbar(colors, cax=bar, orientation="horizontal", label=scale)
        return figure

"""What the figures of shapes show: the sets' means, the main modes, and where the sets differ."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np

from monge.analysis._run import Results
from monge.report._figures.drawing.shapes import Look, Panel, cell_width, draw_shapes
from monge.report._figures.drawing.style import Drawing, plain
from monge.report._shapes.forms import (
    Forms,
    drawn_as,
    largest_sets,
    lot_forms,
    pixel_width,
    warp_forms,
)
from monge.report._shapes.warp_surfaces import Mould, tested_vertices
from monge.report._wording import percent

_MOST_MEANS, _N_MODES, _MOST_VERTICES = 24, 2, 2000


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

    def means(self) -> Drawing:
        forms, partition = self._forms, self._results.partition
        shown = largest_sets(self._results, most=_MOST_MEANS)
        columns = len(shown) if len(shown) <= 5 else min(6, -(-len(shown) // 2))
        most = int(14 * cell_width(columns))
        panels = [
            Panel(f"{plain(partition.names[code], most)}\nn = {partition.sizes[code]}", points)
            for code, points in zip(forms.sets, forms.means, strict=True)
            if code in shown
        ]
        some = f" of the {len(shown)} largest sets" * (len(shown) < len(partition.names))
        return self._figure(f"Mean shapes{some}", panels, columns)

    def modes(self) -> Drawing:
        forms, panels = self._forms, []
        shares = (self._warp or self._results.shapes).mode_shares
        for i, moves in enumerate(forms.modes[:_N_MODES]):
            heat = None if self._is_ink else np.linalg.norm(moves, axis=1)
            captions = {-2: "−2 SD", 0: f"Mode {i + 1} ({percent(shares[i], 0)})", 2: "+2 SD"}
            panels += [Panel(text, forms.mean + at * moves, heat) for at, text in captions.items()]
        scale = f"Move per standard deviation, {forms.units}"
        return self._figure("Main modes of variation", panels, 3, scale)

    def differences(self) -> Drawing:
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

    def _figure(self, title: str, panels: list[Panel], columns: int, scale: str = "") -> Drawing:
        results, forms = self._results, self._forms
        is_outline = self._warp is not None and results.study.dim == 2
        ink = results.shapes.weights if self._is_ink else None
        look = Look(forms.axes, forms.faces, is_outline, ink, pixel_width(results))
        return partial(draw_shapes, title, panels, columns, scale, look)

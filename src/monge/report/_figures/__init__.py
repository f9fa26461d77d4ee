"""The main figures of an analysis, in Matplotlib."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from monge.analysis._run import Results
from monge.io.output._write import atomic_path
from monge.report._figures import cells, samples, scores
from monge.report._figures.shapes import ShapeFigures
from monge.report._forms import drawn_as

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.usetex": False,
    "text.hinting": "none",  # as in the files, and quicker to measure
    "svg.fonttype": "none",  # text can be edited
    "svg.hashsalt": "monge",
}
# Without dates, equal results give equal files.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SURFACE_DPI = 200


def draw_figure(results: Results, summary: dict[str, Any], name: str) -> Figure:
    drawers = _drawers(results, summary)
    if name not in drawers:
        raise ValueError(f"`name` must be one of {', '.join(drawers)}, not {name!r}")
    with rc_context(_STYLE):
        return drawers[name]()


def write_figures(results: Results, summary: dict[str, Any], folder: Path) -> None:
    with rc_context(_STYLE), warnings.catch_warnings():
        # Such letters are boxes in the PDF, but the SVG leaves them to the viewer's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for name, draw in _drawers(results, summary).items():
            figure = draw()
            # Laid out once, since saving would do it for each format, and draw twice.
            if engine := figure.get_layout_engine():
                engine.execute(figure)
                figure.set_layout_engine(None)
            for suffix, metadata in _METADATA.items():
                with atomic_path(folder / f"{name}.{suffix}") as path:
                    figure.savefig(path, dpi=_SURFACE_DPI, metadata=metadata)


def _drawers(results: Results, summary: dict[str, Any]) -> dict[str, Callable[[], Figure]]:
    """The figures that this analysis has."""
    drawers: dict[str, Callable[[], Figure]] = {}
    if summary["task"]:
        drawers["scores"] = partial(scores.draw_scores, summary)
        drawers["predictions"] = partial(scores.draw_predictions, results, summary)
    drawers["map"] = partial(samples.draw_map, results)
    if results.structure.clusters.tree:
        drawers["clusters"] = partial(samples.draw_tree, results)
    if (found := results.findings.get("populations")) is not None:
        drawers["populations"] = partial(cells.draw_populations, results)
        drawers["abundances"] = partial(cells.draw_abundances, results)
        if summary["populations"]["tested"]:
            drawers["shifts"] = partial(cells.draw_shifts, results, found.differences)
            drawers["cells"] = partial(cells.draw_cells, results)
    elif "warp" in results.findings or drawn_as(results) != "channels":
        shapes = ShapeFigures(results)
        drawers |= {"means": shapes.means, "modes": shapes.modes, "differences": shapes.differences}
    else:
        drawers["means"] = partial(cells.draw_channel_means, results)
    return drawers

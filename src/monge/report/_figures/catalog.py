"""Which figures an analysis has, to show one or to write them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monge.analysis._run import Results
from monge.io.output._write import whole_file
from monge.report._figures import cells, samples, scores
from monge.report._figures.drawing.style import SETTINGS, Drawing
from monge.report._figures.renderer import Renderer
from monge.report._figures.shapes import ShapeFigures
from monge.report._shapes.forms import drawn_as

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_figure(results: Results, summary: dict[str, Any], name: str) -> Figure:
    from matplotlib import rc_context

    drawers = _drawers(results, summary)
    if name not in drawers:
        raise ValueError(f"`name` must be one of {', '.join(drawers)}, not {name!r}")
    draw = drawers[name]()
    with rc_context(SETTINGS):
        return draw()


@contextmanager
def writing_figures(
    results: Results, summary: dict[str, Any], folder: Path, renderer: Renderer | None
) -> Iterator[None]:
    """The `renderer` works on them during the block."""
    drawings = ((name, gather()) for name, gather in _drawers(results, summary).items())
    jobs = [(name, draw, renderer and renderer.submit(draw)) for name, draw in drawings]
    yield
    for name, draw, job in jobs:
        for suffix, content in ((job and job.result()) or _rendered_here(draw)).items():
            with whole_file(folder / f"{name}.{suffix}") as file:
                file.write(content)


def _rendered_here(draw: Drawing) -> dict[str, bytes]:
    from monge.report._figures.drawing.rendering import rendered

    return rendered(draw)


def _drawers(results: Results, summary: dict[str, Any]) -> dict[str, Callable[[], Drawing]]:
    """The figures that this analysis has."""
    drawers: dict[str, Callable[[], Drawing]] = {}
    if summary["task"]:
        drawers["scores"] = partial(scores.scores, summary)
        drawers["predictions"] = partial(scores.predictions, results, summary)
    drawers["map"] = partial(samples.plane, results)
    if results.structure.clusters.tree:
        drawers["clusters"] = partial(samples.clusters, results)
    if (found := results.findings.get("populations")) is not None:
        drawers["populations"] = partial(cells.populations, results)
        drawers["abundances"] = partial(cells.abundances, results)
        if summary["populations"]["tested"]:
            drawers["shifts"] = partial(cells.shifts, results, found.differences)
            drawers["cells"] = partial(cells.atlas, results)
    elif "warp" in results.findings or drawn_as(results) != "channels":
        shapes = ShapeFigures(results)
        drawers |= {"means": shapes.means, "modes": shapes.modes, "differences": shapes.differences}
    else:
        drawers["means"] = partial(cells.channel_means, results)
    return drawers

"""How a view's own findings reach the summary, the terminal, the folder and the page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monge.analysis._run import Results
from monge.report import _populations
from monge.report._shapes.warp_files import write_warp_files
from monge.report._shapes.warp_page import warp_data
from monge.report._shapes.warp_summary import warp_sentences, warp_summary


@dataclass(frozen=True, kw_only=True)
class Section:
    """The functions find their data in `results.findings`, under the view's name.

    On the page, the template holds a `<section>` whose id is the view's name. What `data` returns
    is `data.sections[name]` in the template and in the script, whose function `draw` is called.
    """

    title: str
    template: str
    script: str
    draw: str
    data: Callable[[Results], Any]
    summary: Callable[[Results], dict[str, Any]]  # new keys of summary.json
    sentences: Callable[[dict[str, Any]], list[str]]  # from the summary, to open the report
    write: Callable[[Results, Path], None]
    replaces_shapes: bool = False  # LOT's barycentres, modes and differences, on the page


SECTIONS: dict[str, Section] = {
    "populations": Section(
        title="Populations",
        template="populations.html",
        script="populations.js",
        draw="drawPopulations",
        data=_populations.page_data,
        summary=_populations.summary,
        sentences=_populations.sentences,
        write=_populations.write,
        replaces_shapes=True,
    ),
    "warp": Section(
        title="Shapes",
        template="warp.html",
        script="warp.js",
        draw="drawWarp",
        data=warp_data,
        summary=warp_summary,
        sentences=warp_sentences,
        write=write_warp_files,
        replaces_shapes=True,
    ),
}


def sections_of(results: Results) -> dict[str, Section]:
    return {name: one for name, one in SECTIONS.items() if results.findings.get(name) is not None}

"""One self-contained HTML page with a map of faults."""

from __future__ import annotations

import numpy as np

from monge.io.output._write import to_json
from monge.report._template import render
from monge.workflows._faults import Faults
from monge.workflows._projection import near_longitude

_MOST_EVENTS = 150_000


def render_faults(faults: Faults, name: str) -> str:
    rows = np.flatnonzero(faults.labels >= 0)
    drawn = rows[:: -(-len(rows) // _MOST_EVENTS)]
    positions, traces = faults.catalogue.positions[drawn], faults.traces()
    aspect = 1.0
    if faults.catalogue.geographic:
        middle = np.degrees(np.angle(np.exp(1j * np.radians(positions[:, 0])).mean()))
        for part in (positions, traces):
            part[..., 0] = near_longitude(part[..., 0], middle)
        positions = positions.round(5)
        aspect = 1 / np.cos(np.radians(np.median(positions[:, 1]).clip(-85, 85)))
    summary = to_json(faults.summary)
    data = {
        "summary": summary,
        "positions": to_json(positions[:, : len(summary["columns"])].T),
        "labels": faults.labels[drawn],
        "lines": faults.catalogue.table.index.to_numpy()[drawn],
        "traces": traces,
        "aspect": aspect,
    }
    thinned = len(drawn) < len(rows)
    return render(
        "faults.html", ["faults.js"], name=name, summary=summary, thinned=thinned, data=data
    )

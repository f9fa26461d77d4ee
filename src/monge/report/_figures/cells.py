"""What the figures of channels and of populations of cells show."""

from __future__ import annotations

from functools import partial

import numpy as np

from monge.analysis._run import Results
from monge.analysis.findings._populations.differences import Differences
from monge.analysis.findings._populations.results import Populations
from monge.report._figures.drawing.cells import (
    Abundances,
    draw_abundances,
    draw_cells,
    draw_heat_map,
)
from monge.report._figures.drawing.style import Drawing, all_plain, plain
from monge.report._populations.page import covering
from monge.report._populations.words import LEVEL
from monge.report._shapes.forms import largest_sets
from monge.study._specimens import marker_names

_MOST_ROWS, _MOST_COMPARED, _MOST_SETS = 40, 8, 10


def channel_means(results: Results) -> Drawing:
    shapes, sets = results.shapes, largest_sets(results, most=_MOST_ROWS)
    return partial(
        draw_heat_map,
        "Mean of each channel",
        shapes.weights @ (shapes.barycenters[sets] - shapes.mean),
        all_plain(results.partition.names[code] for code in sets),
        marker_names(results.study.specimens, "x"),
        "Less the mean of all",
    )


def populations(results: Results) -> Drawing:
    found: Populations = results.findings["populations"]
    center, spreads = results.views["populations"].view.overall
    rows = covering(found)[:_MOST_ROWS]
    return partial(
        draw_heat_map,
        "Markers of the populations",
        ((found.medians[rows] - center) / np.where(spreads > 0, spreads, 1)).clip(-3, 3),
        [_name(found, row) for row in rows],
        found.markers,
        "Median, in SD from the mean",
    )


def shifts(results: Results, differences: Differences) -> Drawing:
    found: Populations = results.findings["populations"]
    rows = covering(found)[:_MOST_ROWS]
    classes, cause = found.design and found.design.classes, results.study.labels.target
    return partial(
        draw_heat_map,
        f"Shifts of markers within the populations (dots mark q < {LEVEL})",
        differences.shifts.effect[rows],
        [_name(found, row) for row in rows],
        found.markers,
        f"Shift from {plain(classes[0])}" if classes else f"Shift for each unit of {plain(cause)}",
        differences.shifts_q[rows] < LEVEL,
    )


def atlas(results: Results) -> Drawing:
    found: Populations = results.findings["populations"]
    return partial(draw_cells, found.atlas.places, found.scores[found.atlas.labels])


def abundances(results: Results) -> Drawing:
    """The surest differences, or else the largest populations."""
    found: Populations = results.findings["populations"]
    partition, rows = results.partition, found.apart(found.order)[:_MOST_COMPARED]
    labels, shares = [_name(found, row) for row in rows], 100 * found.shares[:, rows]
    if found.differences is not None:
        q = found.differences.abundance_q[rows]
        labels = [f"{a}\nq = {b:.2g}" if b >= 0 else a for a, b in zip(labels, q, strict=True)]
    sets = [
        Abundances(code, plain(partition.names[code]), shares[partition.codes == code])
        for code in largest_sets(results, most=_MOST_SETS)
    ]
    return partial(draw_abundances, sets, labels)


def _name(found: Populations, row: int) -> str:
    name = found.names[row]
    return plain(name if isinstance(name, str) else f"{name}: {found.descriptions[row]}", 56)

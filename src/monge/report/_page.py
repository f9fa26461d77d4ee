"""One self-contained HTML page for an analysis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from monge._base.checks import Integers
from monge.analysis._geometry import MOST_PAIRED_CLOUDS, sample_rows
from monge.analysis._run import Results
from monge.analysis.findings._diagnostics import DOUBTFUL_POSE_MARGIN, ODD_SIZE_FACTOR
from monge.io._text import folded
from monge.io.output._write import to_json
from monge.report import _wording
from monge.report._sections import sections_of
from monge.report._template import render
from monge.study._labels import measurements
from monge.study._specimens import marker_names
from monge.study._study import Study

_MOST_DRAWN, _MOST_ODD_DRAWN, _MOST_MEMBERS = 2000, 100, 40
_SCRIPTS = ("common.js", "charts.js", "pictures.js", "surfaces.js")


def render_report(results: Results, summary: dict[str, Any], spell: Callable[[str], str]) -> str:
    sections = sections_of(results)
    has_shapes = not any(section.replaces_shapes for section in sections.values())
    draws = ["drawCharts", *["drawShapes"] * has_shapes, *(one.draw for one in sections.values())]
    return render(
        "report.html",
        [*_SCRIPTS, *["shapes.js"] * has_shapes, *(one.script for one in sections.values())],
        results=results,
        summary=summary,
        words=_wording,
        spell=spell,
        sections=sections,
        has_shapes=has_shapes,
        draw=f"Promise.all([{', '.join(f'{name}()' for name in draws)}])",
        most_paired=MOST_PAIRED_CLOUDS,
        view=_view(results),
        data=_data(results, summary)
        | {"shapes": _shapes(results) if has_shapes else None}
        | {"sections": {name: section.data(results) for name, section in sections.items()}},
    )


def _view(results: Results) -> str:
    """How a cloud is drawn: in "space", in a "plane", as an "image" or by its "channels"."""
    study = results.study
    if study.specimens[0].kind == "image":
        return "image"
    if study.channels and study.reading.preset != "scan":
        return "channels"
    return {2: "plane", 3: "space"}.get(study.specimens[0].cloud.dim, "channels")


def _data(results: Results, summary: dict[str, Any]) -> dict[str, Any]:
    """What the page's scripts draw."""
    study, evaluation, diagnostics = results.study, results.evaluation, results.diagnostics
    tree, partition, labels = results.structure.clusters.tree, results.partition, study.labels
    drawn = _drawn_rows(results)
    scored = None
    if evaluation is not None:
        _, rows, own = np.intersect1d(drawn, evaluation.design.rows, return_indices=True)
        scored = {
            "rows": rows,
            "predicted": evaluation.predicted[own],
            "lead": _wording.lead(summary)._asdict(),
        }
        if (within := results.structure.within) is not None:
            scored |= {"within": _short(within[own]), "groups": evaluation.design.groups[own]}
    discriminants, margins, poses = (
        results.structure.discriminants,
        diagnostics.pose_margins,
        [one.pose for one in results.placements if one.pose is not None],
    )
    return {
        "summary": summary,
        "methods": _wording.view_titles(summary),
        "view": _view(results),
        "names": [study.entries[row].name for row in drawn],
        "labels": labels.text[drawn],
        "numbers": None if labels.numbers is None else to_json(labels.numbers[drawn]),
        "sets": {
            "names": partition.names,
            "codes": partition.codes[drawn],
            "sizes": partition.sizes,
        },
        "clusters": {
            "names": results.structure.clusters.names,
            "codes": results.structure.clusters.codes[drawn],
        },
        "clusterMembers": _cluster_members(results),
        "groupings": _groupings(study, drawn),
        "tree": tree and vars(tree),
        "scored": scored,
        "components": _short(results.structure.components.scores[drawn, :5]),
        "batchMaps": {key: _short(one.scores[drawn]) for key, one in results.batch_effects.items()},
        "componentShares": results.structure.components.shares[:5],
        "discriminants": None if discriminants is None else _short(discriminants[drawn]),
        "channels": marker_names(study.specimens, "x"),
        "diagnostics": {
            "lost": _short(diagnostics.lost_share[drawn]),
            "pairs": drawn.searchsorted(diagnostics.pairs),
            "lot": diagnostics.lot_distances,
            "true": diagnostics.true_distances,
            "sizes": diagnostics.relative_sizes[drawn],
            "oddSize": ODD_SIZE_FACTOR,
            "poseMargins": None if margins is None else to_json(margins[drawn]),
            "poseCosts": [poses[row].cost for row in drawn] if poses else [],
            "doubtfulPose": DOUBTFUL_POSE_MARGIN,
        },
    }


def _drawn_rows(results: Results) -> Integers:
    """All the clouds, or a sample with those that the diagnostics point at."""
    found = results.diagnostics
    pointed = np.r_[found.pairs.ravel(), found.odd_sizes[:_MOST_ODD_DRAWN]]
    return np.union1d(sample_rows(len(results.study.entries), _MOST_DRAWN, 0), pointed)


def _cluster_members(results: Results) -> list[list[str]]:
    """For each cluster, its labels with their counts, or else the names of its first clouds."""
    study, members = results.study, []
    for code in range(len(results.structure.clusters.names)):
        rows = np.flatnonzero(results.structure.clusters.codes == code)
        if results.partition.kind == "classes":
            counts = Counter(study.labels.text[rows]).most_common(_MOST_MEMBERS + 1)
            members.append([f"{label or 'no label'} ({count:,})" for label, count in counts])
        else:
            members.append([study.entries[row].name for row in rows[: _MOST_MEMBERS + 1]])
        members[-1][_MOST_MEMBERS:] = ["and more"] * (len(members[-1]) > _MOST_MEMBERS)
    return members


def _groupings(study: Study, drawn: Integers) -> list[dict[str, Any]]:
    """The label table's other columns, by which the maps can be coloured."""
    labels, groupings = study.labels, []
    named = set(map(folded, filter(None, (labels.group_column, labels.batch_column))))
    for title, cells in labels.columns.items():
        if title == labels.target or not any(cells := cells[drawn]):
            continue
        is_named = folded(title) in named
        if not is_named and (numbers := measurements(cells)) is not None:
            groupings.append({"title": title, "numbers": to_json(numbers)})
            continue
        codes = {name: code for code, name in enumerate(sorted(set(cells) - {""}))}
        rows = [codes.get(cell, -1) for cell in cells]
        is_batch = folded(title) == folded(labels.batch_column or "")
        groupings.append(
            {
                "title": title,
                "names": list(codes),
                "codes": rows,
                "named": is_named,
                "batch": is_batch,
            }
        )
    return groupings


def _shapes(results: Results) -> dict[str, Any]:
    shapes, surface = results.shapes, results.shapes.surface
    size = float(np.median([one.size for one in results.placements]))
    return {
        "weights": shapes.weights,
        "points": {
            "mean": _short(shapes.mean),
            "barycenters": _short(shapes.barycenters),
            "modes": _short(shapes.modes),
        },
        "surface": surface
        and {
            "mean": _short(surface.warped_to(shapes.mean), 4),
            "barycenters": _short(surface.warped_to(shapes.barycenters), 4),
            "modes": _short(surface.displacement(shapes.modes), 3),
            "faces": surface.faces,
            "near": surface.near_anchors,
            "nearWeights": surface.near_weights.round(2),
            "facing": surface.facing,
        },
        "pixel": 1 / size if results.study.preparing.scale else 1,
        "separation": _short(shapes.separation),
        "channelShares": shapes.channel_shares,
        "pair": shapes.farthest_pair,
        "order": shapes.point_order,
    }


def _short(values: np.ndarray, digits: int = 5) -> np.ndarray:
    """Rounded to the digits that a drawing can show, which keeps the page small."""
    extent = np.ptp(values.reshape(-1, values.shape[-1]), axis=0).max() or np.abs(values).max()
    return values.round(digits - int(np.ceil(np.log10(extent)))) if extent else values

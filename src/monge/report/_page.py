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
from monge.report._methods import methods
from monge.report._misses import missed_rows
from monge.report._packing import short
from monge.report._sections import sections_of
from monge.report._shapes.forms import drawn_as
from monge.report._shapes.page import shapes_data
from monge.report._template import render
from monge.study._listing.labels import measurements
from monge.study._specimens import marker_names
from monge.study._study import Study

_MOST_DRAWN, _MOST_ODD_DRAWN, _MOST_MEMBERS = 2000, 100, 40
_SCRIPTS = ("selection.js", "charts.js", "surfaces.js", "stage.js")


def render_report(
    results: Results, summary: dict[str, Any], spell: Callable[[str], str], command: str
) -> str:
    """`command` is what ran the analysis."""
    sections, view, rows = sections_of(results), drawn_as(results), _drawn_rows(results)
    has_shapes = not any(section.replaces_shapes for section in sections.values())
    shape_scripts = ["channels.js"] if view == "channels" else ["pictures.js", "shapes.js"]
    draws = ["drawCharts", *["drawShapes"] * has_shapes, *(one.draw for one in sections.values())]
    shapes = shapes_data(results, rows) if has_shapes else None
    parts = {name: section.data(results) for name, section in sections.items()}
    return render(
        "report.html",
        [*_SCRIPTS, *shape_scripts * has_shapes, *(one.script for one in sections.values())],
        results=results,
        summary=summary,
        words=_wording,
        spell=spell,
        methods=methods(summary, results.study.reader.expression),
        command=command,
        sections=sections,
        has_shapes=has_shapes,
        drawable=len((shapes or parts.get("warp", {})).get("specimens", ())),
        draw=f"Promise.all([{', '.join(f'{name}()' for name in draws)}]).then(startSelection)",
        most_paired=MOST_PAIRED_CLOUDS,
        view=view,
        data=_data(results, summary, np.sort(rows)) | {"shapes": shapes, "sections": parts},
    )


def _data(results: Results, summary: dict[str, Any], drawn: Integers) -> dict[str, Any]:
    """What the page's scripts draw."""
    study, evaluation, diagnostics = results.study, results.evaluation, results.diagnostics
    tree, partition, labels = results.structure.clusters.tree, results.partition, study.labels
    scored = None
    if evaluation is not None:
        _, rows, own = np.intersect1d(drawn, evaluation.design.rows, return_indices=True)
        lead = _wording.lead(summary)
        texts = {view: _wording.score_text(summary, value) for view, value in lead.values.items()}
        scored = {
            "rows": rows,
            "predicted": evaluation.predicted[own],
            "missed": np.flatnonzero(np.isin(drawn, missed_rows(results))),
            "lead": lead._asdict() | {"texts": texts},
        }
        if (within := results.structure.within) is not None:
            scored |= {"within": short(within[own]), "groups": evaluation.design.groups[own]}
    discriminants, margins, poses = (
        results.structure.discriminants,
        diagnostics.pose_margins,
        [one.pose for one in results.placements if one.pose is not None],
    )
    return {
        "summary": summary,
        "methods": _wording.view_titles(summary),
        "view": drawn_as(results),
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
        "components": short(results.structure.components.scores[drawn, :5]),
        "batchMaps": {key: short(one.scores[drawn]) for key, one in results.batch_effects.items()},
        "componentShares": results.structure.components.shares[:5],
        "discriminants": None if discriminants is None else short(discriminants[drawn]),
        "channels": marker_names(study.specimens, "x"),
        "diagnostics": {
            "lost": short(diagnostics.lost_share[drawn]),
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
    """Those that the page points at, and then all the other clouds or a sample of them."""
    found, warp = results.diagnostics, results.findings.get("warp")
    odd = (found.doubtful_poses, found.odd_sizes, missed_rows(results))
    rows = [
        *(row for some in odd for row in some[:_MOST_ODD_DRAWN]),
        *found.pairs.ravel(),
        *(warp.shown if warp else ()),
        *sample_rows(len(results.study.entries), _MOST_DRAWN, 0),
    ]
    return np.array(list(dict.fromkeys(rows)))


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

"""What the page's script draws of the populations."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import Floats
from monge.analysis._geometry import sample_rows
from monge.analysis._run import Results
from monge.analysis.findings._populations.results import Populations
from monge.io.output._write import to_json
from monge.report._populations.tables import shares_in_sets

_MOST_SAMPLES, _MOST_WITH_MARKERS = 400, 100
# In the heat map: the findings that come first, and the fewest rows for all the cells.
_LEADING_ROWS, _FEWEST_ROWS = 6, 8
# Digits of what the page rounds again, and must then agree with the sentences.
_QUOTED = 7


def page_data(results: Results) -> dict[str, Any]:
    found: Populations = results.findings["populations"]
    view, partition, atlas = results.views["populations"].view, results.partition, found.atlas
    records, (center, spreads) = results.views["populations"].records, view.overall
    rows = sample_rows(len(found.totals), _MOST_SAMPLES, 0)
    design, tests = found.design, None
    if (differences := found.differences) is not None:
        tests = {
            "effect": _digits(differences.abundance.effect, _QUOTED),
            "low": _digits(differences.abundance.low, _QUOTED),
            "high": _digits(differences.abundance.high, _QUOTED),
            "q": _digits(differences.abundance_q, _QUOTED),
            "shift": _digits(differences.shifts.effect, _QUOTED),
            "shiftQ": _digits(differences.shifts_q, _QUOTED),
            "scores": _digits(found.scores),
        }
    pairs = np.full(len(found.totals), -1)
    if design is not None and design.is_paired:
        pairs[design.rows] = design.groups
    sets = list(range(len(partition.names)))
    if design is not None and design.classes is not None:
        sets = [partition.names.index(name) for name in design.classes]
    return to_json(
        {
            "names": list(map(str, found.names)),
            "isNamed": isinstance(found.names[0], str),
            "descriptions": found.descriptions,
            "members": [np.flatnonzero(row) for row in found.members],
            "order": found.order,
            "rows": covering(found),
            "markers": found.markers,
            "medians": _digits(found.medians),
            "center": _digits(center),
            "spreads": _digits(spreads),
            "masses": _digits(found.shares.mean(axis=0)),
            "shares": _digits(shares_in_sets(found, partition), _QUOTED),
            "tests": tests,
            "sets": sets,
            "samples": {
                "names": [results.study.names[row] for row in rows],
                "codes": partition.codes[rows],
                "pairs": pairs[rows],
                "counts": _digits(records["counts"][rows], 7),
                "sums": _digits(records["sums"][rows], 4)
                if len(rows) <= _MOST_WITH_MARKERS
                else None,
            },
            "cells": {
                "values": _digits(atlas.cells.T),
                "labels": atlas.labels,
                "places": _digits(atlas.places.T, 4),
            },
            "ranges": _digits(atlas.ranges),
            "densities": atlas.densities.round(4),
        }
    )


def covering(found: Populations) -> list[int]:
    """Populations that hold every cell once: the surest findings, and large ones for the rest."""
    sizes, order = found.members.sum(axis=1), found.order
    small = order[sizes[order] <= max(found.members.shape[1] // _FEWEST_ROWS, 1)]
    first = [] if found.differences is None else found.apart(small)[:_LEADING_ROWS]
    rest = small[np.argsort(-sizes[small], kind="stable")]
    return found.apart(np.array([*first, *rest]))


def _digits(values: Floats, count: int = 3) -> Floats:
    """Rounded to significant digits, which keeps the page small."""
    return np.char.mod(f"%.{count}g", values).astype(np.float64)

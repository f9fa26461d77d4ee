"""What the summary holds about populations, and the sentences that open the report."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from monge.analysis._run import Results
from monge.analysis.findings._populations.results import Populations
from monge.io.output._write import to_json
from monge.report._populations.tables import population_table, shift_table

LEVEL = 0.05
_MOST_LISTED, _MOST_SAID = 10, 3


def summary(results: Results) -> dict[str, Any]:
    found: Populations = results.findings["populations"]
    table, classes = population_table(found, results.partition), results.partition.names
    about: dict[str, Any] = {
        "n_cells": round(found.totals.sum()),
        "n_populations": len(table),
        "n_finest": int(np.sum(table.index < found.members.shape[1])),
        "cell_type": results.study.reader.cell_type,
        "state_channels": list(results.study.reading.state_channels),
        "tested": found.differences is not None and bool(table["p"].notna().any()),
    }
    if about["tested"] and found.design and found.differences:
        shifts, tested = shift_table(found, found.differences), table.dropna(subset="p")
        states = [found.markers[column] for column in results.views["populations"].view.states]
        leading = tested.loc[found.apart(tested.index.to_numpy())[:_MOST_LISTED]]
        about |= {
            "control": found.design.classes and found.design.classes[0],
            "n_differing": int((table["q"] < LEVEL).sum()),
            "n_shifts": int((shifts["q"] < LEVEL).sum()),
            "abundance": [
                _fields(row) | {"shares": {name: row[f"share_{name}"] for name in classes}}
                for _, row in leading.iterrows()
            ],
            "shifts": [_fields(row) for _, row in _leading_shifts(shifts, states).iterrows()],
        }
    return {"populations": to_json(about)}


def sentences(summary: dict[str, Any]) -> list[str]:
    about = summary["populations"]
    counted = f"All {about['n_cells']:,} cells were counted in {about['n_finest']} populations"
    if merged := about["n_populations"] - about["n_finest"]:
        counted += f", which merge into {merged} larger ones"
    if not about["tested"]:
        return [f"{counted}."]
    against = f" Effects are measured from {about['control']}." if about["control"] else ""
    said = [f"{counted}.{against}"]
    sure = [one for one in about["abundance"] if one["q"] < LEVEL]
    if sure:
        said += [_abundance_sentence(one, summary) for one in sure[:_MOST_SAID]]
    else:
        nearest = _abundance_sentence(about["abundance"][0], summary)
        said.append(f"No population differs in abundance at q < {LEVEL}. The nearest: {nearest}")
    said += [_shift_sentence(one, summary) for one in about["shifts"][:_MOST_SAID]]
    return said + [f"No marker shifts within a population at q < {LEVEL}."] * (not about["shifts"])


def _leading_shifts(shifts: pd.DataFrame, states: list[str]) -> pd.DataFrame:
    """Each marker's surest shift: those of the `states` first, and then by size.

    A marker's largest shift would often be that of a few odd cells.
    """
    sure = shifts[shifts["q"] < LEVEL].drop_duplicates("marker")
    least = np.minimum(sure["effect_low"].abs(), sure["effect_high"].abs())
    return sure.iloc[np.lexsort((-least, ~sure["marker"].isin(states)))[:_MOST_LISTED]]


def _fields(row: pd.Series) -> dict[str, Any]:
    names = ("population", "description", "marker", "class", "effect", "effect_low", "effect_high")
    return {name: row[name] for name in (*names, "p", "q") if name in row}


def _abundance_sentence(one: dict[str, Any], summary: dict[str, Any]) -> str:
    effects = np.clip([one["effect"], one["effect_low"], one["effect_high"]], -99, 99)
    (ratio, low, high), subject = map(_ratio, 2**effects), f"The share of {_name(one)}"
    evidence = f"95% interval {low} to {high}, q = {one['q']:.2g}"
    if "class" not in one:
        step = f"for each unit of {summary['target']}"
        return f"{subject} is multiplied by {ratio} {step} ({evidence})."
    treated, control = one["class"], summary["populations"]["control"]
    own, usual = (_figure(100 * one["shares"][level]) for level in (treated, control))
    return (
        f"{subject} is {'higher' if one['effect'] > 0 else 'lower'} in {treated}: {own}% of cells"
        f" against {usual}% in {control} (typical ratio {ratio}, {evidence})."
    )


def _figure(value: float, digits: int = 2) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def _ratio(value: float) -> str:
    """Two digits, or as many as tell it from 1."""
    return next((text for digits in range(2, 9) if (text := _figure(value, digits)) != "1"), "1")


def _shift_sentence(one: dict[str, Any], summary: dict[str, Any]) -> str:
    where = f"in {one['class']}" if "class" in one else f"for each unit of {summary['target']}"
    change = f"{'higher' if one['effect'] > 0 else 'lower'} by {abs(one['effect']):.2g}"
    return f"In {_name(one)}, {one['marker']} is {change} {where} (q = {one['q']:.2g})."


def _name(one: dict[str, Any]) -> str:
    if isinstance(one["population"], str):
        return one["population"] if not one["population"].isdigit() else f"type {one['population']}"
    return f"population {one['population']} ({one['description']})"

"""What `monge repair` computes: from a table of text to its edits and their effect."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from monge.io._errors import listed, quoted
from monge.io.tables._parsing.numbers import is_missing, is_number
from monge.io.tables._table import Spellings, find_column, numbers_with_gaps
from monge.io.tables._variables import read_days
from monge.tables import OTClean, conditional_mutual_information, permutation_baseline
from monge.tables._dependence import by_single_column, quartiles
from monge.tables._levels import MOST_DISCRETE_VALUES


@dataclass(frozen=True)
class Request:
    left: Sequence[str]
    right: Sequence[str]
    given: Sequence[str]
    editable: Sequence[str]
    nominal: Sequence[str]
    bins: dict[str, int | list[float]]
    orders: dict[str, Sequence[str]]
    weights: dict[str, float]
    strength: float
    solver: str
    seed: int


def repair_table(table: pd.DataFrame, request: Request) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The edits, by line and with their texts, and a summary. `table` is indexed by line."""

    def found(names: Sequence[str]) -> list[str]:
        return [find_column(table, name) for name in names]

    def by_column(settings: dict[str, Any]) -> dict[Any, Any]:
        return {find_column(table, name): value for name, value in settings.items()}

    sides = found(request.left), found(request.right), found(request.given)
    editable, orders = found(request.editable) or sides[1], by_column(request.orders)
    as_text = {*found(request.nominal), *orders}
    meanings = {name: _meanings(table[name], name in as_text) for side in sides for name in side}
    values = pd.DataFrame({name: table[name].map(meanings[name]) for name in meanings})
    values = values.reset_index(drop=True)  # titles above the table must not change the draws
    bins = by_column(request.bins)
    cleaner = OTClean(
        *sides,
        editable=editable,
        bins=bins,
        costs=orders,
        column_weights=by_column(request.weights),
        strength=request.strength,
        solver=request.solver,
        random_state=request.seed,
    )
    try:
        repair = cleaner.fit(values).repair(values)
    except ValueError as error:
        raise ValueError(_in_flags(str(error))) from None

    edits = repair.edits
    for name, meaning in meanings.items():
        spellings = {None if pd.isna(v) else v: text for text, v in reversed(meaning.items())}
        own = edits["column"] == name
        edits.loc[own, "before"] = table[name].to_numpy()[edits["row"][own].to_numpy(int)]
        edits.loc[own, "after"] = [spellings[value] for value in edits["after"][own]]
    edits.insert(0, "line", table.index[edits.pop("row").to_numpy(int)])

    # Quantile bins would move with the edits, so both tables are scored in the fitted ones.
    bins = cleaner.bin_edges_
    if cleaner.solver_ == "map":
        bins = quartiles(values, list(meanings), bins)

    def measured(measure: Callable[..., Any], frame: pd.DataFrame) -> Any:
        if cleaner.solver_ == "map":
            return by_single_column(measure, frame, sides, bins)
        return measure(frame, *sides, bins=bins)

    dependence = {}
    for stage, frame in (("before", values), ("after", repair.table)):
        shuffled = measured(partial(permutation_baseline, random_state=request.seed), frame)
        dependence[stage] = {
            "observed": measured(conditional_mutual_information, frame),
            "shuffled": float(shuffled.mean()),
            "shuffled_sd": float(np.std(shuffled, ddof=1)),
        }
    return edits, {
        **dict(zip(("left", "right", "given"), sides, strict=True)),
        "editable": editable,
        "solver": cleaner.solver_,
        "rows": len(table),
        "edited_rows": int(edits["line"].nunique()),
        "edited_cells": len(edits),
        "dependence": dependence,
        "planned_dependence": cleaner.dependence_after_,
    }


def _meanings(column: pd.Series, as_text: bool) -> dict[str, Any]:
    """Each text of a column, the commonest first, with the number or label that it stands for."""
    texts = list(column.value_counts().index)
    numbers = None if as_text else numbers_with_gaps(column)
    # Longer whole numbers are identifiers, which floats would merge.
    if numbers is not None and not any(abs(value) > 2**53 for value in numbers.values()):
        return {text: numbers[text] for text in texts}
    present = column[~column.isin(list(filter(is_missing, texts)))].drop_duplicates()
    if not as_text and len(present) > MOST_DISCRETE_VALUES and (days := read_days(present)):
        return {text: days.get(text, np.nan) for text in texts}
    meanings = {text: normalize("NFC", text) or None for text in texts}
    name, labels = quoted(str(column.name)), list(filter(None, dict.fromkeys(meanings.values())))
    words = [label for label in labels if not is_number(label)]
    if not as_text and 0 < 2 * len(words) < len(labels):
        warnings.warn(f"{name} has no order, since it holds {listed(words, 5)}", stacklevel=2)
    if alike := Spellings(labels).alike:
        warnings.warn(f"in {name}, these count as different: {listed(alike, 6)}", stacklevel=2)
    return meanings


def _in_flags(message: str) -> str:
    """Advice that is worded for Python, as the command would give it."""
    advice, found, _ = message.partition(", as in bins=")
    if found or "bin or merge" in message:
        return f"{advice}; use --bins COLUMN=N"
    for argument, flag in (("costs", "--order"), ("column_weights", "--weight")):
        message = message.replace(f"{argument} names", f"{flag} names")
    return message

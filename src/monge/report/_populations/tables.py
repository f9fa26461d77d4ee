"""`populations.csv`, `abundances.csv` and `shifts.csv`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.analysis._partition import Partition
from monge.analysis._run import Results
from monge.analysis.findings._populations.differences import Differences
from monge.analysis.findings._populations.moderated import Tests
from monge.analysis.findings._populations.results import Populations
from monge.io.output._write import write_table
from monge.report._populations.cells import write_cells


def write(results: Results, folder: Path) -> None:
    found: Populations = results.findings["populations"]
    write_table(population_table(found, results.partition), folder / "populations.csv")
    write_table(_abundance_table(found, results.study.names), folder / "abundances.csv")
    if found.differences is not None:
        write_table(shift_table(found, found.differences), folder / "shifts.csv")
    if found.cells is not None:
        write_cells(found, folder)


def population_table(found: Populations, partition: Partition) -> pd.DataFrame:
    """Indexed as the populations' arrays are, and in their `order`."""
    columns: dict[str, Any] = {"population": found.names, "description": found.descriptions}
    if found.differences is not None:
        columns |= _test_columns(found, found.differences.abundance, found.differences.abundance_q)
    columns |= {"cells": found.counts.sum(axis=0).round().astype(np.int64)}
    columns |= {"share": found.shares.mean(axis=0)}
    for name, shares in zip(partition.names, shares_in_sets(found, partition), strict=True):
        columns[f"share_{name}"] = shares
    if isinstance(found.names[0], str):
        columns["number"] = np.arange(1, len(found.names) + 1)
    else:
        columns["parent"] = pd.Series(found.parents + 1, dtype="Int64").where(found.parents >= 0)
        columns["members"] = [" ".join(map(str, np.flatnonzero(row) + 1)) for row in found.members]
    for marker, medians in zip(found.markers, found.medians.T, strict=True):
        while marker in columns:
            marker += "_median"
        columns[marker] = medians.astype(np.float32)
    return pd.DataFrame(columns).loc[found.order]


def shift_table(found: Populations, differences: Differences) -> pd.DataFrame:
    """The tests that could be made, the surest first, indexed as the populations' arrays are."""
    nodes, markers = np.indices(found.medians.shape).reshape(2, -1)
    columns = {
        "population": np.array(found.names)[nodes],
        "description": np.array(found.descriptions, object)[nodes],
        "marker": np.array(found.markers, object)[markers],
    } | _test_columns(found, differences.shifts, differences.shifts_q)
    return pd.DataFrame(columns, nodes).dropna(subset="p").sort_values("p", kind="stable")


def shares_in_sets(found: Populations, partition: Partition) -> Floats:
    """The mean over each class's samples."""
    members = partition.codes == np.arange(len(partition.names))[:, None]
    return members @ found.shares / np.maximum(partition.sizes, 1)[:, None]


def _test_columns(found: Populations, tests: Tests, q: Floats) -> dict[str, Any]:
    columns = {"effect": tests.effect, "effect_low": tests.low, "effect_high": tests.high}
    columns |= {"p": tests.p, "q": q}
    if found.design is not None and (classes := found.design.classes) is not None:
        codes = np.nan_to_num(tests.contrast, nan=-1).astype(int)
        columns["class"] = np.array([*classes[1:], ""], object)[codes]
        columns["control"] = np.full(q.shape, classes[0], object)
    return {name: values.ravel() for name, values in columns.items()}


def _abundance_table(found: Populations, samples: list[str]) -> pd.DataFrame:
    nodes = np.sort(found.order)
    table = pd.DataFrame(found.shares[:, nodes], columns=[str(found.names[n]) for n in nodes])
    table.insert(0, "file", samples, allow_duplicates=True)
    return table

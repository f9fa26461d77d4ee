"""The finest population of every cell, for those who want to gate or plot the cells themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from monge._base.checks import Integers
from monge.analysis._evidence import Evidence
from monge.analysis.views._cells import Cells
from monge.analysis.views._populations import PopulationView
from monge.io.tables._anndata import cell_names, is_anndata_file
from monge.study._entries import Split
from monge.study._preparation import Prepared


@dataclass(frozen=True)
class LabelledFiles:
    """Files are read again as they are written out, so that no more than one is ever held."""

    view: PopulationView
    specimens: list[Prepared]

    def __iter__(self) -> Iterator[tuple[Cells, Integers]]:
        for specimen in self.specimens:
            yield (cells := Cells.of(specimen)), self.view.labels(cells)


@dataclass(frozen=True)
class LabelledRows:
    """For each row of the one table, in its order. A sample that was skipped has the label -1."""

    names: list[str] | None
    samples: pd.Categorical
    labels: Integers


CellLabels = LabelledFiles | LabelledRows


def label_cells(evidence: Evidence, view: PopulationView) -> CellLabels:
    specimens = evidence.specimens(range(len(evidence.study.entries)))
    if (split := evidence.study.split) is None:
        return LabelledFiles(view, specimens)
    workers = evidence.workers.at_most(view.most_at_once)
    labels = workers.map(partial(_labels, view), specimens, "Labelling cells")
    return _in_table_order(split, dict(zip(evidence.study.names, labels, strict=True)))


def _labels(view: PopulationView, specimen: Prepared) -> Integers:
    return view.labels(Cells.of(specimen)).astype(np.int16)


def _in_table_order(split: Split, by_sample: dict[str, Integers]) -> LabelledRows:
    owners, samples = split.samples.owners, split.samples.names
    rows = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
    labels = np.empty(len(owners), np.int16)
    for name, own in zip(samples, rows, strict=True):
        labels[own] = by_sample.get(name, -1)
    names = cell_names(split.path) if is_anndata_file(split.path) else None
    return LabelledRows(names, pd.Categorical.from_codes(owners.astype(np.int32), samples), labels)

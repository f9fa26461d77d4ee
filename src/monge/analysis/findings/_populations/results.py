"""The populations of a study, each with its description, its shares and its tests."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Flags, Floats, Integers
from monge.analysis._evidence import Evidence
from monge.analysis.findings._populations.atlas import Atlas, make_atlas
from monge.analysis.findings._populations.cells import CellLabels, label_cells
from monge.analysis.findings._populations.control import control_first
from monge.analysis.findings._populations.differences import Differences, find_differences
from monge.analysis.findings._populations.naming import describe_by_genes, describe_by_markers
from monge.analysis.views._populations import PopulationView
from monge.analysis.views._sorting import ByPoints
from monge.study._design import Design
from monge.study._specimens import marker_names
from monge.study._study import Study


@dataclass(frozen=True)
class Populations:
    """Arrays have an entry for each population, the finest first, of which `members` are made.

    `names` are numbers from 1, or the user's own. `parents` index the next larger population, or
    are -1. `counts` is samples by populations. In `design` the control is the first class.
    """

    names: list[int] | list[str]
    descriptions: list[str]
    members: Flags
    parents: Integers
    markers: list[str]
    medians: Floats
    counts: Floats
    totals: Floats
    design: Design | None
    differences: Differences | None
    atlas: Atlas
    cells: CellLabels | None

    @property
    def shares(self) -> Floats:
        return self.counts / self.totals[:, None]

    @property
    def order(self) -> Integers:
        """Those that have cells: the surest difference first, or else the largest population."""
        masses = self.shares.mean(axis=0)
        p = np.zeros(len(masses)) if self.differences is None else self.differences.abundance.p
        order = np.lexsort((-masses, p))
        return order[masses[order] > 0]

    @property
    def scores(self) -> Floats:
        """For each finest population, the effect of the surest among those that it is part of."""
        if self.differences is None:
            return np.zeros(self.members.shape[1])
        order = np.argsort(self.differences.abundance.p)
        surest = order[self.members[order].argmax(axis=0)]
        return np.nan_to_num(self.differences.abundance.effect[surest])

    def apart(self, ranked: Integers) -> list[int]:
        """Those of the ranked populations that share no cell with one chosen before them."""
        taken, chosen = np.zeros(self.members.shape[1], bool), []
        for node in ranked.tolist():
            if not (taken & self.members[node]).any():
                taken |= self.members[node]
                chosen.append(node)
        return chosen


def find_populations(evidence: Evidence) -> Populations:
    described, study = evidence.views["populations"], evidence.study
    view: PopulationView = described.view
    records, members = described.records, view.sorting.members
    counts, totals = records["counts"] @ members.T, records["counts"].sum(axis=1)
    design, differences = control_first(evidence.design, described.settings.control), None
    if design is not None:
        differences = find_differences(design, records, members, view.variances)
        if np.isnan(differences.abundance.p).all():
            warnings.warn(
                "No population can be tested: the samples are too few, or the covariates and the"
                " batch cannot be told apart from the target.",
                stacklevel=2,
            )
    markers = marker_names(study.specimens, "x")
    return Populations(
        view.sorting.labels,
        _descriptions(view, study, markers),
        members,
        view.sorting.parents,
        markers,
        view.medians,
        counts,
        totals,
        design,
        differences,
        make_atlas(evidence, view, records),
        label_cells(evidence, view) if described.settings.write_cells else None,
    )


def _descriptions(view: PopulationView, study: Study, markers: list[str]) -> list[str]:
    if study.reader.expression is not None:
        return describe_by_genes(view.means, markers, study.reader.expression)
    columns = view.sorting.columns if isinstance(view.sorting, ByPoints) else np.arange(study.dim)
    center, spreads = view.overall
    names = [markers[column] for column in columns]
    medians = view.medians[:, columns]
    return describe_by_markers(medians, view.masses, center[columns], spreads[columns], names)

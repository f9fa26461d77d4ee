"""Tests of each population's abundance and of each marker within it. The sample is the unit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import stats

from monge._base.checks import Flags, Floats
from monge.analysis._linear_model import LinearModel
from monge.analysis.findings._populations.moderated import Tests, fit, moderate, untested
from monge.analysis.views._view import Record
from monge.clouds._populations.shares import common_count, log_counts
from monge.study._design import Design

_FEWEST_CELLS = 3
_FEWEST_IN_CLASS = 2


@dataclass(frozen=True)
class Differences:
    """Of each population in abundance, and of each population and marker in the mean."""

    abundance: Tests
    abundance_q: Floats
    shifts: Tests
    shifts_q: Floats


def find_differences(
    design: Design, records: Record, members: Flags, variances: Floats
) -> Differences:
    """From each sample's `counts` and `sums` in the finest populations."""
    finest = records["counts"][design.rows]
    counts = finest @ members.T
    abundance = abundance_tests(design, counts, finest.sum(axis=1))
    sums = members.astype(np.float64) @ records["sums"][design.rows]
    shifts = shift_tests(design, counts, sums, variances)
    abundance_q, shifts_q = q_values(abundance.p, shifts.p)
    return Differences(abundance, abundance_q, shifts, shifts_q)


def abundance_tests(design: Design, counts: Floats, totals: Floats) -> Tests:
    """Effects are log2 ratios of shares. `counts` is the design's samples by populations."""
    logs = log_counts(counts, totals, common_count(totals)) / np.log(2)
    level = logs.mean(axis=0) - logs.mean()
    return moderate(fit(LinearModel.of(design), logs), np.c_[level, level**2, level**3])


def shift_tests(design: Design, counts: Floats, sums: Floats, spreads: Floats) -> Tests:
    """Of the mean of each marker in each population, over the samples that have some of its cells.

    `sums` is samples by populations by markers, and `spreads` the cells' variances about the means.
    """
    fits, present = untested(spreads.shape), counts >= _FEWEST_CELLS
    patterns, pattern_of = np.unique(present, axis=1, return_inverse=True)
    for index, pattern in enumerate(patterns.T):
        rows, nodes = np.flatnonzero(pattern), np.flatnonzero(pattern_of == index)
        if not _is_testable(design, rows):
            continue
        means = sums[np.ix_(rows, nodes)] / counts[np.ix_(rows, nodes)][..., None]
        part = fit(LinearModel.of(design.take(rows)), means.reshape(len(rows), -1))
        for name, values in vars(part).items():
            getattr(fits, name)[nodes] = values.reshape(len(nodes), -1)
    inverses = np.where(present, 1 / np.maximum(counts, 1), 0).sum(axis=0)
    noise = np.log(np.maximum(inverses, 1e-12) / np.maximum(present.sum(axis=0), 1))[:, None]
    scatter = np.log(np.maximum(spreads, 1e-3 * spreads.mean(axis=0)) + 1e-300)
    return moderate(fits, np.stack(np.broadcast_arrays(noise, noise**2, scatter), axis=-1))


def q_values(*families: Floats) -> list[Floats]:
    """Benjamini and Hochberg's, with the rate shared equally among the families of p-values.

    So the rate holds for all together and for each alone, however many one of them discovers.
    """
    tested = [np.isfinite(p) for p in families]
    sharing = sum(mask.any() for mask in tested)
    results = [np.full(p.shape, np.nan) for p in families]
    for q, p, mask in zip(results, families, tested, strict=True):
        q[mask] = np.minimum(sharing * stats.false_discovery_control(p[mask]), 1)
    return results


def _is_testable(design: Design, rows: np.ndarray) -> bool:
    if design.classes is None:
        return len(rows) > 2 * _FEWEST_IN_CLASS
    sizes = np.bincount(design.values[rows], minlength=len(design.classes))
    return bool(sizes.min() >= _FEWEST_IN_CLASS)

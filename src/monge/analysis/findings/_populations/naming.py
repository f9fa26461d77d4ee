"""Describe a population in a few words, such as "NKG2C+ CD57+ CD16 low"."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from monge._base.checks import Floats
from monge.study._cells.expression import Expression

_MOST_RAISED, _MOST_LOWERED = 5, 2
# A marker is named if it departs by this many standard deviations, and by this share of the most.
_LEAST_DEPARTURE, _LEAST_SHARE = 0.5, 0.2
# On the span of a marker's medians, where negative ends and where dim does. The span leaves out
# the brightest cells, which may be a few doublets.
_NEGATIVE_BELOW, _DIM_BELOW, _BRIGHTEST_SHARE = 0.2, 0.5, 0.01
# As in 145Nd_CD4 and CD4(Nd145)Di.
_METAL = re.compile(
    r"^(\d{2,3}[A-Z][a-z]?|[A-Z][a-z]?\d{2,3}Di)[_ -](?=.)|(?<=.)\([A-Z][a-z]?\d{2,3}\)D[di]$"
)
_UNREMARKABLE = "no marker stands out"


def describe_by_markers(
    medians: Floats, masses: Floats, center: Floats, spreads: Floats, markers: Sequence[str]
) -> list[str]:
    """`masses` are of the first, finest populations.

    `center` and `spreads` are the means and standard deviations of all cells.
    """
    names = [_METAL.sub("", name) for name in markers]
    # Halfway to a common scale, or a channel of mere noise would look as telling as any other.
    units = np.sqrt((spreads**2 + np.median(spreads) ** 2) / 2)
    departures = (medians - center) / np.where(units > 0, units, 1)
    finest = medians[: len(masses)]
    top = np.quantile(finest, 1 - _BRIGHTEST_SHARE, axis=0, weights=masses, method="inverted_cdf")
    bottom = finest.min(axis=0)
    levels = (medians - bottom) / np.maximum(top - bottom, 1e-30)
    return [_words(*pair, names) for pair in zip(departures, levels, strict=True)]


def describe_by_genes(means: Floats, channels: Sequence[str], expression: Expression) -> list[str]:
    """From the genes that a population's place among the principal components stands for."""
    used = np.equal.outer(np.array(channels), np.array(expression.components))
    levels = means @ used @ expression.loadings.T
    best = np.argsort(-levels, axis=1)[:, :_MOST_RAISED]
    return [" ".join(f"{expression.genes[gene]}+" for gene in row) for row in best]


def _words(departures: Floats, levels: Floats, names: Sequence[str]) -> str:
    least = max(_LEAST_DEPARTURE, _LEAST_SHARE * np.abs(departures).max())
    order = np.argsort(-departures, kind="stable")
    high = [i for i in order if departures[i] >= least]
    raised = [f"{names[i]}+" for i in high if levels[i] >= _DIM_BELOW]
    raised = [*raised, *(f"{names[i]} dim" for i in high if levels[i] < _DIM_BELOW)][:_MOST_RAISED]
    lowered = [
        names[i] + ("-" if levels[i] <= _NEGATIVE_BELOW else " low")
        for i in order[::-1][: _MOST_LOWERED if raised else _MOST_RAISED]
        if departures[i] <= -least
    ]
    return " ".join(raised + lowered) or _UNREMARKABLE

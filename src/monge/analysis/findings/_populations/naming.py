"""Describe a population in a few words, such as "NKG2C+ CD57+ CD16 low"."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from monge._base.checks import Floats
from monge.study._expression import Expression

_MOST_RAISED, _MOST_LOWERED = 4, 2
# A marker is named if it departs by this many standard deviations, and by this share of the most.
_LEAST_DEPARTURE, _LEAST_SHARE = 0.5, 0.2
# A lowered marker is negative within this share of its span from the lowest population's level.
_NEGATIVE_BELOW = 0.2
_METAL = re.compile(r"^(\d{2,3}[A-Z][a-z]?|[A-Z][a-z]?\d{2,3}Di)[_ -](?=.)")  # as in 145Nd_CD4
_UNREMARKABLE = "no marker stands out"


def describe_by_markers(
    medians: Floats, center: Floats, spreads: Floats, markers: Sequence[str]
) -> list[str]:
    """`center` and `spreads` are the means and standard deviations of all cells."""
    names = [_METAL.sub("", name) for name in markers]
    # Halfway to a common scale, or a channel of mere noise would look as telling as any other.
    units = np.sqrt((spreads**2 + np.median(spreads) ** 2) / 2)
    departures = (medians - center) / np.where(units > 0, units, 1)
    negative = medians <= medians.min(axis=0) + _NEGATIVE_BELOW * np.ptp(medians, axis=0)
    return [_words(*pair, names) for pair in zip(departures, negative, strict=True)]


def describe_by_genes(means: Floats, channels: Sequence[str], expression: Expression) -> list[str]:
    """From the genes that a population's place among the principal components stands for."""
    used = np.equal.outer(np.array(channels), np.array(expression.components))
    levels = means @ used @ expression.loadings.T
    best = np.argsort(-levels, axis=1)[:, :_MOST_RAISED]
    return [" ".join(f"{expression.genes[gene]}+" for gene in row) for row in best]


def _words(departures: Floats, negative: np.ndarray, names: Sequence[str]) -> str:
    least = max(_LEAST_DEPARTURE, _LEAST_SHARE * np.abs(departures).max())
    order = np.argsort(-departures, kind="stable")
    raised = [f"{names[i]}+" for i in order[:_MOST_RAISED] if departures[i] >= least]
    lowered = [
        names[i] + ("-" if negative[i] else " low")
        for i in order[::-1][: _MOST_LOWERED if raised else _MOST_RAISED]
        if departures[i] <= -least
    ]
    return " ".join(raised + lowered) or _UNREMARKABLE

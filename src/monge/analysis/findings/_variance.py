"""How much of the distances between clouds each column explains (PERMANOVA; Anderson, 2001)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from monge._base.checks import Floats
from monge.analysis._linear_model import LinearModel, centered_within, means_of
from monge.analysis.scoring._significance import p_value, tested_rows
from monge.study._design import Design

_MOST_CLOUDS = 500


@dataclass(frozen=True)
class Term:
    """`share` is of all the variance, and is what the term explains beyond all the others."""

    term: str
    df: int
    share: float
    f: float | None = None
    p: float | None = None


def variance_table(vectors: Floats, design: Design, count: int, seed: int) -> list[Term]:
    """The target, each covariate, the batch, and last what none of them explains."""
    design = design.take(tested_rows(design.groups, _MOST_CLOUDS, seed))
    model = LinearModel.of(design)
    points = model.averaged(vectors[design.rows])
    # The same distances in no more coordinates than there are units.
    points = np.asarray(np.linalg.qr((points - points.mean(axis=0)).T, mode="r")).T
    points /= np.linalg.norm(points) or 1
    columns = {design.name: design.contrasts} | design.nuisance
    columns = {name: model.averaged(block) for name, block in columns.items()}

    units = np.arange(len(points))
    within = replace(model, units=units)
    rows = []
    for name in columns:
        strata = model.blocks if name == design.batch_name else model.strata
        own, measured = _testing(name, columns, replace(within, strata=strata)), points
        if design.is_paired and not own.degrees[0]:
            own, measured = _between_groups(name, columns, model, points)
        rows.append(_term(name, own, measured, count, seed))
    if design.is_paired:
        between = 1 - np.square(centered_within(points, model.blocks)).sum()
        rows.append(Term("between groups", int(model.blocks.max()), float(between)))
    _, left = next(within.sums_of_squares(points, 0, seed))
    return [*rows, Term("residual", model.degrees[1], float(left.sum()))]


def _testing(name: str, columns: dict[str, Floats], model: LinearModel) -> LinearModel:
    terms = {key: centered_within(block, model.blocks) for key, block in columns.items()}
    return replace(model, target=terms.pop(name), terms=terms)


def _between_groups(
    name: str, columns: dict[str, Floats], model: LinearModel, points: Floats
) -> tuple[LinearModel, Floats]:
    """For a term such as age, which no pair differs in: groups are the units."""
    means = {key: means_of(block, model.blocks) for key, block in columns.items()}
    count = len(means[name])
    one_block = np.zeros(count, int)
    plain = replace(model, units=np.arange(count), blocks=one_block, strata=one_block)
    return _testing(name, means, plain), means_of(points, model.blocks) * (
        len(points) / count
    ) ** 0.5


def _term(name: str, model: LinearModel, points: Floats, count: int, seed: int) -> Term:
    own, spare = model.degrees
    sums = np.array([np.sum(pair, axis=1) for pair in model.sums_of_squares(points, count, seed)])
    if own == 0 or spare <= 0:
        return Term(name, own, float(sums[0, 0]))
    observed, *shuffled = sums[:, 0] / own / (sums[:, 1].clip(min=1e-15) / spare)
    p = p_value(observed, np.array(shuffled)) if count else None
    return Term(name, own, float(sums[0, 0]), float(observed), p)

"""Facts about the files, other than their clouds, that give the label away."""

from __future__ import annotations

import warnings

import numpy as np

from monge.io._errors import listed, quoted
from monge.io.tables._table import folded
from monge.study._design import Design
from monge.study._study import Study

# The share of the way from chance to a perfect score at which a fact is called a giveaway.
_GIVEAWAY = 0.5


def check_confounds(study: Study, design: Design | None) -> dict[str, float]:
    """The score that each fact reaches alone. Warns of high ones, and of mixed panels."""
    specimens = study.specimens
    _warn_of_mixed_stains(study)
    facts = {
        "the staining panel": ["|".join(map(folded, one.stains)) for one in specimens],
        "the instrument": [one.instrument or "" for one in specimens],
        "whether a file is compensated": [str(one.compensated) for one in specimens],
        "the image size": [str(one.image_shape) for one in specimens],
    }
    if study.labels.batches is not None:
        facts[f"the batch column {quoted(str(study.labels.batch_column))}"] = list(
            study.labels.batches
        )
    if design is None:
        return {}
    scores = {}
    chance = design.chance
    for fact, levels in facts.items():
        codes = np.unique(np.array(levels, dtype=object)[design.rows], return_inverse=True)[1]
        if codes.max() == 0:
            continue
        scores[fact] = score = _score_from_levels(codes, design)
        if score - chance >= _GIVEAWAY * (1 - chance):
            reached = f"R² {score:.2f}" if design.classes is None else f"{score:.0%} accuracy"
            warnings.warn(
                f"The label is given away by {fact}, which alone reaches {reached}. The score may"
                " measure that, and not what you are studying.",
                stacklevel=2,
            )
    return scores


def _score_from_levels(codes: np.ndarray, design: Design) -> float:
    """Predict each cloud from the other clouds of its level, or from all if it has none."""
    targets = design.targets(design.values)
    totals = np.zeros((codes.max() + 1, targets.shape[1]))
    np.add.at(totals, codes, targets)
    others = np.bincount(codes)[codes, None] - 1
    outputs = np.where(others, (totals[codes] - targets) / others.clip(min=1), targets.mean(axis=0))
    return float(design.score(design.values, design.decide(outputs)))


def _warn_of_mixed_stains(study: Study) -> None:
    for column, channel in enumerate(study.channels or ()):
        stains = {folded(one.stains[column]): one.stains[column] for one in study.specimens}
        stains.pop("", None)
        if len(stains) > 1:
            warnings.warn(
                f"The channel {quoted(channel)} carries different stains in different files:"
                f" {listed(stains.values())}. `drop_channels` leaves it out.",
                stacklevel=2,
            )

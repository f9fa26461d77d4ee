"""Facts about the files, other than their clouds, that give the label away."""

from __future__ import annotations

import warnings

import numpy as np

from monge._base.checks import Floats
from monge.analysis._counts import are_draws, are_linked, compared_count
from monge.io._errors import listed, quoted
from monge.io._text import folded
from monge.study._design import Design
from monge.study._study import Study

# The share of the way from chance to a perfect score at which a fact is called a giveaway.
_GIVEAWAY = 0.5
_LINKED_AT = 0.01
_COUNT = "the number of points"


def check_confounds(study: Study, design: Design | None) -> dict[str, float]:
    """The score that each fact reaches alone. Warns of high ones, and of mixed panels."""
    specimens = study.specimens
    _warn_of_mixed_stains(study)
    facts = {
        "the staining panel": ["|".join(map(folded, one.stains)) for one in specimens],
        "the instrument": [one.instrument or "" for one in specimens],
        "whether a file is compensated": [str(one.compensated) for one in specimens],
        "whether a scan has faces": [str(one.has_faces) for one in specimens],
        "the image size": [str(one.image_shape) for one in specimens],
    }
    if study.labels.batches is not None:
        facts[f"the batch column {quoted(str(study.labels.batch_column))}"] = list(
            study.labels.batches
        )
    if design is None:
        return {}
    outputs = {}
    for fact, levels in facts.items():
        codes = np.unique(np.array(levels, dtype=object)[design.rows], return_inverse=True)[1]
        if codes.max() > 0:
            outputs[fact] = _outputs_from_levels(codes, design)
    counts = np.array([[one.stored_points] for one in specimens])
    if are_draws(study) and np.ptp(counts[design.rows]) and are_linked(study, design, _LINKED_AT):
        outputs[_COUNT] = _outputs_from_numbers(np.log(counts), design)
    scores = {}
    for fact, own in outputs.items():
        scores[fact], lead = _score(own, design)
        if lead >= _GIVEAWAY:
            reached = (
                f"R² {scores[fact]:.2f}"
                if design.classes is None
                else f"{scores[fact]:.0%} accuracy"
            )
            warnings.warn(
                f"The label is given away by {fact}, which alone reaches {reached}."
                f" {_consequence(fact, study, design)}",
                stacklevel=2,
            )
    return scores


def _consequence(fact: str, study: Study, design: Design) -> str:
    if fact == _COUNT and (count := compared_count(study)):
        return f"So that it cannot mislead, clouds are compared at {count:,} points each."
    if fact.startswith("the batch") and design.is_corrected:
        return "The batch is corrected, which also removes part of any real effect."
    return "The score may measure that, and not what you are studying."


def _outputs_from_levels(codes: np.ndarray, design: Design) -> Floats:
    """Predict each cloud from the other clouds of its level, or from all if it has none."""
    targets = design.targets(design.values)
    totals = np.zeros((codes.max() + 1, targets.shape[1]))
    np.add.at(totals, codes, targets)
    others = np.bincount(codes)[codes, None] - 1
    outputs = np.where(others, (totals[codes] - targets) / others.clip(min=1), targets.mean(axis=0))
    return outputs if design.classes is None else outputs / targets.mean(axis=0)


def _outputs_from_numbers(numbers: Floats, design: Design) -> Floats:
    """The same for a number: by a straight line, or by the nearest median of a class."""
    values = numbers[design.rows]
    if design.classes is None:
        return np.polyval(np.polyfit(values[:, 0], design.values, 1), values)
    medians = [np.median(values[design.values == code]) for code in range(len(design.classes))]
    return -np.abs(values - medians)


def _score(outputs: Floats, design: Design) -> tuple[float, float]:
    """Accuracy or R², and how far it is from chance to perfect if all classes weigh the same."""
    predicted = design.decide(outputs)
    if design.classes is None:
        r2 = float(1 - np.mean((design.values - predicted) ** 2) / design.values.var())
        return r2, r2
    right, chance = predicted == design.values, 1 / len(design.classes)
    return right.mean(), (np.average(right, weights=design.weights) - chance) / (1 - chance)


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

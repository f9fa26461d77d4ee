"""What a study's scores are adjusted for, and whether that leaves anything to test."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from monge.analysis._copies import find_originals, keep_together
from monge.analysis._linear_model import LinearModel
from monge.analysis.views._describe import Descriptions
from monge.io._errors import listed, quoted
from monge.study._controls import Batches
from monge.study._design import Design, find_design, standardized
from monge.study._study import Study


def design_before_views(study: Study, corrected: Batches | None) -> Design | None:
    """From the label table, so that a design that cannot be tested is refused early."""
    if (design := find_design(study.labels, study.names)) is None:
        return None
    return _checked(_with_batches(design, corrected))


def design_after_views(design: Design | None, described: Descriptions) -> Design | None:
    """With what only the clouds can tell: which of them are copies, and their sizes."""
    study = described.study
    originals = find_originals(study, described.views["lot"].vectors)
    design = keep_together(originals, design, study.names)
    if design is None or (name := study.labels.size_name) is None:
        return design
    sizes = standardized(np.log([described.placements[row].size for row in design.rows]))
    return _checked(replace(design, covariates=design.covariates | {name: sizes}))


def _with_batches(design: Design, corrected: Batches | None) -> Design:
    """A batch that the target cannot be told from takes no part in the tests."""
    if design.batches is None or _is_testable(replace(design, covariates={})):
        return replace(design, is_corrected=corrected is not None)
    both = f"{quoted(design.name)} and the batch {quoted(design.batch_name)} cannot be told apart"
    if corrected is None:
        warnings.warn(f"{both}, so the test cannot allow for the batch.", stacklevel=2)
    elif corrected.controls is None:
        raise ValueError(
            f"{both}, so `correct_batch` would remove the effect that is sought; batches must share"
            " their conditions, or each hold one of the `controls`"
        )
    else:
        warnings.warn(
            f"{both} except through the controls. Whatever their correction misses counts as an"
            " effect, so the p-value may be too small.",
            stacklevel=2,
        )
    return replace(design, batches=None)


def _checked(design: Design) -> Design:
    if design.covariates and not _is_testable(design):
        names = listed(design.nuisance)
        raise ValueError(
            f"{quoted(design.name)} cannot be told apart from {names} in these clouds, so nothing"
            " is left to test; give fewer `covariates`"
        )
    return design


def _is_testable(design: Design) -> bool:
    own, spare = LinearModel.of(design).degrees
    return spare > 0 and own == LinearModel.of(design.unadjusted).degrees[0]

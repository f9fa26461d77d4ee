"""The clouds that were predicted wrongly, which the page and the figures mark."""

from __future__ import annotations

import numpy as np

from monge._base.checks import Integers
from monge.analysis._run import Results


def missed_rows(results: Results) -> Integers:
    evaluation = results.evaluation
    if evaluation is None or evaluation.design.classes is None:
        return np.empty(0, int)
    return evaluation.design.rows[evaluation.predicted != evaluation.design.values]

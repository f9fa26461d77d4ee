"""The arcsinh cofactor that suits a file of cytometry, from its instrument and its range."""

from __future__ import annotations

import re
import warnings

import numpy as np

from monge.study._cells.channels import is_mass_cytometry
from monge.study._reader import Specimen

_SPECTRAL_INSTRUMENT = re.compile(r"aurora|northern lights|id7000", re.IGNORECASE)
# The customary 150 is meant for digital instruments, whose scale has 18 bits.
_CUSTOMARY, _CUSTOMARY_TOP = 150.0, 2**18
_COFACTORS = np.array([0.5, 1, 2, 5, 10, 20, 50, _CUSTOMARY])
# No arcsinh or logarithm of a signal is larger. Tables may also hold z-scores or components.
_LARGEST_TRANSFORMED, _LARGEST_SCORE = 15, 100


def usual_cofactor(specimen: Specimen) -> float:
    """Or 0 for values that have been transformed already."""
    if specimen.transformed:
        return 0.0
    points = specimen.cloud.points
    is_mass = is_mass_cytometry(specimen.cloud.feature_names or (), specimen.instrument)
    largest = float(np.abs(points).max())
    limit = _LARGEST_TRANSFORMED if is_mass or specimen.kind == "fcs" else _LARGEST_SCORE
    if largest < limit and (points != points.round()).any():
        warnings.warn(
            f"The values of {specimen.path.name} reach only {largest:.3g}, so they are taken to be"
            " transformed already. Give `cofactor` to take the arcsinh all the same.",
            stacklevel=2,
        )
        return 0.0
    if is_mass:
        return 5.0
    if _SPECTRAL_INSTRUMENT.search(specimen.instrument or ""):
        return 6000.0
    # The linear part must also hold the noise about zero, which a dim file's range does not show.
    noise = -float(np.median(np.quantile(points, 0.05, axis=0)))
    wanted = max(_CUSTOMARY * max(largest, specimen.top_of_scale) / _CUSTOMARY_TOP, 2 * noise, 0.5)
    return float(_COFACTORS[np.abs(np.log(_COFACTORS / wanted)).argmin()])

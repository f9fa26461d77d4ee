"""One jump from two snapshots."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monge._base.checks import Floats, as_number
from monge.particles._domain import Domain
from monge.particles._velocity import appraise, check_smoothing, contraction, matched_moves
from monge.transport._cloud import Cloud, as_cloud

NOISY = (
    "the window is too short to tell the crowd's velocity from noise{}; "
    "lengthen it, add particles or set smoothing"
)
OVERSHOOT = "the jump carries the contracting crowd through itself; shorten it"


class NoisyVelocityWarning(UserWarning):
    """The noise in a velocity exceeds the velocity, so a jump may be worse than none."""


def extrapolate(
    before: ArrayLike | Cloud,
    after: ArrayLike | Cloud,
    *,
    window: float,
    jump: float,
    smoothing: str | None = None,
    bounds: Any = None,
    boundary: str = "reflect",
) -> Floats:
    """The cloud `jump` later than `after`, at the velocity of the optimal plan between the two.

    Parameters
    ----------
    before, after : arrays of shape (n, d) and (m, d), vectors, or `Cloud`s
        Snapshots taken `window` apart. Their rows need not correspond.
    window, jump : float
    smoothing : None, "affine" or "local"
        Replace the velocity by its affine fit, or by that plus local means of the rest.
    bounds : (low, high), optional
        Walls, each a number or one for each coordinate.
    boundary : "reflect", "clip" or "periodic"

    Returns
    -------
    array of the shape of `after`
        Its rows keep their weights. Only their distribution has meaning.

    Examples
    --------
    >>> extrapolate([0, 1], [3, 1], window=1, jump=2)
    array([7., 3.])
    """
    first, second = as_cloud(before, "before"), as_cloud(after, "after")
    if first.dim != second.dim:
        raise ValueError(f"before has {first.dim} coordinates, but after has {second.dim}")
    if not second.weights.all():
        raise ValueError("after has points of zero weight, which have no velocity; leave them out")
    ratio = as_number(jump, "jump", at_least=0) / as_number(window, "window")
    points = second.points.astype(np.float64)
    domain = Domain(bounds, boundary, points)
    check_smoothing(smoothing, domain)
    earlier = first.points.astype(np.float64)
    moves = -matched_moves(points, earlier, domain, second.weights, first.weights)
    motion = appraise(points, moves, domain, smoothing)
    if ratio and motion.noise > motion.signal:
        warnings.warn(NOISY.format(""), NoisyVelocityWarning, stacklevel=2)
    if ratio * contraction(points, motion.moves) > 1:
        warnings.warn(OVERSHOOT, stacklevel=2)
    later = domain.confine(points + ratio * motion.moves).astype(second.points.dtype)
    return later if isinstance(after, Cloud) else later.reshape(np.shape(after))

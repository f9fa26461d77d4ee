"""A population that is measured at several times, with a bridge between each two."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.interpolate import PchipInterpolator, make_interp_spline
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from monge._base.checks import Floats, as_finite, as_generator, draw_seed
from monge._base.progress import track
from monge._base.saving import saved
from monge.neural._bridge.base import Bridge
from monge.transport import solve

_MOST_TIMES, _MOST_MATCHED = 200, 5000


@saved("neural.TimeCourse", "times_ bridges_ _samples")
class TimeCourse(BaseEstimator):
    """Predicts a population between the times at which it was measured.

    Each two neighbouring times are joined by a bridge, or by exact transport. The population's
    mean follows a smooth curve through all the times, where each bridge alone would go straight.

    Parameters
    ----------
    bridge : LightSB or ENOT, optional
        A copy is trained for each interval. By default points are matched by exact transport,
        which is much quicker and often as close.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    times_ : array
        The measured times, rising.
    bridges_ : list
        One for each interval.

    Examples
    --------
    >>> course = TimeCourse().fit([[0], [1], [10], [12], [20], [23]], [0, 0, 2, 2, 4, 4])
    >>> np.sort(course.predict(1), axis=None).tolist()
    [5.0, 6.5]
    """

    def __init__(self, bridge: Bridge | None = None, *, random_state: Any = None) -> None:
        self.bridge = bridge
        self.random_state = random_state

    def fit(self, X: ArrayLike, times: ArrayLike) -> Self:
        """X has a row for each point, and `times` the time at which each was measured."""
        if not (self.bridge is None or isinstance(self.bridge, Bridge)):
            raise TypeError(f"bridge must be a LightSB, an ENOT or None, not {self.bridge!r}")
        points, moments = validate_data(self, X, dtype=np.float64), as_finite(times, "times")
        if moments.shape != points.shape[:1]:
            raise ValueError(f"times must have an entry for each of the {len(points):,} rows of X")
        measured = np.unique(moments).astype(np.float64)
        if not 2 <= len(measured) <= _MOST_TIMES:
            raise ValueError(
                f"times must take from 2 to {_MOST_TIMES} values, not {len(measured):,}"
            )
        samples, rng = [points[moments == one] for one in measured], as_generator(self.random_state)
        intervals = track(list(pairwise(samples)), description="Joining the times")
        self.bridges_ = [self._join(source, target, rng) for source, target in intervals]
        self.times_, self._samples = measured, samples
        return self

    def predict(self, time: float, *, random_state: Any = None) -> Floats:
        """The population at a time: the points of the last measured time before it, moved on."""
        check_is_fitted(self)
        index = max(self.times_.searchsorted(self._checked([time])[0], "right") - 1, 0)
        start, points = self.times_[index], self._samples[index]
        return self._follow(points, index, np.array([max(time, start)]), random_state)[:, 0]

    def trajectory(self, x: ArrayLike, *, times: ArrayLike, random_state: Any = None) -> Floats:
        """Paths of new points from the first measured time, of shape (n, len(times), d)."""
        check_is_fitted(self)
        points = validate_data(self, x, dtype=np.float64, reset=False)
        return self._follow(points, 0, self._checked(times), random_state)

    def sample(self, x: ArrayLike, *, random_state: Any = None) -> Floats:
        """Where new points from the first measured time are at the last."""
        check_is_fitted(self)
        return self.trajectory(x, times=self.times_[-1:], random_state=random_state)[:, 0]

    def _join(self, source: Floats, target: Floats, rng: np.random.Generator) -> Bridge | Matching:
        if self.bridge is None:
            return Matching.between(source, target, rng)
        return clone(self.bridge).set_params(random_state=draw_seed(rng)).fit(source, target)

    def _checked(self, times: ArrayLike) -> Floats:
        moments, first, last = as_finite(times, "times"), self.times_[0], self.times_[-1]
        if moments.ndim != 1 or np.diff([first, *moments, last]).min() < 0:
            raise ValueError(
                f"times must rise within the measured ones, from {first:g} to {last:g}"
            )
        return moments.astype(np.float64)

    def _follow(self, points: Floats, first: int, times: Floats, random_state: Any) -> Floats:
        rng = as_generator(self.random_state if random_state is None else random_state)
        paths = np.repeat(points[:, None], len(times), axis=1)
        for index, (start, end) in list(enumerate(pairwise(self.times_)))[first:]:
            if start >= times.max(initial=start):
                break
            inside = (times > start) & (times <= end)
            shares = [*((times[inside] - start) / (end - start)), 1]
            states = self.bridges_[index].trajectory(points, times=shares, random_state=rng)
            paths[:, inside], points = states[:, :-1], states[:, -1]
        means = np.array([sample.mean(axis=0) for sample in self._samples])
        straight = make_interp_spline(self.times_, means, k=1)
        return np.asarray(paths + PchipInterpolator(self.times_, means)(times) - straight(times))


@saved("neural.Matching")
@dataclass(frozen=True, eq=False)
class Matching:
    """An exact plan as a bridge. A point moves as its nearest fitted source point does."""

    sources: Floats
    targets: Floats
    plan: sparse.csr_array

    @classmethod
    def between(cls, source: Floats, target: Floats, rng: np.random.Generator) -> Matching:
        # Repeats are merged, or they would all take the moves of one of them.
        sources, counts = np.unique(
            rng.permutation(source)[:_MOST_MATCHED], axis=0, return_counts=True
        )
        targets = rng.permutation(target)[:_MOST_MATCHED]
        plan = solve(sources, targets, counts / counts.sum()).sparse_plan()
        return cls(sources, targets, plan)

    def trajectory(self, x: Floats, *, times: ArrayLike, random_state: Any) -> Floats:
        nearest, plan = KDTree(self.sources).query(x)[1], self.plan
        totals = np.r_[0, plan.data.cumsum()]
        first, last = plan.indptr[nearest], plan.indptr[nearest + 1]
        drawn = totals.searchsorted(random_state.uniform(totals[first], totals[last]), "right") - 1
        moves = self.targets[plan.indices[drawn.clip(first, last - 1)]] - self.sources[nearest]
        return np.asarray(x[:, None] + np.asarray(times)[:, None] * moves[:, None])

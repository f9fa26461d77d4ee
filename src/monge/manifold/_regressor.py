"""The approximator of Shen, Havrilla, Lai, Cloninger and Liao, fitted to a sample."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted, validate_data

from monge._base.checks import Floats, as_count, check_choice, draw_seed
from monge._base.progress import track
from monge._base.saving import added, saved
from monge.manifold._dimension import MOST_DIMENSIONS, dimension_above_noise
from monge.manifold._directions import FEWEST_ROWS, choose_directions
from monge.manifold._fitting import Fit, fit_bumps
from monge.manifold._neighborhoods import Neighborhoods, distinct_points

_MOST_FOR_GEOMETRY = 10_000
_MOST_UNKNOWNS_SEARCHED = 2000
_MOST_UNKNOWNS = 10_000
# Leave-one-out errors closer than this ratio count as level.
_CLEARLY_WORSE = 1.1
_FAR_WORSE = 1.6
_MARGIN = 0.1  # of the targets' range, by which a prediction along directions may leave it


@saved(
    "manifold.ManifoldRegressor",
    "approximator_ directions_ n_centers_ dimension_ spacing_ validation_error_ _box _limits",
    upgrades=[added(directions_=None, box=None), added(limits=None)],
)
class ManifoldRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Regression for a target that depends on where a point lies along a manifold.

    Covers the sample with bumps that are narrow along the manifold and tall across it, and blends
    one small model for each. If it helps, the features are first projected on directions that the
    target chooses, which also evens out their units.
    `monge.neural.export_transformer` turns the result into a transformer.

    Parameters
    ----------
    dimension : int, optional
        Of the manifold. By default `intrinsic_dimension`, at most 16, unless a nearby choice has
        a clearly lower leave-one-out error.
    n_centers : int, optional
        The number of bumps, which sets their spacing. By default that of least leave-one-out error.
    degree : 0 or 1
        Constant pieces, as in the paper, or pieces that are linear along the manifold.
    directions : bool or "auto"
        Whether to project on the target's directions. "auto" does if that is clearly better on
        held-out rows, unless `dimension` or `n_centers` is given. It needs 40 rows. Predictions
        then stay within the training targets' range, widened by a tenth at each end.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    dimension_, n_centers_ : int
    spacing_ : float
        The typical distance between neighbouring centres.
    validation_error_ : float
        The leave-one-out mean squared error. It guided the choices, so it runs a little low.
    directions_ : array of shape (n_features, k), or None
        The approximator takes `X @ directions_`, or with None X itself.
    approximator_ : BumpApproximator

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 10))
    >>> y = np.sin(X[:, 0] + X[:, 1])
    >>> ManifoldRegressor(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        dimension: int | None = None,
        n_centers: int | None = None,
        degree: int = 1,
        directions: bool | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.dimension = dimension
        self.n_centers = n_centers
        self.degree = degree
        self.directions = directions
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the dimension and the spacing, and fit the pieces."""
        points, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        targets = np.asarray(targets, np.float64)
        check_choice(self.degree, "degree", (0, 1))
        check_choice(self.directions, "directions", ("auto", True, False))
        origin = points.mean(axis=0)
        best, self.directions_ = self._choose(points - origin, targets)
        # An exported transformer needs a range for each feature.
        self._box = origin[:, None] + np.outer(np.ptp(points, axis=0) + 1e-9, [-100, 100])
        self._limits = None
        if self.directions_ is not None:
            # Directions magnify faint features, so a linear piece can carry an odd row very far.
            margin = _MARGIN * np.ptp(targets, axis=0)
            self._limits = np.array([targets.min(axis=0) - margin, targets.max(axis=0) + margin])
        centers = best.approximator.centers + self._projected(origin)
        self.approximator_ = replace(best.approximator, centers=centers)
        self.n_centers_, self.dimension_ = self.approximator_.tangents.shape[:2]
        self.spacing_, self.validation_error_ = best.spacing, best.error
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict. Rows far from the training data raise an `OffManifoldWarning`."""
        points = self._checked(X)
        values = self.approximator_(points)
        return values if self._limits is None else values.clip(*self._limits)

    def covers(self, X: ArrayLike) -> NDArray[np.bool_]:
        """For each row, whether bumps reach it. The others get the nearest centre's value."""
        points = self._checked(X)
        return self.approximator_.covers(points)

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self._projected(validate_data(self, X, dtype=np.float64, reset=False))

    def _projected(self, X: Floats) -> Floats:
        return X if self.directions_ is None else X @ self.directions_

    def _choose(self, X: Floats, y: Floats) -> tuple[Fit, Floats | None]:
        """The better of the fits to the features as they are and along the target's directions."""
        is_free = self.directions == "auto" and self.dimension is None and self.n_centers is None
        varies = np.ptp(y, axis=0).any() and np.ptp(X, axis=0).any()
        if not (is_free or self.directions is True) or len(X) < FEWEST_ROWS or not varies:
            return self._search(X, y), None
        directions, held_out_error = choose_directions(X, y)
        if self.directions is True:
            return self._search(X @ directions, y, filled=True), directions
        plain = self._search(X, y)
        # The directions have seen every row, so leaving one out flatters them.
        if _CLEARLY_WORSE * held_out_error < plain.error:
            projected = self._search(X @ directions, y, filled=True)
            if _CLEARLY_WORSE * projected.error < plain.error:
                return projected, directions
        return plain, None

    def _search(self, X: Floats, y: Floats, *, filled: bool = False) -> Fit:
        """With `filled`, it also tries that the points fill all their dimensions."""
        sample = distinct_points(X)[:_MOST_FOR_GEOMETRY]
        highest = min(*sample.shape, MOST_DIMENSIONS)
        if self.dimension is not None and as_count(self.dimension, "dimension") > highest:
            raise ValueError(
                f"dimension must be at most {highest}, the least of {MOST_DIMENSIONS}, "
                f"n_features = {X.shape[1]} and the distinct rows of X; not {self.dimension}"
            )
        if self.n_centers is not None and as_count(self.n_centers, "n_centers") > len(sample):
            raise ValueError(f"n_centers must be at most {len(sample)} for this X")
        neighborhoods = Neighborhoods(sample, MOST_DIMENSIONS)
        seed = draw_seed(self.random_state)

        @cache
        def flattened(dimension: int) -> Floats:
            return np.unique(neighborhoods.flattened(dimension), axis=0)

        def fit(count: int, dimension: int) -> Fit:
            # Centres found among the raw points would fill the tube, and resolve nothing finer.
            flat = flattened(dimension)
            clusters = KMeans(min(count, len(flat)), max_iter=30, random_state=seed).fit(flat)
            centers = np.unique(clusters.cluster_centers_, axis=0)
            tangents = neighborhoods.planes(centers, dimension)[1]
            return fit_bumps(X, y, centers, tangents, linear=self.degree == 1)

        def best_spaced(dimension: int, counts: list[int], worse: float = _CLEARLY_WORSE) -> Fit:
            fits: list[Fit] = []
            for count in track(counts, description="Choosing the spacing"):
                fits.append(fit(count, dimension))
                least = min(each.error for each in fits)
                if all(each.error > worse * least for each in fits[-2:]):
                    break
            return min(fits, key=lambda each: each.error)

        dimension = self.dimension or 1
        if self.dimension is None and len(sample) > 2:
            dimension = min(max(round(dimension_above_noise(neighborhoods)), 1), highest)
        best = best_spaced(dimension, self._counts(len(sample), dimension))
        if self.dimension is not None:
            return best
        if filled:
            rival = best_spaced(highest, self._counts(len(sample), highest), _FAR_WORSE)
            # Many bumps of too few dimensions look as good when one row is left out, but are not.
            return best if _CLEARLY_WORSE * best.error < rival.error else rival
        others = {min(max(d, 1), highest) for d in (dimension - 1, dimension + 1, 2 * dimension)}
        count = len(best.approximator.centers)
        trials = {
            other: fit(count, other).error
            for other in sorted(others - {dimension})
            if self._unknowns(count, other) <= 2 * _MOST_UNKNOWNS_SEARCHED
        }
        if trials and _CLEARLY_WORSE * min(trials.values()) < best.error:
            dimension = min(trials, key=trials.__getitem__)
            rival = best_spaced(dimension, self._counts(len(sample), dimension))
            return min(best, rival, key=lambda each: each.error)
        return best

    def _counts(self, n_points: int, dimension: int) -> list[int]:
        """The numbers of centres to try."""
        if self.n_centers is not None:
            if self._unknowns(self.n_centers, dimension) > _MOST_UNKNOWNS:
                raise ValueError(f"n_centers gives over {_MOST_UNKNOWNS:,} unknowns to solve for")
            return [self.n_centers]
        counts = [1]
        limit = min(n_points // 2, _MOST_UNKNOWNS_SEARCHED)
        while self._unknowns(count := round(1.5 * counts[-1]), dimension) <= limit:
            counts.append(count)
        return counts

    def _unknowns(self, count: int, dimension: int) -> int:
        return count * (1 + self.degree * dimension)

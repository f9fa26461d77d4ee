"""The estimator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import cluster_optics_xi
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.validation import validate_data

from monge import _core
from monge._base.checks import Floats, Integers, as_count, as_generator, as_number
from monge._base.machine import thread_count
from monge._base.progress import track
from monge._base.saving import added, saved
from monge.cluster._consensus import Runs
from monge.cluster._embedding import (
    canonical,
    dithered,
    first_of_repeats,
    local_gaussians,
    typical_radius,
)
from monge.cluster._lineament import Lineament
from monge.cluster._segments import Refiner, Rows, Segment

_SCALE_IN_RADII = 2
_SWEEPS, _FEWEST_CORES = 2, 8
_SHARE_OF_A_RUN = 0.6
_FEWEST_RUNS, _MOST_RUNS, _POINTS_OF_ALL_RUNS = 8, 32, 500_000
_TRIAL_RUNS, _AGREEMENT = 3, 0.85  # if so many runs agree so well with the whole, it stands


@saved(
    "cluster.LINSCAN",
    "labels_ lineaments_ length_scale_ stability_",
    upgrades=[added(stability_=None)],
)
class LINSCAN(ClusterMixin, BaseEstimator):
    """Find lines of points in two dimensions, and lines and planes in three, even where they cross.

    Each point becomes the Gaussian of its neighbours, and OPTICS clusters those in a distance that
    compares directions as well as places. After Dennehy, Zou, Semnani, Fialko and Cloninger.

    Parameters
    ----------
    n_neighbors : int, default 15
        The points that fix a local direction. They should reach well along a line.
    min_samples : int, default 15
        OPTICS's core size, and the fewest points of a lineament.
    xi : float, default 0.05
        The least relative step in reachability that bounds a cluster.
    max_ratio : float, default 0.15
        A cluster is noise unless its variance across is at most this share of that along.
    max_thickness : float, optional
        The largest standard deviation across a lineament. Without it, broad zones count too.
    length_scale : float, optional
        The distance that weighs as much as a change of shape. By default twice the median
        radius of a neighbourhood.
    refine : bool, default True
        Search at several scales, merge the pieces of a lineament, follow it to its ends, and
        reassign the points. False is the paper's method alone.
    n_runs : int, optional
        With `refine`, the search is repeated on random parts of the points. If the first three
        disagree with the whole, the result is the consensus of this many. By default 32, and down
        to 8 for large sets. 0 searches once.
    n_resamples : int, default 0
        Bootstrap draws for the intervals of each `Lineament`.
    threads : int, optional
    random_state : int or Generator, optional
        For the bootstrap alone: labels are not random.

    Attributes
    ----------
    labels_ : array of shape (n,)
        -1 for noise. Lineaments are numbered from the largest.
    lineaments_ : list of Lineament
    stability_ : array, with an entry for each lineament
        Its mean overlap with the likest lineament of each run, from 0 to 1, or NaN with no runs.
    length_scale_ : float

    Examples
    --------
    >>> from monge.datasets import make_crossing_lines
    >>> len(LINSCAN().fit(make_crossing_lines(random_state=0)[0]).lineaments_)
    2
    """

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        min_samples: int = 15,
        xi: float = 0.05,
        max_ratio: float = 0.15,
        max_thickness: float | None = None,
        length_scale: float | None = None,
        refine: bool = True,
        n_runs: int | None = None,
        n_resamples: int = 0,
        threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.min_samples = min_samples
        self.xi = xi
        self.max_ratio = max_ratio
        self.max_thickness = max_thickness
        self.length_scale = length_scale
        self.refine = refine
        self.n_runs = n_runs
        self.n_resamples = n_resamples
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster points of shape (n, 2) or (n, 3), all in one unit of length."""
        self._check_parameters()
        X = validate_data(self, X, dtype=np.float64)
        if X.shape[1] not in (2, 3):
            raise ValueError(f"X must have 2 or 3 coordinates, but has {X.shape[1]} feature(s)")
        points, sources, unit = canonical(X)
        self.length_scale_, in_radii = self._length_scale(points, unit)
        segments = self._search(points, unit, in_radii)
        runs, disagree = self._repeat(points, unit, in_radii, _labels(segments, len(points)))
        if runs and disagree:
            refiner = self._refiner(points, unit)
            segments = [
                one for rows in runs.consensus() if (one := refiner.fit(rows, lenient=True))
            ]
        segments.sort(key=lambda one: -len(one.rows))
        self.stability_ = np.array(
            [runs.stability(one.rows) if runs else np.nan for one in segments]
        )

        rng = as_generator(self.random_state)
        self.labels_, self.lineaments_ = np.full(len(X), -1), []
        for label, segment in enumerate(segments):
            rows = sources[segment.rows]
            self.labels_[rows] = label
            self.lineaments_.append(
                Lineament.from_points(
                    X[rows], plane=segment.rank == 2, n_resamples=self.n_resamples, random_state=rng
                )
            )
        return self

    def _refiner(self, points: Floats, unit: float) -> Refiner:
        return Refiner(
            points, self.min_samples, self.max_ratio, (self.max_thickness or np.inf) / unit
        )

    def _search(self, points: Floats, unit: float, in_radii: float) -> list[Segment]:
        refiner = self._refiner(points, unit)

        def pieces(rows: Rows) -> list[Segment]:
            clusters = self._clusters(points[rows], in_radii)
            return [one for c in clusters if (one := refiner.fit(rows[c], lenient=self.refine))]

        if not self.refine:
            return pieces(np.arange(len(points)))
        # What a long lineament hid in the first sweep stands alone in the second.
        for _ in range(_SWEEPS):
            for rows in self._samples(np.flatnonzero(refiner.free)):
                refiner.add(pieces(rows))
        return refiner.finish()

    def _repeat(
        self, points: Floats, unit: float, in_radii: float, whole: Integers
    ) -> tuple[Runs | None, bool]:
        """Searches of random parts, and whether they disagree with that of the `whole`."""
        count, size = self.n_runs, round(_SHARE_OF_A_RUN * len(points))
        if count is None:
            count = min(max(_POINTS_OF_ALL_RUNS // len(points), _FEWEST_RUNS), _MOST_RUNS)
        if not (count and self.refine) or size < 2 * self.min_samples:
            return None, False
        rng, labels, agreements = np.random.default_rng(0), [], []
        for _ in track(range(count), description="Repeating the search"):
            rows = np.sort(rng.permutation(len(points))[:size])
            found = _labels(self._search(points[rows], unit, in_radii), size)
            labels.append(found[KDTree(points[rows]).query(points)[1]])
            agreements.append(adjusted_rand_score(whole[rows], found))
            if len(labels) == min(_TRIAL_RUNS, count) and min(agreements) >= _AGREEMENT:
                return Runs(np.array(labels)), False
        return Runs(np.array(labels)), True

    def _length_scale(self, points: Floats, unit: float) -> tuple[float, float]:
        """In the user's unit, and in radii of a neighbourhood."""
        radius = unit * typical_radius(points, self.n_neighbors)
        scale = self.length_scale or _SCALE_IN_RADII * radius
        return scale, _SCALE_IN_RADII if self.length_scale is None else scale / radius

    def _samples(self, rows: Rows) -> Iterator[Rows]:
        """All the rows, and then ever fewer, among which a neighbourhood spans a wider zone."""
        yield rows
        shuffled, size = np.random.default_rng(0).permutation(rows), len(rows)
        while (size := size // 2) >= _FEWEST_CORES * self.min_samples:
            yield np.sort(shuffled[:size])

    def _clusters(self, points: Floats, scale_in_radii: float) -> list[Rows]:
        if len(points) < self.min_samples:
            return []
        smooth = dithered(points)
        gaussians = local_gaussians(smooth, self.n_neighbors)
        scale = scale_in_radii * typical_radius(smooth, self.n_neighbors)
        order, _, reachability, predecessors = _core.optics_of_gaussians(
            gaussians.means / scale, *gaussians[1:], self.min_samples, thread_count(self.threads)
        )
        with np.errstate(divide="ignore"):  # equal Gaussians are at reachability 0
            labels, _ = cluster_optics_xi(
                reachability=reachability,
                predecessor=predecessors,
                ordering=order,
                min_samples=self.min_samples,
                xi=self.xi,
            )
        # Repeats of a point must not be told apart by their order.
        is_new = first_of_repeats(points)
        labels = labels[is_new][is_new.cumsum() - 1]
        return np.split(np.argsort(labels, kind="stable"), np.bincount(labels + 1).cumsum())[1:-1]

    def _check_parameters(self) -> None:
        for name in ("n_neighbors", "min_samples"):
            if not 3 <= as_count(getattr(self, name), name) <= 1000:
                raise ValueError(f"{name} must be from 3 to 1,000, not {getattr(self, name)}")
        for name in ("xi", "max_ratio"):
            if as_number(getattr(self, name), name) > 1:
                raise ValueError(f"{name} must be at most 1, not {getattr(self, name)}")
        for name in ("max_thickness", "length_scale"):
            if getattr(self, name) is not None:
                as_number(getattr(self, name), name)
        as_count(self.n_resamples, "n_resamples", at_least=0)
        if self.n_runs is not None:
            as_count(self.n_runs, "n_runs", at_least=0)


def _labels(segments: list[Segment], n_points: int) -> Integers:
    labels = np.full(n_points, -1)
    for label, segment in enumerate(segments):
        labels[segment.rows] = label
    return labels

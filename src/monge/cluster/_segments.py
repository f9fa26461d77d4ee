"""Pieces of lines and planes, and how they are joined, grown and given their points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress, product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from monge._base.checks import Floats
from monge._base.progress import track
from monge.cluster._embedding import GRID, first_of_repeats

Rows = NDArray[np.intp]

_MERGE_ANGLE = np.radians(15)
_MERGE_THICKNESS = 1.3
_MERGE_LENGTH, _JOIN_LENGTH = 1.5, 1.05  # for pieces, and for lineaments that have found their ends
_CORRIDOR = 2.5  # in thicknesses, as is the next
_OVERHANG = 3.0
_ROUNDS = 10
_FADED = 0.25  # a segment ends where its excess of points falls to this share of the usual
_CONTRAST = 3.0  # of a corridor's points to its flanks'
_LOCAL_CONTRAST, _POINTS_A_PART, _MOST_PARTS = 2.0, 10, 8
_MOST_SWELLING = 2.0
_WIDEST_GAP, _MISSED_POINTS = 4.0, 20  # a gap ends it if over both; the first is in thicknesses


@dataclass(frozen=True, eq=False)
class Segment:
    """The first `rank` columns of `axes` lie along it, and `low` and `high` bound it there."""

    rows: Rows
    center: Floats
    axes: Floats
    rank: int
    low: Floats
    high: Floats
    thickness: float

    @property
    def length(self) -> float:
        return float(self.high[0] - self.low[0])

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(np.maximum(-self.low, self.high)))

    @property
    def density(self) -> float:
        """Of its points at its middle, taking them as even along it and Gaussian across."""
        across = (np.sqrt(2 * np.pi) * self.thickness) ** (len(self.center) - self.rank)
        return float(len(self.rows) / across / np.prod(self.high - self.low))

    def locate(self, points: Floats) -> tuple[Floats, Floats]:
        """Positions along it, and distances from it in thicknesses."""
        local = (points - self.center) @ self.axes
        return local[:, : self.rank], np.linalg.norm(local[:, self.rank :], axis=1) / self.thickness


class Refiner:
    def __init__(
        self, points: Floats, min_size: int, max_ratio: float, max_thickness: float
    ) -> None:
        self.max_thickness = max_thickness
        self.points, self.min_size, self.max_ratio = points, min_size, max_ratio
        self._coordinates, self.free = points.T.copy(), np.ones(len(points), bool)
        # Rounded coordinates lie in rows, which must not pass for thin lineaments.
        spots = points[first_of_repeats(points)]
        step = KDTree(spots).query(spots, [2])[0].min() if len(spots) > 1 else 0
        self._least_thickness = max(step / 2, GRID)
        self._kept: list[Segment] = []

    def fit(self, rows: Rows, *, lenient: bool = False) -> Segment | None:
        """The segment through these points, unless they are too few, too round or too wide.

        A piece that has yet to grow is short, and so is judged leniently.
        """
        if len(rows) < self.min_size:
            return None
        center = self.points[rows].mean(axis=0)
        offsets = self.points[rows] - center
        values, axes = np.linalg.eigh(offsets.T @ offsets / len(rows))
        values, axes = np.maximum(values[::-1], self._least_thickness**2), axes[:, ::-1]
        drops = np.flatnonzero(
            values[1:] <= self.max_ratio ** (0.5 if lenient else 1) * values[:-1]
        )
        if not len(drops) or not offsets.any():
            return None
        rank = int(drops[-1]) + 1
        along = offsets @ axes[:, :rank]
        thickness = float(np.sqrt(values[rank:].mean()))
        if thickness > self.max_thickness:
            return None
        return Segment(rows, center, axes, rank, along.min(axis=0), along.max(axis=0), thickness)

    def add(self, pieces: list[Segment]) -> None:
        """Grow pieces among the points that are still free, and keep those that stand out."""
        pieces = [one for one in self.merge(pieces) if self.free[one.rows].mean() > 0.5]
        grown = filter(None, map(self._grow, track(pieces, description="Following lineaments")))
        # Pieces of one lineament grow into the same points, and the largest stands for them.
        for segment in sorted(grown, key=lambda one: -len(one.rows)):
            if self.free[segment.rows].mean() > 0.5 and self._stands_out(segment):
                self.free[segment.rows] = False
                self._kept.append(segment)

    def finish(self) -> list[Segment]:
        segments = self.merge(self._kept, _JOIN_LENGTH)
        reaches = list(map(self._reach, segments))
        for _ in range(_ROUNDS):
            segments, reaches = self._reassign(segments, reaches)
        return segments

    def merge(self, segments: list[Segment], stretch: float = _MERGE_LENGTH) -> list[Segment]:
        """Join segments that continue each other, the closest pairs first."""
        while len(segments) > 1:
            left, joined = dict(enumerate(segments)), []
            for i, j in self._aligned_pairs(segments):
                if i in left and j in left and (union := self._union(left[i], left[j], stretch)):
                    joined.append(union)
                    del left[i], left[j]
            if not joined:
                break
            segments = joined + list(left.values())
        return segments

    def _aligned_pairs(self, segments: list[Segment]) -> list[list[int]]:
        centers = np.array([one.center for one in segments])
        lengths, ranks, thicknesses = np.array(
            [(one.length, one.rank, one.thickness) for one in segments]
        ).T
        poles = np.array([one.axes[:, 0 if one.rank == 1 else -1] for one in segments])
        near = KDTree(centers).query_ball_point(centers, 2 * _MERGE_LENGTH * lengths)
        i, j = np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near)
        aligned = np.abs(np.sum(poles[i] * poles[j], axis=1)) >= np.cos(_MERGE_ANGLE)
        kept = aligned & (ranks[i] == ranks[j]) & (i != j) & (lengths[i] >= lengths[j])
        offsets = centers[i] - centers[j]
        spans = np.linalg.norm(offsets, axis=1)
        gaps = spans / (lengths[i] + lengths[j])
        # Most pairs lie side by side, and are not worth a fit.
        along = np.abs(np.sum(offsets * poles[i], axis=1))
        aside = np.where(ranks[i] == 1, np.sqrt(np.abs(spans**2 - along**2)), along)
        slack = _OVERHANG * np.maximum(thicknesses[i], thicknesses[j]) + spans * np.sin(
            _MERGE_ANGLE
        )
        kept &= (gaps < _MERGE_LENGTH) & (aside <= slack)
        return np.c_[i, j][kept][np.argsort(gaps[kept], kind="stable")].tolist()

    def _union(self, first: Segment, second: Segment, stretch: float) -> Segment | None:
        rows = np.sort(np.r_[first.rows, second.rows])
        union = self.fit(rows[np.diff(rows, prepend=-1) > 0])
        continues = (
            union is not None
            and union.rank == first.rank
            and union.thickness < _MERGE_THICKNESS * max(first.thickness, second.thickness)
            and union.length < stretch * (first.length + second.length)
        )
        return union if continues else None

    def _nearby(self, segment: Segment, reach: float) -> tuple[Rows, Floats, Floats]:
        # The points are sorted by their first coordinate.
        start, end = self._coordinates[0].searchsorted(
            segment.center[0] + np.array([-reach, reach])
        )
        offsets = self._coordinates[:, start:end] - segment.center[:, None]
        rows = start + np.flatnonzero(np.einsum("ij,ij->j", offsets, offsets) <= reach**2)
        return rows, *segment.locate(self.points[rows])

    def _votes(self, segment: Segment, reach: float) -> tuple[Rows, Floats, Rows]:
        """Nearby points, their places along it, and 1 in its corridor or -1 on its flanks."""
        flank = _CORRIDOR * 2 ** (1 / (len(segment.center) - segment.rank))  # of equal volume
        rows, along, across = self._nearby(segment, reach + flank * segment.thickness)
        near = across <= flank
        return rows[near], along[near], np.where(across[near] <= _CORRIDOR, 1, -1)

    def _grow(self, piece: Segment) -> Segment | None:
        """Follow a piece for as long as its corridor holds more points than its flanks."""
        segment = piece
        for _ in range(_ROUNDS):
            rows, along, votes = self._votes(segment, 2 * segment.radius)
            votes *= self.free[rows]
            members = rows[_extent(segment, along, votes) & (votes > 0)]
            if np.array_equal(members, segment.rows):
                break
            refitted = self.fit(members, lenient=True)
            if refitted is None:
                break
            thickness = min(refitted.thickness, _MOST_SWELLING * piece.thickness)
            segment = replace(refitted, thickness=thickness)
        return self.fit(segment.rows)

    def _stands_out(self, segment: Segment) -> bool:
        """Whether it is denser than its flanks all along, unlike a line that links two clumps."""
        rows, along, votes = self._votes(segment, segment.radius)
        counted = ((along >= segment.low) & (along <= segment.high)).all(axis=1)
        counted &= self.free[rows] | (votes < 0)
        n_parts = min(max(len(segment.rows) // _POINTS_A_PART, 2), _MOST_PARTS)
        span = segment.low[0], segment.high[0]
        inside, beside = (
            np.histogram(along[counted & (votes == vote), 0], n_parts, span)[0] for vote in (1, -1)
        )
        weak = (inside < _LOCAL_CONTRAST * beside) | (inside < _FADED * inside.mean())
        return inside.sum() >= _CONTRAST * beside.sum() and weak.sum() <= n_parts // 4

    def _reach(self, segment: Segment) -> Rows:
        overhang = _OVERHANG * segment.thickness
        rows, along, across = self._nearby(segment, segment.radius + 3 * overhang)
        inside = ((along >= segment.low - overhang) & (along <= segment.high + overhang)).all(1)
        return rows[inside & (across <= _OVERHANG)]

    def _reassign(
        self, segments: list[Segment], reaches: list[Rows]
    ) -> tuple[list[Segment], list[Rows]]:
        """Give each point to the segment that is densest there, and fit again.

        A segment's reach is fixed, or it would creep through the noise from round to round.
        """
        owners, least = np.full(len(self.points), -1), np.full(len(self.points), np.inf)
        for index, (segment, rows) in enumerate(zip(segments, reaches, strict=True)):
            _, across = segment.locate(self.points[rows])
            surprise = across**2 / 2 - np.log(segment.density)
            won = (across <= _OVERHANG) & (surprise < least[rows])
            owners[rows[won]], least[rows[won]] = index, surprise[won]
        fitted = [self.fit(rows[owners[rows] == index]) for index, rows in enumerate(reaches)]
        return list(filter(None, fitted)), list(compress(reaches, fitted))


def _extent(segment: Segment, along: Floats, votes: Rows) -> NDArray[np.bool_]:
    """The points between new ends, each placed where the votes up to it best repay its distance."""
    bounds = np.array([segment.low, segment.high])
    for axis, (side, sign) in product(range(segment.rank), enumerate((-1, 1))):
        between = (along >= bounds[0]) & (along <= bounds[1])
        usual = votes[between.all(axis=1)].sum() / max(np.ptp(bounds[:, axis]), GRID)
        between[:, axis] = sign * along[:, axis] >= 0
        ahead = np.flatnonzero(between.all(axis=1) & (votes != 0))
        if len(ahead):
            ahead = ahead[np.argsort(sign * along[ahead, axis], kind="stable")]
            prices = _FADED * usual * sign * along[ahead, axis]
            gains, filled = votes[ahead].cumsum() - prices, (votes[ahead] > 0).cumsum() - prices
            allowed = _FADED * max(_WIDEST_GAP * segment.thickness * usual, _MISSED_POINTS)
            past_gap = np.logical_or.accumulate(filled < np.maximum.accumulate(filled) - allowed)
            gains[past_gap] = -np.inf
            bounds[side, axis] = along[ahead[gains.argmax()], axis]
    return ((along >= bounds[0]) & (along <= bounds[1])).all(axis=1)

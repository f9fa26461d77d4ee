"""The sliced Wasserstein distance: transport along random lines, where sorting solves it."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monge import _core
from monge._base.checks import (
    Floats,
    Integers,
    as_count,
    as_generator,
    as_number,
    as_weights,
)
from monge._base.machine import thread_count
from monge.transport._cloud import Cloud
from monge.transport._problem import paired_points, require_equal, weight_rounding

Result = TypeVar("Result")

_BLOCK = 16  # slices projected together, to spread the cost of reading the points
_HELD = 2**22  # projections that a thread may hold, unless the points themselves take more
_CHUNK = 2**15  # projections that are worked on at once, in the cache
_TILE = 2**18  # multiplications that BLAS does without starting threads of its own
_WHOLE = 2**61  # the total mass as an integer, whose running sums are exact
_SLIVER = 2**11  # less mass than this, 1e-15 of the whole, is the weights' rounding


def sliced_wasserstein(
    x: ArrayLike | Cloud,
    y: ArrayLike | Cloud,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    p: float = 2,
    n_slices: int = 100,
    random_state: Any = None,
    threads: int | None = None,
) -> float:
    """The sliced p-Wasserstein distance, (mean of W_p(θ·x, θ·y)^p over directions θ)^(1/p).

    The root is taken, so this is a length (Rabin, Peyré, Delon and Bernot, 2011). It is a random
    estimate, except for points on a line, where it equals `wasserstein`.

    Parameters
    ----------
    x, y : arrays of shape (n, d) and (m, d), vectors of points on a line, or `Cloud`s
    a, b : arrays of shape (n,) and (m,), optional
        Non-negative masses of equal totals. By default uniform of total 1, or a `Cloud`'s own.
        Less than 1e-15 of the total counts as no mass.
    p : float, at least 1
    n_slices : int
        The number of directions, drawn uniformly from the sphere.
    random_state : int, Generator or RandomState, optional
    threads : int, optional
        As in `solve`. The result does not depend on it.

    Returns
    -------
    float

    Examples
    --------
    >>> sliced_wasserstein([0, 1], [1, 3], p=1)
    1.5
    """
    p, n_slices = as_number(p, "p", at_least=1), as_count(n_slices, "n_slices")
    x, y, a, b = paired_points(x, y, a, b)
    normals = as_generator(random_state).standard_normal((n_slices, x.shape[1]))
    return Slices(x, y, a, b, normals).distance(p, thread_count(threads))


class Matching(NamedTuple):
    """Monotone plans, one a row. Each entry moves on by one source or else by one target.

    `sources` and `targets` are ranks, and `shares` are masses of total 1.
    """

    sources: Integers
    targets: Integers
    shares: Floats


class Slices:
    """The points of two clouds that have mass, to be projected on the directions of `normals`.

    Projections are taken from `center` and multiplied by `scale`, which brings them within ±1.
    """

    def __init__(self, x: Floats, y: Floats, a: Any, b: Any, normals: Floats) -> None:
        rounding = weight_rounding(a, b)
        a, b = as_weights(a, len(x), "a"), as_weights(b, len(y), "b")
        require_equal(a.sum(), b.sum(), rounding, "normalise them")
        self.mass = float(a.sum())
        self.weights = a, b
        if not (a.all() and b.all()):
            x, y, a, b = x[a > 0], y[b > 0], a[a > 0], b[b > 0]
        self._weights = a, b
        self._uniform = a.min() == a.max() and b.min() == b.max()

        reach = _core.extents(x, y)[1] * math.sqrt(x.shape[1])
        if reach == math.inf:
            raise ValueError("x and y are so far apart that their distances overflow")
        self.scale = 2.0 ** -max(math.frexp(reach)[1] + 3, -1000)
        # Unlike a mean, a median is not drawn away from the other points by an outlier.
        sample = np.sort(x[:: 1 + len(x) // 64], axis=0).astype(np.float64)
        self.center = sample[len(sample) // 2]
        # Centring is a pass over all the data, and gains no digits unless they are off the origin.
        if np.abs(self.center).max() <= 4 * (sample[3 * len(sample) // 4] - self.center).max():
            self.center = np.zeros_like(self.center)
        self._points = [
            side - self.center if self.center.any() else side.astype(np.float64, copy=False)
            for side in (x, y)
        ]
        if x.shape[1] == 1:
            normals = np.ones((1, 1))
        self.directions = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        self._size = len(x) + len(y)

    def distance(self, p: float, threads: int) -> float:
        def distances(_: Floats, u: Floats, v: Floats) -> Floats:
            return np.concatenate([norms(*self._gaps(u[k], v[k]), p) for k in self.chunks(len(u))])

        each = np.concatenate(list(self.map(distances, threads)))
        return float(norms(each[None], 1 / len(each), p)[0] * self.mass ** (1 / p) / self.scale)

    def map(
        self, work: Callable[[Floats, Floats, Floats], Result], threads: int
    ) -> Iterator[Result]:
        """`work(directions, u, v)` for each block of slices, in order. It may overwrite u and v."""
        count, dim = self.directions.shape
        rows = max(min(_BLOCK, max(_HELD // self._size, dim)), _CHUNK // self._size)
        blocks = [self.directions[k : k + rows] for k in range(0, count, rows)]
        own = threading.local()

        def run(block: Floats) -> Result:
            if not hasattr(own, "buffers"):
                own.buffers = [np.empty((len(blocks[0]), len(side))) for side in self._points]
            u, v = (buffer[: len(block)] for buffer in own.buffers)
            _project(block * self.scale, self._points[0], u)
            _project(block * self.scale, self._points[1], v)
            return work(block, u, v)

        if threads == 1 or len(blocks) == 1:
            yield from map(run, blocks)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield from pool.map(run, blocks)

    def chunks(self, count: int) -> list[slice]:
        rows = max(_CHUNK // self._size, 1)
        return [slice(k, k + rows) for k in range(0, count, rows)]

    def _gaps(self, u: Floats, v: Floats) -> tuple[Floats, Floats | float]:
        """How far mass moves in each slice's plan, and what share of it. Overwrites u and v."""
        if not self._uniform:
            (u, by_u), (v, by_v) = ranked(u), ranked(v)
            plan = self.match(by_u, by_v)
        else:
            # NumPy's sort is as quick on some processors, and several times slower on others.
            _core.sort_rows(u)
            _core.sort_rows(v)
            if u.shape == v.shape:
                return np.subtract(u, v, out=u), 1 / u.shape[1]
            plan = self._uniform_matching
        gaps = pick(u, plan.sources)
        gaps -= pick(v, plan.targets)
        return gaps, plan.shares

    def match(self, by_u: Integers, by_v: Integers) -> Matching:
        """The plans for points in these orders; a single row if it is the same for all."""
        if self._uniform:
            return self._uniform_matching
        return _match(self._masses[0].take(by_u), self._masses[1].take(by_v), _WHOLE)

    @cached_property
    def _masses(self) -> list[Integers]:
        return [np.rint(w / w.sum() * _WHOLE).astype(np.int64) for w in self._weights]

    @cached_property
    def _uniform_matching(self) -> Matching:
        n, m = map(len, self._weights)
        unit = _WHOLE // (n * m)
        return _match(np.full((1, n), m * unit), np.full((1, m), n * unit), n * m * unit)


def ranked(values: Floats) -> tuple[Floats, Integers]:
    """The rows in rising order, and the permutations that put them so."""
    rising = values.copy()
    return rising, _core.sort_rows(rising).astype(np.int64)


def pick(rows: NDArray[Any], indices: Integers) -> NDArray[Any]:
    """`take_along_axis` along the rows, by the quicker `take`."""
    if len(indices) == 1:
        return rows.take(indices[0], axis=1, mode="clip")
    return rows.take(indices + rows.shape[1] * np.arange(len(rows))[:, None], mode="clip")


def _match(a: Integers, b: Integers, whole: int) -> Matching:
    """Merge the running sums of the masses: between two of them, one source serves one target."""
    n, m = a.shape[1], b.shape[1]
    marks = np.empty((len(a), n + m), np.int64)
    marks[:, 0], marks[:, -1] = 0, whole
    np.cumsum(a[:, :-1], axis=1, out=marks[:, 1:n])
    np.cumsum(b[:, :-1], axis=1, out=marks[:, n:-1])
    marks <<= 1
    marks[:, n:-1] |= 1  # the last bit tells whose mark it is
    marks[:, 1:-1].sort()
    targets = marks[:, :-1] & 1
    np.cumsum(targets, axis=1, out=targets)
    shares = np.subtract(marks[:, 1:], marks[:, :-1], out=np.empty(targets.shape))
    shares[shares < 2 * _SLIVER] = 0
    shares *= 0.5 / whole
    return Matching(np.arange(n + m - 1) - targets, targets, shares)


def _project(directions: Floats, points: Floats, out: Floats) -> None:
    """out = directions @ points.T, in tiles."""
    count, dim = directions.shape
    width = max(_TILE // directions.size, 16)
    tiled = len(points) // width * width
    np.matmul(
        directions,
        points[:tiled].reshape(-1, width, dim).transpose(0, 2, 1),
        out=out[:, :tiled].reshape(count, -1, width).transpose(1, 0, 2),
    )
    np.matmul(directions, points[tiled:].T, out=out[:, tiled:])


def norms(values: Floats, shares: Floats | float, p: float) -> Floats:
    """(Σ shares |values|^p)^(1/p) for each row, with no power out of range. Overwrites values."""
    if p == 2:
        squares = (
            np.einsum("ij,ij,ij->i", values, values, shares)
            if isinstance(shares, np.ndarray)
            else np.einsum("ij,ij->i", values, values) * shares
        )
        if squares.min() > 1e-250 and squares.max() < np.inf:
            return np.sqrt(squares)
    np.abs(values, out=values)
    if p == 1:
        return np.multiply(values, shares, out=values).sum(axis=1)
    values *= shares > 0
    largest = values.max(axis=1)
    values /= np.where(largest > 0, largest, 1)[:, None]
    values **= p
    return largest * np.multiply(values, shares, out=values).sum(axis=1) ** (1 / p)

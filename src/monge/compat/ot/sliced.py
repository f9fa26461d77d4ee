"""Sliced distances. A seed gives the same directions as it does in POT."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import as_number
from monge._base.machine import thread_count
from monge.compat.ot._arrays import Kind, to_numpy
from monge.compat.ot._gaps import missing_names
from monge.compat.ot._line import row_costs
from monge.transport._problem import paired_points
from monge.transport._sliced import Slices


def get_random_projections(
    d: int, n_projections: int, seed: Any = None, backend: Any = None, type_as: Any = None
) -> Any:
    """Directions of length 1, one a column."""
    kind = Kind(type_as)
    if kind.xp is np:
        rng = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
        normals = rng.randn(d, n_projections)
    else:
        if isinstance(seed, int):
            seed = kind.xp.Generator(kind.device).manual_seed(seed)
        place = {"dtype": kind.dtype, "device": kind.device}
        normals = kind.xp.randn(d, n_projections, generator=seed, **place)
    return kind.give(normals / (normals**2).sum(0) ** 0.5)


def sliced_wasserstein_distance(
    X_s: Any,
    X_t: Any,
    a: Any = None,
    b: Any = None,
    n_projections: int = 50,
    p: float = 2,
    projections: Any = None,
    seed: Any = None,
    log: bool = False,
    scaler: Any = None,
) -> Any:
    """The p-th root of the mean cost over the directions."""
    kind, x, y, directions = _slices(X_s, X_t, a, b, n_projections, projections, seed, scaler)
    if kind.xp is np and projections is None and not log:
        weights = [w if w is None else to_numpy(w) for w in (a, b)]
        slices = Slices(*paired_points(x, y, *weights), directions.T.astype(np.float64))
        return kind.give(slices.distance(as_number(p, "p", at_least=1), thread_count(None)))
    costs = row_costs(kind, directions.T @ x.T, directions.T @ y.T, a, b, p)
    return _result(kind, costs.mean() ** (1 / p), costs, directions, log)


def max_sliced_wasserstein_distance(
    X_s: Any,
    X_t: Any,
    a: Any = None,
    b: Any = None,
    n_projections: int = 50,
    p: float = 2,
    projections: Any = None,
    seed: Any = None,
    log: bool = False,
    scaler: Any = None,
) -> Any:
    """The p-th root of the greatest cost over the directions."""
    kind, x, y, directions = _slices(X_s, X_t, a, b, n_projections, projections, seed, scaler)
    costs = row_costs(kind, directions.T @ x.T, directions.T @ y.T, a, b, p)
    return _result(kind, costs.max() ** (1 / p), costs, directions, log)


def _slices(
    X_s: Any, X_t: Any, a: Any, b: Any, count: int, projections: Any, seed: Any, scaler: Any
) -> tuple[Kind, Any, Any, Any]:
    if scaler is not None:
        rescale = getattr(scaler, "transform", scaler)
        if not callable(rescale):
            raise ValueError("scaler must be a function, or have a method transform")
        X_s, X_t = rescale(X_s), rescale(X_t)
    kind = Kind(X_s, X_t, a, b, projections)
    x, y = kind.take(X_s), kind.take(X_t)
    if x.ndim != 2 or x.shape[1:] != y.shape[1:]:
        shapes = f"{tuple(x.shape)} and {tuple(y.shape)}"
        raise ValueError(f"X_s and X_t must have shapes (n, d) and (m, d), not {shapes}")
    if projections is None:
        projections = get_random_projections(x.shape[1], count, seed, type_as=x)
    return kind, x, y, kind.take(projections)


def _result(kind: Kind, distance: Any, costs: Any, directions: Any, log: bool) -> Any:
    if not log:
        return kind.give(distance)
    details = {"projections": kind.give(directions), "projected_emds": kind.give(costs)}
    return kind.give(distance), details


__getattr__ = missing_names(__name__)

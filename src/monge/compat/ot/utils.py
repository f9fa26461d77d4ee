"""Weights and cost matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge.compat.ot._arrays import Kind, to_numpy
from monge.compat.ot._gaps import choice, missing_names

_MOST_WITHOUT_PRODUCT = 8  # coordinates


def unif(n: int, type_as: Any = None) -> Any:
    """n equal weights of total 1."""
    return Kind(type_as).give(np.ones(n) / n)


def list_to_array(*lst: Any, nx: Any = None) -> Any:
    """The arguments, with lists turned into arrays like the others."""
    kind = Kind(*lst)
    arrays = [kind.give(one) if isinstance(one, list) else one for one in lst]
    return arrays[0] if len(arrays) == 1 else arrays


def dist(
    x1: Any,
    x2: Any = None,
    metric: Any = "sqeuclidean",
    p: float = 2,
    w: Any = None,
    backend: str = "auto",
    nx: Any = None,
    use_tensor: bool = False,
) -> Any:
    """The costs between the rows of x1 and x2, for any metric of SciPy's `cdist`."""
    kind, itself = Kind(x1, x2), x2 is None or x2 is x1
    x, y = kind.take(x1), kind.take(x1 if x2 is None else x2)
    if x.ndim != 2 or y.ndim != 2 or x.shape[1] != y.shape[1]:
        shapes = f"{tuple(x.shape)} and {tuple(y.shape)}"
        raise ValueError(f"x1 and x2 must have shapes (n, d) and (m, d), not {shapes}")
    # POT's own formulas use the weights for Minkowski's metric alone.
    weights = w if metric == "minkowski" or backend == "scipy" else None
    if backend == "scipy" or not (kind.needs_gradient or getattr(x, "is_cuda", False)):
        costs = _array_costs(to_numpy(x), to_numpy(y), metric, p, weights)
    else:
        costs = _tensor_costs(kind, x.to(kind.dtype), y.to(kind.dtype), metric, p, weights)
    if itself and metric in ("sqeuclidean", "euclidean"):
        if isinstance(costs, np.ndarray):
            np.fill_diagonal(costs, 0)
        else:
            costs = costs.clone().fill_diagonal_(0)
    return kind.give(costs)


def euclidean_distances(X: Any, Y: Any, squared: bool = False, nx: Any = None) -> Any:
    """`dist` for plain or squared distances."""
    return dist(X, Y, "sqeuclidean" if squared else "euclidean")


def dist0(n: int, method: str = "lin_square") -> Any:
    """Squared distances between n bins, one apart."""
    choice(method, "method", "lin_square")
    return dist(np.arange(n)[:, None])


def _array_costs(x: Any, y: Any, metric: Any, p: float, w: Any) -> Any:
    wide = x.shape[1] > _MOST_WITHOUT_PRODUCT and w is None
    if wide and metric in ("sqeuclidean", "euclidean"):
        centre = x[:: 1 + len(x) // 16].mean(axis=0)
        # Centring costs two copies, and gains no digits unless the data are off the origin.
        if centre @ centre > 100 * np.square(x[0] - centre).sum():
            x, y = x - centre, y - centre
        costs = x @ y.T
        costs *= -2
        costs += np.einsum("ij,ij->i", x, x)[:, None]
        costs += np.einsum("ij,ij->i", y, y)
        np.maximum(costs, 0, out=costs)
        return costs if metric == "sqeuclidean" else np.sqrt(costs, out=costs)
    if wide and metric == "cosine":
        x, y = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (x, y))
        return 1 - x @ y.T
    from scipy.spatial.distance import cdist

    settings = {} if w is None else {"w": to_numpy(w)}
    return cdist(x, y, metric, **settings, **({"p": p} if metric == "minkowski" else {}))


def _tensor_costs(kind: Kind, x: Any, y: Any, metric: Any, p: float, w: Any) -> Any:
    from monge.losses._distances import cost_matrix

    offered = "sqeuclidean", "euclidean", "cityblock", "cosine", "correlation", "minkowski"
    metric = choice(metric, "for tensors metric", *offered)
    if metric == "correlation":
        return cost_matrix(x - x.mean(1, keepdim=True), y - y.mean(1, keepdim=True), "cosine")
    if metric == "minkowski":
        scales = 1 if w is None else kind.take(w) ** (1 / p)
        return kind.xp.cdist(x * scales, y * scales, p)
    return cost_matrix(x, y, metric)


__getattr__ = missing_names(__name__)

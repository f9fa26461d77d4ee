"""Optimal transport for machine learning on data that are distributions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monge.transport import (
    Cloud,
    ConvergenceError,
    ConvergenceWarning,
    GromovSolution,
    InfeasibleError,
    Problem,
    Solution,
    barycenter,
    gaussian_wasserstein,
    gromov_wasserstein,
    histogram_barycenter,
    sinkhorn_divergence,
    sliced_wasserstein,
    solve,
    solve_batch,
    solve_grid,
    solve_gromov,
    solve_matrix,
    wasserstein,
)

if TYPE_CHECKING:
    from monge._analyze import Analysis, analyze

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "Cloud",
    "ConvergenceError",
    "ConvergenceWarning",
    "GromovSolution",
    "InfeasibleError",
    "Problem",
    "Solution",
    "analyze",
    "barycenter",
    "gaussian_wasserstein",
    "gromov_wasserstein",
    "histogram_barycenter",
    "sinkhorn_divergence",
    "sliced_wasserstein",
    "solve",
    "solve_batch",
    "solve_grid",
    "solve_gromov",
    "solve_matrix",
    "wasserstein",
]
_SUBPACKAGES = (
    *("analysis", "clouds", "cluster", "compat", "datasets", "graphs", "io"),
    *("layers", "losses", "manifold", "neural", "particles", "tables"),
)


def __getattr__(name: str) -> Any:
    """These need pandas, scikit-learn or PyTorch, which the engine does without."""
    if name in ("Analysis", "analyze"):
        from monge import _analyze

        return getattr(_analyze, name)
    if name in _SUBPACKAGES:
        return import_module(f"monge.{name}")
    raise AttributeError(f"module 'monge' has no attribute {name!r}")

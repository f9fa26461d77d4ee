"""The transport engine. `monge` re-exports all of it."""

from monge.transport._barycenter import barycenter
from monge.transport._cloud import Cloud
from monge.transport._divergence import sinkhorn_divergence
from monge.transport._errors import ConvergenceError, ConvergenceWarning, InfeasibleError
from monge.transport._gaussian import gaussian_wasserstein
from monge.transport._gromov.solution import GromovSolution
from monge.transport._gromov.solve import gromov_wasserstein, solve_gromov
from monge.transport._histogram_barycenter import histogram_barycenter
from monge.transport._problem import Problem
from monge.transport._sliced import sliced_wasserstein
from monge.transport._solution import Solution
from monge.transport._solve import solve, solve_batch, solve_grid, solve_matrix
from monge.transport._wasserstein import wasserstein

__all__ = [
    "Cloud",
    "ConvergenceError",
    "ConvergenceWarning",
    "GromovSolution",
    "InfeasibleError",
    "Problem",
    "Solution",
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

"""The calls of POT (Flamary et al., 2021) that projects use most, answered by monge's engine.

The arguments, conventions and logs are those that POT documents. Arguments that only choose among
its algorithms, such as `method`, are checked and then have no effect, and `verbose` prints nothing.
"""

from monge.compat.ot import backend, bregman, gromov, lp, optim, partial, sliced, unbalanced, utils
from monge.compat.ot._gaps import missing_names
from monge.compat.ot._line import emd2_1d, emd_1d, wasserstein_1d
from monge.compat.ot.bregman import barycenter, sinkhorn, sinkhorn2
from monge.compat.ot.gromov import (
    fused_gromov_wasserstein,
    fused_gromov_wasserstein2,
    gromov_barycenters,
    gromov_wasserstein,
    gromov_wasserstein2,
)
from monge.compat.ot.lp import emd, emd2
from monge.compat.ot.sliced import max_sliced_wasserstein_distance, sliced_wasserstein_distance
from monge.compat.ot.solvers import solve, solve_gromov, solve_sample
from monge.compat.ot.unbalanced import sinkhorn_unbalanced, sinkhorn_unbalanced2
from monge.compat.ot.utils import dist, unif

__all__ = [
    "backend", "barycenter", "bregman", "dist", "emd", "emd2", "emd2_1d", "emd_1d",
    "fused_gromov_wasserstein", "fused_gromov_wasserstein2", "gromov", "gromov_barycenters",
    "gromov_wasserstein", "gromov_wasserstein2", "lp", "max_sliced_wasserstein_distance", "optim",
    "partial", "sinkhorn", "sinkhorn2", "sinkhorn_unbalanced", "sinkhorn_unbalanced2", "sliced",
    "sliced_wasserstein_distance", "solve", "solve_gromov", "solve_sample", "unbalanced", "unif",
    "utils", "wasserstein_1d",
]  # fmt: skip
__getattr__ = missing_names(__name__)

"""Each library's ways to solve an entropic problem.

A setting is given the problem and returns `solve(effort, limit)`, which runs at most `limit`
iterations and gives (u, v) with P_ij = exp(u_i + v_j - C_ij / epsilon). Points have uniform
weights, and in BATCHES a leading batch dimension. In LOSSES the gradient in x follows u and v.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import geomloss.ot
import jax
import jax.numpy as jnp
import numpy as np
import ot
import torch
from ott.geometry import geometry, grid, pointcloud
from ott.geometry.epsilon_scheduler import Epsilon
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.acceleration import Momentum
from ott.solvers.linear.sinkhorn import Sinkhorn

_EFFORTS, _POT_EFFORTS = (1e-4, 5e-5, 2e-5), (1e-4, 5e-5)


@dataclass(frozen=True)
class Setting:
    library: str
    name: str
    prepare: Callable
    efforts: Sequence  # tried in turn until one is accurate enough


def pot_points(dtype, x, y, epsilon):
    """POT's quickest method, on PyTorch. It stops on the L2 norm of the error."""
    x, y = torch.tensor(x, dtype=dtype), torch.tensor(y, dtype=dtype)
    weights = torch.full((len(x),), 1 / len(x), dtype=dtype)

    def solve(effort, limit):
        options = {"stopThr": effort / len(x) ** 0.5, "numItermax": limit, "warn": False}
        _, log = ot.sinkhorn(weights, weights, ot.dist(x, y), epsilon, log=True, **options)
        return log["u"].double().log().numpy(), log["v"].double().log().numpy()

    return solve


def pot_loop(x, y, epsilon):
    weights = np.full(x.shape[1], 1 / x.shape[1])

    def solve(effort, limit):
        options = {"stopThr": effort / x.shape[1] ** 0.5, "numItermax": limit, "log": True}
        logs = [
            ot.sinkhorn(weights, weights, ot.dist(p, q), epsilon, **options)[1]
            for p, q in zip(x, y, strict=True)
        ]
        return [np.log([log[side] for log in logs]) for side in "uv"]

    return solve


def geomloss_points(x, y, epsilon):
    """GeomLoss has no stopping rule, so the effort is its number of iterations."""
    x, y = torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)

    def solve(effort, limit):
        result = geomloss.ot.solve_sample(x, y, reg=epsilon, max_iter=min(effort, limit))
        potentials = result.potential_a, result.potential_b
        return [p.double().numpy() / epsilon - np.log(len(x)) for p in potentials]

    return solve


def ott_solve(problem, logs, momentum, threshold, limit, start=None):
    """`momentum` is a fixed value, or None to adapt it after 20 iterations."""
    rule = Momentum(start=20, inner_iterations=5) if momentum is None else Momentum(value=momentum)
    return Sinkhorn(
        lse_mode=logs, threshold=threshold, inner_iterations=5, max_iterations=limit, momentum=rule
    )(problem, init=start)


def ott_problem(x, y, epsilon, logs):
    """The matrix is formed once and in units of epsilon, which is OTT-JAX's quickest route."""
    costs = pointcloud.PointCloud(x, y).cost_matrix / epsilon
    matrix = {"cost_matrix": costs} if logs else {"kernel_matrix": jnp.exp(-costs)}
    return LinearProblem(geometry.Geometry(**matrix, epsilon=1.0))


def ott_points(dtype, logs, momentum, x, y, epsilon, *, vectorize=True):
    def potentials(limit, threshold, x, y):
        result = ott_solve(ott_problem(x, y, epsilon, logs), logs, momentum, threshold, limit)
        return result.f, result.g

    def batch(limit, threshold, x, y):
        single = partial(potentials, limit, threshold)
        return jax.vmap(single)(x, y) if vectorize else jax.lax.map(lambda p: single(*p), (x, y))

    return compiled(batch if x.ndim == 3 else potentials, dtype, x, y)


def ott_annealed(momentum, x, y, epsilon):
    """Epsilon falls first. OTT-JAX's momentum diverges if it is on during that."""

    def potentials(limit, threshold, x, y):
        problem = ott_problem(x, y, epsilon, logs=True)
        falling = geometry.Geometry(problem.geom.cost_matrix, epsilon=Epsilon(1.0, 100, 0.85))
        rough = Sinkhorn(min_iterations=30, max_iterations=30)(LinearProblem(falling))
        result = ott_solve(problem, True, momentum, threshold, limit, (rough.f, rough.g))
        return result.f, result.g

    return compiled(potentials, np.float32, x, y)


def ott_loss(dtype, logs, momentum, x, y, epsilon):
    def loss(x, y, limit, threshold):
        result = ott_solve(ott_problem(x, y, epsilon, logs), logs, momentum, threshold, limit)
        return epsilon * result.reg_ot_cost, (result.f, result.g)

    def step(limit, threshold, x, y):
        gradient, potentials = jax.grad(loss, has_aux=True)(x, y, limit, threshold)
        return *potentials, gradient

    return compiled(step, dtype, x, y)


def pot_loss(x, y, epsilon):
    """The plan is held fixed in the backward pass, as POT's envelope gradient does."""
    x, y = torch.tensor(x, requires_grad=True), torch.tensor(y)
    weights = torch.full((len(x),), 1 / len(x), dtype=x.dtype)

    def solve(effort, limit):
        options = {"stopThr": effort / len(x) ** 0.5, "numItermax": limit, "warn": False}
        costs = ot.dist(x, y)
        plan, log = ot.sinkhorn(weights, weights, costs.detach(), epsilon, log=True, **options)
        (gradient,) = torch.autograd.grad((plan * costs).sum(), x)
        return log["u"].log().numpy(), log["v"].log().numpy(), gradient.numpy()

    return solve


def ott_grid(dtype, logs, momentum, a, b, epsilon):
    def potentials(limit, threshold, source, target):
        axes = [jnp.arange(side, dtype=dtype) for side in a.shape]
        problem = LinearProblem(grid.Grid(x=axes, epsilon=epsilon), source, target)
        result = ott_solve(problem, logs, momentum, threshold, limit)
        return result.f / epsilon, result.g / epsilon

    return compiled(potentials, dtype, a.ravel(), b.ravel())


def compiled(function, dtype, *arrays):
    """The result's `compile(limit)` is called before the clock starts."""
    precision = partial(jax.enable_x64, dtype is np.float64)
    with precision():
        arrays = [jnp.asarray(array, dtype) for array in arrays]

    @cache
    def build(limit):
        with precision():
            return jax.jit(partial(function, limit)).lower(dtype(0), *arrays).compile()

    def solve(effort, limit):
        with precision():
            return [np.asarray(p, float) for p in build(limit)(dtype(effort), *arrays)]

    solve.compile = build
    return solve


def ott_settings(prepare, momenta, note=""):
    return [
        Setting(
            "OTT-JAX",
            f"{dtype.__name__} {'log' if logs else 'kernel'}, momentum {momentum or 'auto'}{note}",
            partial(prepare, dtype, logs, momentum),
            _EFFORTS,
        )
        for dtype, logs in ((np.float32, True), (np.float32, False), (np.float64, False))
        for momentum in momenta
    ]


POINTS = [
    Setting("OTT-JAX", "float32 log, annealed, momentum 1.7", partial(ott_annealed, 1.7), _EFFORTS),
    *ott_settings(ott_points, (1.7, 1.5, 1.85, 1.3, None)),
    Setting("POT", "float32", partial(pot_points, torch.float32), _POT_EFFORTS),
    Setting("POT", "float64", partial(pot_points, torch.float64), _POT_EFFORTS),
    Setting("GeomLoss", "float32", geomloss_points, (50, 200)),
]
GRIDS = ott_settings(ott_grid, (1.85, 1.95, 1.7))
BATCHES = [
    Setting("POT", "loop", pot_loop, _POT_EFFORTS),
    *ott_settings(partial(ott_points, vectorize=False), (1.5, 1.7, None), ", lax.map"),
    *ott_settings(ott_points, (1.5,), ", vmap"),
]
LOSSES = [*ott_settings(ott_loss, (1.7, 1.5)), Setting("POT", "float64", pot_loss, _POT_EFFORTS)]

"""The operators' results for tensors on a GPU, formed there.

Each function gives the values and then the gradients of a flat batch, or None if the compiled
engine should take the problem: it knows the words for bad input.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from monge.losses._batches import Batch
from monge.losses._envelope import exact_entries
from monge.losses._weights import from_potentials
from monge.transport import Problem, Solution
from monge.transport._device.passes import Geometry, Matrix, on_sphere, point_geometry, slopes
from monge.transport._device.run import MOST_ITERATIONS, warn_of_stall
from monge.transport._device.sinkhorn import Answer, Sinkhorn
from monge.transport._options import Options, SolveOptions
from monge.transport._solve import solve_problem

Results = list[Tensor | None]
Builder = Callable[..., Problem]


def flat(batch: Batch, index: int) -> Tensor:
    core = batch.cores[index]
    return batch.tensors[index].expand(batch.shape + core).reshape(-1, *core).double()


def checked_weights(batch: Batch, *, balanced: bool) -> tuple[Tensor, Tensor] | None:
    """The last two tensors, with totals that differ only by rounding made equal."""
    a, b = flat(batch, -2), flat(batch, -1)
    totals = a.sum(-1, keepdim=True), b.sum(-1, keepdim=True)
    ratios = totals[0] / totals[1]
    usable = (a >= 0).all() & (b >= 0).all() & ratios.log().isfinite().all()
    if balanced:
        single = any(side.dtype == torch.float32 for side in batch.tensors[-2:])
        usable &= ((ratios - 1).abs() <= (1e-5 if single else 1e-6)).all()
    return (a, b * ratios if balanced else b) if usable else None


def entropic_points(
    batch: Batch, wanted: Sequence[bool], cost: str, settings: SolveOptions, problem: Builder
) -> Results | None:
    options = Options(settings)
    weights = checked_weights(batch, balanced=options.balanced)
    given = flat(batch, 0), flat(batch, 1)
    if weights is None or not all(s.isfinite().all() for s in given):
        return None
    x, y = given
    if cost == "cosine":
        if any((mass[~side.any(-1)] > 0).any() for side, mass in zip(given, weights, strict=True)):
            return None
        x, y = (on_sphere(side + ~side.any(-1, keepdim=True)) for side in given)
    geometry = point_geometry(x, y, *weights, cost, options.balanced)
    if geometry.drowns_in(options.epsilon):
        return None
    symmetric = options.rho[0] == options.rho[1] and torch.equal(x, y) and torch.equal(*weights)
    answer = _solve(geometry, batch, weights, settings, problem, symmetric)
    gradients: Results = [None, None]
    for side in (0, 1):
        if wanted[side]:
            pulls = geometry.mean_pulls(side, answer.scalings[1 - side], options.epsilon)
            pulls = answer.masses[side][..., None] * pulls
            gradients[side] = _off_sphere(pulls, given[side]) if cost == "cosine" else pulls
    in_weights = from_potentials(answer.potentials, weights, options.epsilon, options.rho)
    return [answer.value, *gradients, *in_weights]


def entropic_matrix(batch: Batch, settings: SolveOptions) -> Results | None:
    options = Options(settings)
    cost, weights = batch.tensors[0], checked_weights(batch, balanced=options.balanced)
    if weights is None or not cost.amin() > -math.inf:
        return None
    core = batch.cores[0]
    shared = cost.numel() == math.prod(core)
    matrices = (cost if shared else cost.expand(batch.shape + core)).reshape(-1, *core)
    if (geometry := Matrix(matrices, *weights)).drowns_in(options.epsilon):
        return None
    answer = _solve(geometry, batch, weights, settings, Problem.from_matrix)
    plans = torch.cat(answer.scalings, -1)
    return [
        answer.value,
        plans,
        *from_potentials(answer.potentials, weights, options.epsilon, options.rho),
    ]


def exact_point_gradients(batch: Batch, solutions: Sequence[Solution], cost: str) -> Results:
    """Only the few entries of each plan come from the CPU."""
    given = flat(batch, 0), flat(batch, 1)
    x, y = (on_sphere(side) if cost == "cosine" else side for side in given)
    *ends, masses = (
        pad_sequence([torch.from_numpy(one) for one in part], batch_first=True).to(x.device)
        for part in zip(*map(exact_entries, solutions), strict=True)
    )
    rows, columns = (end.long()[..., None].expand(-1, -1, x.shape[-1]) for end in ends)
    gaps = x.gather(1, rows) - y.gather(1, columns)
    squared = cost in ("sqeuclidean", "cosine")
    pulls = masses[..., None] * (2 * gaps if squared else slopes(gaps, 2 - (cost == "cityblock")))
    totals = (
        torch.zeros_like(x).scatter_add_(1, rows, pulls),
        torch.zeros_like(y).scatter_add_(1, columns, -pulls),
    )
    return list(map(_off_sphere, totals, given) if cost == "cosine" else totals)


def _solve(
    geometry: Geometry,
    batch: Batch,
    weights: tuple[Tensor, Tensor],
    settings: SolveOptions,
    problem: Builder,
    symmetric: bool = False,
) -> Answer:
    """The compiled engine finishes the problems that stall, and only those."""
    options = Options(settings)
    tol = options.tolerance(batch.tensors[0].dtype)
    solver = Sinkhorn(geometry, *weights, options.rho, MOST_ITERATIONS)
    answer = solver.solve(options.epsilon, tol, symmetric=symmetric)
    stalled = [k for k, error in enumerate(answer.error.tolist()) if not error <= tol]
    if not stalled:
        return answer
    warn_of_stall(answer.error.device, len(stalled), len(answer.error))
    problems, g = batch.on_cpu().build(problem), answer.potentials[1]
    for k in stalled:
        g[k] = g.new_tensor(solve_problem(problems[k], settings).potentials[1])
    return solver.audit(g - geometry.offsets[1], options.epsilon)


def _off_sphere(gradient: Tensor, points: Tensor) -> Tensor:
    """The gradient in points, from that in their places `on_sphere`."""
    units, lengths = slopes(points, 2), torch.linalg.vector_norm(points, dim=-1, keepdim=True)
    across = gradient - (gradient * units).sum(-1, keepdim=True) * units
    return across * 0.5**0.5 / torch.where(lengths > 0, lengths, 1)

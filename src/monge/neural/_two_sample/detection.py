"""How long gradient flow needs to tell two samples apart."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from torch import nn

from monge._base.checks import Floats, as_count, as_flag, as_generator, as_number
from monge._base.progress import track
from monge._base.saving import saved
from monge.neural._networks import check_network, one_score_a_row
from monge.neural._two_sample.samples import Scaler, as_samples
from monge.neural._two_sample.tangent import relu_kernel, spectrum

_MOST_GRADIENT_ENTRIES = 2**28


@saved("neural.DetectionTimes")
@dataclass(frozen=True, eq=False)
class DetectionTimes:
    """Times of gradient flow, each about the learning rate times the number of steps.

    Attributes
    ----------
    lower, exact, upper : float
        The separation is surely not reached before `lower`, is reached at `exact`, and surely by
        `upper`. All are infinite if it is never reached.
    null_lower, null_exact, null_upper : arrays of shape (n_permutations,)
        The same for shuffled labels. A network can memorise any labels, so these are finite too,
        and only a time well below them is a sign of a difference.
    """

    lower: float
    exact: float
    upper: float
    null_lower: Floats
    null_exact: Floats
    null_upper: Floats


def detection_times(
    x: ArrayLike,
    y: ArrayLike,
    *,
    separation: float = 0.2,
    network: nn.Module | None = None,
    n_rows: int = 1000,
    n_permutations: int = 99,
    standardize: bool = True,
    random_state: Any = None,
) -> DetectionTimes:
    """When a network trained on x and y first scores x higher than y by `separation`, on average.

    With eigenvalues λ of the tangent kernel and the targets' coefficients c, the separation on the
    training rows is T(t) = Σ c² (1 − exp(−tλ)), which rises from 0 to at most 2. The bounds follow
    the analysis of Khurana, Cheng and Cloninger.

    Parameters
    ----------
    x, y : arrays of shape (n, d) and (m, d), of independent rows
    separation : float between 0 and 2
    network : torch.nn.Module, optional
        Use the tangent kernel of this network at its present weights, on the CPU. By default that
        of an infinitely wide ReLU layer.
    n_rows : int
        The most rows taken of each sample. Both are cut to one size, at random.
    n_permutations : int
    standardize : bool
        Scale the columns as `two_sample_test` does.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    DetectionTimes
    """
    if as_number(separation, "separation") >= 2:
        raise ValueError(f"separation must be below 2, not {separation}")
    n_permutations, rng = as_count(n_permutations, "n_permutations"), as_generator(random_state)
    samples = as_samples(x, y)
    # With equal sizes all rows weigh the same, so one spectrum serves every labelling.
    size = min(as_count(n_rows, "n_rows"), *map(len, samples))
    rows = np.concatenate([sample[rng.permutation(len(sample))[:size]] for sample in samples])
    if as_flag(standardize, "standardize"):
        rows = Scaler.fit(rows)(rows)
    flat = rows.reshape(len(rows), -1)
    gram = relu_kernel(flat, flat) if network is None else network_kernel(network, rows)
    if not np.isfinite(gram).all():
        raise ValueError("the tangent kernel is not finite: check network, or standardize")
    rates, vectors = spectrum(gram / size)

    signs = np.repeat([1.0, -1.0], size)
    labellings = np.vstack([signs, rng.permuted(np.tile(signs, (n_permutations, 1)), axis=1)])
    energies = np.square(labellings @ vectors) / size
    times = np.array([bracket(rates, energy, separation) for energy in energies])
    return DetectionTimes(*times[0].tolist(), *times[1:].T)


def bracket(rates: Floats, energies: Floats, separation: float) -> tuple[float, float, float]:
    """A lower bound, the root of T(t) = separation, and an upper bound. `rates` must fall."""
    prefixes = energies.cumsum()
    if not len(rates) or prefixes[-1] <= separation:
        return math.inf, math.inf, math.inf
    # The fastest modes alone suffice by the time that the slowest of them allows.
    enough = prefixes > separation
    upper = np.min(-np.log1p(-separation / prefixes[enough]) / rates[enough])
    # The slowest modes cannot be learnt faster than the fastest of them.
    total, left = prefixes[-1], prefixes[-1] - separation
    suffixes = energies[::-1].cumsum()[::-1]
    needed = suffixes > left
    by_modes = np.max(np.log(suffixes[needed] / left) / rates[needed], initial=0)
    by_jensen = -total / (energies @ rates) * math.log1p(-separation / total)

    def excess(time: float) -> float:
        return float(energies @ -np.expm1(-time * rates)) - separation

    exact = brentq(excess, 0, 2 * upper, xtol=1e-14 * by_jensen, maxiter=500)
    return float(max(by_modes, by_jensen)), exact, float(upper)


def network_kernel(network: nn.Module, rows: Floats) -> Floats:
    """Inner products between the rows' gradients of the output with respect to the weights."""
    check_network(network)
    model = copy.deepcopy(network).to("cpu", torch.float64).eval()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    n_weights = sum(weight.numel() for weight in weights)
    if n_weights * len(rows) > _MOST_GRADIENT_ENTRIES:
        most = _MOST_GRADIENT_ENTRIES // (2 * n_weights)
        raise ValueError(f"for a network of {n_weights:,} weights, n_rows must be at most {most}")
    gradients = torch.empty(len(rows), n_weights, dtype=torch.float64)
    with torch.enable_grad():
        for index in track(range(len(rows)), description="Gradients"):
            score = one_score_a_row(model, torch.tensor(rows[index, None]))
            parts = torch.autograd.grad(score.sum(), weights, materialize_grads=True)
            gradients[index] = torch.cat([part.flatten() for part in parts])
    return (gradients @ gradients.T).numpy()

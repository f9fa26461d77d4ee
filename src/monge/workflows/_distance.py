"""The distance between the clouds of two files."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from monge._base.checks import as_number, check_choice
from monge._base.machine import thread_count
from monge._base.progress import waiting
from monge.clouds._geometry import variance
from monge.study._preparation import Preparation
from monge.study._settings import Preparing, Reading
from monge.study._specimens import (
    make_reader,
    read_all,
    settle,
)
from monge.transport import sinkhorn_divergence, wasserstein

_MOST_PAIRS = 250_000**2
# With p = 2 in up to three dimensions, the solvers do not visit every pair.
_MOST_PAIRS_IN_SPACE = 2_000_000**2


def measure(
    first: Path,
    second: Path,
    reading: Reading,
    preparing: Preparing,
    *,
    p: int,
    epsilon: float,
    device: str,
) -> dict[str, Any]:
    """The p-Wasserstein distance, or with `epsilon` the root of the Sinkhorn divergence.

    With no preset the clouds are taken as stored, with all their points.
    """
    check_choice(p, "`p`", (1, 2))
    as_number(epsilon, "`epsilon`", at_least=0)
    if epsilon and p != 2:
        raise ValueError("`epsilon` goes with `p=2` only")
    if device != "cpu" and not epsilon:
        raise ValueError("`device` needs `epsilon`; exact transport runs on the CPU")
    as_stored = reading.preset in (None, "none")
    chosen = reading.with_preset(None)
    if as_stored:
        chosen = replace(chosen, points=reading.points, invert=bool(reading.invert))
    read = read_all([first, second], make_reader(chosen, [first, second]).read)
    one, other = read[first], read[second]
    most = _MOST_PAIRS_IN_SPACE if p == 2 and one.cloud.dim <= 3 else _MOST_PAIRS
    if len(one.cloud) * len(other.cloud) > most:
        raise ValueError(
            f"{len(one.cloud):,} points against {len(other.cloud):,} is past the limit of"
            f" {most:,} pairs; give `points` to take a sample"
        )
    preparing = settle(preparing, chosen.preset, one)
    if as_stored and one.kind == "fcs" and reading.channels is None:
        warnings.warn(
            "Channels count as stored, technical ones too; `preset='cytometry'` keeps the markers.",
            stacklevel=2,
        )

    clouds = [one.cloud, other.cloud]
    x, y = map(Preparation.fit(clouds, preparing, thread_count(None), reading.seed).prepare, clouds)
    arrays = (x.points, y.points, x.weights, y.weights)
    with waiting(f"Transporting {len(x):,} points to {len(y):,}"):
        if epsilon:
            divergence = sinkhorn_divergence(*arrays, epsilon=epsilon, device=device)
            result = {"distance": max(divergence, 0) ** 0.5, "measure": "root_sinkhorn_divergence"}
        else:
            result = {"distance": wasserstein(*arrays, p=p), "measure": "wasserstein"}
    return result | {
        "p": p,
        "epsilon": epsilon,
        "preset": chosen.preset,
        "points": [len(x), len(y)],
        "stored_points": [one.stored_points, other.stored_points],
        "dimensions": x.dim,
        "variance": [variance(x), variance(y)],
    }

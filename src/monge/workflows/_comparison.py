"""The two-sample test between two files, or two folders of them, and where they differ."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from monge._base.checks import Floats, check_choice
from monge._base.progress import track
from monge.io.tables._variables import EPOCH, Variable
from monge.study._settings import Preparing, Reading
from monge.workflows._records import as_frame
from monge.workflows._sides import Side, load_sides

if TYPE_CHECKING:
    from monge.neural import TwoSampleResult

_ROWS_INSPECTED = 1500
_MOST_PERMUTATIONS = 9_999


@dataclass(frozen=True)
class Comparison:
    """`shown` holds some held-out rows of each sample, and `scores` the witness at them."""

    samples: tuple[Side, Side]
    channels: list[Variable]
    result: TwoSampleResult
    shown: list[Floats]
    scores: list[Floats]
    summary: dict[str, Any]


def compare(
    paths: tuple[Path, Path],
    reading: Reading,
    preparing: Preparing,
    *,
    group: str | None,
    method: str,
    permutations: int,
    device: str,
) -> Comparison:
    check_choice(method, "`method`", ("network", "ntk"))
    if not 1 <= permutations <= _MOST_PERMUTATIONS:
        raise ValueError(f"`permutations` must be at least 1 and at most {_MOST_PERMUTATIONS:,}")
    (first, second), channels, preset, cofactor = load_sides(paths, reading, preparing, group)

    from monge.neural import two_sample_test  # slow to import, so bad files are reported first

    groups = (
        None if first.groups is None or second.groups is None else (first.groups, second.groups)
    )
    result = two_sample_test(
        as_frame(first.rows, channels),
        as_frame(second.rows, channels),
        groups=groups,
        method=method,
        device=device,
        n_permutations=permutations,
        random_state=reading.seed,
    )
    rng = np.random.default_rng(reading.seed)
    shown = [
        sample.rows[rng.permutation(np.flatnonzero(held_out))[:_ROWS_INSPECTED]]
        for sample, held_out in zip((first, second), result.held_out, strict=True)
    ]

    def witness(rows: Floats) -> Floats:
        return result.witness(as_frame(rows, channels))

    reliance = _reliance(witness, shown, rng)
    summary = {
        "pvalue": result.pvalue,
        "statistic": result.statistic,
        "decided_by": result.decided_by,
        "network_pvalue": result.network_pvalue,
        "kernel_pvalue": result.kernel_pvalue,
        "method": method,
        "permutations": permutations,
        "seed": reading.seed,
        "preset": preset,
        "cofactor": cofactor,
        "points": [len(first.rows), len(second.rows)],
        "stored_points": [first.stored_rows, second.stored_rows],
        "groups": groups and [len(set(labels)) for labels in groups],
        "paired_groups": groups and len(set(groups[0]) & set(groups[1])),
        "channels": [
            _describe(*parts) | {"reliance": float(used)}
            for used, *parts in zip(reliance, channels, first.rows.T, second.rows.T, strict=True)
        ],
    }
    return Comparison((first, second), channels, result, shown, list(map(witness, shown)), summary)


def _reliance(
    witness: Callable[[Floats], Floats], shown: list[Floats], rng: np.random.Generator
) -> Floats:
    """The share of the witness's held-out separation that is lost if one channel is shuffled."""
    pooled = np.concatenate(shown)

    def separation(rows: Floats) -> float:
        first, second = np.split(witness(rows), [len(shown[0])])
        return float(first.mean() - second.mean())

    whole, shares = separation(pooled), np.zeros(pooled.shape[1])
    for column in track(range(len(shares)), description="Channels") if whole > 0 else ():
        shuffled = pooled.copy()
        rng.shuffle(shuffled[:, column])
        shares[column] = 1 - separation(shuffled) / whole
    return shares.clip(0, 1)


def _describe(channel: Variable, first: Floats, second: Floats) -> dict[str, Any]:
    """How one column differs on its own."""
    present = [side[~np.isnan(side)] for side in (first, second)]
    medians = [float(np.median(side)) if len(side) else np.nan for side in present]
    found = {
        "name": channel.name,
        "kind": channel.kind,
        "gap": _largest_gap(first, second),
        "medians": medians,
        "missing": [float(np.isnan(side).mean()) for side in (first, second)],
    }
    if channel.kind == "date":
        moments = EPOCH + pd.to_timedelta(medians, unit="D")
        found["medians"] = [None if pd.isna(one) else one.date().isoformat() for one in moments]
    if channel.kind == "category":
        shares = [
            np.bincount(codes.astype(int), minlength=len(channel.levels)) / len(side)
            for codes, side in zip(present, (first, second), strict=True)
        ]
        change = np.r_[shares[0] - shares[1], -np.diff(np.asarray(found["missing"]))]
        most = np.abs(change[:-1]).argmax()
        found["gap"], found["medians"] = float(np.abs(change).sum() / 2), [None, None]
        found["most_changed"] = {"value": channel.levels[most], "shares": [s[most] for s in shares]}
    return found


def _largest_gap(first: Floats, second: Floats) -> float:
    """The Kolmogorov-Smirnov distance, in which gaps come after all values."""
    values = np.concatenate([first, second])
    below = [np.sort(side).searchsorted(values, "right") / len(side) for side in (first, second)]
    return float(np.abs(below[0] - below[1]).max())

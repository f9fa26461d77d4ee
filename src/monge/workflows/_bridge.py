"""Learn a bridge between the clouds of two files, and score it on points that it has not seen."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge._base.checks import check_choice
from monge.clouds._geometry import mean
from monge.io._errors import fault
from monge.io.clouds._formats import file_kind
from monge.study._reader import Reader, Specimen
from monge.study._settings import Preparing, Reading
from monge.study._specimens import (
    make_reader,
    read_all,
    settle,
)
from monge.transport import Cloud, sliced_wasserstein
from monge.workflows._bridge_model import BridgeModel, Units, column_labels

FEWEST_POINTS = 20
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 2000
_MOST_ROUNDS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Training:
    """How a bridge is learned. None leaves a choice to the method."""

    method: str
    diffusion: float | None
    rounds: int | None
    standardize: bool
    device: str

    def __post_init__(self) -> None:
        check_choice(self.method, "`method`", ("enot", "lightsb", "exact"))
        if self.method == "exact" and (self.diffusion or self.rounds is not None):
            raise ValueError("`method='exact'` takes neither `diffusion` nor `rounds`")
        if self.diffusion is not None and not 0 <= self.diffusion < math.inf:
            raise ValueError(f"`diffusion` must be finite and not negative, not {self.diffusion}")
        if self.diffusion == 0 and self.method == "lightsb":
            raise ValueError("`diffusion=0` needs `method='enot'`")
        if self.rounds is not None and not 1 <= self.rounds <= _MOST_ROUNDS:
            raise ValueError(f"`rounds` must be from 1 to {_MOST_ROUNDS:,}, not {self.rounds}")


@dataclass(frozen=True)
class LearnedBridge:
    """`moved` holds an end for each point of the source, or the predictions of a time course."""

    model: BridgeModel
    moved: pd.DataFrame
    summary: dict[str, Any]


def learn_bridge(
    source: Path, target: Path, reading: Reading, preparing: Preparing, training: Training
) -> LearnedBridge:
    if training.method == "exact":
        raise ValueError("`method='exact'` needs one table and `time`")
    reading = reading.for_draws(file_kind(source))
    specimens, reader = _read(source, target, reading)
    cofactor = settle(preparing, reading.preset, specimens[0]).cofactor or 0.0
    units = choose_units(specimens, cofactor, standardize=training.standardize)
    rng = np.random.default_rng(reading.seed)
    (starts, new_starts), (ends, new_ends) = (_split(one, units, rng) for one in specimens)
    bridge = estimator(training, reading.seed).fit(starts, ends)
    # The file may be opened on a machine without this device.
    bridge.set_params(device="cpu")
    channels = specimens[0].cloud.feature_names
    model = BridgeModel(bridge=bridge, channels=channels, _reader=reader, _units=units)

    fellows = rng.permutation(len(ends))[: len(new_starts)]
    guesses = {
        "bridge": (bridge.sample(new_starts.points, random_state=rng), new_starts.weights),
        "mean_shift": (new_starts.points + mean(ends) - mean(starts), new_starts.weights),
        "unmoved": (new_starts.points, new_starts.weights),
        "floor": (ends.points[fellows], ends.weights[fellows]),
    }
    summary = {
        "method": training.method,
        "diffusion": bridge.diffusion_,
        "rounds": bridge.n_rounds,
        "seed": reading.seed,
        "preset": reading.preset,
        "cofactor": cofactor,
        "standardized": training.standardize,
        "channels": column_labels(channels, starts.dim),
        "points": [len(one.cloud) for one in specimens],
        "held_out": [len(new_starts), len(new_ends)],
        "distance": {
            name: sliced_wasserstein(Cloud(*guess), new_ends, random_state=reading.seed)
            for name, guess in guesses.items()
        },
    }
    return LearnedBridge(model, model._move(specimens[:1], reading.seed), summary)


def _read(source: Path, target: Path, reading: Reading) -> tuple[list[Specimen], Reader]:
    for path in (source, target):
        if path.is_dir():
            raise fault(path, "this is a folder, and a bridge joins two files")
    reader = make_reader(reading, [source, target]).whole()
    read = read_all([source, target], reader.read)
    specimens, channels = [read[source], read[target]], read[source].cloud.feature_names
    for one in specimens:
        if (count := np.count_nonzero(one.cloud.weights)) < FEWEST_POINTS:
            raise fault(one.path, f"a bridge needs {FEWEST_POINTS} points or more, not {count}")
    return specimens, reader.keeping(channels)


def choose_units(specimens: list[Specimen], cofactor: float, *, standardize: bool) -> Units:
    units = Units(cofactor, np.ones(specimens[0].cloud.dim))
    if not standardize:
        return units
    variances = []
    for one in specimens:
        points, weights = units.enter(one.cloud.points), one.cloud.weights
        offsets = points - points[0]  # so that a constant column has a variance of exactly 0
        variances.append(weights @ (offsets - weights @ offsets) ** 2)
    spreads = np.sqrt(np.mean(variances, axis=0))
    return Units(cofactor, np.where(spreads > 0, spreads, 1.0))


def _split(specimen: Specimen, units: Units, rng: np.random.Generator) -> tuple[Cloud, Cloud]:
    """Prepared points to train on, and those held out."""
    cloud = specimen.cloud
    rows = rng.permutation(np.flatnonzero(cloud.weights))
    count = min(int(_HELD_OUT_SHARE * len(rows)), _MOST_HELD_OUT)
    kept, held_out = (
        Cloud(
            units.enter(cloud.points[part]), cloud.weights[part], feature_names=cloud.feature_names
        )
        for part in (rows[count:], rows[:count])
    )
    return kept, held_out


def estimator(training: Training, seed: int) -> Any:
    from monge.neural import ENOT, LightSB  # slow to import, so bad files are reported first

    kind = ENOT if training.method == "enot" else LightSB
    diffusion = "scale" if training.diffusion is None else training.diffusion
    bridge = kind(diffusion, device=training.device, random_state=seed)
    return bridge if training.rounds is None else bridge.set_params(n_rounds=training.rounds)

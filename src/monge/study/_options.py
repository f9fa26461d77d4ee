"""What a user may choose, and what each preset chooses for them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from monge._base.checks import check_choice
from monge._base.machine import thread_count

REFERENCES = ("barycenter", "gaussian", "kmeans", "class_barycenters")
MOST_CLOUDS = 1_000_000
# Up to here every pair of clouds is compared; above it, no step is quadratic.
MOST_PAIRED_CLOUDS = 1000
_BOUNDS = {
    "points": (1, 100_000),
    "reference_points": (1, 5_000),
    "folds": (2, MOST_PAIRED_CLOUDS),
    "permutations": (0, 9_999),
    "clusters": (2, 500),
    "jobs": (1, 1_024),
    "seed": (0, 2**32 - 1),
}

_AS_STORED: dict[str, Any] = {
    "points": 1000,
    "sampling": "random",
    "center": False,
    "scale": False,
    "align": False,
    "mirrors": True,
    "reference": "barycenter",
    "reference_points": 100,
}
PRESETS: dict[str, dict[str, Any]] = {
    "scan": _AS_STORED
    | {"sampling": "farthest", "reference_points": 200}
    | dict.fromkeys(("center", "scale", "align"), True),
    "cytometry": _AS_STORED | {"points": 2000, "reference": "kmeans"},
    "image": _AS_STORED | {"center": True, "scale": True},
    "none": _AS_STORED,
}
_PRESET_OF_KIND = {"mesh": "scan", "points": "scan", "fcs": "cytometry", "image": "image"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `monge analyze`, under the same names. None leaves a choice to the preset."""

    labels: Path | None = None
    sample: str | None = None
    representation: str | None = None
    target: str | None = None
    group: str | None = None
    batch: str | None = None
    file_column: str | None = None
    folder_labels: bool = True
    task: str | None = None
    exclude: tuple[str, ...] = ()
    skip_bad: bool = False
    encoding: str | None = None
    decimal: str | None = None
    compensate: bool = True
    invert: bool | None = None
    preset: str | None = None
    points: int | None = None
    sampling: str | None = None
    center: bool | None = None
    scale: bool | None = None
    align: bool | None = None
    mirrors: bool | None = None
    channels: tuple[str, ...] | None = None
    drop_channels: tuple[str, ...] = ()
    cofactor: float | None = None
    reference: str | None = None
    reference_points: int | None = None
    epsilon: float = 0.0
    folds: int | None = None
    permutations: int | None = None
    clusters: int | None = None
    jobs: int | None = None
    scheduler: str | None = None
    device: str = "cpu"
    refit: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _BOUNDS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise ValueError(f"{flag(name)} must be from {low} to {high:,}, not {value}")
        for name in ("epsilon", "cofactor"):
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and value >= 0):
                raise ValueError(f"{flag(name)} must be finite and not negative, not {value}")
        for name, allowed in (
            ("preset", tuple(PRESETS)),
            ("sampling", ("random", "farthest")),
            ("task", ("classify", "regress")),
            ("decimal", (".", ",")),
        ):
            if (value := getattr(self, name)) is not None:
                check_choice(value, flag(name), allowed)
        if self.reference not in (None, *REFERENCES) and not Path(str(self.reference)).is_file():
            raise ValueError(
                f"--reference must be {', '.join(REFERENCES)} or a file, not {self.reference!r}"
            )
        for name in ("target", "group", "batch", "file_column"):
            if self.labels is None and self.sample is None and getattr(self, name) is not None:
                raise ValueError(f"{flag(name)} names a column of a table: give --labels too")
        if self.representation is not None and self.sample is None:
            raise ValueError("--representation needs --sample")
        if self.exclude and self.sample is not None:
            raise ValueError("--exclude is for the files of a folder, and not for --sample")

    def with_preset(self, kind: str) -> Options:
        """Fill the open choices from the preset, which by default follows the kind of file."""
        preset = self.preset or _PRESET_OF_KIND.get(kind, "none")
        chosen = {name: v for name, v in PRESETS[preset].items() if getattr(self, name) is None}
        return replace(self, preset=preset, **chosen)

    def for_samples(self, kind: str | None) -> Options:
        """The same for rows that are draws from a distribution, and so are never posed."""
        if self.preset is not None:
            check_choice(self.preset, "--preset", ("cytometry", "none"))
        return self.with_preset("fcs" if kind == "fcs" else "table")

    @property
    def n_jobs(self) -> int:
        return thread_count(self.jobs)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")

"""What a user may choose about a study, a few settings for each step.

The fields have the names of the keywords of `monge.analyze`. None leaves a choice to the preset.
Messages name a keyword in backticks, which the command line spells as its flag.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from monge._base.checks import as_count, as_number, check_choice
from monge.study._presets import PRESET_OF_KIND, PRESETS, fill

MOST_CLOUDS = 1_000_000
MOST_DIMENSIONS = 1000
# The covariate that is measured on the clouds, unless the table has a column of this name.
SIZE = "size"


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which clouds of the source make the study."""

    sample: str | None = None
    representation: str | None = None
    exclude: tuple[str, ...] = ()
    skip_bad: bool = False

    def __post_init__(self) -> None:
        if self.representation is not None and self.sample is None:
            raise ValueError("`representation` needs `sample`")
        if self.exclude and self.sample is not None:
            raise ValueError("`exclude` is for the files of a folder, and not for `sample`")


@dataclass(frozen=True, kw_only=True)
class Labelling:
    """`labels` is a table's path, a DataFrame or a value for each cloud; the rest name columns."""

    labels: Any = None
    target: str | None = None
    group: str | None = None
    batch: str | None = None
    covariates: tuple[str, ...] = ()
    file_column: str | None = None
    sheet: str | None = None
    folder_labels: bool = True
    task: str | None = None

    def __post_init__(self) -> None:
        check_optional_choice(self, "task", ("classify", "regress"))

    @property
    def columns(self) -> dict[str, str]:
        """The columns that are asked for by name, and the keyword of each."""
        named = {
            getattr(self, key): key for key in ("target", "group", "batch") if getattr(self, key)
        }
        return named | dict.fromkeys(self.table_covariates, "covariates")

    @property
    def table_covariates(self) -> list[str]:
        return [name for name in self.covariates if name.strip().lower() != SIZE]

    def refuse_columns(self) -> None:
        """For a study that has no table."""
        for name in ("target", "group", "batch", "file_column"):
            if getattr(self, name):
                raise ValueError(f"`{name}` names a column of a table: give `labels` too")
        if self.table_covariates:
            raise ValueError("`covariates` names columns of a table: give `labels` too")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file becomes a reduced cloud."""

    preset: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    compensate: bool = True
    invert: bool | None = None
    channels: tuple[str, ...] | None = None
    drop_channels: tuple[str, ...] = ()
    cell_type: str | None = None
    state_channels: tuple[str, ...] = ()
    points: int | None = None
    sampling: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_range(self, "points", 1, 100_000)
        check_range(self, "seed", 0, 2**32 - 1)
        check_optional_choice(self, "sampling", ("random", "farthest", "outline"))
        check_optional_choice(self, "decimal", (".", ","))
        check_optional_choice(self, "preset", tuple(PRESETS))

    def with_preset(self, kind: str | None) -> Reading:
        """Filled from the preset, which by default follows the kind of file."""
        preset = self.preset or PRESET_OF_KIND.get(str(kind), "none")
        return fill(replace(self, preset=preset), preset)

    def for_draws(self, kind: str | None) -> Reading:
        """The same for rows that are draws from a distribution, and so are never posed."""
        check_optional_choice(self, "preset", ("cytometry", "none"))
        return self.with_preset(kind if kind == "fcs" else None)


@dataclass(frozen=True, kw_only=True)
class Preparing:
    """What is removed from the clouds before they are compared."""

    cofactor: float | None = None
    center: bool | None = None
    scale: bool | None = None
    align: bool | None = None
    mirrors: bool | None = None

    def __post_init__(self) -> None:
        check_not_negative(self, "cofactor")


def check_range(settings: object, name: str, low: int, high: int) -> None:
    value = getattr(settings, name)
    if value is not None and not low <= as_count(value, f"`{name}`", at_least=-(2**63)) <= high:
        raise ValueError(f"`{name}` must be from {low} to {high:,}, not {value}")


def check_not_negative(settings: object, name: str) -> None:
    if (value := getattr(settings, name)) is not None:
        as_number(value, f"`{name}`", at_least=0)


def check_optional_choice(settings: object, name: str, choices: tuple[str, ...]) -> None:
    if (value := getattr(settings, name)) is not None:
        check_choice(value, f"`{name}`", choices)

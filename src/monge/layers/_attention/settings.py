"""The numbers and choices that define one form of ESP attention."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from monge._base.checks import as_number, check_choice

SliceCost = Literal["sqeuclidean", "euclidean_sum"]


@dataclass(frozen=True)
class Settings:
    sharpness: float
    sort_temperature: float
    sort_power: int
    slice_cost: SliceCost

    def __post_init__(self) -> None:
        for name in ("sharpness", "sort_temperature"):
            object.__setattr__(self, name, as_number(getattr(self, name), name, at_least=0))
        check_choice(self.sort_power, "sort_power", (1, 2))
        check_choice(self.slice_cost, "slice_cost", get_args(SliceCost))

    @property
    def is_hard(self) -> bool:
        return self.sort_temperature == 0

    @property
    def is_linear(self) -> bool:
        """Whether time and memory grow linearly with the length, sorting apart."""
        return self.is_hard or (self.sort_power == 1 and self.slice_cost == "sqeuclidean")

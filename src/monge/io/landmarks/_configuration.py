"""One specimen's landmarks, as a file has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from monge._base.checks import Floats


@dataclass(frozen=True)
class Configuration:
    """`names` may each name the specimen, the likeliest first. A point not placed is NaN.

    Where a file's units or axes may not be the scan's, `readings` has the points each way.
    """

    path: Path
    names: tuple[str, ...]
    labels: tuple[str, ...]
    readings: tuple[Floats, ...]


def numbered(points: Sequence[object] | Floats) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(len(points)))


def own_name(path: Path) -> tuple[str, ...]:
    """For a file that does not say whose landmarks it holds."""
    stem = Path(path.name.removesuffix(".gz")).stem
    return (stem[: -len(".mrk")] if stem.lower().endswith(".mrk") else stem,)

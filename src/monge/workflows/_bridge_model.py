"""The model that `monge bridge` saves, and where it sends the points of new files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from monge._base.checks import Floats, as_rows
from monge._base.saving import saved
from monge.io._errors import AnyPath
from monge.study._listing.files import clouds_in
from monge.study._reader import Reader, Specimen
from monge.study._specimens import (
    conform,
    pass_on_remarks,
    read_each,
    skip_or_refuse,
)

if TYPE_CHECKING:
    from monge.neural import ENOT, LightSB, TimeCourse


@saved("analysis.Units")
@dataclass(frozen=True)
class Units:
    """The units in which a bridge is learned."""

    cofactor: float
    divisors: Floats

    def enter(self, points: Floats) -> Floats:
        return (np.arcsinh(points / self.cofactor) if self.cofactor else points) / self.divisors

    def leave(self, points: Floats) -> Floats:
        points = points * self.divisors
        return np.sinh(points) * self.cofactor if self.cofactor else points


@saved("analysis.BridgeModel")
@dataclass(frozen=True, kw_only=True)
class BridgeModel:
    """What `monge bridge` learned; open its file with `monge.io.load_model`.

    Attributes
    ----------
    bridge : ENOT, LightSB or TimeCourse
        The estimator, which works on prepared points: after any arcsinh and standardising.
    channels : tuple of str, or None if the files' columns had no names
    """

    bridge: ENOT | LightSB | TimeCourse
    channels: tuple[str, ...] | None
    _reader: Reader
    _units: Units

    def sample(self, x: ArrayLike, *, random_state: Any = None) -> Floats:
        """An end for each row of x. Both have the model's channels, in the files' units."""
        points = as_rows(x, "x", self.bridge.n_features_in_)
        ends = self.bridge.sample(self._units.enter(points), random_state=random_state)
        with np.errstate(over="ignore"):
            ends = self._units.leave(ends)
        if not np.isfinite(ends).all():
            raise ValueError("x lies too far from the source: the result overflows")
        return ends

    def predict(
        self,
        files: Sequence[AnyPath],
        *,
        skip_bad: bool = False,
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        random_state: Any = None,
    ) -> pd.DataFrame:
        """Read files, or the clouds in folders, as the source was read, and move their points.

        Returns
        -------
        DataFrame
            A row for each point, in the files' order: `file`, the coordinates of its end, and its
            `weight` if some file's points differ in weight.
        """
        reader = self._reader.for_text(encoding, decimal, sheet)
        dim, paths = self.bridge.n_features_in_, _expand(files, reader.encoding)
        read, faults = read_each(
            paths, lambda path: conform(reader.read(path), dim, self.channels, "the model's source")
        )
        skip_or_refuse(faults, skip_bad=skip_bad, can_skip=bool(read))
        pass_on_remarks(read.values())
        return self._move(list(read.values()), random_state)

    def _move(self, specimens: list[Specimen], random_state: Any) -> pd.DataFrame:
        clouds = [specimen.cloud for specimen in specimens]
        starts = np.concatenate([cloud.points for cloud in clouds])
        ends = self.sample(starts, random_state=random_state)
        table = pd.DataFrame(ends, columns=column_labels(self.channels, ends.shape[1]))
        names = np.array([str(specimen.path) for specimen in specimens], dtype=object)
        table.insert(0, "file", names.repeat(list(map(len, clouds))), allow_duplicates=True)
        if any(np.ptp(cloud.weights) > 0 for cloud in clouds):
            weights = np.concatenate([cloud.weights for cloud in clouds])
            table.insert(table.shape[1], "weight", weights, allow_duplicates=True)
        return table


def column_labels(channels: tuple[str, ...] | None, dim: int) -> list[str]:
    return list(channels or ("xyz"[:dim] if dim in (2, 3) else (f"x{i + 1}" for i in range(dim))))


def _expand(files: Sequence[AnyPath], encoding: str | None) -> list[Path]:
    if not files:
        raise ValueError("files is empty")
    found = (clouds_in(path, encoding) if path.is_dir() else [path] for path in map(Path, files))
    return [path for paths in found for path in paths]

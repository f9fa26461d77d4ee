"""What `monge faults` computes: from a catalogue to its faults, in the catalogue's coordinates."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge._base.checks import Floats
from monge._base.progress import track
from monge.cluster import LINSCAN, Lineament
from monge.io.tables._catalogue import Catalogue
from monge.io.tables._table import table_fault
from monge.workflows._projection import Projection

_RESAMPLES = 200
_LITTLE = 0.25  # of the events on stable faults
_STABLE = 0.5
_FLAT, _LEAST_DIP, _MOST_TURN = 0.5, 30, 15  # a ratio of variances, and two angles
# Out to here, the projection stretches no length by more than 4%.
_WIDEST_KM = 3000


@dataclass(frozen=True)
class Faults:
    catalogue: Catalogue
    labels: NDArray[np.int64]  # from 1; 0 on no fault, and -1 left out
    table: pd.DataFrame
    summary: dict[str, Any]

    def events(self) -> pd.DataFrame:
        events = self.catalogue.table.copy()
        name = "fault"
        while name in events.columns:
            name = f"new_{name}"
        events[name] = pd.Series(self.labels, events.index, "Int64").where(self.labels >= 0)
        return events

    def traces(self) -> Floats:
        """The two ends of each fault on the map."""
        x, y = _axis_names(self.catalogue)
        names = [f"{end}_{axis}" for end in ("start", "end") for axis in (x, y)]
        return self.table[names].to_numpy(float, copy=True).reshape(-1, 2, 2)

    def geojson(self) -> dict[str, Any]:
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "LineString", "coordinates": trace},
                "properties": row,
            }
            for trace, row in zip(self.traces(), self.table.to_dict("records"), strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}


def find_faults(
    catalogue: Catalogue, dimensions: int | None, settings: dict[str, Any], seed: int
) -> Faults:
    """With no `dimensions` it searches the map, and space too if the map shows little."""
    found = _search(catalogue, dimensions or 2, settings, seed)
    share, depths = _on_stable(found) / found.summary["events"], catalogue.positions[:, 2:]
    if dimensions or share >= _LITTLE or len(np.unique(depths[~np.isnan(depths)])) < 2:
        return found
    with warnings.catch_warnings(action="ignore"):  # they came with the map
        deep = _search(catalogue, 3, settings, seed)
    return deep if _on_stable(deep) > 2 * _on_stable(found) else found


def _on_stable(faults: Faults) -> int:
    """The events on faults that are not known to be unstable."""
    return int(faults.table["events"][~(faults.table["stability"] < _STABLE)].sum())


def _search(catalogue: Catalogue, dimensions: int, settings: dict[str, Any], seed: int) -> Faults:
    positions = catalogue.positions
    if np.isnan(positions[:, 2:]).all():
        positions = positions[:, :2]
    if dimensions > positions.shape[1]:
        raise table_fault(catalogue.table, "`dimensions=3` needs a column of depths")
    placed = ~np.isnan(positions[:, :dimensions]).any(axis=1)
    used = placed & catalogue.natural
    if not used.any():
        raise table_fault(catalogue.table, "no earthquake has a position")
    if not placed.all():
        line = catalogue.table.index[~placed][0]
        warnings.warn(
            f"{np.sum(~placed):,} events lack a coordinate and are left out, first on line {line}",
            stacklevel=2,
        )
    positions = positions[used]
    points = Projection(positions, catalogue.geographic).to_plane(positions)
    if catalogue.geographic and np.quantile(np.hypot(*points.T[:2]), 0.95) > _WIDEST_KM:
        warnings.warn(
            f"the events reach over {_WIDEST_KM:,} km from their middle, where the projection "
            "distorts; take one region at a time",
            stacklevel=2,
        )
    model = LINSCAN(**settings).fit(points[:, :dimensions])
    labels = np.full(len(used), -1)
    labels[used] = model.labels_ + 1

    rng, rows = np.random.default_rng(seed), []
    for label, found in enumerate(track(model.lineaments_, description="Measuring faults")):
        members = positions[model.labels_ == label]
        # About its own middle, so that its strike is from true north there.
        projection = Projection(members, catalogue.geographic)
        local = projection.to_plane(members)
        deep = local[~np.isnan(local).any(axis=1)]
        plane = not np.isnan(found.dip) if dimensions == 3 else _shows_dip(deep, len(local))
        fault = Lineament.from_points(
            deep if plane else local[:, :dimensions],
            plane=plane,
            n_resamples=_RESAMPLES,
            random_state=rng,
        )
        depth = -deep[:, 2].mean() if deep[:, 2:].size else np.nan
        stability = round(model.stability_[label], 2)
        rows.append([label + 1, len(members), *_describe(fault, depth, projection), stability])
    table = pd.DataFrame(rows, columns=_column_names(catalogue))
    summary = {
        "events": len(used),
        "left_out": {
            "no_position": int(np.sum(~placed)),
            "not_earthquakes": int(np.sum(placed & ~used)),
        },
        "columns": catalogue.columns[: points.shape[1]],
        "geographic": catalogue.geographic,
        "dimensions": dimensions,
        "unit": "km" if catalogue.geographic else None,
        "on_faults": int(np.sum(labels > 0)),
        "settings": {name: getattr(model, name) for name in settings}
        | {"length_scale": model.length_scale_},
        "seed": seed,
        "faults": table.to_dict("records"),
    }
    return Faults(catalogue, labels, table, summary)


def _shows_dip(points: Floats, n_events: int) -> bool:
    """Whether the events of a line on the map lie on a plane that hangs from it."""
    if points.shape[1] < 3 or len(points) <= max(n_events / 2, 3):
        return False
    trace, plane = Lineament.from_points(points[:, :2]), Lineament.from_points(points, plane=True)
    least, middle, _ = np.linalg.eigvalsh(np.cov(points.T))
    turn = abs((plane.strike - trace.strike + 90) % 180 - 90)
    return bool(least <= _FLAT * middle and plane.dip >= _LEAST_DIP and turn <= _MOST_TURN)


def _axis_names(catalogue: Catalogue) -> tuple[str, str]:
    return ("longitude", "latitude") if catalogue.geographic else ("x", "y")


def _column_names(catalogue: Catalogue) -> list[str]:
    axes = _axis_names(catalogue)
    ranged = (name + end for name in ("length", "strike", "dip") for end in ("", "_low", "_high"))
    ends = (f"{end}_{axis}" for end in ("start", "end") for axis in axes)
    return ["fault", "events", *axes, "depth", *ranged, "width", "thickness", *ends, "stability"]


def _describe(fault: Lineament, depth: float, projection: Projection) -> list[float]:
    center, start, end = projection.from_plane(np.vstack([fault.center, fault.ends])[:, :2])
    unknown = np.nan, np.nan
    lengths = fault.length, *(fault.length_interval or unknown)
    angles = [fault.strike, *(fault.strike_interval or unknown)]
    angles += [fault.dip, *(fault.dip_interval or unknown)]

    def rounded(*values: float) -> list[float]:
        return [float(f"{value:.4g}") for value in values]

    return [
        *center,
        *rounded(depth, *lengths),
        *np.round(angles, 1),
        *rounded(fault.width, fault.thickness),
        *start,
        *end,
    ]

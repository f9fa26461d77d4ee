"""Write a mesh or an outline with a value at each point."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge.io.clouds._export import write_ply
from monge.io.output._write import atomic_path, write_table
from monge.transport import Cloud

# From pale grey through orange to dark red, as in the report.
_STOPS = (0, 0.35, 0.7, 1)
_SHADES = {"red": (230, 246, 224, 142), "green": (233, 207, 112, 27), "blue": (237, 138, 43, 35)}


def write_painted(cloud: Cloud, name: str, values: Floats, darkest: float, path: Path) -> None:
    """As a table, or as PLY, which holds the values both as numbers and as colours."""
    if path.suffix != ".ply":
        table = pd.DataFrame(cloud.points, columns=list("xyz"[: cloud.dim]))
        write_table(table.assign(**{name: values}), path)
        return
    colors = {
        channel: np.interp(values / (darkest or 1), _STOPS, shades).astype(np.uint8)
        for channel, shades in _SHADES.items()
    }
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        write_ply(cloud, file, **colors, **{name: values.astype(np.float32)})

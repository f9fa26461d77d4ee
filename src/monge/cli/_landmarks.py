"""The landmarks that `monge predict` carries to new scans."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from monge.cli._terminal import complain

if TYPE_CHECKING:
    import pandas as pd

    from monge.analysis import AnalysisModel
    from monge.analysis.views._view import Record


def show_landmarks(
    model: AnalysisModel, table: pd.DataFrame, records: Record, out: Path | None, *, as_json: bool
) -> dict[str, Any]:
    """Write them beside `out`, if the model has any. Returns what they add to the JSON."""
    from monge.io.landmarks._files import landmark_paths, point_table, write_landmarks
    from monge.io.output._write import to_json

    if not model._landmark_labels:
        return {}
    names = list(table.get("sample", table["file"]))
    labels, points = model._landmark_labels, records["landmarks"]
    if out is not None:
        base = out.with_name(f"{out.name.partition('.')[0]}_landmarks")
        if taken := [path for path in landmark_paths(base) if path.exists()]:
            raise ValueError(f"{taken[0]} exists; remove it or choose another --out")
        write_landmarks(base, names, labels, points)
    elif not as_json:
        complain("note", "The model also places landmarks; give --out to write them.")
    return {"landmarks": to_json(point_table(names, labels, points).to_dict("records"))}

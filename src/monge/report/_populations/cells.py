"""Each cell's population and score: in one table for scanpy, or in files for FlowJo."""

from __future__ import annotations

from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from monge._base.checks import Floats
from monge._base.progress import track
from monge.analysis.findings._populations.cells import LabelledFiles, LabelledRows
from monge.analysis.findings._populations.results import Populations
from monge.io.clouds._export import write_fcs
from monge.io.clouds._formats import Source
from monge.io.output._write import safe_filename, whole_file, write_table
from monge.transport import Cloud


def write_cells(found: Populations, folder: Path) -> None:
    if isinstance(found.cells, LabelledRows):
        write_table(_row_table(found, found.cells), folder / "cells.csv")
    elif isinstance(found.cells, LabelledFiles):
        _write_files(found.cells, found.scores, folder / "cells")


def _row_table(found: Populations, rows: LabelledRows) -> pd.DataFrame:
    table = pd.DataFrame({"population": found.names, "description": found.descriptions})
    table = table.astype("category").assign(score=pd.Series(found.scores.round(4)))
    table = table.convert_dtypes().reindex(rows.labels).reset_index(drop=True)
    table.insert(0, "sample", rows.samples)
    table.insert(0, "cell", rows.names or np.arange(1, len(table) + 1))
    return table


def _write_files(files: LabelledFiles, scores: Floats, folder: Path) -> None:
    stems = _file_stems([specimen.entry.name for specimen in files.specimens])
    written = track(files, description="Writing cells", total=len(stems))
    for stem, (cells, labels) in zip(stems, written, strict=True):
        source = cells.whole.source
        names = list(source.cloud.feature_names or (f"x{i + 1}" for i in range(source.cloud.dim)))
        # A file that was written here before has such channels already.
        added = [name + "_new" * (name in names) for name in ("population", "score")]
        marks = np.c_[labels + 1, scores[labels]].astype(np.float32)
        if source.kind == "fcs":
            cloud = Cloud(np.hstack([source.cloud.points, marks]), feature_names=names + added)
            with whole_file(folder / f"{stem}.fcs") as file:
                write_fcs(cloud, file, _keywords(source))
        else:
            table = pd.DataFrame(source.cloud.points, columns=names)
            table = table.drop(columns=[names[column] for column in source.flaws])
            table[added[0]], table[added[1]] = labels + 1, marks[:, 1]
            write_table(table, folder / f"{stem}.csv")


def _file_stems(names: list[str]) -> list[str]:
    """Numbered where they would be the same, also to a disk that ignores case."""
    stems = [safe_filename(str(PurePosixPath(name).with_suffix(""))) for name in names]
    uses = Counter(map(str.casefold, stems))
    return [s if uses[s.casefold()] == 1 else f"{s}({n})" for n, s in enumerate(stems, 1)]


def _keywords(source: Source) -> dict[str, object]:
    """The stains and scales, but no spillover matrix: the events are written as compensated."""
    keywords: dict[str, object] = {"CYT": source.instrument}
    keywords |= {f"P{n}S": stain for n, stain in enumerate(source.stains or (), 1)}
    tops = np.fmax(source.cloud.points.max(axis=0) + 1, source.ranges or 1)
    keywords |= {f"P{n}R": int(top) for n, top in enumerate(tops, 1)}
    return {key: str(value).replace("\f", " ") for key, value in keywords.items() if value}

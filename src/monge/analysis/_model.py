"""The model that an analysis saves, and its predictions for new files."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_chunked

from monge._base.checks import Floats, Integers
from monge._base.machine import thread_count
from monge._base.saving import saved
from monge.analysis.scoring._learners import FittedLearner
from monge.analysis.scoring._nystrom import outputs_of
from monge.analysis.views._lot import LotView
from monge.analysis.views._view import Record, View
from monge.clouds._parallel import map_parallel
from monge.io._errors import fault, listed
from monge.io.output._destination import scratch_folder
from monge.io.tables._table import folded
from monge.study._entries import Entry, cloud_entries, is_anndata, is_path, is_table, sample_entries
from monge.study._files import describing_others, list_folder, main_family
from monge.study._preparation import Preparation, Prepared
from monge.study._reader import Reader, Specimen
from monge.study._settings import Reading, Selection
from monge.study._specimens import (
    conform,
    pass_on_remarks,
    read_each,
    skip_or_refuse,
)
from monge.transport import Cloud


def _with_view(fields: dict[str, Any]) -> dict[str, Any]:
    """The first models knew only LOT."""
    view = LotView(fields.pop("embedding").set_params(n_jobs=1))
    if fields["preparation"].aligner is not None:
        fields["preparation"].aligner.set_params(n_jobs=1)
    return fields | {"view": view}


@saved("analysis.AnalysisModel", upgrades=[_with_view])
@dataclass(frozen=True, kw_only=True)
class AnalysisModel:
    """What `monge analyze` learned; open its file with `monge.io.load_model`.

    Attributes
    ----------
    target : str
        The column that is predicted, or "cluster" if there were no labels.
    classes : list of str, or None for a continuous target
    """

    target: str
    classes: list[str] | None
    _reader: Reader
    _dim: int
    _channels: tuple[str, ...] | None
    _stains: tuple[str, ...]
    _of_images: bool
    _preparation: Preparation
    _view: View
    _names: list[str]
    _vectors: Floats
    _learner: FittedLearner
    _unusual_distance: float
    _landmarks: Integers | None = None  # the rows of `_vectors` that the learner uses, if not all
    _representation: str | None = None

    def predict(
        self,
        files: Sequence[Any],
        *,
        sample: str | None = None,
        skip_bad: bool = False,
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> pd.DataFrame:
        """Prepare files, or the clouds in folders, as the training files were, and label them.

        A list of arrays or of `Cloud` objects may take the place of the files. With `sample`, each
        is a table, a DataFrame or an AnnData, and that column divides its rows into clouds.

        Returns
        -------
        DataFrame
            A row for each file: `file`, `prediction`, for classes the `margin` over the second
            best, the `nearest` training cloud and its `distance`, and whether the file is
            `unusual`, that is, far from all the training clouds.
        """
        reader = self._reader.for_text(encoding, decimal, sheet)
        return self._predict(files, reader, sample, skip_bad)[0]

    def _predict(
        self, files: Any, reader: Reader, sample: str | None, skip_bad: bool
    ) -> tuple[pd.DataFrame, Record]:
        """Also the view's stacked records, with a row for each row of the table."""
        with scratch_folder(None) as scratch:
            entries, passed_over = self._entries(files, sample, reader, scratch)
            read, faults = read_each(
                list(entries), lambda p: self._checked(entries[p].read(reader))
            )
            lists = describing_others(faults, list(entries), reader.encoding)
            faults = {path: cause for path, cause in faults.items() if path not in lists}
            skip_or_refuse(faults, skip_bad=skip_bad, can_skip=bool(read))
            if passed_over or lists:
                names = listed(map(str, passed_over + lists), 10)
                warnings.warn(f"Passed over, not being clouds like the rest: {names}", stacklevel=3)
            pass_on_remarks(read.values())
            records = self._describe([(entries[p], one.cloud) for p, one in read.items()], reader)
        table = self._tabulate(records)
        table.insert(0, "file", [str(path) for path in read])
        if sample is not None:
            table.insert(1, "sample", [entries[path].name for path in read])
        return table, records

    def _entries(
        self, given: Any, sample: str | None, reader: Reader, scratch: Path
    ) -> tuple[dict[Path, Entry], list[Path]]:
        """By path; and the files of folders that are no clouds."""
        items = [given] if is_path(given) or is_table(given) else list(given)
        if not items:
            raise ValueError("files is empty")
        entries: list[Entry] = []
        others: list[Path] = []
        if sample is not None:
            reading = Reading(
                channels=self._channels,
                encoding=reader.encoding,
                decimal=reader.decimal,
                sheet=reader.sheet,
                cell_type=reader.cell_type,
            )
            for number, table in enumerate(items):
                (own := scratch / str(number)).mkdir()
                has_layers = is_anndata(table) or (
                    is_path(table) and str(table).lower().endswith(".h5ad")
                )
                selection = Selection(
                    sample=sample, representation=self._representation if has_layers else None
                )
                split = sample_entries(table, selection, reading, own, expression=reader.expression)
                entries += split.entries
        elif reader.expression is not None:
            raise ValueError("the model takes an AnnData of counts, with `sample`")
        elif all(map(is_path, items)):
            paths, others = _expand(list(map(Path, items)))
            entries = [Entry(str(path), path) for path in paths]
        elif is_table(given):
            raise ValueError("give `sample`, the column that says which cloud each row belongs to")
        else:
            entries = cloud_entries(items, "files")
        return {entry.path: entry for entry in entries}, others

    def _describe(self, clouds: list[tuple[Entry, Cloud]], reader: Reader) -> Record:
        def describe(item: tuple[Entry, Cloud]) -> Record:
            return self._view.describe(Prepared.of(item[0], reader, item[1], self._preparation))

        n_jobs = min(cores := thread_count(None), self._view.most_at_once or cores)
        found = map_parallel(describe, clouds, n_jobs=n_jobs, description="Embedding")
        return {key: np.array([record[key] for record in found]) for key in found[0]}

    def _tabulate(self, records: Record) -> pd.DataFrame:
        vectors, remarks = self._view.vectors(records), self._view.remarks(records)
        table = decisions(self._outputs(vectors), self.classes)
        nearest = nearest_rows(vectors, self._vectors)
        table["nearest"] = [self._names[row] for row in nearest]
        table["distance"] = np.linalg.norm(vectors - self._vectors[nearest], axis=1)
        is_far = table["distance"] > self._unusual_distance
        table["unusual"] = is_far | remarks.pop("unusual", False)
        return table.assign(**remarks)

    def _outputs(self, vectors: Floats) -> Floats:
        used = self._vectors if self._landmarks is None else self._vectors[self._landmarks]
        return outputs_of(self._learner, used, vectors, np.arange(len(vectors)))

    def _checked(self, specimen: Specimen) -> Specimen:
        if (specimen.kind == "image") != self._of_images:
            made = "made" if self._of_images else "not made"
            raise fault(specimen.path, f"the model was {made} from images")
        specimen = conform(specimen, self._dim, self._channels, "the model's clouds")
        pairs = zip(specimen.stains, self._stains, strict=True)
        changed = [
            f"{new} for {old}" for new, old in pairs if new and old and folded(new) != folded(old)
        ]
        remarks = [f"{specimen.path} has other stains: {listed(changed)}"] * bool(changed)
        if specimen.transformed and self._preparation.cofactor:
            remarks += [f"{specimen.path} comes transformed, yet the model takes its arcsinh"]
        return replace(specimen, remarks=(*specimen.remarks, *remarks))


def decisions(outputs: Floats, classes: list[str] | None) -> pd.DataFrame:
    """A learner's outputs as predictions, with the lead of the best class over the second."""
    if classes is None:
        return pd.DataFrame({"prediction": outputs[:, 0]})
    best_two = np.sort(outputs, axis=1)[:, -2:]
    names = [classes[code] for code in outputs.argmax(axis=1)]
    return pd.DataFrame({"prediction": names, "margin": best_two[:, -1] - best_two[:, 0]})


def nearest_rows(vectors: Floats, others: Floats) -> Integers:
    center = others.mean(axis=0)
    return pairwise_distances_argmin(vectors - center, others - center)


def unusual_distance(vectors: Floats, sample: Integers) -> float:
    """Twice the distance within which 95% of the sampled clouds have a neighbour that differs."""
    centered = vectors - vectors.mean(axis=0)
    trace = 1e-12 * np.einsum("ij,ij->i", centered, centered).max()  # what rounding leaves of zero

    def least(squared: Floats, _: int) -> Floats:
        return np.where(squared > trace, squared, np.inf).min(axis=1)

    parts = pairwise_distances_chunked(
        centered[sample], centered, reduce_func=least, working_memory=64, squared=True
    )
    nearest = np.concatenate(list(parts))
    return 2 * float(np.sqrt(np.quantile(nearest, 0.95))) if np.isfinite(nearest).all() else 0.0


def _expand(given: list[Path]) -> tuple[list[Path], list[Path]]:
    """The files, with each folder replaced by its clouds; and the folders' files of other kinds."""
    paths, others = [], []
    for path in given:
        found = list_folder(path) if path.is_dir() else []
        clouds = main_family(found, None) if found else [path]
        paths += clouds
        others += sorted(set(found) - set(clouds))
    return paths, others

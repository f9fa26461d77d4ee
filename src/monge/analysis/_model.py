"""The model that an analysis saves, and its predictions for new files."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_chunked

from monge._base.checks import Floats, Integers
from monge._base.machine import thread_count
from monge._base.saving import saved
from monge.analysis._landmarks import outputs_of
from monge.analysis._learners import FittedLearner
from monge.clouds import LOTEmbedding
from monge.io._errors import AnyPath, fault, listed
from monge.io.tables._table import folded
from monge.study._entries import Entry, sample_entries
from monge.study._files import describing_others, list_folder, main_family
from monge.study._options import Options
from monge.study._preparation import Preparation
from monge.study._reader import Reader, Specimen
from monge.study._specimens import (
    conform,
    pass_on_remarks,
    read_each,
    skip_or_refuse,
)
from monge.transport import Cloud


@saved("analysis.AnalysisModel")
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
    _embedding: LOTEmbedding
    _names: list[str]
    _vectors: Floats
    _learner: FittedLearner
    _unusual_distance: float
    _landmarks: Integers | None = None  # the rows of `_vectors` that the learner uses, if not all
    _representation: str | None = None

    def predict(
        self,
        files: Sequence[AnyPath],
        *,
        sample: str | None = None,
        skip_bad: bool = False,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> pd.DataFrame:
        """Prepare files, or the clouds in folders, as the training files were, and label them.

        With `sample`, each file is a table, and that column divides its rows into clouds.

        Returns
        -------
        DataFrame
            A row for each file: `file`, `prediction`, for classes the `margin` over the second
            best, the `nearest` training cloud and its `distance`, and whether the file is
            `unusual`, that is, far from all the training clouds.
        """
        reader = self._reader.for_text(encoding, decimal)
        read, faults, passed_over = self._read(list(map(Path, files)), reader, sample)
        skip_or_refuse(faults, skip_bad=skip_bad, can_skip=bool(read))
        if passed_over:
            names = listed(map(str, passed_over), 10)
            warnings.warn(f"Passed over, not being clouds like the rest: {names}", stacklevel=2)
        pass_on_remarks(read.values())
        vectors = self._embed([one.cloud for one in read.values()])
        table = decisions(self._outputs(vectors), self.classes)
        table.insert(0, "file", [str(path) for path in read])
        nearest = nearest_rows(vectors, self._vectors)
        table["nearest"] = [self._names[row] for row in nearest]
        table["distance"] = np.linalg.norm(vectors - self._vectors[nearest], axis=1)
        if sample is not None:
            table.insert(1, "sample", [one.cloud.name for one in read.values()])
        table["unusual"] = table["distance"] > self._unusual_distance
        return table

    def _read(
        self, files: list[Path], reader: Reader, sample: str | None
    ) -> tuple[dict[Path, Specimen], dict[Path, str], list[Path]]:
        """The specimens, the faults of the bad ones, and the files that are no clouds."""
        if sample is not None and files:
            with ExitStack() as stack:
                entries: dict[Path, Entry] = {}
                for table in files:
                    options = Options(
                        sample=sample,
                        representation=self._representation
                        if table.suffix.lower() == ".h5ad"
                        else None,
                        channels=self._channels,
                        encoding=reader.encoding,
                        decimal=reader.decimal,
                    )
                    scratch = Path(stack.enter_context(TemporaryDirectory()))
                    entries |= {one.path: one for one in sample_entries(table, options, scratch)[0]}
                found = read_each(list(entries), lambda p: self._checked(entries[p].read(reader)))
            return *found, []
        paths, others = _expand(files)
        read, faults = read_each(paths, lambda path: self._checked(reader.read(path)))
        lists = describing_others(faults, paths, reader.encoding)
        return read, {p: fault for p, fault in faults.items() if p not in lists}, others + lists

    def _embed(self, clouds: list[Cloud]) -> Floats:
        # This machine's cores, not those of the one that made the model.
        n_jobs = thread_count(None)
        prepared, _ = self._preparation.with_jobs(n_jobs).apply(clouds)
        return copy(self._embedding).set_params(n_jobs=n_jobs).transform(prepared)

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
    if not given:
        raise ValueError("files is empty")
    paths, others = [], []
    for path in given:
        found = list_folder(path) if path.is_dir() else []
        clouds = main_family(found, None) if found else [path]
        paths += clouds
        others += sorted(set(found) - set(clouds))
    return paths, others

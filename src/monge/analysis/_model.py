"""The model that an analysis saves, and its predictions for new files."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monge._base.checks import Floats, Integers
from monge._base.machine import thread_count
from monge._base.saving import added, saved
from monge.analysis._geometry import nearest_rows
from monge.analysis._new_batches import corrected
from monge.analysis._pooled_tables import refuse_pooled
from monge.analysis.scoring._learners import FittedLearner
from monge.analysis.scoring._nystrom import outputs_of
from monge.analysis.views._lot import LotView
from monge.analysis.views._view import Record, View
from monge.analysis.views._warp import WarpView
from monge.clouds._parallel import map_parallel
from monge.io._errors import fault, listed
from monge.io._text import folded
from monge.io.landmarks._files import point_table
from monge.io.output._destination import scratch_folder
from monge.io.tables._in_memory import in_pandas
from monge.study._batches import BatchCorrection
from monge.study._entries import (
    Entry,
    cloud_entries,
    is_anndata,
    is_one_cloud,
    is_path,
    is_table,
    sample_entries,
)
from monge.study._listing.files import describing_others, list_folder, main_family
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

_SHORT = 0.8


def _with_view(fields: dict[str, Any]) -> dict[str, Any]:
    """The first models knew only LOT."""
    view = LotView(fields.pop("embedding").set_params(n_jobs=1))
    if fields["preparation"].aligner is not None:
        fields["preparation"].aligner.set_params(n_jobs=1)
    return fields | {"view": view}


@saved("analysis.AnalysisModel", upgrades=[_with_view, added(departure_limits={}, sample=None)])
@dataclass(frozen=True, kw_only=True)
class AnalysisModel:
    """What `monge analyze` learned; open its file with `monge.io.load_model`.

    Attributes
    ----------
    target : str
        The column that is predicted, or "cluster" if there were no labels.
    classes : list of str, or None for a continuous target

    Examples
    --------
    >>> import monge
    >>> rng = np.random.default_rng(0)
    >>> clouds = [rng.normal(mean, 1, (50, 2)) for mean in [0, 3] * 4]
    >>> model = monge.analyze(clouds, labels=["low", "high"] * 4, permutations=0).model
    >>> model.predict([rng.normal(3, 1, (50, 2))])["prediction"].tolist()
    ['high']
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
    _departure_limits: dict[str, float]
    _sample: str | None
    _landmarks: Integers | None = None  # the rows of `_vectors` that the learner uses, if not all
    _representation: str | None = None
    _correction: BatchCorrection | None = None

    def predict(
        self,
        files: Sequence[Any],
        *,
        sample: str | None = None,
        skip_bad: bool = False,
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        batch: str | None = None,
        controls: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Prepare files, or the clouds in folders, as the training files were, and label them.

        Parameters
        ----------
        files : list of paths, arrays or Clouds, or one of them
            With `sample`, each is a table, a DataFrame or an AnnData.
        sample : str, optional
            The column that divides a table's rows into clouds. Without it, a table is refused if
            it has several values in the column that divided the training table.
        skip_bad : bool
            Warn of a file that cannot be used, and go on without it.
        encoding, decimal, sheet : str, optional
            How tables were saved, if not as the training files were.
        batch : str, optional
            A model made with `correct_batch` corrects the clouds as this batch.
        controls : list of str
            The clouds on which a new batch is measured. By default, all that are given.

        Returns
        -------
        DataFrame
            A row for each file: `file`, `prediction`, for classes the `margin` over the second
            best, the `nearest` training cloud and its `distance`, and whether the file is
            `unusual`, that is, far from all the training clouds. Each class has a column such as
            `probability_treated`, which takes all classes to be equally common.
        """
        reader = self._reader.for_text(encoding, decimal, sheet)
        return self._predict(files, reader, sample, skip_bad, batch, controls)[0]

    def carry_landmarks(self, files: Sequence[Any], *, sample: str | None = None) -> pd.DataFrame:
        """Place on new scans the landmarks that the analysis was given.

        Parameters
        ----------
        files, sample
            As in `predict`.

        Returns
        -------
        DataFrame
            The columns `file`, `landmark`, `x`, `y` and `z`, in each scan's own coordinates.
        """
        if not self._landmark_labels:
            raise ValueError("the model has no landmarks; give `landmarks` to the analysis")
        table, records = self._predict(files, self._reader, sample, False)
        names = list(table.get("sample", table["file"]))
        return point_table(names, self._landmark_labels, records["landmarks"])

    @property
    def _landmark_labels(self) -> tuple[str, ...]:
        return self._view.labels if isinstance(self._view, WarpView) else ()

    def _predict(
        self,
        files: Any,
        reader: Reader,
        sample: str | None,
        skip_bad: bool,
        batch: str | None = None,
        controls: Sequence[str] = (),
    ) -> tuple[pd.DataFrame, Record]:
        """Also the view's stacked records, with a row for each row of the table."""
        if self._correction is None and (batch is not None or controls):
            raise ValueError("`batch` and `controls` are for a model made with `correct_batch`")
        batches = None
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
            specimens = self._prepare([(entries[p], one.cloud) for p, one in read.items()], reader)
            if self._correction is not None:
                named = [controls] if isinstance(controls, str) else controls
                level = None if batch is None else str(batch)
                specimens, batches = corrected(specimens, self._correction, level, named)
            records = self._describe(specimens)
        table = self._tabulate(records)
        table.insert(0, "file", [str(path) for path in read])
        if sample is not None:
            table.insert(1, "sample", [entries[path].name for path in read])
        return table if batches is None else table.assign(batch=batches), records

    def _entries(
        self, given: Any, sample: str | None, reader: Reader, scratch: Path
    ) -> tuple[dict[Path, Entry], list[Path]]:
        """By path; and the files of folders that are no clouds."""
        given = in_pandas(given)
        is_one = is_path(given) or is_table(given) or is_one_cloud(given)
        items = [given] if is_one else list(map(in_pandas, given))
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
                split = sample_entries(
                    table,
                    selection,
                    reading,
                    own,
                    expression=reader.expression,
                    number=None if len(items) == 1 else number + 1,
                )
                entries += split.entries
        elif reader.expression is not None:
            raise ValueError("the model takes an AnnData of counts, with `sample`")
        elif all(map(is_path, items)):
            paths, others = _expand(list(map(Path, items)))
            refuse_pooled(paths, self._sample, reader)
            entries = [Entry(str(path), path) for path in paths]
        elif is_table(given):
            raise ValueError("give `sample`, the column that says which cloud each row belongs to")
        else:
            refuse_pooled(items, self._sample, reader)
            entries = cloud_entries(items, "files")
        return {entry.path: entry for entry in entries}, others

    def _prepare(self, clouds: list[tuple[Entry, Cloud]], reader: Reader) -> list[Prepared]:
        count = min(self._preparation.count or 0, reader.points or 0)
        if few := [entry.name for entry, cloud in clouds if len(cloud) < _SHORT * count]:
            warnings.warn(
                f"The model compares clouds at {count:,} points, and {listed(few, 5)} hold fewer.",
                stacklevel=2,
            )
        return map_parallel(
            lambda item: Prepared.of(item[0], reader, item[1], self._preparation),
            clouds,
            n_jobs=thread_count(None),
            description="Preparing",
        )

    def _describe(self, specimens: list[Prepared]) -> Record:
        n_jobs = min(cores := thread_count(None), self._view.most_at_once or cores)
        found = map_parallel(self._view.describe, specimens, n_jobs=n_jobs, description="Embedding")
        return {key: np.array([record[key] for record in found]) for key in found[0]}

    def _tabulate(self, records: Record) -> pd.DataFrame:
        vectors, remarks = self._view.vectors(records), self._view.remarks(records)
        table = decisions(outputs := self._outputs(vectors), self.classes)
        nearest = nearest_rows(vectors, self._vectors)
        table["nearest"] = [self._names[row] for row in nearest]
        table["distance"] = np.linalg.norm(vectors - self._vectors[nearest], axis=1)
        is_far = table["distance"] > self._unusual_distance
        departures = self._view.departures(records)
        for name, limit in self._departure_limits.items():
            is_far |= departures[name] > limit
        table["unusual"] = is_far | remarks.pop("unusual", False)
        chances = probability_columns(self._learner.probabilities(outputs), self.classes)
        return table.assign(**remarks).join(chances)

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


def probability_columns(probabilities: Floats | None, classes: list[str] | None) -> pd.DataFrame:
    names = [] if probabilities is None else [f"probability_{name}" for name in classes or ()]
    return pd.DataFrame(probabilities, columns=names)


def _expand(given: list[Path]) -> tuple[list[Path], list[Path]]:
    """The files, with each folder replaced by its clouds; and the folders' files of other kinds."""
    paths, others = [], []
    for path in given:
        found = list_folder(path) if path.is_dir() else []
        clouds = main_family(found, None) if found else [path]
        paths += clouds
        others += sorted(set(found) - set(clouds))
    return paths, others

"""One template, bent onto each surface or outline."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from monge._base.checks import Floats
from monge._base.saving import saved
from monge.analysis.views._view import Record, Training, View
from monge.clouds import Pose, TemplateWarp, Warp
from monge.clouds._warp.estimator import HABIT_OUTLINES, TEMPLATE_CLOUDS
from monge.clouds._warp.landmarks import Marks, carried
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template
from monge.clouds._warp.vectors import in_space
from monge.io._errors import fault, listed
from monge.io.landmarks._configuration import Configuration
from monge.study._entries import Entry
from monge.study._landmarks import Landmarks, join_landmarks, on_specimen
from monge.study._preparation import Prepared
from monge.study._reader import Reader, Whole
from monge.study._study import Study
from monge.transport import Cloud


@dataclass(frozen=True, kw_only=True)
class WarpSettings:
    """`landmarks` are files or folders."""

    landmarks: tuple[str | Path, ...] = ()
    write_meshes: bool = False

    def __post_init__(self) -> None:
        for path in self.landmarks:
            if not isinstance(path, str | Path):
                raise TypeError(f"`landmarks` must name files, not {type(path).__name__}")
            if not Path(path).exists():
                raise ValueError(f"`landmarks` names {path}, which is missing")


@saved("analysis.MarkedSpecimen")
@dataclass(frozen=True)
class MarkedSpecimen:
    """`given` are its landmarks in its file's coordinates, and `digest` tells that file again."""

    digest: str
    given: Floats
    marks: Marks


@saved("analysis.WarpView")
@dataclass(frozen=True)
class WarpView(View):
    """A vector holds the warp's coefficients: as far apart as its points are, and far fewer."""

    title = "Warp"
    compared_by = "bending one template onto each (the warp)"
    settings_type = WarpSettings
    most_at_once = 8

    warp: TemplateWarp
    labels: tuple[str, ...] = ()
    marked: tuple[MarkedSpecimen, ...] = ()

    @classmethod
    def leads(cls, study: Study) -> bool:
        """Whether the study is of meshes or outlines, whose position does not count."""
        are_meshes = 2 * sum(one.has_faces for one in study.specimens) > len(study.specimens)
        are_shapes = {"outline": True, "scan": are_meshes and study.dim == 3}
        preparing = study.preparing
        is_plain = bool(preparing.center) and not preparing.cofactor
        return is_plain and are_shapes.get(str(study.reading.preset), False)

    @classmethod
    def suits(cls, study: Study, settings: WarpSettings) -> bool:
        """It is the dearest view, so beside another headline it runs only if it is needed."""
        return bool(settings.landmarks) or settings.write_meshes

    @classmethod
    def fixed_by(cls, study: Study, settings: WarpSettings) -> object:
        if study.dim not in (2, 3) or (study.dim == 2 and study.reading.sampling != "outline"):
            raise ValueError(
                "the warp, `landmarks` and `write_meshes` are for scans in three dimensions, or for"
                f" closed curves with `preset='outline'`; these clouds have {study.dim} dimensions"
            )
        found = _landmarks(study, settings)
        if found.strays:
            strays = listed(found.strays, 5)
            warnings.warn(f"Landmarks of {strays} belong to no specimen here.", stacklevel=2)
        given = {study.digests[row]: one.readings for row, one in found.given.items()}
        return found.labels, {digest: np.array(one).tolist() for digest, one in given.items()}

    @classmethod
    def fit(cls, training: Training, settings: WarpSettings) -> Self:
        study, workers = training.study, training.workers
        found = _landmarks(study, settings)
        rng = np.random.default_rng(training.seed)
        some = rng.permutation(len(training.specimens))
        some = some[: HABIT_OUTLINES if study.dim == 2 else TEMPLATE_CLOUDS]
        warp = TemplateWarp(
            align=bool(study.preparing.align),
            mirrors=bool(study.preparing.mirrors),
            scale=bool(study.preparing.scale),
            n_jobs=workers.n_jobs,
            random_state=training.seed,
        )
        scans = workers.map(_named, [training.specimens[row] for row in some], "Reading scans")
        warp.fit(list(scans)).set_params(n_jobs=1)
        mark = partial(_mark, warp=warp, reader=study.reader, channels=study.channels)
        sources = [(study.entries[row], one) for row, one in found.given.items()]
        marked = workers.map(mark, sources, "Reading landmarks") if sources else ()
        return cls(warp, found.labels, tuple(marked))

    @property
    def template(self) -> Template:
        return self.warp._warpable

    def describe(self, specimen: Prepared) -> Record:
        surface = _surface(self.warp, specimen.entry, specimen.read_whole().cloud)
        warp = self.warp._warp(surface)
        pose, second = warp.pose, warp.pose.runner_up_rotation
        record = {
            "vector": self.vector(_corrected(warp, specimen)),
            "rotations": np.array([pose.rotation, pose.rotation if second is None else second]),
            "translation": pose.translation,
            "costs": np.array([pose.cost, pose.runner_up_cost]),
            "size": np.array(warp.size),
            "misfit": np.array(warp.misfit),
            "missing": warp.missing,
        }
        return record | (self._carry(specimen.entry, surface, warp) if self.marked else {})

    def vector(self, warp: Warp) -> Floats:
        shape = self.template.coefficients_for(in_space(warp.points))[:, : self.template.dim]
        return shape.ravel() * (1 if self.warp.scale else warp.size)

    def points(self, vectors: Floats, count: int | None = None) -> Floats:
        """The first `count` of the template's points under each of the vectors."""
        return self.template.basis[:count] @ vectors.reshape(len(vectors), -1, self.template.dim)

    def remarks(self, records: Record) -> Record:
        missing = records["missing"].mean(axis=1)
        return {"missing": missing, "unusual": missing > 0} if self.template.dim == 3 else {}

    def _carry(self, entry: Entry, surface: Surface, warp: Warp) -> Record:
        """Landmarks that were given stand, and the estimate from the others shows the error."""
        digest = entry.digest()
        others = [one.marks for one in self.marked if one.digest != digest]
        unknown = np.full_like(self.marked[0].given, np.nan)
        given = next((one.given for one in self.marked if one.digest == digest), unknown)
        estimate = carried(self.template, others, surface, warp) if others else unknown
        return {
            "landmarks": np.where(np.isnan(given), estimate, given),
            "landmark_errors": np.linalg.norm(estimate - given, axis=1),
        }


def pose_of(records: Record, row: int) -> Pose:
    """As `Warp.pose` was."""
    (chosen, second), costs = records["rotations"][row], records["costs"][row].tolist()
    second = second if np.isfinite(costs[1]) else None
    return Pose(chosen, records["translation"][row], costs[0], costs[1], second)


def _landmarks(study: Study, settings: WarpSettings) -> Landmarks:
    paths = list(map(Path, settings.landmarks))
    return join_landmarks(paths, study.names, study.dim, study.reading.encoding)


def _corrected(warp: Warp, specimen: Prepared) -> Warp:
    """The batch's map moves the fitted points, so poses and landmarks stay true to the file."""
    if specimen.batch_map is None:
        return warp
    rotation, translation, divisor = specimen.preparation.motion(specimen.placement)
    moved = specimen.correct((warp.points_on_specimen @ rotation.T + translation) / divisor)
    return replace(warp, points=warp._from_specimen((divisor * moved - translation) @ rotation))


def _named(specimen: Prepared) -> Cloud:
    cloud = specimen.read_whole().cloud
    cloud.name = specimen.entry.name
    return cloud


def _surface(warp: TemplateWarp, entry: Entry, cloud: Cloud) -> Surface:
    try:
        return Surface.of(cloud, warp.seed_)
    except ValueError as error:
        raise fault(entry.path, str(error)) from None


def _mark(
    source: tuple[Entry, Configuration],
    warp: TemplateWarp,
    reader: Reader,
    channels: tuple[str, ...] | None,
) -> MarkedSpecimen:
    entry, configuration = source
    surface = _surface(warp, entry, Whole.of(entry.source(reader), reader, channels).cloud)
    sampled = Cloud((surface.center + surface.radius * surface.points)[:, : warp.dim_])
    given = on_specimen(configuration, sampled, entry.name)
    marks = Marks.of(warp._warpable, surface, warp._warp(surface), given)
    return MarkedSpecimen(entry.digest(), given, marks)

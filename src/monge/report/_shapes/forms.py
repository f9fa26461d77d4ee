"""The shapes of an analysis, ready to be drawn on the page or in a figure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from monge._base.checks import Floats, Integers
from monge.analysis._run import Results
from monge.clouds._warp.vectors import in_space
from monge.report._shapes.warp_surfaces import Mould

_MOST_SETS = 60


@dataclass(frozen=True)
class Forms:
    """Points in three coordinates, around the origin.

    `means` are those of the partition's `sets`. `axes` point right, up and towards the eye, and
    `units` ends the title of a scale of lengths.
    """

    mean: Floats
    sets: list[int]
    means: Floats
    modes: Floats
    faces: Integers | None
    axes: Floats
    units: str


def drawn_as(results: Results) -> str:
    """How a cloud is drawn: in "space", in a "plane", as an "image" or by its "channels"."""
    study = results.study
    if study.specimens[0].kind == "image":
        return "image"
    if study.channels and study.reading.preset != "scan":
        return "channels"
    return {2: "plane", 3: "space"}.get(study.specimens[0].cloud.dim, "channels")


def largest_sets(
    results: Results, needed: tuple[int, ...] = (), most: int = _MOST_SETS
) -> list[int]:
    largest = np.argsort(-results.partition.sizes, kind="stable")[:most]
    return sorted({*largest.tolist(), *needed})


def lot_forms(results: Results, *, as_surface: bool) -> Forms:
    """The reference's points, or if there is one and it is wanted, the mesh that follows them."""
    shapes, surface = results.shapes, results.shapes.surface
    mean, means, modes, faces = shapes.mean, shapes.barycenters, shapes.modes, None
    if surface is not None and as_surface:
        mean, means = surface.warped_to(mean), surface.warped_to(means)
        modes, faces = surface.displacement(modes), surface.faces
    axes: Floats = np.eye(3)
    if results.study.dim == 3:
        axes = _viewing_axes(shapes.mean, np.zeros(3) if surface is None else surface.facing)
        if surface is None:  # dots show their depth only from an angle
            axes = Rotation.from_euler("yx", [35, 25], degrees=True).as_matrix() @ axes
    return Forms(
        centered(results, mean),
        list(range(len(means))),
        np.array([centered(results, one) for one in means]),
        np.array([in_space(mode) for mode in modes]),
        faces,
        axes,
        "in radii of the cloud" if results.study.preparing.scale else "in the files' units",
    )


def centered(results: Results, points: Floats) -> Floats:
    """Around the middle of LOT's mean cloud."""
    mean = results.shapes.mean
    return in_space(points - (mean.min(axis=0) + mean.max(axis=0)) / 2)


def pixel_width(results: Results) -> float:
    """Of an image, in the units of the prepared clouds."""
    size = float(np.median([one.size for one in results.placements]))
    return 1 / size if results.study.preparing.scale else 1


def warp_forms(results: Results, mould: Mould, sets: list[int]) -> Forms:
    found, template = results.findings["warp"], mould.view.template
    surface = template.surface
    axes: Floats = np.eye(3)
    if template.dim == 3:
        axes = _viewing_axes(surface.points, surface.oriented * surface.normals.mean(axis=0))
    vectors = [found.mean, *found.set_means[sets], *found.modes]
    shapes = np.array(list(map(in_space, mould.shapes(vectors))))
    return Forms(
        shapes[0],
        sets,
        shapes[1 : 1 + len(sets)],
        shapes[1 + len(sets) :],
        mould.faces,
        axes,
        "in the files' units",
    )


def _viewing_axes(points: Floats, mean_normal: Floats) -> Floats:
    """An open surface shows its front, and all else its broad side."""
    offsets = points - points.mean(axis=0)
    thinnest, _, longest = np.linalg.eigh(offsets.T @ offsets)[1].T
    toward = thinnest if np.linalg.norm(mean_normal) < 0.2 else mean_normal
    is_end_on = abs(toward @ longest) >= 0.9 * np.linalg.norm(toward)
    up = np.cross(toward, thinnest if is_end_on else longest)
    axes = np.array([np.cross(up, toward), up, toward])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)

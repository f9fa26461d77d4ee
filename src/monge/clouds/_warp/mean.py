"""Make the template: the most typical specimen, bent to the mean shape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from monge._base.checks import Floats
from monge.clouds._outline import even_outline
from monge.clouds._parallel import map_parallel
from monge.clouds._rotations import best_rotations
from monge.clouds._sketch import Sketch
from monge.clouds._template import make_template
from monge.clouds._warp.matching import match
from monge.clouds._warp.mesh import coarsened, wound_outwards
from monge.clouds._warp.posing import Posing
from monge.clouds._warp.result import procrustes_fit
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template, sketch_of
from monge.clouds._warp.vectors import dots, in_space
from monge.transport import Cloud, barycenter, wasserstein

_POINTS_AN_AREA, _POINTS = 100, (1_000, 3_200)
_OUTLINE_POINTS = 256
_MOST_VERTICES = 30_000
_SKETCHED_POINTS = 600
# Warps are stiff, so their mean keeps some of the template's shape: go past it, then take it anew.
_STEPS = (1.5, 1.0)
# Shapes have a hand after all if one of the two takes this many times the bending of the other.
_HANDED_STRAIN, _HANDS_TRIED = 2.0, 3


def mean_template(
    clouds: Sequence[Cloud],
    surfaces: Sequence[Surface],
    posing: Posing,
    *,
    n_points: int | None,
    may_mirror: bool,
    n_jobs: int | None,
) -> tuple[Template, Posing]:
    """Also the posing, in which a closer look may have turned mirrors on if `may_mirror`."""
    dim = clouds[0].dim
    spread = partial(Surface.spread, count=_SKETCHED_POINTS)
    spreads = map_parallel(spread, surfaces, n_jobs=n_jobs, description="Sketching")
    typical = _most_typical(spreads, dim, posing, n_jobs)
    template = template_from(clouds[typical], surfaces[typical], n_points)
    others = [row for row in range(len(clouds)) if row != typical]
    if may_mirror and dim == 3 and not posing.mirrors and others:
        tried = [surfaces[row] for row in others[:_HANDS_TRIED]]
        posing = replace(posing, mirrors=_have_hands(template, tried, posing))

    for step in _STEPS:
        fit = partial(_shape_of, template=template, posing=posing)
        shapes = map_parallel(fit, surfaces, n_jobs=n_jobs, description="Making a mean template")
        template = _moved_towards(template, np.mean(shapes, axis=0), step)
    return template, posing


def _shape_of(surface: Surface, template: Template, posing: Posing) -> Floats:
    found = match(template, surface, posing=posing)
    return procrustes_fit(template, found, turn=posing.searches)[0]


def _moved_towards(template: Template, mean: Floats, step: float) -> Template:
    points = template.surface.points
    goal = in_space((points + step * (mean - points))[:, : template.dim])
    return template.moved(template.coefficients_for(goal / np.sqrt(dots(goal, goal).mean())))


def template_from(cloud: Cloud, surface: Surface, n_points: int | None) -> Template:
    faces = None
    if cloud.dim == 2:
        n_points = n_points or _OUTLINE_POINTS
        vertices = even_outline(cloud, n_points).points
    elif cloud.faces is not None and len(cloud.faces):
        vertices, faces = coarsened(cloud.points.astype(np.float64), cloud.faces, _MOST_VERTICES)
    else:
        vertices = surface.center + surface.radius * surface.points
    vertices = (vertices - surface.center[: cloud.dim]) / surface.radius
    shape = Cloud(vertices, faces=None if faces is None else wound_outwards(vertices, faces))
    n_points = n_points or int(np.clip(_POINTS_AN_AREA * surface.area, *_POINTS))
    return Template.of(surface.spread(n_points), shape)


def _most_typical(spreads: list[Surface], dim: int, posing: Posing, n_jobs: int | None) -> int:
    """The specimen nearest to the barycentre, preferring those that know their outside."""
    if len(spreads) == 1:
        return 0
    sketches = [sketch_of(spread, dim) for spread in spreads]
    if posing.searches:
        center = Sketch.around(make_template(sketches, mirrors=posing.mirrors, n_jobs=n_jobs))
        pose = partial(best_rotations, template=center, mirrors=posing.mirrors)
        found = map_parallel(pose, sketches, n_jobs=n_jobs, description="Choosing a template")
        costs = [candidates.costs[0] for candidates in found]
    else:
        shapes = [sketch.shape for sketch in sketches]
        mean = barycenter(shapes, n_points=len(shapes[0]), init=shapes[0], max_iter=2, threads=1)
        costs = [wasserstein(shape, mean, threads=1) for shape in shapes]
    return int(np.lexsort((costs, [not spread.oriented for spread in spreads]))[0])


def _have_hands(template: Template, surfaces: list[Surface], posing: Posing) -> bool:
    """A left and a right limb bone can differ by less than a sketch shows, but a warp sees it."""
    mirror = np.diag([-1.0, 1, 1])
    strains = [
        [match(template, hand, posing=posing, fine=False).bend.strain for hand in hands]
        for hands in ((one, one.posed(mirror, one)) for one in surfaces)
    ]
    easier, harder = np.sort(strains).T
    return bool(np.median(harder - _HANDED_STRAIN * easier) > 0)

"""The mean shape of clouds that come in unrelated poses."""

from __future__ import annotations

from functools import partial
from itertools import combinations

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial.distance import squareform

from monge._base.checks import Floats
from monge.clouds._geometry import standardized, with_points
from monge.clouds._parallel import map_parallel
from monge.clouds._rotations import Candidates, best_rotations, promising_rotations
from monge.clouds._sketch import Sketch
from monge.transport import Cloud, barycenter

_UPDATES = 2


def make_template(sketches: list[Sketch], *, mirrors: bool, n_jobs: int | None) -> Cloud:
    """Pose the sketches by one another and average them; then pose them by that, and average."""
    root, rotations = _pose_along_tree(sketches, mirrors, n_jobs)
    draft = _average(sketches, rotations, sketches[root].shape, n_jobs)
    match = partial(best_rotations, template=Sketch.around(draft), mirrors=mirrors)
    found = map_parallel(match, sketches, n_jobs=n_jobs, description="Refining the template")
    return _average(sketches, [candidates.rotations[0] for candidates in found], draft, n_jobs)


def _pose_along_tree(
    sketches: list[Sketch], mirrors: bool, n_jobs: int | None
) -> tuple[int, list[Floats]]:
    """The most central sketch, and the rotations that bring each sketch to its pose.

    Unlike shapes often match best the wrong way round, and a template averaged from such matches
    faces both ways. So poses pass only between near neighbours, along a minimum spanning tree.
    """
    found = map_parallel(
        partial(_match_roughly, mirrors=mirrors),
        list(combinations(sketches, 2)),
        n_jobs=n_jobs,
        description="Making a template",
    )
    onto = {}
    pairs = combinations(range(len(sketches)), 2)
    for (source, target), candidates in zip(pairs, found, strict=True):
        onto[source, target] = candidates.rotations[0]
        onto[target, source] = candidates.rotations[0].T
    # SciPy reads a zero as no edge; adding a constant leaves the tree as it is.
    lengths = squareform([1 + candidates.costs[0] for candidates in found])
    root = int(lengths.sum(axis=1).argmin())
    order, parents = breadth_first_order(minimum_spanning_tree(lengths), root, directed=False)
    rotations: list[Floats] = [np.eye(sketches[root].shape.dim)] * len(sketches)
    for child in order[1:]:
        rotations[child] = rotations[parents[child]] @ onto[child, parents[child]]
    return root, rotations


def _match_roughly(pair: tuple[Sketch, Sketch], mirrors: bool) -> Candidates:
    return promising_rotations(*pair, mirrors=mirrors)


def _average(
    sketches: list[Sketch], rotations: list[Floats], start: Cloud, n_jobs: int | None
) -> Cloud:
    posed = [
        with_points(sketch.shape, sketch.shape.points @ rotation.T)
        for sketch, rotation in zip(sketches, rotations, strict=True)
    ]
    threads = effective_n_jobs(n_jobs)
    return standardized(
        barycenter(posed, n_points=len(start), init=start, max_iter=_UPDATES, threads=threads)
    )

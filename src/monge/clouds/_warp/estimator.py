"""Dense correspondence as an estimator."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from monge._base.checks import Floats, as_count, as_finite, as_flag, as_floats, draw_seed
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer, at_most, describe
from monge.clouds._parallel import map_parallel
from monge.clouds._symmetry import are_own_mirror_images
from monge.clouds._warp.habits import shared_habit
from monge.clouds._warp.landmarks import Marks, carried
from monge.clouds._warp.matching import match
from monge.clouds._warp.mean import mean_template, template_from
from monge.clouds._warp.posing import Posing
from monge.clouds._warp.result import Warp, superimposed
from monge.clouds._warp.surface import Surface
from monge.clouds._warp.template import Template
from monge.clouds._warp.vectors import in_space
from monge.transport._cloud import Cloud, as_cloud

TEMPLATE_CLOUDS, HABIT_OUTLINES = 16, 100
_FEWEST_POINTS, _MOST_POINTS = 32, 10_000

Labelled = tuple[str, Cloud]


@saved("clouds.TemplateWarp", "template_ symmetric_ seed_ _warpable _posing")
class TemplateWarp(CloudTransformer):
    """Bend one template onto each surface or outline, so that its points correspond in all.

    Transport finds each specimen's pose and a coarse match. A smooth deformation then lays the
    template on the surface, from broad bends to fine ones. Parts that a broken specimen lacks are
    found and left out of the fit. No labels and no landmarks are used.

    A cloud in three dimensions is a mesh, open or closed, or a scan without faces. A cloud in two
    is a closed outline: its points in order, or the pixels of a silhouette. Outlines that were
    evidently all recorded the same way up, or all traced from the same place, are posed by that.

    Parameters
    ----------
    n_points : int, optional
        Points of the template, from 32 to 10,000. By default 1,000 to 3,200, more for a surface
        with more folds, and 256 for an outline.
    template : Cloud, optional
        The shape to bend. By default the most typical specimen, bent to the mean shape.
    align : bool
        Search for each pose. Otherwise the specimens keep their stored rotations.
    mirrors : bool
        Also try mirror images, so that left and right match. Symmetric shapes are never mirrored.
    scale : bool
        Leave size out of the vectors.
    n_jobs : int, optional
        Specimens fitted at once, as in joblib.
    random_state : int, RandomState or Generator, optional
        Picks the specimens that make the template, and the points at which surfaces are sampled.

    Attributes
    ----------
    template_ : Cloud
        The whole template, centred and of unit size, with its faces if it has any.
    symmetric_ : bool
        Whether the specimens are their own mirror images.
    seed_ : int
        Starts the sampling afresh for every specimen.

    Examples
    --------
    The tip of the first of three ellipses is found on the others.

    >>> angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    >>> ellipses = [np.c_[width * np.cos(angles), np.sin(angles)] for width in (2, 2.5, 3)]
    >>> warp = TemplateWarp(align=False, random_state=0).fit(ellipses)
    >>> warp.transform(ellipses).shape
    (3, 512)
    >>> found = warp.carry_landmarks(ellipses, sources=ellipses[:1], landmarks=[[[2, 0]]])
    >>> found[:, 0, 0].round(1)
    array([2. , 2.5, 3. ])
    """

    _fitted_attribute = "template_"

    def __init__(
        self,
        n_points: int | None = None,
        *,
        template: Cloud | ArrayLike | None = None,
        align: bool = True,
        mirrors: bool = True,
        scale: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_points = n_points
        self.template = template
        self.align = align
        self.mirrors = mirrors
        self.scale = scale
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Make the template, from up to 16 of the specimens."""
        align, mirrors = as_flag(self.align, "align"), as_flag(self.mirrors, "mirrors")
        as_flag(self.scale, "scale")
        if self.n_points is not None:
            as_count(self.n_points, "n_points", at_least=_FEWEST_POINTS)
            if self.n_points > _MOST_POINTS:
                raise ValueError(f"n_points must be at most {_MOST_POINTS:,}, not {self.n_points}")
        clouds = self._fit_clouds(X)
        if self.dim_ not in (2, 3):
            raise ValueError(f"X must have 2 or 3 coordinates to be warped, not {self.dim_}")
        self.seed_ = draw_seed(self.random_state)
        rng, habit = np.random.default_rng(self.seed_), None
        chosen = at_most(TEMPLATE_CLOUDS, _labelled(clouds), rng)
        if self.template is not None:
            chosen = [("template", as_cloud(self.template, "template"))]
            self._check_coordinates(chosen[0][1], "template")
        elif align and self.dim_ == 2:
            outlines = at_most(HABIT_OUTLINES, _labelled(clouds), rng)
            habit = shared_habit(list(map(self._surface, outlines)))
        clouds = [cloud for _, cloud in chosen]
        surfaces = map_parallel(self._surface, chosen, n_jobs=self.n_jobs, description="Sampling")
        symmetric = are_own_mirror_images((s.even_cloud(self.dim_) for s in surfaces), self.n_jobs)
        posing = Posing(align, align and mirrors and not symmetric, habit)
        if self.template is not None:
            template = template_from(clouds[0], surfaces[0], self.n_points)
        else:
            template, posing = mean_template(
                clouds,
                surfaces,
                posing,
                n_points=self.n_points,
                may_mirror=align and mirrors,
                n_jobs=self.n_jobs,
            )
        self.symmetric_ = symmetric and not posing.mirrors
        self._posing: Posing = posing
        self._warpable: Template = template
        self.template_ = template.shape
        return self

    def warps(self, X: CloudList) -> list[Warp]:
        """Bend the template onto each specimen.

        Returns
        -------
        list of Warp
            The corresponding points, the pose and size, and what is missing.
        """
        clouds = _labelled(self._matching_clouds(X))
        return map_parallel(self._warp_cloud, clouds, n_jobs=self.n_jobs, description="Warping")

    def transform(self, X: CloudList) -> Floats:
        """Describe each specimen by its corresponding points.

        Returns
        -------
        array of shape (len(X), m * d)
            The m points over √m, so that the distance between two rows is the root mean square
            distance between corresponding points: the Procrustes distance.
        """
        shapes = [one.points * (1 if self.scale else one.size) for one in self.warps(X)]
        return np.reshape(shapes, (len(shapes), -1)) / np.sqrt(len(self._warpable))

    def inverse_transform(self, X: ArrayLike) -> list[Cloud]:
        """The whole template bent to each row of vectors, such as a class mean or a mode.

        Parameters
        ----------
        X : array of shape (n, m * d)

        Returns
        -------
        list of Cloud
            Meshes with the template's faces, or outlines.
        """
        check_is_fitted(self)
        template, vectors = self._warpable, as_finite(X, "X")
        if vectors.ndim != 2 or vectors.shape[1] != len(template) * self.dim_:
            raise ValueError(
                f"X must have shape (n, {len(template) * self.dim_}), not {vectors.shape}"
            )
        shapes = vectors.reshape(len(vectors), -1, self.dim_) * np.sqrt(len(template))
        return [template.shape_under(template.coefficients_for(in_space(one))) for one in shapes]

    def carry_landmarks(self, X: CloudList, *, sources: CloudList, landmarks: ArrayLike) -> Floats:
        """Find on each specimen of X the landmarks that were placed on some others.

        Parameters
        ----------
        X : list of clouds
        sources : list of clouds
            The specimens that have landmarks. Each of X takes the mean of the estimates from the
            eight that are most like it.
        landmarks : array of shape (len(sources), k, d)
            In each source's own coordinates, with NaN for one that was not placed.

        Returns
        -------
        array of shape (len(X), k, d)
            In each specimen's own coordinates.
        """
        clouds, marked = self._matching_clouds(X), self._matching_clouds(sources)
        given = as_floats(landmarks, "landmarks").astype(np.float64)
        if given.ndim != 3 or given.shape[::2] != (len(marked), self.dim_) or not given.size:
            raise ValueError(
                f"landmarks must have shape ({len(marked)}, k, {self.dim_}), not {given.shape}"
            )
        if not (placed := np.isfinite(given).all(axis=2).any(axis=0)).all():
            raise ValueError(f"landmarks[:, {placed.argmin()}] is placed on none of the sources")
        run = partial(map_parallel, n_jobs=self.n_jobs, description="Carrying landmarks")
        named = [(f"sources[{index}]", cloud) for index, cloud in enumerate(marked)]
        marks = run(self._mark, list(zip(named, given, strict=True)))
        return np.array(run(partial(self._carry, marks), _labelled(clouds)))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[Any]:
        """A name for each coordinate of each of the template's points."""
        axes = self._coordinate_names(input_features)
        names = [f"point{row}_{axis}" for row in range(len(self._warpable)) for axis in axes]
        return np.array(names, dtype=object)

    def _surface(self, labelled: Labelled) -> Surface:
        label, cloud = labelled
        try:
            return Surface.of(cloud, self.seed_)
        except ValueError as error:
            raise ValueError(f"{label}: {error}") from None

    def _warp(self, surface: Surface) -> Warp:
        found = match(self._warpable, surface, posing=self._posing)
        return superimposed(self._warpable, found, turn=self._posing.searches)

    def _warp_cloud(self, labelled: Labelled) -> Warp:
        return self._warp(self._surface(labelled))

    def _mark(self, source: tuple[Labelled, Floats]) -> Marks:
        surface = self._surface(source[0])
        return Marks.of(self._warpable, surface, self._warp(surface), source[1])

    def _carry(self, marks: list[Marks], labelled: Labelled) -> Floats:
        surface = self._surface(labelled)
        return carried(self._warpable, marks, surface, self._warp(surface))


def _labelled(clouds: list[Cloud]) -> list[Labelled]:
    return [(describe(cloud, index), cloud) for index, cloud in enumerate(clouds)]

"""Kernel ridge learners that choose among themselves by leaving out their own training clouds.

Each learner needs only squared distances between clouds, and its predictions are linear in the
targets. So holding clouds out has a closed form (Allen's PRESS statistic), and hundreds of shuffled
targets cost one matrix product. Classes are learned as indicator columns.

A design's covariates and batches are fitted beside the kernel, all but free of penalty. What a
learner adds to their prediction is its gain, and only that is put down to the clouds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monge._base.checks import Floats, Integers
from monge._base.saving import saved
from monge.analysis._geometry import distance_unit, sample_rows
from monge.analysis.scoring._balance import Balance, probabilities
from monge.study._design import Design

# Choosing takes cubic time for every learner, and gains little from more clouds than this.
_MOST_CLOUDS_FOR_CHOICE = 800
_WIDTHS = (None, 2.0, 0.5)
_RIDGES = (10.0, 1.0, 0.1, 0.01, 0.001)
# For a measurement, whose best prediction from useless clouds is its mean.
_FLATTENING_RIDGE = 1000.0
# Finite, so that a batch which is held out whole leaves the equations solvable.
NUISANCE_VARIANCE = 1e5


@saved("analysis.Learner")
@dataclass(frozen=True)
class Learner:
    """Ridge regression with a free intercept; linear if `width` is None, else Gaussian.

    `width` is a multiple of the training clouds' median squared distance.
    """

    width: float | None
    ridge: float

    def kernel(self, squared_distances: Floats, unit: float) -> Floats:
        if self.width is None:
            # With a free intercept this gives the same fit as the dot product.
            return squared_distances / (-2 * unit)
        return np.exp(squared_distances / (-self.width * unit))

    def __str__(self) -> str:
        kind = "linear" if self.width is None else f"Gaussian kernel of width {self.width:g}"
        return f"{kind}, ridge {self.ridge:g}"


@saved("analysis.FittedLearner")
@dataclass(frozen=True)
class FittedLearner:
    """A learner fitted to one labelling. For classes, the largest output wins.

    `slopes` go with the design's fixed effects. Outputs over `norm` are distances from the
    boundary between classes, in the kernel's space.
    """

    learner: Learner
    unit: float
    coefficients: Floats
    intercept: Floats
    sharpness: float | None = None
    slopes: Floats | None = None
    norm: float = 1.0

    @classmethod
    def fit(cls, squared_distances: Floats, design: Design) -> FittedLearner:
        unit, fixed = distance_unit(squared_distances), design.fixed_effects
        learner, balance = choose(squared_distances, unit, design)
        kernel = learner.kernel(squared_distances, unit)
        n, targets = len(kernel), design.targets(design.values)
        system = np.ones((n + 1, n + 1))
        system[:n, :n], system[n, n] = kernel + NUISANCE_VARIANCE * fixed @ fixed.T, 0
        system[np.diag_indices(n)] += learner.ridge
        solution = np.linalg.solve(system, np.vstack([targets, np.zeros(targets.shape[1])]))
        dual, slopes = solution[:-1], NUISANCE_VARIANCE * fixed.T @ solution[:-1]
        norm = np.sqrt(abs(np.vdot(dual, kernel @ dual)))
        return cls(learner, unit, dual, solution[-1], None, slopes, norm).balanced(design, balance)

    def balanced(self, design: Design, balance: Balance | None) -> FittedLearner:
        """For classes, a plain fit's outputs become its gains, with thresholds that are fair."""
        if balance is None:
            return self
        intercept, slopes = fit_nuisance(design)
        return replace(
            self,
            intercept=self.intercept - intercept + balance.offsets(design),
            sharpness=balance.sharpness,
            slopes=np.asarray(self.slopes) - slopes,
        )

    def outputs(self, squared_distances: Floats, fixed: Floats | None = None) -> Floats:
        """For clouds at these squared distances from the training clouds."""
        kernel = self.learner.kernel(squared_distances, self.unit)
        outputs = kernel @ self.coefficients + self.intercept
        return outputs if fixed is None or self.slopes is None else outputs + fixed @ self.slopes

    def probabilities(self, outputs: Floats) -> Floats | None:
        return None if self.sharpness is None else probabilities(outputs, self.sharpness)


def learners_for(design: Design) -> list[Learner]:
    """A curved kernel would learn what a straight line leaves of a covariate's own effect."""
    widths = _WIDTHS[:1] if design.covariates else _WIDTHS
    ridges = _RIDGES if design.classes else (_FLATTENING_RIDGE, *_RIDGES)
    return [Learner(width, ridge) for width in widths for ridge in ridges]


def fit_nuisance(design: Design) -> tuple[Floats, Floats]:
    """The intercept and slopes that predict the targets without the clouds."""
    fixed, targets = design.fixed_effects, design.targets(design.values)
    centered = fixed - fixed.mean(axis=0)
    gram = centered.T @ centered + np.eye(fixed.shape[1]) / NUISANCE_VARIANCE
    slopes = np.linalg.solve(gram, centered.T @ targets)
    return targets.mean(axis=0) - fixed.mean(axis=0) @ slopes, slopes


def choose(
    squared_distances: Floats, unit: float, design: Design
) -> tuple[Learner, Balance | None]:
    """The learner with the least held-out squared error, and for classes its balance."""
    if len(design.rows) > _MOST_CLOUDS_FOR_CHOICE:
        kept = sample_rows(len(design.rows), _MOST_CLOUDS_FOR_CHOICE, 0)
        squared_distances, design = squared_distances[np.ix_(kept, kept)], design.take(kept)
    learners, targets = learners_for(design), design.targets(design.values)
    if len(targets) == 1:
        return learners[0], Balance.of(0 * targets, design)
    groups = design.groups if design.groups.max() else np.arange(len(targets))
    operators = residual_operators(squared_distances, unit, groups, design.fixed_effects, learners)
    plain, *residuals = (operator @ targets for operator in operators)
    best = int(np.argmin([np.square(one).sum() for one in residuals]))
    return learners[best], Balance.of(plain - residuals[best], design)


def residual_operators(
    squared_distances: Floats,
    unit: float,
    groups: Integers,
    fixed: Floats,
    learners: Sequence[Learner],
) -> Iterator[Floats]:
    """Matrices from targets to their errors with each group held out.

    The first is that of the intercept and the `fixed` columns alone; then one for each learner.
    """
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    shared = [order[sizes == size].reshape(-1, size) for size in set(sizes.tolist()) - {1}]
    centered = np.sqrt(NUISANCE_VARIANCE) * (fixed - fixed.mean(axis=0))
    basis, strengths, _ = np.linalg.svd(centered, full_matrices=False)
    fitted = (basis * (strengths**2 / (1 + strengths**2))) @ basis.T
    yield from _held_out(np.eye(len(groups))[None] - 1 / len(groups) - fitted, shared)
    for width in dict.fromkeys(learner.width for learner in learners):
        # One decomposition serves every ridge. Centring takes the place of the intercept.
        kernel = Learner(width, 0).kernel(squared_distances, unit)
        kernel -= kernel.mean(axis=0)
        kernel += centered @ centered.T - kernel.mean(axis=1, keepdims=True)
        spectrum, basis = np.linalg.eigh(kernel)
        basis -= basis.mean(axis=0)
        ridges = np.array([learner.ridge for learner in learners if learner.width == width])
        scaled = basis / np.sqrt(spectrum.clip(min=0) + ridges[:, None, None])
        yield from _held_out(scaled @ scaled.mT, shared)


def _held_out(inverses: Floats, shared: list[Integers]) -> Floats:
    """For a stack of matrices. Each of `shared` lists the groups of one size, a row for each."""
    operators = inverses / np.einsum("kii->ki", inverses)[..., None]
    for members in shared:
        blocks = inverses[:, members[:, :, None], members[:, None]]
        operators[:, members] = np.linalg.solve(blocks, inverses[:, members])
    return operators

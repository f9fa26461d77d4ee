"""Training in closed form: gradient flow on the squared loss under a neural tangent kernel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge._base.saving import saved

_MOST_ANCHORS = 1000
_N_TIMES = 10
# Eigenvalues below this share of the largest are round-off.
_NEGLIGIBLE = 1e-11


def relu_kernel(first: Floats, second: Floats) -> Floats:
    """The tangent kernel of an infinitely wide ReLU layer on (x / √d, 1), both layers trained."""
    dim = first.shape[1]
    products = first @ second.T / dim + 1
    norms = np.outer(*(np.sqrt(np.square(z).sum(axis=1) / dim + 1) for z in (first, second)))
    cosines = (products / norms).clip(-1, 1)
    sines = np.sqrt(1 - cosines**2)
    return (2 * products * (np.pi - np.arccos(cosines)) + norms * sines) / (2 * np.pi)


def spectrum(gram: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, falling, and their vectors, without those that round-off makes."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > _NEGLIGIBLE * max(values[-1], 0))[::-1]
    return values[kept], vectors[:, kept]


@dataclass(frozen=True, eq=False)
class Flow:
    """At time t the output is K(·, anchors) @ modes @ (1 − exp(−t rates))."""

    anchors: Floats
    rates: Floats
    modes: Floats

    @classmethod
    def fit(cls, points: Floats, masses: Floats, rng: np.random.Generator) -> Flow:
        """The signs of `masses` are the targets, and their sizes weigh the squared errors."""
        roots = np.sqrt(np.abs(masses))
        if len(points) <= _MOST_ANCHORS:
            rates, vectors = spectrum(roots[:, None] * relu_kernel(points, points) * roots)
            targets = (masses / roots) @ vectors
            return cls(points, rates, roots[:, None] * vectors * targets / rates)
        # Nyström: all rows train, within the span of the kernel at some of them.
        anchors = points[rng.permutation(len(points))[:_MOST_ANCHORS]]
        values, vectors = spectrum(relu_kernel(anchors, anchors))
        whitening = vectors / np.sqrt(values)
        second_moments, pull = np.zeros((len(values), len(values))), np.zeros(len(values))
        for rows in np.array_split(np.arange(len(points)), len(points) // _MOST_ANCHORS):
            features = relu_kernel(points[rows], anchors) @ whitening
            weighted = roots[rows, None] * features
            second_moments += weighted.T @ weighted
            pull += masses[rows] @ features
        rates, vectors = spectrum(second_moments)
        return cls(anchors, rates, whitening @ vectors * (pull @ vectors) / rates)

    def times(self) -> Floats:
        """From when the fastest mode is learnt to when nearly all are."""
        return np.geomspace(1 / self.rates[0], 3 / np.quantile(self.rates, 0.25), _N_TIMES)

    def coefficients(self, times: Floats) -> Floats:
        return self.modes @ -np.expm1(-np.outer(self.rates, times))


@saved("neural.TangentExpansion")
@dataclass(frozen=True, eq=False)
class TangentExpansion:
    """The output of a flow at one time, or with a column of coefficients each, at several."""

    anchors: Floats
    coefficients: Floats

    def __call__(self, points: Floats) -> Floats:
        return relu_kernel(points, self.anchors) @ self.coefficients

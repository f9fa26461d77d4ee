"""Functions of covariance matrices."""

from __future__ import annotations

import numpy as np

from monge._base.checks import Floats


def matrix_power(matrix: Floats, exponent: float) -> Floats:
    spectrum, axes = np.linalg.eigh(matrix)
    return (axes * spectrum.clip(min=1e-15 * spectrum[-1]) ** exponent) @ axes.T


def gaussian_map(source: Floats, target: Floats) -> Floats:
    """The symmetric matrix of the optimal map between centred Gaussians of these covariances."""
    root, inverse = matrix_power(source, 0.5), matrix_power(source, -0.5)
    return inverse @ matrix_power(root @ target @ root, 0.5) @ inverse

"""Moments of a cloud, and copies of it with other points. All in float64."""

from __future__ import annotations

import numpy as np

from monge._base.checks import Floats
from monge.transport import Cloud


def mean(cloud: Cloud) -> Floats:
    # Measured from one of its points, a cloud with no spread has an exact mean.
    origin = cloud.points[cloud.weights.argmax()].astype(np.float64)
    return origin + cloud.weights @ (cloud.points - origin)


def variance(cloud: Cloud) -> float:
    """The mean squared distance from the mean."""
    return float(cloud.weights @ np.square(cloud.points - mean(cloud)).sum(axis=1))


def size(cloud: Cloud) -> float:
    """The divisor that gives unit variance, or 1 for a cloud with no spread."""
    return variance(cloud) ** 0.5 or 1.0


def covariance(cloud: Cloud) -> Floats:
    offsets = cloud.points - mean(cloud)
    return (offsets.T * cloud.weights) @ offsets


def covariance_root(cloud: Cloud) -> Floats:
    variances, axes = np.linalg.eigh(covariance(cloud))
    return (axes * np.sqrt(variances.clip(min=0))) @ axes.T


def with_points(cloud: Cloud, points: Floats) -> Cloud:
    """The same cloud, with each point moved."""
    return Cloud(
        points, cloud.weights, name=cloud.name, feature_names=cloud.feature_names, faces=cloud.faces
    )


def standardized(cloud: Cloud) -> Cloud:
    return with_points(cloud, (cloud.points - mean(cloud)) / size(cloud))


def subset(cloud: Cloud, indices: np.ndarray, weights: Floats | None) -> Cloud:
    """Some of the points, with new weights. A mesh loses its faces."""
    return Cloud(cloud.points[indices], weights, name=cloud.name, feature_names=cloud.feature_names)


def support(cloud: Cloud) -> Cloud:
    """The cloud without its weightless points."""
    has_mass = cloud.weights > 0
    return cloud if has_mass.all() else subset(cloud, has_mass, cloud.weights[has_mass])


def mixture(clouds: list[Cloud]) -> Cloud:
    """All points in one cloud, where each of the clouds has the same mass."""
    return Cloud(
        np.concatenate([cloud.points for cloud in clouds], dtype=np.float64),
        np.concatenate([cloud.weights for cloud in clouds]),
    )

"""Changes of units that treat each cloud alone."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from monge._base.checks import Floats, as_finite, as_flag
from monge._base.saving import saved
from monge.clouds._collection import CloudList, CloudTransformer, as_clouds
from monge.clouds._geometry import mean, size, with_points
from monge.transport import Cloud


class _Rescaling(CloudTransformer):
    """Moves points by a rule that needs no fitting."""

    def fit(self, X: CloudList, y: Any = None) -> Self:
        """Check `X`. There is nothing to learn."""
        as_clouds(X)
        return self

    def transform(self, X: CloudList) -> list[Cloud]:
        """The clouds in their new units, with their weights, names and faces.

        Returns
        -------
        list of Cloud
        """
        return [with_points(cloud, self._new_points(cloud)) for cloud in as_clouds(X)]

    def _new_points(self, cloud: Cloud) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


@saved("clouds.Normalize")
class Normalize(_Rescaling):
    """Remove each cloud's position, its size, or both.

    Parameters
    ----------
    center : bool
        Subtract the weighted mean. Right for scans; in cytometry the mean is signal.
    scale : bool
        Divide by the root mean squared distance from the mean, unless that is zero.

    Examples
    --------
    >>> (cloud,) = Normalize().fit_transform([[[10, 5], [16, 5]]])
    >>> cloud.points
    array([[-1.,  0.],
           [ 1.,  0.]])
    """

    def __init__(self, *, center: bool = True, scale: bool = True) -> None:
        self.center = center
        self.scale = scale

    def _new_points(self, cloud: Cloud) -> Floats:
        points = cloud.points - mean(cloud) if as_flag(self.center, "center") else cloud.points
        return points / size(cloud) if as_flag(self.scale, "scale") else points


@saved("clouds.Arcsinh")
class Arcsinh(_Rescaling):
    """Replace x by arcsinh(x / cofactor): linear near zero and logarithmic far from it.

    Parameters
    ----------
    cofactor : positive number, or one for each channel
        5 is usual in mass cytometry and 150 in flow cytometry.

    Examples
    --------
    >>> (cloud,) = Arcsinh(5).fit_transform([[[0, 5, 500]]])
    >>> cloud.points.round(2)
    array([[0.  , 0.88, 5.3 ]])
    """

    def __init__(self, cofactor: ArrayLike = 5.0) -> None:
        self.cofactor = cofactor

    def _new_points(self, cloud: Cloud) -> Floats:
        cofactor = as_finite(self.cofactor, "cofactor")
        if cofactor.shape not in ((), (cloud.dim,)):
            raise ValueError(
                f"cofactor must be a number or one for each of the {cloud.dim} channels, "
                f"not of shape {cofactor.shape}"
            )
        if cofactor.min() <= 0:
            raise ValueError(f"cofactor must be positive, not {cofactor.min():g}")
        return np.arcsinh(cloud.points / cofactor)

"""Learning on collections of point clouds by linearized optimal transport.

Everywhere here `X` is a list of `Cloud` objects or of arrays of shape (n_i, d).
"""

from monge.clouds._align import Align
from monge.clouds._baselines import MomentEmbedding, SlicedEmbedding
from monge.clouds._lot import Embedding, LOTEmbedding
from monge.clouds._pairwise import pairwise_wasserstein
from monge.clouds._pairwise_gromov import pairwise_gromov_wasserstein
from monge.clouds._populations.estimator import PopulationEmbedding
from monge.clouds._pose import Pose
from monge.clouds._rescale import Arcsinh, Normalize
from monge.clouds._subsample import Subsample
from monge.clouds._warp.estimator import TemplateWarp
from monge.clouds._warp.result import Warp

__all__ = [
    "Align",
    "Arcsinh",
    "Embedding",
    "LOTEmbedding",
    "MomentEmbedding",
    "Normalize",
    "PopulationEmbedding",
    "Pose",
    "SlicedEmbedding",
    "Subsample",
    "TemplateWarp",
    "Warp",
    "pairwise_gromov_wasserstein",
    "pairwise_wasserstein",
]

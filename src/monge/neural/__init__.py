"""Estimators that train a network, and the export of a fitted regressor as one. Needs PyTorch."""

from monge._base.extras import require

require("torch")

from monge.neural._bridge import ENOT, LightSB, TimeCourse  # noqa: E402
from monge.neural._deep_set import (  # noqa: E402
    ConvexMap,
    DeepSetLOTClassifier,
    DeepSetLOTEmbedding,
    DeepSetsClassifier,
)
from monge.neural._export import export_transformer  # noqa: E402
from monge.neural._relu_regressor import ReLUAttentionRegressor  # noqa: E402
from monge.neural._sorting import SortingScore, score_sorter, train_sorter  # noqa: E402
from monge.neural._two_sample import (  # noqa: E402
    DetectionTimes,
    TwoSampleResult,
    Witness,
    detection_times,
    two_sample_test,
)

__all__ = [
    "ENOT",
    "ConvexMap",
    "DeepSetLOTClassifier",
    "DeepSetLOTEmbedding",
    "DeepSetsClassifier",
    "DetectionTimes",
    "LightSB",
    "ReLUAttentionRegressor",
    "SortingScore",
    "TimeCourse",
    "TwoSampleResult",
    "Witness",
    "detection_times",
    "export_transformer",
    "score_sorter",
    "train_sorter",
    "two_sample_test",
]

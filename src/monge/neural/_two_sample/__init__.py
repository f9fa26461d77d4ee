"""Whether two samples share a distribution."""

from monge.neural._two_sample.detection import DetectionTimes, detection_times
from monge.neural._two_sample.procedure import TwoSampleResult, Witness, two_sample_test

__all__ = ["DetectionTimes", "TwoSampleResult", "Witness", "detection_times", "two_sample_test"]

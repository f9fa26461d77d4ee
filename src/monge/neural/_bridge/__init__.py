"""Schrödinger bridges learned from two unpaired samples."""

from monge.neural._bridge.course import TimeCourse
from monge.neural._bridge.enot import ENOT
from monge.neural._bridge.lightsb import LightSB

__all__ = ["ENOT", "LightSB", "TimeCourse"]

"""Finds things that move against the scene, in frames or in events alone."""

from hftrack_ros.selection.moving.detector import MotionDetector

__all__ = ["MotionDetector"]

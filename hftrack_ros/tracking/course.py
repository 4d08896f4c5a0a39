"""The path that a target has taken through the scene, and where that path was leading."""

import math
from bisect import bisect_left

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.tracking.config import TrackingConfig


class Course:
    """A box that slides onto a passer-by drags its filter along. The path from before the two met is not."""

    def __init__(self, box: Box, config: TrackingConfig) -> None:
        self._config = config
        self._now = 0.0
        self._camera = 0j  # how far the scene has moved through the image. Places are x + iy.
        self._times, self._places = [0.0], [complex(*box.centre)]

    def advance(self, seconds: float, camera_motion: np.ndarray | None, box: Box) -> None:
        self._now += seconds
        if camera_motion is not None:
            self._camera += complex(*warp(camera_motion, *box.centre)) - complex(*box.centre)

    def add(self, box: Box) -> None:
        self._times.append(self._now)
        self._places.append(complex(*box.centre) - self._camera)
        old = bisect_left(self._times, self._now - 2 * self._config.course_lags[-1]) - 1
        if old > 0:
            del self._times[:old], self._places[:old]

    def restart(self) -> None:
        """The next box is not on the same path."""
        self._times, self._places = [], []

    def prefers(self, rival: Box, box: Box) -> tuple[float, float]:
        """By how much the course leads to `rival` over `box`, as a log ratio; and from how long ago."""
        config, known = self._config, self._now - self._times[0]
        lags = [lag for lag in config.course_lags if config.course_history * lag <= known]
        if len(lags) < 2:
            return 0.0, 0.0
        *_, (second, _), (most, lag) = sorted(
            (math.log(self._miss(box, lag) / self._miss(rival, lag)), lag) for lag in lags
        )
        reached = self._miss(rival, lag) < config.course_reach**2
        return (most + second) / 2 * reached, lag

    def take_back(self, seconds: float) -> complex:
        """Forgets the last stretch, and gives the velocity before it."""
        velocity = self._velocity(seconds)
        kept = max(bisect_left(self._times, self._now - seconds), 1)
        del self._times[kept:], self._places[kept:]
        return velocity

    def _miss(self, box: Box, lag: float) -> float:
        then = max(self._now - lag, self._times[0])
        error = (
            self._at(then) + self._velocity(lag) * (self._now - then) + self._camera - complex(*box.centre)
        )
        return (error.real / box.w) ** 2 + (error.imag / box.h) ** 2 + self._config.course_error**2

    def _velocity(self, lag: float) -> complex:
        end = min(self._now - lag, self._times[-1])
        start = max(end - lag, self._times[0])
        return (self._at(end) - self._at(start)) / (end - start) if end > start else 0j

    def _at(self, time: float) -> complex:
        times, places, after = self._times, self._places, bisect_left(self._times, time)
        if after in (0, len(times)):
            return places[min(after, len(times) - 1)]
        share = (time - times[after - 1]) / (times[after] - times[after - 1])
        return places[after - 1] + share * (places[after] - places[after - 1])

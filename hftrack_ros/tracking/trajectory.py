"""Where a target is believed to be."""

import math
from copy import copy

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.tracking.checks import MIN_SIDE
from hftrack_ros.tracking.config import TICK, TrackingConfig
from hftrack_ros.tracking.course import Course
from hftrack_ros.tracking.prediction import Prediction


class Trajectory:
    """One prediction follows the box. In doubt another, the heading, coasts on from the last sure box."""

    def __init__(self, box: Box, config: TrackingConfig) -> None:
        self._config, self.box = config, box
        self.last = box  # the frame before's, moved with the camera
        self.follow = self.heading = Prediction(box, config, config.first_speed)
        self.course = Course(box, config)
        self._weak = 0.0  # seconds without a firm measurement since the last sure box
        self._seconds = 0.0
        self.probation = 0.0  # seconds left in which a jump away from the heading may yet prove wrong
        self.has_leapt = False  # since the last sure box
        self.cut = False  # the camera's motion has gone unmeasured since the last sure box

    @property
    def doubt(self) -> float:
        """Seconds since the last sure box."""
        return self.heading.coasted

    @property
    def doubted(self) -> bool:
        """Whether the last frame's box was not sure."""
        return self.doubt > self._seconds + TICK

    def leaps(self, box: Box) -> bool:
        return min(self.follow.offset(box), self.follow.offset(box, self.last)) > self._config.leap

    def predict(self, seconds: float, camera_motion: np.ndarray | None, bounds: tuple[int, int]) -> None:
        self.follow.predict(seconds, camera_motion, bounds)
        x, y = self.box.centre if camera_motion is None else warp(camera_motion, *self.box.centre)
        self.course.advance(seconds, camera_motion, self.box)
        if self.heading is self.follow:
            self.heading, self.cut = copy(self.follow), False
        else:
            self.cut = self.cut or camera_motion is None
            self.heading.predict(seconds, None if self.cut else camera_motion, bounds)
        self.probation = max(self.probation - seconds, 0.0)
        self.last, self.box, self._seconds = Box.at(x, y, self.box.w, self.box.h), self.follow.box, seconds

    def cost(self, box: Box) -> float:
        """How unlikely a box is here. The longer the target is missing, the less its place matters."""
        config = self._config
        fresh = math.exp(-self._weak / config.far_time)
        anywhere = config.late_far_cost + fresh * (config.far_cost - config.late_far_cost)
        onward = min(self.follow.cost(box), self.follow.cost(box, self.last) + config.stop_cost)
        jumped = config.jump_cost if self.probation else 0.0
        return min(
            onward + jumped,
            self._heading_cost(box) + fresh * config.heading_cost,
            anywhere + jumped,
        )

    def _heading_cost(self, box: Box) -> float:
        cost = self.heading.cost(box)
        near = self.probation and self.heading.offset(box) < self._config.heading_reach
        return min(cost, self._config.near_cost) if near else cost

    def correct(self, box: Box, doubt: float, size_rate: float, firm: bool, bounds: tuple[int, int]) -> None:
        """Takes a measurement, `doubt` times as rough as usual. Unless firm, the size has a limit."""
        follow, heading, limit = self.follow, self.heading, math.inf if firm else self._config.size_limit
        follow.correct(box, doubt, size_rate)
        (width, height), (x, y) = bounds, box.centre
        follow.w = max(min(max(follow.w, heading.w / limit), heading.w * limit, width), MIN_SIDE)
        follow.h = max(min(max(follow.h, heading.h / limit), heading.h * limit, height), MIN_SIDE)
        self.box = Box.at(min(max(x, 0.0), width), min(max(y, 0.0), height), follow.w, follow.h)
        self.course.add(self.box)

    def note(self, firm: bool) -> None:
        """Whether the frame had a firm measurement."""
        if not firm:
            self._weak += self._seconds
        elif not self.probation:
            self._weak = max(self._weak - self._seconds, 0.0)

    def jump(self, box: Box) -> None:
        """The box goes to something that it was not following. A sure one may swerve a little."""
        self.has_leapt = True
        if not self.doubted and self.follow.offset(box) <= self._config.heading_reach:
            return
        velocity = 0j
        if self.heading.offset(box) < self._config.leap:
            velocity = self.course.take_back(self.doubt)
        else:
            self.course.restart()
        self.probation = self._config.probation_time * (self.heading.offset(box) > self._config.heading_reach)
        self.follow.restart(box, velocity)

    def take_back(self, box: Box, seconds: float) -> None:
        """The box has followed the wrong thing for this long, and the target has kept its course."""
        self.follow.restart(box, self.course.take_back(seconds))

    def hold(self, box: Box) -> None:
        """The target has stopped at its last box."""
        self.box = box
        self.follow.restart(box, 0j)
        self.heading.restart(box, 0j)

    def confirm(self) -> None:
        """The box is sure."""
        self.heading, self._weak, self.has_leapt = self.follow, 0.0, False

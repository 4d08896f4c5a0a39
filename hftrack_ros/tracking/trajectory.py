"""Where a target is believed to be."""

import math
from copy import copy

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.tracking.checks import MIN_SIDE
from hftrack_ros.tracking.config import TICK, MotionConfig
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.prediction import Prediction

BORDER = 2.0  # pixels from it within which the image may cut an object off


class Trajectory:
    """One filter follows the box. While that is not sure, a copy of it coasts on from the last sure box."""

    def __init__(self, box: Box, bounds: tuple[int, int], config: MotionConfig) -> None:
        self._config, self.bounds, self.box = config, bounds, box
        self.last = box  # the step before's, moved with the camera
        self.filter = self.course = Prediction(box, config)
        self._missing = 0.0  # seconds without a firm measurement since the last sure box
        self._seconds = 0.0  # of this step
        self._camera_velocity, self._camera_known = (0.0, 0.0), True
        self.cut = False  # the camera's motion has gone unmeasured since the last sure box
        self.has_exited = False  # the course has led out of the image
        self._at_border = math.inf  # seconds since the box was last clear of it
        self._leapt = False  # in the step before
        self.astray = False  # the box has leapt away from the course

    @property
    def unsure_time(self) -> float:
        """Seconds since the last sure box."""
        return self.course.coasted

    @property
    def was_sure(self) -> bool:
        """Whether the box of the step before was sure."""
        return self.unsure_time <= self._seconds + TICK

    @property
    def is_crossing_border(self) -> bool:
        """Whether the box may hold only a sliver of the target. One that stays at the border does not."""
        return 0 < self._at_border < self._config.border_time

    def motion(self, stamp: int, box: Box) -> Motion:
        """The filter in the image, with the camera's own motion."""
        (vx, vy), (across, down) = self.filter.velocity, self._camera_velocity
        return Motion(stamp, *box.centre, vx + across, vy + down, *self.filter.motion[5:])

    def predict(self, seconds: float, observation: Observation) -> None:
        self._seconds, self.bounds, moved = seconds, observation.bounds, observation.camera_motion
        (width, height), size = self.bounds, self.course.size
        x, y = self.box.centre
        to_x, to_y = (x, y) if moved is None else warp(moved, x, y)
        if self.course is self.filter:
            self.course, self.cut = copy(self.filter), False
        self._note_camera(((to_x - x) / seconds, (to_y - y) / seconds), moved is not None)
        self.cut = self.cut or moved is None
        self.filter.predict(seconds, moved, Box(0, 0, width, height))
        around_image = Box(-size, -size, width + 2 * size, height + 2 * size)
        self.course.predict(seconds, None if self.cut else moved, around_image)
        outside = self.course.box.margin(self.bounds) <= 0
        if self._missing < self._config.exit_time and (self.was_sure or not self.cut):
            self.has_exited = outside
        elif not self.cut:  # the camera may have turned after it
            self.has_exited = self.has_exited and outside
        self.last, self.box = Box.at(to_x, to_y, self.box.w, self.box.h), self.filter.box

    def _note_camera(self, velocity: tuple[float, float], known: bool) -> None:
        """While the camera's motion is unknown the filters include it, so the box moves on as it did."""
        if known != self._camera_known:
            change = self._camera_velocity[0] - velocity[0], self._camera_velocity[1] - velocity[1]
            for each in [self.filter] if self.cut else [self.filter, self.course]:
                each.add_velocity(*change)
        self._camera_velocity, self._camera_known = velocity, known

    def leaps(self, box: Box) -> bool:
        """Whether a box is on another object than the last one was. A fast target is predicted less well."""
        own = self.filter
        return min(own.offset(box), own.offset(box, self.last)) > max(
            self._config.leap, own.offset(self.last) / 2
        )

    def strays(self, box: Box) -> bool:
        """Whether a box is away from where the target was heading when it was last sure."""
        return self.course.offset(box) > self._config.leap

    def likelihood(self, found: Measurement) -> float:
        """A logarithm. The target may have gone on, have stopped, have kept its course, or be anywhere."""
        box = found.box
        cost = min(self.filter.cost(box), self.filter.cost(box, self.last), self._config.far_cost)
        if not self.was_sure:
            cost = min(cost, self.course.cost(box))
        return math.log(found.quality * found.presence + 1e-9) - cost

    def correct(self, found: Measurement, usual_quality: float, firm: bool) -> None:
        """Takes a measurement. The filter starts again at one that has leapt."""
        config, own, box = self._config, self.filter, found.box
        leaps = self.leaps(box) and not (self.was_sure and own.offset(box) < 2 * config.leap)
        if leaps:
            self.astray = self.strays(box)
            velocity = (0.0, 0.0) if self.astray else self.course.velocity
            if self._leapt:  # two leaps in a row are a target that is this fast
                (x, y), (last_x, last_y) = box.centre, self.last.centre
                velocity = (x - last_x) / self._seconds, (y - last_y) / self._seconds
            own.restart(box, velocity)
        self._leapt = leaps
        roughness = 1 + config.weak_noise * max(1 - found.quality / usual_quality, 0)
        own.correct(box, roughness, config.size_rate * found.quality * firm)
        own.w, own.h = (
            max(min(side, most), MIN_SIDE) for side, most in zip((own.w, own.h), self.bounds, strict=True)
        )
        self.box = Box.at(*Box(0, 0, *self.bounds).nearest(*box.centre), own.w, own.h)
        self._at_border = self._at_border + self._seconds if box.margin(self.bounds) < BORDER else 0.0
        if not firm:
            self.miss()

    def miss(self) -> None:
        """The step had no firm measurement."""
        self._missing, self._leapt = self._missing + self._seconds, False

    def move(self, box: Box, velocity: tuple[float, float] = (0.0, 0.0)) -> None:
        """The target is at this box, wherever the filter was."""
        self.box = self.last = box
        self.filter.w, self.filter.h = box.w, box.h
        self.filter.restart(box, velocity)
        self.astray = self.strays(box)

    def confirm(self) -> None:
        """The box is sure."""
        self.course, self._missing, self.astray = self.filter, 0.0, False

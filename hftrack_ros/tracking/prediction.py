"""Where an object should be in the next step: its own motion, on top of the camera's."""

import math

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.types import SECOND
from hftrack_ros.tracking.config import MotionConfig
from hftrack_ros.tracking.motion import Motion

_ZOOMS = 0.02, 0.5  # in one step. Less is the noise of the camera's motion, and more is a cut
_MOST_SURPRISE = 6.0  # that one measurement counts for, where 1 is as expected


class Prediction:
    """A box and its Kalman filter, against the scene. It learns how agile the object is from its errors."""

    def __init__(self, box: Box, config: MotionConfig) -> None:
        self._config, self.w, self.h = config, box.w, box.h
        self._acceleration = config.first_acceleration
        self.coasted = 0.0  # seconds since the last correction
        self.restart(box)

    @property
    def box(self) -> Box:
        return Box.at(self.motion.x, self.motion.y, self.w, self.h)

    @property
    def size(self) -> float:
        return math.sqrt(self.w * self.h)

    @property
    def velocity(self) -> tuple[float, float]:
        return self.motion.vx, self.motion.vy

    def restart(self, box: Box, velocity: tuple[float, float] = (0.0, 0.0)) -> None:
        """Starts again at a box's centre, with no more than a rough idea of the velocity."""
        config, size = self._config, self.size
        motion = Motion.start(0, *box.centre, config.position_noise * size, config.first_speed * size)
        self.motion: Motion = motion._replace(vx=velocity[0], vy=velocity[1])

    def add_velocity(self, across: float, down: float) -> None:
        self.motion = self.motion._replace(vx=self.motion.vx + across, vy=self.motion.vy + down)

    def predict(self, seconds: float, camera_motion: np.ndarray | None, limits: Box) -> None:
        """Moves on. The centre stays within `limits`, and slows down once it has coasted for long."""
        config, motion = self._config, self.motion.warped(camera_motion)
        if self.coasted > config.coast_time:
            kept = math.exp(-seconds / config.coast_time)
            motion = motion._replace(vx=kept * motion.vx, vy=kept * motion.vy)
        motion = motion.predict(motion.stamp + round(seconds * SECOND), self._acceleration * self.size)
        self.motion = Motion(motion.stamp, *limits.nearest(motion.x, motion.y), *motion[3:])
        self.coasted += seconds
        if camera_motion is not None:
            (a, b, _), (c, d, _), _ = camera_motion.tolist()
            zoom = math.sqrt(abs(a * d - b * c))
            if _ZOOMS[0] < abs(zoom - 1) < _ZOOMS[1]:
                self.w, self.h = self.w * zoom, self.h * zoom

    def offset(self, box: Box, origin: Box | None = None) -> float:
        """How far a box's centre is from the predicted one, or from `origin`'s, in widths and heights."""
        (x, y), (from_x, from_y) = box.centre, origin.centre if origin else (self.motion.x, self.motion.y)
        return math.hypot((x - from_x) / self.w, (y - from_y) / self.h)

    def cost(self, box: Box, origin: Box | None = None) -> float:
        """How unlikely a box is here, as a negative log-likelihood with heavy tails."""
        config = self._config
        spread = 1 + self.motion.position_variance / (config.gate * self.size) ** 2
        place = math.log1p((self.offset(box, origin) / config.gate) ** 2 / spread / 2)
        vague = config.motion_weight * math.log(spread)  # a prediction that fits everywhere is worth less
        return config.motion_weight * (place + vague)

    def correct(self, box: Box, roughness: float, size_rate: float) -> None:
        """Takes a measurement whose error is `roughness` times the usual one."""
        config, motion, (x, y) = self._config, self.motion, box.centre
        noise = config.position_noise * self.size * roughness
        surprise = ((x - motion.x) ** 2 + (y - motion.y) ** 2) / (2 * (motion.position_variance + noise**2))
        self._acceleration *= math.exp(config.agility_rate * (min(surprise, _MOST_SURPRISE) - 1))
        self._acceleration = max(self._acceleration, config.least_acceleration)
        self.motion, self.coasted = motion.correct(x, y, noise), 0.0
        self.w *= (box.w / self.w) ** size_rate
        self.h *= (box.h / self.h) ** size_rate

"""Where a target's centre is going: a constant-velocity Kalman filter that can be read at any time."""

from typing import NamedTuple

import numpy as np

from hftrack_ros.core.camera_motion import warp
from hftrack_ros.events.types import SECOND


class Motion(NamedTuple):
    """The filter's state at one stamp, in pixels and seconds. It is a value, so any thread may keep one.

    Both axes have the same covariance, and none between them.
    """

    stamp: int  # nanoseconds
    x: float
    y: float
    vx: float
    vy: float
    position_variance: float
    covariance: float  # of position and velocity
    velocity_variance: float

    def predict(self, stamp: int, acceleration: float) -> "Motion":
        """The state at another stamp. The velocity wanders by `acceleration` px/s in the first second."""
        dt = (stamp - self.stamp) / SECOND
        growth = acceleration**2 * abs(dt)
        return Motion(
            stamp,
            self.x + self.vx * dt,
            self.y + self.vy * dt,
            self.vx,
            self.vy,
            self.position_variance + dt * (2 * self.covariance + dt * (self.velocity_variance + growth / 3)),
            self.covariance + dt * (self.velocity_variance + growth / 2),
            self.velocity_variance + growth,
        )

    def correct(self, x: float, y: float, noise: float) -> "Motion":
        """The state after a measurement at its own stamp, whose standard deviation is `noise` pixels."""
        total = self.position_variance + noise**2
        gain, velocity_gain = self.position_variance / total, self.covariance / total
        across, down = x - self.x, y - self.y
        return Motion(
            self.stamp,
            self.x + gain * across,
            self.y + gain * down,
            self.vx + velocity_gain * across,
            self.vy + velocity_gain * down,
            (1 - gain) * self.position_variance,
            (1 - gain) * self.covariance,
            self.velocity_variance - velocity_gain * self.covariance,
        )

    def warped(self, camera_motion: np.ndarray | None) -> "Motion":
        """The state after the camera has moved. The velocity is then the one against the scene."""
        if camera_motion is None:
            return self
        return Motion(self.stamp, *warp(camera_motion, self.x, self.y), *self[3:])

    def scaled(self, across: float, down: float) -> "Motion":
        """The same state in an image of another size."""
        stamp, x, y, vx, vy, *spread = self
        return Motion(
            stamp, x * across, y * down, vx * across, vy * down, *(each * across * down for each in spread)
        )

    @staticmethod
    def start(stamp: int, x: float, y: float, noise: float, speed: float) -> "Motion":
        """At rest, as far as is known: `noise` and `speed` are the standard deviations."""
        return Motion(stamp, x, y, 0.0, 0.0, noise**2, 0.0, speed**2)

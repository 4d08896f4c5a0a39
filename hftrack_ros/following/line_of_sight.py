"""The direction to a target and its angular rate, filtered with the camera's own rotation taken out."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.events.types import SECOND
from hftrack_ros.following.attitude import rotation
from hftrack_ros.tracking.motion import Motion

_NOISE = 1e-3  # rad
_FIRST_RATE = 0.3  # rad/s
_ACCELERATION = 0.02  # rad/s in the first second, of a steady target
_AGILITY = 0.12  # more of that, when the predictions have lately been behind by as much as the noise
_MEMORY = 0.15  # seconds
HORIZON = SECOND // 2  # of a prediction


class LineOfSight(NamedTuple):
    """A constant-velocity filter on the plane that touches the unit sphere at the target.

    A steady target gets a smooth rate, and a darting one a quick rate. It is a value, as `Motion` is.
    """

    axes: np.ndarray  # columns: the plane's x and y, and the target, in the optical frame at the stamp
    motion: Motion
    lag: complex = 0j  # the recent mean of the predictions' errors, in which noise cancels

    @property
    def stamp(self) -> int:
        return self.motion.stamp

    @staticmethod
    def start(stamp: int, ray: np.ndarray) -> "LineOfSight":
        return LineOfSight(_towards(*_angles(ray)), Motion.start(stamp, 0.0, 0.0, _NOISE, _FIRST_RATE))

    def correct(self, stamp: int, ray: np.ndarray, turn: np.ndarray, agility: float = 1.0) -> "LineOfSight":
        """After a later measurement, and the camera's turn since the last. A low `agility` smooths more."""
        axes, last, seconds = turn @ self.axes, self.motion, (stamp - self.stamp) / SECOND
        x, y = _angles(ray @ axes)
        error = complex(x - last.vx * seconds, y - last.vy * seconds)
        lag = error + (self.lag - error) * math.exp(-seconds / _MEMORY)
        acceleration = agility * (_ACCELERATION + _AGILITY * abs(lag / _NOISE) ** 2)
        motion = last.predict(stamp, acceleration).correct(x, y, _NOISE)
        return LineOfSight(axes @ _towards(motion.x, motion.y), Motion(stamp, 0.0, 0.0, *motion[3:]), lag)

    def predict(self, stamp: int, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unit ray and its angular velocity, in the optical frame after the camera's turn."""
        vx, vy, seconds = self.motion.vx, self.motion.vy, min(stamp - self.stamp, HORIZON) / SECOND
        angle = math.hypot(vx, vy) * seconds
        along = seconds * (math.sin(angle) / angle if angle else 1.0)
        both = np.array(((vx * along, vy * along, math.cos(angle)), (-vy, vx, 0.0))) @ (turn @ self.axes).T
        return both[0], both[1]


def _angles(ray: np.ndarray) -> tuple[float, float]:
    """A ray's angle from z, split between x and y."""
    x, y, z = ray.tolist()
    off_axis = math.hypot(x, y)
    scale = math.atan2(off_axis, z) / off_axis if off_axis else 0.0
    return x * scale, y * scale


def _towards(x: float, y: float) -> np.ndarray:
    """The shortest rotation from z to the ray with these angles."""
    return rotation(np.array((-y, x, 0.0)))

"""The drone's gimbal, which turns as it is commanded."""

import math

import numpy as np

from hftrack_ros.demo.scene import RATE

_RESPONSE = 0.04  # the time constant with which it takes up a rate, in seconds
_END_STOP = 0.25  # radians


class CameraMount:
    """Gives a `Scene` its pitch and yaw. It moves when a new time is asked for, and remembers the old ones.

    So a scene that has been flown once can be scored and drawn again.
    """

    def __init__(self) -> None:
        self.command = 0.0, 0.0  # of pitch and yaw, in rad/s
        self._rates, self._angles = np.zeros(2), np.zeros(2)
        self._flown: dict[float, tuple[float, float]] = {}

    def __call__(self, time: float) -> tuple[float, float]:
        if time not in self._flown:
            change = (self.command - self._rates) * -math.expm1(-1 / RATE / _RESPONSE)
            self._angles += np.divide(self.command, RATE) - change * _RESPONSE
            self._rates += change
            pitch, yaw = self._angles.clip(-_END_STOP, _END_STOP, out=self._angles).tolist()
            self._flown[time] = pitch, yaw
        return self._flown[time]

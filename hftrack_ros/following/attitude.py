"""How the camera has turned, from an IMU or from its images.

A turn is the matrix that takes a fixed ray from the optical frame at one time to that at a later time.
"""

import math
import threading
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.camera import Lens
from hftrack_ros.events.types import MILLISECOND, SECOND

STILL = np.eye(3)
# From the optical frame (x right, y down, z forward) to a body's (x forward, y left, z up).
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])

_HISTORY = 2 * SECOND
_RATE_SPAN = 20 * MILLISECOND  # drivers stamp in bursts, so two neighbouring samples give no rate
_IMU_GAP = 250 * MILLISECOND  # that a gyro is integrated across
_IMU_REACH = 60 * MILLISECOND
_FASTEST = 35.0  # rad/s, the full scale of common gyros


def rotation(vector: np.ndarray) -> np.ndarray:
    """The matrix of a rotation vector."""
    return cv2.Rodrigues(vector)[0]


def rotation_vector(matrix: np.ndarray) -> np.ndarray:
    """The inverse of `rotation`. OpenCV's rounds the angles of one IMU sample to zero."""
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    x, y, z = h - f, c - g, d - b
    sine = math.hypot(x, y, z)
    scale = math.atan2(sine, a + e + i - 1) / sine if sine else 0.0
    return np.array((x * scale, y * scale, z * scale))


class _Sample(NamedTuple):
    attitude: np.ndarray  # from the optical frame to a fixed one
    rate: np.ndarray  # since the sample before


class Attitude:
    """The camera's recent rotation, which is extrapolated for `reach` nanoseconds. Any thread may use it."""

    def __init__(self, reach: int) -> None:
        self._reach, self._lock = reach, threading.Lock()
        self._stamps: list[int] = []
        self._samples: list[_Sample] = []

    @property
    def newest(self) -> int | None:
        with self._lock:
            return self._stamps[-1] if self._stamps else None

    def add(self, start: int, end: int, turned: np.ndarray) -> None:
        """The camera turned by this rotation vector. Unless `start` is the newest stamp, history ends."""
        rate = turned * (SECOND / (end - start))
        with self._lock:
            if not self._stamps or self._stamps[-1] != start:
                self._stamps, self._samples = [start], [_Sample(STILL, rate)]
            self._stamps.append(end)
            self._samples.append(_Sample(self._samples[-1].attitude @ rotation(turned), rate))
            if end - self._stamps[0] > 2 * _HISTORY:
                old = bisect_left(self._stamps, end - _HISTORY) - 1
                del self._stamps[:old], self._samples[:old]

    def turn(self, start: int, end: int) -> np.ndarray | None:
        """None if either stamp is out of reach."""
        with self._lock:
            before, after = self._at(start), self._at(end)
        return None if before is None or after is None else after.T @ before

    def rate(self, start: int, end: int) -> np.ndarray | None:
        """The mean angular velocity in the optical frame."""
        turn = self.turn(end, start)
        return None if turn is None else rotation_vector(turn) * (SECOND / (end - start))

    def _at(self, stamp: int) -> np.ndarray | None:
        stamps = self._stamps
        if not stamps or not stamps[0] - self._reach <= stamp <= stamps[-1] + self._reach:
            return None
        at = min(bisect_left(stamps, stamp), len(stamps) - 1)
        attitude, rate = self._samples[at]
        if stamp > stamps[-1] and stamps[-1] - stamps[-2] < _RATE_SPAN:
            back = max(bisect_left(stamps, stamps[-1] - _RATE_SPAN) - 1, 0)
            turned = rotation_vector(self._samples[back].attitude.T @ attitude)
            rate = turned * (SECOND / (stamps[-1] - stamps[back]))
        return attitude @ rotation(rate * ((stamp - stamps[at]) / SECOND))


class Imu(Attitude):
    """An attitude from an IMU's orientation, or else its gyro."""

    def __init__(self) -> None:
        super().__init__(_IMU_REACH)
        self.mounting = BODY_FROM_OPTICAL.T  # from the IMU's axes to the optical frame's
        self._last: tuple[int, np.ndarray | None, np.ndarray | None] | None = None
        self.source = ""  # orientation or gyro

    def mount(self, mounting: np.ndarray) -> None:
        """The history ends, since it was taken with other axes."""
        self.mounting, self._last = mounting, None

    def push(self, stamp: int, orientation: Sequence[float] | None, gyro: Sequence[float] | None) -> bool:
        """Take a quaternion as x, y, z, w, and rates in rad/s. False if neither can be used."""
        # The exact identity is a message's default, not a measurement.
        attitude = quaternion_matrix(*orientation) if orientation and any(orientation[:3]) else None
        rate = np.array(gyro, float) if gyro is not None and math.hypot(*gyro) < 2 * _FASTEST else None
        if attitude is None and rate is None:
            return False
        then, old_attitude, old_rate = self._last or (stamp, None, None)
        if self._last and then - _IMU_GAP < stamp <= then:
            return True  # repeated or overtaken; a longer step back is a bag's loop
        self._last, seconds, turned = (stamp, attitude, rate), (stamp - then) / SECOND, None
        if not 0 < stamp - then <= _IMU_GAP:
            return True
        if attitude is not None and old_attitude is not None:
            turned, self.source = rotation_vector(old_attitude.T @ attitude), "orientation"
        # An orientation filter's heading jumps when it is reset.
        if turned is None or math.hypot(*turned) > 0.1 + _FASTEST * seconds:
            if rate is None or old_rate is None:
                return True
            turned, self.source = (rate + old_rate) * (seconds / 2), "gyro"
        self.add(then, stamp, self.mounting @ turned)
        return True


def quaternion_matrix(x: float, y: float, z: float, w: float) -> np.ndarray | None:
    """None unless it is a unit quaternion."""
    sine = math.hypot(x, y, z)
    if not 0.9 < math.hypot(sine, w) < 1.1:
        return None
    scale = 2 * math.atan2(sine, w) / sine if sine else 0.0
    return rotation(np.array((x * scale, y * scale, z * scale)))


def pixel_motion(turn: np.ndarray, lens: Lens) -> np.ndarray:
    """The homography by which a turn moves the image. It leaves out the lens's distortion."""
    return lens.matrix @ turn @ np.linalg.inv(lens.matrix)


def turned_by(motion: np.ndarray, lens: Lens, size: tuple[int, int]) -> np.ndarray | None:
    """The camera's rotation vector that best explains a 3x3 motion of the image's pixels."""
    points = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]]) * size
    moved = cv2.perspectiveTransform(points[None], motion)[0]
    rays = [lens.bearing(u, v) for u, v in (*points.tolist(), *moved.tolist())]
    if any(ray is None for ray in rays):
        return None
    left, _, right = np.linalg.svd(np.array(rays[:4]).T @ np.array(rays[4:]))  # Kabsch
    return rotation_vector(left @ right)

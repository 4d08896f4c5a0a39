"""The direction of a pixel, from a camera's calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError

# The lengths that OpenCV accepts for each of ROS's distortion models.
_COEFFICIENTS = {
    "": (0,),
    "plumb_bob": (0, 4, 5, 8),
    "rational_polynomial": (0, 8, 12, 14),
    "equidistant": (4,),
    "fisheye": (4,),
}
_SHORTEST_FOCAL = 0.04  # as a share of the width, which gives a pinhole over 170 degrees
_TOLERANCE = 0.1  # pixels between a point and the projection of its ray


@dataclass(frozen=True)
class Lens:
    """A calibrated camera. Make one with `Lens.of`."""

    matrix: np.ndarray
    distortion: np.ndarray
    fisheye: bool

    @classmethod
    def of(cls, matrix: Sequence[float], model: str, distortion: Sequence[float]) -> "Lens":
        """From CameraInfo's `k`, `distortion_model` and `d`. The error says why there can be no bearing."""
        k, d = np.array(matrix, float).reshape(3, 3), np.array(distortion, float)
        k[1, 0], k[2] = 0, (0, 0, 1)  # hand-written publishers leave out the last 1
        if not (np.isfinite(k).all() and np.isfinite(d).all() and k[0, 0] > 0 and k[1, 1] > 0):
            raise HftrackError("the camera is not calibrated")
        fisheye = model in ("equidistant", "fisheye")
        if model not in _COEFFICIENTS:
            raise HftrackError(f"unknown distortion model {model!r}")
        if not d.any():
            d = np.zeros(4)
        elif len(d) not in _COEFFICIENTS[model]:
            raise HftrackError(f"distortion model {model!r} cannot have {len(d)} coefficients")
        return cls(k, d, fisheye)

    @classmethod
    def with_field_of_view(cls, degrees: float, size: tuple[int, int]) -> "Lens":
        """A pinhole with square pixels, whose images of this size span this angle from left to right."""
        focal = size[0] / 2 / math.tan(math.radians(degrees) / 2)
        return cls.of([focal, 0, (size[0] - 1) / 2, 0, focal, (size[1] - 1) / 2, 0, 0, 1], "", ())

    def check_fit(self, width: int, height: int) -> None:
        """Refuses a matrix that no camera with a sensor of this size can have."""
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        if min(fx, fy) < _SHORTEST_FOCAL * width:
            raise HftrackError(
                f"the calibration's focal length is {min(fx, fy):g}, which cannot be in pixels"
            )
        outside = abs(cx - width / 2) > width or abs(cy - height / 2) > height
        if width and height and (outside or not (cx or cy)):
            raise HftrackError(f"the calibration's principal point, {cx:g}, {cy:g}, is not in the image")

    def cropped(self, left: int, top: int, binning: tuple[int, int]) -> "Lens":
        """The lens of an image that starts at sensor pixel (left, top) and merges `binning` pixels."""
        matrix = self.matrix.copy()
        matrix[:2, 2] -= left + (binning[0] - 1) / 2, top + (binning[1] - 1) / 2
        matrix[:2] /= np.array(binning)[:, None]
        return Lens(matrix, self.distortion, self.fisheye)

    def bearing(self, u: float, v: float) -> np.ndarray | None:
        """The unit ray (x right, y down, z forward) through a pixel, or None where the model has no inverse.

        Pixel centres are whole numbers, as in a calibration.
        """
        seen = self._inverse @ (u, v, 1.0)
        if self._ideal:
            return seen / math.hypot(*seen.tolist())
        ray, error = self._fisheye_ray(seen[:2]) if self.fisheye else self._pinhole_ray(seen[:2])
        return ray if error * self.matrix[0, 0] < _TOLERANCE else None

    def bearing_of(self, box: Box) -> np.ndarray | None:
        """The ray through a box's centre. A box counts from the first pixel's corner."""
        return self.bearing(box.x + (box.w - 1) / 2, box.y + (box.h - 1) / 2)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self.matrix)

    @cached_property
    def _ideal(self) -> bool:
        return not self.fisheye and not self.distortion.any()

    def _pinhole_ray(self, seen: np.ndarray) -> tuple[np.ndarray, float]:
        """Newton's method: OpenCV's own fixed-point inverse is pixels off in the corners of a wide lens."""
        (u, v), ray, zero, unit = seen.tolist(), np.array([[*seen, 1.0]]), np.zeros(3), np.eye(3)
        for _ in range(20):
            point, jacobian = cv2.projectPoints(ray, zero, zero, unit, self.distortion)
            across, down, ((a, b), (c, d)) = u - point.item(0), v - point.item(1), jacobian[:, 3:5].tolist()
            if not (a + d > 0 and (determinant := a * d - b * c) > 0):  # past where the model folds back
                return ray[0], np.inf
            ray[0, 0] += (d * across - b * down) / determinant
            ray[0, 1] += (a * down - c * across) / determinant
            if math.hypot(across, down) < 1e-5:  # the step just taken has squared it
                break
        return ray[0] / math.hypot(*ray[0].tolist()), math.hypot(across, down)

    def _fisheye_ray(self, seen: np.ndarray) -> tuple[np.ndarray, float]:
        """Solves for the angle off the axis. cv2.fisheye cannot: it stops at 90 degrees."""
        radius = float(np.hypot(*seen))
        k1, k2, k3, k4 = self.distortion
        roots = np.roots([k4, 0, k3, 0, k2, 0, k1, 0, 1, -radius])
        angle = min((root.real for root in roots if root.imag == 0 and root.real >= 0), default=np.inf)
        if angle > np.pi:
            return seen, np.inf
        return np.array([*seen * (np.sin(angle) / radius if radius else 0), np.cos(angle)]), 0.0

"""How the whole picture moved between two frames: sparse optical flow, and the similarity that fits it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

_WINDOW = (9, 9)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)


@dataclass(frozen=True)
class CameraMotionConfig:
    thumbnail_pixels: int = 160 * 90
    flow_points: int = 24
    flow_quorum: int = 6  # points that must agree: more than a target covers, unless it fills the view
    flow_tolerance: float = 0.5  # thumbnail pixels


def warp(matrix: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """A point under a 3x3 homography. One that goes behind the camera ends up far outside the image."""
    u, v, w = (a * x + b * y + c for a, b, c in matrix.tolist())
    return u / max(w, 1e-3), v / max(w, 1e-3)


class Thumbnail:
    """A small grey copy of a frame. Its cost does not grow with the frame."""

    def __init__(self, image: np.ndarray, config: CameraMotionConfig) -> None:
        self._config = config
        height, width = self._shape = image.shape[:2]
        step = max(math.sqrt(width * height / config.thumbnail_pixels), 2.0)
        across, down = max(round(width / step), 16), max(round(height / step), 16)
        small = cv2.resize(image, (2 * across, 2 * down), interpolation=cv2.INTER_NEAREST)
        self._grey = cv2.pyrDown(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small)
        self._step = width / across, height / down
        self._shift: tuple[float, float] | None = (0.0, 0.0)  # that led here, if it was found

    def motion_from(self, last: "Thumbnail", hint: np.ndarray | None = None) -> np.ndarray | None:
        """The 3x3 matrix from an earlier frame's pixels to this one's; None after a cut or with no texture.

        `hint` is such a matrix from another sensor, from which the flow starts.
        """
        if last._shape != self._shape:
            return None
        found = self._fit(last, self._middle_shift(hint) if hint is not None else last._shift or (0.0, 0.0))
        if found is None and last._shift is not None:  # a jerk, perhaps
            window = cv2.createHanningWindow(self._grey.shape[::-1], cv2.CV_32F)
            jerk, _ = cv2.phaseCorrelate(last._grey.astype(np.float32), self._grey.astype(np.float32), window)
            found = self._fit(last, (jerk[0], jerk[1]))
            found = self._fit(last, (0.0, 0.0), levels=3) if found is None else found
        self._shift = None if found is None else self._middle_shift(found)
        return found

    def _middle_shift(self, matrix: np.ndarray) -> tuple[float, float]:
        """How far the middle of the frame moves, in the thumbnail's pixels."""
        x, y = self._shape[1] / 2, self._shape[0] / 2
        u, v = warp(matrix, x, y)
        return (u - x) / self._step[0], (v - y) / self._step[1]

    def _fit(self, last: "Thumbnail", guess: tuple[float, float], levels: int = 1) -> np.ndarray | None:
        config, points = self._config, _lattice(*self._grey.shape, self._config.flow_points)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            last._grey,
            self._grey,
            points,
            points + np.array(guess, np.float32),
            winSize=_WINDOW,
            maxLevel=levels,
            criteria=_STOP,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        good = found.ravel() > 0
        count = int(np.count_nonzero(good))
        if count < config.flow_quorum:
            return None
        matrix, agree = cv2.estimateAffinePartial2D(
            points[good], moved[good], ransacReprojThreshold=config.flow_tolerance, maxIters=40, refineIters=1
        )
        if matrix is None or np.count_nonzero(agree) < max(config.flow_quorum, count / 3):
            return None
        ((a, b, x), (c, d, y)), (wide, tall) = matrix.tolist(), self._step
        return np.array([[a, b * wide / tall, x * wide], [c * tall / wide, d, y * tall], [0, 0, 1]])


@lru_cache(maxsize=8)
def _lattice(height: int, width: int, count: int) -> np.ndarray:
    columns = min(max(round(math.sqrt(count * width / height)), 2), count // 2)
    rows = round(count / columns)
    lines = (np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows
    return np.stack(np.meshgrid(*lines), -1).reshape(-1, 2).astype(np.float32)

"""Finds a reticle or other on-screen marks in a chosen box, so that the tracker can look past them."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp

_STROKE = np.ones((7, 7), np.uint8)  # a mark is thinner than this
_CONTRAST = 120  # grey levels by which it is brighter than what lies beside it
_LEAST_PIXELS = 60
_SLIDE = 5.0  # pixels by which the scene must have moved behind it
_MOST_FRAMES = 30  # that are watched


class Reticle:
    """Marks on the screen are thin, bright strokes that keep their very pixels while the scene slides by."""

    def __init__(self, image: np.ndarray, box: Box) -> None:
        reach, (x, y) = max(box.w, box.h, 32), box.centre
        self._area = np.s_[max(int(y - reach), 0) : int(y + reach), max(int(x - reach), 0) : int(x + reach)]
        self._shape, self._start, self._place = image.shape, (x, y), (x, y)
        self._first = self._fixed = self._strokes(image)
        self._frames = 0
        self._marks: np.ndarray | None = None

    @property
    def is_possible(self) -> bool:
        """Whether marks have been found, or may still be."""
        stay = np.count_nonzero(self._fixed) >= max(_LEAST_PIXELS, np.count_nonzero(self._first) / 2)
        return self._marks is not None or (bool(stay) and self._frames < _MOST_FRAMES)

    def watch(self, image: np.ndarray, camera_motion: np.ndarray | None) -> bool:
        """Takes the next frame. True in the one in which the marks are found."""
        if self._marks is not None or image.shape != self._shape:
            return False
        self._frames, self._fixed = self._frames + 1, self._fixed & self._strokes(image)
        if camera_motion is not None:
            self._place = warp(camera_motion, *self._place)
        if self.is_possible and self._frames > 1 and math.dist(self._place, self._start) > _SLIDE:
            self._marks = cv2.dilate(
                self._fixed.view(np.uint8), _STROKE[:5, :5], iterations=1
            )  # with their outline
        return self._marks is not None

    def remove(self, image: np.ndarray) -> np.ndarray:
        """The image with the marks painted over."""
        if self._marks is None or image.shape != self._shape:
            return image
        clean = image.copy()
        part = clean[self._area]
        part[:] = cv2.inpaint(part, self._marks, 2, cv2.INPAINT_NS).reshape(part.shape)
        return clean

    def _strokes(self, image: np.ndarray) -> np.ndarray:
        part = image[self._area]
        grey = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) if part.shape[2:] == (3,) else part
        return cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _STROKE) > _CONTRAST

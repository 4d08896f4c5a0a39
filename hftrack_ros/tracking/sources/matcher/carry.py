"""Follows a sure box by its pixels, which spares the network a frame in which the target has only shifted."""

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import resample
from hftrack_ros.tracking.sources.matcher.candidates import Candidate
from hftrack_ros.tracking.sources.patch import find_patch

_CELLS, _REACH = 20, 4  # across the box, and from the prediction
_LEAST_RELIEF = 0.2  # by which the correlation must fall within reach, or the place is not well defined


class Carry:
    """A candidate, and the pixels that it was given for."""

    def __init__(self, image: np.ndarray, candidate: Candidate) -> None:
        self._candidate = candidate
        self._step = candidate.box.w / _CELLS, candidate.box.h / _CELLS
        self._pixels = self._sample(image, candidate.box.centre, 0)

    def find(self, image: np.ndarray, predicted: Box, least_correlation: float) -> Candidate | None:
        """The candidate at its new place, or None if the pixels have changed."""
        found = find_patch(self._sample(image, predicted.centre, _REACH), self._pixels)
        if found is None or found.correlation < least_correlation or found.relief < _LEAST_RELIEF:
            return None
        (x, y), (wide, tall), box = predicted.centre, self._step, self._candidate.box
        return self._candidate._replace(box=Box.at(x + wide * found.dx, y + tall * found.dy, box.w, box.h))

    def _sample(self, image: np.ndarray, centre: tuple[float, float], margin: int) -> np.ndarray:
        """Smoothed grey cells. The outermost ones serve the smoothing only."""
        cells = resample(image, centre, self._step, _CELLS + 2 * margin + 2)
        grey = cv2.cvtColor(cells, cv2.COLOR_BGR2GRAY) if cells.ndim == 3 else cells
        return cv2.GaussianBlur(grey, (3, 3), 0)[1:-1, 1:-1]

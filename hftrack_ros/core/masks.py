"""Which pixels of an image belong to an object."""

from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box

_LEAST_PART = 0.1  # of the largest part's area; smaller parts are specks


class Mask(NamedTuple):
    """A small grid of logits that is stretched over `area`. The object is where they are positive.

    It is moved or scaled by replacing `area`, so its cost does not grow with the image.
    """

    logits: np.ndarray  # float32, (rows, columns)
    area: Box  # in source pixels; it may reach past the image

    def bounds(self) -> Box | None:
        """The box around the object, without specks. None if the mask is empty."""
        left, top, width, height = cv2.boundingRect((self.logits > 0).view(np.uint8))
        if not width:
            return None
        left, top, zoom = max(left - 1, 0), max(top - 1, 0), 4
        near = cv2.resize(
            self.logits[top : top + height + 2, left : left + width + 2], None, None, zoom, zoom
        )
        parts = cv2.connectedComponentsWithStats((near > 0).view(np.uint8))[2][1:]
        if not len(parts):
            return None
        parts = parts[parts[:, 4] >= _LEAST_PART * parts[:, 4].max()]
        low, high = parts[:, :2].min(0) / zoom, (parts[:, :2] + parts[:, 2:4]).max(0) / zoom
        step = np.divide(self.area[2:], self.logits.shape[::-1])
        return Box(
            *(self.area[:2] + (low + np.array([left, top])) * step).tolist(), *((high - low) * step).tolist()
        )

    def moved(self, old: Box, new: Box) -> "Mask":
        """The mask under the shift and stretch that take one box to another."""
        return Mask(self.logits, self.area.moved(old, new))

    def pixels(self, left: int, top: int, width: int, height: int) -> np.ndarray:
        """Whether each pixel of this rectangle of the image is on the object."""
        (rows, columns), (x, y, w, h) = self.logits.shape, self.area
        across, down = columns / w, rows / h
        matrix = np.array(
            [[across, 0, (left + 0.5 - x) * across - 0.5], [0, down, (top + 0.5 - y) * down - 0.5]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.logits, matrix, (width, height), flags=flags, borderValue=(-10.0,)) > 0

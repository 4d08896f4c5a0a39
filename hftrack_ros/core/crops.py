"""The square crops that a network takes, for tracking, calibration and training alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

_GUIDE_GREY = 104, 116, 124  # the mean colour of the guide's training images, in BGR


class Region(NamedTuple):
    """A square of whole source pixels. It may reach past the image."""

    left: int
    top: int
    side: int


def square(x: float, y: float, side: float) -> Region:
    """The region of whole pixels nearest to a square with this centre."""
    whole = max(math.ceil(side), 4)
    return Region(round(x - whole / 2), round(y - whole / 2), whole)


def around(box: Sequence[float], factor: float) -> Region:
    """The region centred on a box, `factor` times the square root of its area across."""
    x, y, w, h = box
    return square(x + w / 2, y + h / 2, factor * math.sqrt(w * h))


def crop(image: np.ndarray, region: Region, size: int) -> np.ndarray:
    """The region at size x size, black outside the image. Its cost does not grow with the image.

    A grey image gives three equal channels.
    """
    left, top, side = region
    height, width = image.shape[:2]
    if left >= 0 and top >= 0 and left + side <= width and top + side <= height:
        out = cv2.resize(image[top : top + side, left : left + side], (size, size))
    else:
        step = side / size
        shift = (step - 1) / 2  # pixel centres, as in cv2.resize
        matrix = np.array([[step, 0, left + shift], [0, step, top + shift]])
        out = cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.cvtColor(out, cv2.COLOR_GRAY2BGR) if out.ndim == 2 else out


def resample(image: np.ndarray, centre: Sequence[float], step: Sequence[float], size: int) -> np.ndarray:
    """size x size samples about a centre, `step` pixels apart across and down. The border goes on."""
    (x, y), (across, down), half = centre, step, (size - 1) / 2
    matrix = np.array([[across, 0, x - 0.5 - half * across], [0, down, y - 0.5 - half * down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def guide_crop(image: np.ndarray, region: Region, size: int) -> np.ndarray:
    """The region as size x size BGR for the guide: smoothed where it shrinks, and grey outside the image."""
    left, top, side = region
    part = image[max(top, 0) : top + side, max(left, 0) : left + side]
    step = scale = size / side
    while step < 0.5 and min(part.shape[:2]) > 1:
        part, step = cv2.pyrDown(part), 2 * step
    part = cv2.cvtColor(part, cv2.COLOR_GRAY2BGR) if part.shape[2:] != (3,) else part
    across, down = ((max(-corner, 0) + 0.5) * scale - 0.5 for corner in (left, top))
    matrix = np.array([[step, 0, across], [0, step, down]])
    method = cv2.INTER_CUBIC if step > 1.3 else cv2.INTER_LINEAR
    return cv2.warpAffine(part, matrix, (size, size), flags=method, borderValue=_GUIDE_GREY)

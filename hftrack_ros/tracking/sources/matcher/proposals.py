"""Places in a whole frame where a lost target may be, found without the network."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.tracking.config import SearchConfig
from hftrack_ros.tracking.sources.matcher.colour import as_bgr

_BINS, _RANGES = [8, 8, 8], [0, 256] * 3
_TARGET_SIZE, _MOST_PIXELS = 6.0, 120_000  # in the reduced frame
_MOST_PROPOSALS = 8


def is_near(box: Box, other: Box) -> bool:
    """Whether two boxes are at one place, whatever their sizes."""
    return math.dist(box.centre, other.centre) < 0.6 * other.size


class Overview:
    """A frame, reduced until a target is a few pixels across."""

    def __init__(self, image: np.ndarray, target: Box, config: SearchConfig) -> None:
        self._target, self._config = target, config
        height, width = image.shape[:2]
        scale = min(_TARGET_SIZE / target.size, math.sqrt(_MOST_PIXELS / (width * height)), 1.0)
        size = max(round(width * scale), 2), max(round(height * scale), 2)
        self._small = as_bgr(cv2.resize(image, size))
        self._step = width / size[0], height / size[1]
        self._reach = max(round(0.4 * target.w * scale), 1), max(round(0.4 * target.h * scale), 1)

    def by_colour(self, pixels: np.ndarray) -> list[tuple[Box, float]]:
        """Boxes that hold more of these pixels' colours than their surroundings, and by how much."""
        own = _histogram(pixels)
        ratio = own / (own + self._config.common_colour * _histogram(self._small[::4]) + 1e-4)
        likely = cv2.calcBackProject(
            [self._small], [0, 1, 2], cv2.Mat(ratio, wrap_channels=False), _RANGES, 255
        )
        return self._peaks(cv2.subtract(*self._means(likely)), 0)

    def lone_things(self) -> list[Box]:
        """Boxes with detail in them and none around, if the target vanished from such plain ground.

        Against the sky a box is mostly sky, so its colours say more about where it was than what it is.
        """
        config, grey = self._config, cv2.cvtColor(self._small, cv2.COLOR_BGR2GRAY)
        x, y = (place / step for place, step in zip(self._target.centre, self._step, strict=True))
        x, y = map(round, Box(0, 0, *grey.shape[::-1]).nearest(x, y))
        across, down = (3 * each for each in self._reach)
        ground = grey[max(y - down, 0) : y + down + 1, max(x - across, 0) : x + across + 1]
        if _detail(ground).mean() > config.plain_detail:
            return []
        inner, outer = self._means(cv2.convertScaleAbs(_detail(grey), alpha=8))
        return [
            box
            for box, _ in self._peaks(
                cv2.addWeighted(inner, 1, outer, -config.lone_share, 0), config.lone_share
            )
        ]

    def _means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over a box at each place, and over three times its sides."""
        across, down = self._reach
        inner, outer = (cv2.blur(values, (k * across + 1, k * down + 1)) for k in (2, 6))
        return inner, outer

    def _peaks(self, strength: np.ndarray, floor: float) -> list[tuple[Box, float]]:
        (across, down), (wide, tall), found = self._reach, self._step, []
        for _ in range(_MOST_PROPOSALS):
            _, best, _, (x, y) = cv2.minMaxLoc(strength)
            if best <= floor:
                break
            found.append((Box.at((x + 0.5) * wide, (y + 0.5) * tall, *self._target[2:]), best / 255))
            strength[max(y - 3 * down, 0) : y + 3 * down + 1, max(x - 3 * across, 0) : x + 3 * across + 1] = 0
        return found


def _detail(grey: np.ndarray) -> np.ndarray:
    return cv2.absdiff(grey, cv2.blur(grey, (5, 5)))


def _histogram(pixels: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([pixels], [0, 1, 2], None, _BINS, _RANGES)
    return counts / counts.sum()

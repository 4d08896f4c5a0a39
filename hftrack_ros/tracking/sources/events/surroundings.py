"""A small picture of a target and what lies around it, which events keep up to date."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.brightness import CONTRAST, LOG_BRIGHTNESS, log_brightness
from hftrack_ros.events.pictures import Grid, count_events, draw_events
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.sources.events.config import EventsConfig

CELLS = 20  # along each side of the box
FADING = SECOND // 100  # the time constant of the picture in the dark
_MARGIN = 32  # cells around the box
# A change under the sensor's threshold fires nothing, and would leave a ghost. Larger steps make up for it.
_UNFIRED = 1.15
_STILL = 0.03  # the standard deviation of log brightness that is only a frame's noise


class Contrast:
    """The steps in log brightness of an OFF and an ON event: a least-squares fit to the frames' change."""

    def __init__(self) -> None:
        self._moments = np.zeros((3, 3))  # of OFF events, ON events and the change
        self.steps = -CONTRAST, CONTRAST

    def learn(self, counts: np.ndarray, change: np.ndarray) -> None:
        """Takes the events of each cell over one gap between frames, and its change in log brightness."""
        if change.std() < _STILL:
            return
        data = np.vstack([counts.reshape(2, -1), change.reshape(1, -1)])
        data -= data.mean(1, keepdims=True)  # a new exposure changes every cell, with no events
        self._moments = moments = 0.7 * self._moments + data @ data.T
        steps = np.linalg.solve(moments[:2, :2] + np.eye(2), moments[:2, 2] + (-CONTRAST, CONTRAST))
        self.steps = tuple(steps.tolist())


class Surroundings:
    """The frame's log brightness plus the events since or, where the frame is blank, the latest events.

    Each cell is a whole number of pixels, so that events fill all alike.
    """

    def __init__(self, image: np.ndarray, box: Box, pitch: float, stamp: int, config: EventsConfig) -> None:
        wide, high = (max(1, round(pitch), round(side / CELLS)) for side in box[2:])
        columns, rows = max(round(box.w / wide), CELLS // 2), max(round(box.h / high), CELLS // 2)
        self.shape = rows + 2 * _MARGIN, columns + 2 * _MARGIN
        x, y = box.centre
        self.grid = Grid(round(x - self.shape[1] * wide / 2), round(y - self.shape[0] * high / 2), wide, high)
        self._weight, self._stamp = pitch**2 / (wide * high), stamp
        self._picture = self._cells = self._light(image)
        self.lit = self.inside.std() >= _STILL and self.inside.mean() > LOG_BRIGHTNESS[int(config.black / 2)]
        self.steps = -CONTRAST, CONTRAST
        if not self.lit:
            self._cells = np.zeros(self.shape, np.float32)

    @property
    def inside(self) -> np.ndarray:
        """The part of the picture that lies in the box."""
        return self._picture[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]

    def teach(self, contrast: Contrast, before: np.ndarray, events: Events) -> None:
        """Shows it the frame before, and the events between the two."""
        counts = count_events(events, self.grid, self.shape)
        contrast.learn(self._weight * counts, self._picture - self._light(before))

    def advance(self, events: Events, stamp: int) -> np.ndarray:
        """The picture after the next events, which reach to this stamp."""
        if self.lit:
            draw_events(
                events, self.grid, self._cells, *(_UNFIRED * self._weight * each for each in self.steps)
            )
        else:
            self._cells *= math.exp(-abs(stamp - self._stamp) / FADING)
            draw_events(events, self.grid, self._cells, 1.0, 1.0)
            self._picture, self._stamp = np.sqrt(cv2.GaussianBlur(self._cells, (5, 5), 0.6)), stamp
        return self._picture

    def _light(self, image: np.ndarray) -> np.ndarray:
        """Each cell's mean over a few samples. Past the image's border, the border goes on."""
        (left, top, wide, high, *_), (rows, columns) = self.grid, self.shape
        across, down = min(int(wide), 2), min(int(high), 2)
        matrix = np.array(
            [
                [wide / across, 0, left + (wide / across - 1) / 2],
                [0, high / down, top + (high / down - 1) / 2],
            ]
        )
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (columns * across, rows * down)
        samples = cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(log_brightness(samples), (columns, rows), interpolation=cv2.INTER_AREA)

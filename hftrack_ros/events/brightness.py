"""Brings a frame forward in time with the events that follow it."""

import math

import cv2
import numpy as np

from hftrack_ros.events.jit import jit
from hftrack_ros.events.pictures import Grid, draw_events, to_grey_levels
from hftrack_ros.events.types import Events

CONTRAST = 0.2  # the usual step in log brightness that fires an event
# The offset plays the photodiode's dark current: without it, one grey level near black would be a large step.
LOG_BRIGHTNESS = np.log(np.arange(256) + 10.0).astype(np.float32)
_GAIN = 90.0  # grey levels for each unit of log brightness


def log_brightness(image: np.ndarray) -> np.ndarray:
    """Of each pixel of a uint8 grey or BGR image."""
    return cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image, LOG_BRIGHTNESS)


class Brightness:
    """A high-pass filter of each pixel's log brightness, after Scheerlinck et al. (2018).

    Pixels differ in their thresholds, so a plain sum of events soon turns to snow. Each event therefore also
    draws its pixel towards the neighbours, by the share `smoothing`, and towards grey, by the share `leak`.
    """

    def __init__(self, size: tuple[int, int], pitch: float, frame: np.ndarray | None = None) -> None:
        self._size, self._cell = size, max(pitch, 1.0)
        cells = [math.ceil(side / self._cell) for side in size]
        self._light = np.zeros(cells[::-1], np.float32)
        if frame is not None:
            light = cv2.resize(log_brightness(frame), cells, interpolation=cv2.INTER_AREA)
            self._light = light - np.float32(cv2.mean(light)[0])

    def add(self, events: Events, kept: float, smoothing: float, leak: float) -> None:
        """Fades the picture to the share `kept`, and adds the events."""
        self._light *= np.float32(kept)
        step = CONTRAST * (events.pitch / self._cell) ** 2
        draw_events(events, Grid(0, 0, self._cell, self._cell), self._light, -step, step)
        _relax(events.x, events.y, 1 / self._cell, smoothing, leak, self._light)

    def image(self, gain: float = 1.0) -> np.ndarray:
        """A new grey image of the frame's size."""
        grey = cv2.GaussianBlur(to_grey_levels(self._light, gain * _GAIN, 128), (3, 3), 0.7)
        return grey if self._cell == 1 else cv2.resize(grey, self._size)


@jit
def _relax(
    x: np.ndarray, y: np.ndarray, scale: float, smoothing: float, leak: float, light: np.ndarray
) -> None:
    rows, columns = light.shape
    flat, own, others = light.reshape(-1), np.float32(1 - smoothing - leak), np.float32(smoothing / 4)
    for i in range(len(x)):
        row, column = int((y[i] + 0.5) * scale), int((x[i] + 0.5) * scale)
        if 0 <= row < rows and 0 <= column < columns:
            at = row * columns + column
            beside = flat[np.uint64(at - (column > 0))] + flat[np.uint64(at + (column < columns - 1))]
            beside += (
                flat[np.uint64(at - columns * (row > 0))] + flat[np.uint64(at + columns * (row < rows - 1))]
            )
            flat[np.uint64(at)] = own * flat[np.uint64(at)] + others * beside

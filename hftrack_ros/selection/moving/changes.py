"""Where a reduced picture of the frames, or of the events, has changed in a way that the camera has not caused."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.camera_motion import CameraMotionConfig, Thumbnail, warp
from hftrack_ros.events.types import Events
from hftrack_ros.selection.moving.config import MovingConfig

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_STILL = np.eye(3)
_CAMERA = CameraMotionConfig(flow_points=48, flow_quorum=8)
_EVENT_CAMERA = CameraMotionConfig(flow_points=96, flow_quorum=30)


class Change(NamedTuple):
    picture: np.ndarray  # grey
    before: np.ndarray  # the last picture, as the camera would see it now
    mask: np.ndarray  # 255 where something has changed
    camera_motion: np.ndarray  # 3x3, from the last picture's pixels to this one's


class FrameChanges:
    """Three-frame differencing: a pixel has changed if it differs from both pictures before."""

    def __init__(self, size: tuple[int, int], config: MovingConfig) -> None:
        self._config = config
        self.interval = config.frame_interval
        step = max(math.sqrt(size[0] * size[1] / config.picture_pixels), 1.0)
        self.size = max(round(size[0] / step), 1), max(round(size[1] / step), 1)
        self._image = np.empty(0)
        self._thumbnail: Thumbnail | None = None
        self._earlier: list[np.ndarray] = []

    def add(self, image: np.ndarray) -> None:
        self._image = image

    def step(self, seconds: float) -> Change | None:
        width, height = self.size
        small = cv2.resize(self._image, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
        picture = cv2.pyrDown(grey)
        last, self._thumbnail = self._thumbnail, Thumbnail(grey, _CAMERA)
        motion = last and self._thumbnail.motion_from(last)
        motion = _STILL if motion is None else motion * ((1, 1, 0.5), (1, 1, 0.5), (1, 1, 1))
        earlier = [_warped(each, motion, picture) for each in self._earlier]
        self._earlier = [picture, *earlier[:1]]
        if len(earlier) < 2:
            return None
        config = self._config
        difference = cv2.min(*(cv2.absdiff(picture, each) for each in earlier))
        slack = min(config.misalignment * (1 + _shift(motion, self.size)), 0.5)
        slope = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        floor = max(config.contrast, config.noise_factor * _median(difference))
        mask = cv2.compare(difference, cv2.convertScaleAbs(slope, alpha=slack, beta=floor), cv2.CMP_GT)
        return Change(picture, earlier[0], mask, motion)


class EventChanges:
    """For a still camera every dense patch of events is a change. For a moving one, only a patch that is new."""

    def __init__(self, size: tuple[int, int], config: MovingConfig) -> None:
        self._config = config
        self.interval = config.event_interval
        self._cell = max(round(math.sqrt(size[0] * size[1] / config.picture_pixels)), 1)
        self.size = -(-size[0] // self._cell), -(-size[1] // self._cell)
        self._counts = np.zeros((2, *self.size[::-1]), np.float32)
        self._last: tuple[Thumbnail, np.ndarray, np.ndarray] | None = None

    def add(self, events: Events) -> None:
        width, height = self.size
        x, y = events.x // self._cell, events.y // self._cell
        at = ((events.p.astype(int) * height + y) * width + x)[
            (x >= 0) & (x < width) & (y >= 0) & (y < height)
        ]
        self._counts += np.bincount(at, minlength=self._counts.size).reshape(self._counts.shape)

    def step(self, seconds: float) -> Change | None:
        config = self._config
        off, on = (cv2.GaussianBlur(each, (5, 5), 0) for each in self._counts)
        self._counts *= math.exp(-seconds / config.event_fading)
        density, signed = on + off, on - off
        noise = _median(density)
        floor = config.event_density + noise + config.noise_factor * 0.3 * math.sqrt(noise)
        picture = (128 + 127 * signed / (np.abs(signed) + 2 * floor)).astype(np.uint8)
        thumbnail = Thumbnail(picture, _EVENT_CAMERA)
        last, self._last = self._last, (thumbnail, picture, density)
        if last is None:
            return None
        return Change(picture, last[1], cv2.compare(density, floor, cv2.CMP_GT), _STILL)


def _warped(earlier: np.ndarray, motion: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """An earlier picture as the camera would see it now. What was out of view is taken from `picture`."""
    if motion is _STILL:
        return earlier
    size = picture.shape[::-1]
    return cv2.warpAffine(earlier, motion[:2], size, picture.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def _shift(motion: np.ndarray, size: tuple[int, int]) -> float:
    """How far the camera's motion takes the corners of the picture, at most."""
    return max(math.dist(warp(motion, *corner), corner) for corner in ((0, 0), size))


def _median(picture: np.ndarray) -> float:
    sample = picture[2::5, 2::5].ravel()
    return float(np.partition(sample, len(sample) // 2)[len(sample) // 2]) if len(sample) else 0.0

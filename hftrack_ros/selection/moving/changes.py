"""Where a reduced picture of the frames or the events has changed, other than by the camera's motion."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.camera_motion import CameraMotionConfig, Thumbnail, warp
from hftrack_ros.events.pictures import Grid, draw_events, to_grey_levels
from hftrack_ros.events.types import Events
from hftrack_ros.selection.moving.config import MovingConfig

BORDER = 2  # pixels, in which two aligned pictures cannot be compared
_STILL = np.eye(3)
_NEIGHBOURS, _SURROUNDINGS = np.ones((3, 3), np.uint8), np.ones((15, 15), np.uint8)
_FRAME_CAMERA = CameraMotionConfig(flow_points=48, flow_quorum=8)
# To a still event camera the scene is blank, so a few things that move must not pass for it.
_EVENT_CAMERA = CameraMotionConfig(flow_points=48, flow_quorum=14)


class Change(NamedTuple):
    weight: np.ndarray  # above 0 where something has changed
    picture: np.ndarray
    before: np.ndarray  # the last picture, as the camera would see it now
    camera_motion: np.ndarray  # 3x3, from the last picture's pixels to this one's
    shows_scene: bool = True  # a still event camera shows only what moves, and noise


class AlignedPictures:
    """The newest picture, and up to two before it as the camera would see them now."""

    def __init__(self, camera: CameraMotionConfig) -> None:
        self._camera = camera
        self._thumbnail: Thumbnail | None = None
        self.earlier: list[np.ndarray] = []
        self._newest: list[np.ndarray] = []

    def add(self, picture: np.ndarray) -> np.ndarray | None:
        """Takes the next picture, and returns the camera's motion if the picture shows it."""
        doubled = cv2.resize(picture, None, fx=2, fy=2)  # a thumbnail is at most half its image's size
        last, self._thumbnail = self._thumbnail, Thumbnail(doubled, self._camera)
        motion = None if last is None else self._thumbnail.motion_from(last)
        self.earlier, self._newest = [*self._newest, *self.earlier[:1]], [picture]
        if motion is not None:
            motion[:2, 2] /= 2
            size, keep = picture.shape[::-1], cv2.BORDER_TRANSPARENT  # what was out of view has not changed
            self.earlier = [
                cv2.warpAffine(each, motion[:2], size, picture.copy(), borderMode=keep)
                for each in self.earlier
            ]
        return motion


class FrameChanges:
    """Three-frame differencing: a pixel has changed if it differs from both of the pictures before."""

    def __init__(self, size: tuple[int, int], config: MovingConfig) -> None:
        self._config, self._pictures = config, AlignedPictures(_FRAME_CAMERA)
        step = max(math.sqrt(size[0] * size[1] / config.picture_pixels), 1.0)
        self.size = max(round(size[0] / step), 1), max(round(size[1] / step), 1)

    def update(self, image: np.ndarray) -> Change | None:
        """None for the first two frames. Where the camera's motion is unknown, it counts as still."""
        config, (width, height) = self._config, self.size
        small = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST)
        picture = cv2.pyrDown(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small)
        motion = self._pictures.add(picture)
        if len(self._pictures.earlier) < 2:
            return None
        motion, light = _STILL if motion is None else motion, cv2.mean(picture)[0] + 1
        before, first = (
            cv2.convertScaleAbs(each, alpha=light / (cv2.mean(each)[0] + 1))
            for each in self._pictures.earlier
        )
        difference = cv2.min(cv2.absdiff(picture, before), cv2.absdiff(picture, first))
        slack = min(config.misalignment * (1 + _shift(motion, self.size)), 0.5)
        slope = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        floor = max(config.contrast, config.noise_factor * _median(difference))
        changed = cv2.compare(difference, cv2.convertScaleAbs(slope, alpha=slack, beta=floor), cv2.CMP_GT)
        return Change(
            _inner(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, _NEIGHBOURS)), picture, before, motion
        )


class EventChanges:
    """To a still camera every dense patch of events is a change. A moving one's pictures are differenced."""

    def __init__(self, size: tuple[int, int], config: MovingConfig) -> None:
        self._config, self._pictures = config, AlignedPictures(_EVENT_CAMERA)
        cell = max(round(math.sqrt(size[0] * size[1] / config.picture_pixels)), 1)
        self.size, self._grid = (size[0] // cell, size[1] // cell), Grid(0, 0, cell, cell)
        self._counts = np.zeros((2, *self.size[::-1]), np.float32)
        self._count = 0
        self._speed = 0.0  # of the camera, in pixels a second
        self._still = math.inf  # seconds since the camera was seen to move

    def add(self, events: Events) -> None:
        draw_events(events, self._grid, self._counts, 1.0, 1.0)
        self._count += len(events)

    def is_ready(self, seconds: float) -> bool:
        """Whether the events of so short a time make a picture: there are many, or the camera is fast."""
        config = self._config
        if self._still < config.patience:
            return self._speed * seconds > config.scene_shift
        return self._count > config.busy_events * self.size[0] * self.size[1]

    def update(self, seconds: float) -> Change | None:
        """Makes a picture of the events since the last. None while a moving camera's motion is unknown."""
        config = self._config
        off, on = (cv2.GaussianBlur(each, (5, 5), 0) for each in self._counts)
        self._counts[:], self._count = 0, 0
        density, signed = on + off, cv2.GaussianBlur(on - off, (5, 5), 0)
        noise = _median(density)
        floor = config.event_density + noise + 1.5 * math.sqrt(noise)  # its spread is that of a count
        picture = to_grey_levels(signed / (np.abs(signed) + 2 * floor), 127, 128)
        motion = self._pictures.add(picture)
        self._still = self._still + seconds if motion is None else 0.0
        before = self._pictures.earlier[0] if self._pictures.earlier else picture
        if motion is not None:
            self._speed = _shift(motion, self.size) / seconds
            difference = cv2.blur(cv2.absdiff(picture, before), (9, 9))  # single events are never twice alike
            return Change(
                _inner(
                    to_grey_levels(difference, offset=-1 - config.event_noise_factor * _median(difference))
                ),
                picture,
                before,
                motion,
            )
        if self._still < config.patience:
            return None
        dense = density > np.maximum(cv2.dilate(density, _SURROUNDINGS) * config.halo, floor)
        return Change(density * dense, picture, before, _STILL, shows_scene=False)


def _shift(motion: np.ndarray, size: tuple[int, int]) -> float:
    """How far the camera's motion takes the corners of the picture."""
    return max(math.dist(warp(motion, *corner), corner) for corner in ((0, 0), size))


def _inner(weight: np.ndarray) -> np.ndarray:
    return cv2.rectangle(weight, (0, 0, *weight.shape[::-1]), 0, 2 * BORDER - 1)


def _median(picture: np.ndarray) -> float:
    sample = picture[::5, ::5].ravel()
    return float(np.partition(sample, len(sample) // 2)[len(sample) // 2])

"""Whether a frame shows a target well enough to do without events."""

from enum import Enum

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import around
from hftrack_ros.tracking.sources.events.config import EventsConfig

_WHITE = 245
_SIDE = 48  # samples across the target and its surroundings
_LATTICE = 24  # and down the whole frame


class Visibility(Enum):
    CLEAR = "clear"
    POOR = "poor"  # blur, glare or little light
    BLIND = "blind"  # black, white, or no image at all


class LightMeter:
    """Measures darkness, glare and blur around a target. Glare and blur count against its usual look."""

    def __init__(self, image: np.ndarray, box: Box, config: EventsConfig) -> None:
        self._config = config
        self._usual = self._detail = self._measure(image, box)[2]
        self._usual_scene = _scene_sharpness(image)

    def see(self, image: np.ndarray, box: Box) -> Visibility:
        config = self._config
        level, contrast, self._detail = self._measure(image, box)
        lit = config.black < level < _WHITE
        if contrast < config.blind_contrast and not lit:  # a plain sky is not blind: it would show the target
            return Visibility.BLIND
        across, down, unblown = self._detail >= config.clear_share * self._usual
        if across and down and unblown and contrast >= config.clear_contrast:
            return Visibility.CLEAR
        # A place that has lost its detail in a sharp, well lit frame is not blurred: the target has gone.
        sharp = lit and unblown and (_scene_sharpness(image) >= config.clear_share * self._usual_scene).all()
        return Visibility.CLEAR if sharp else Visibility.POOR

    def learn(self, image: np.ndarray) -> None:
        """The frame that was seen last shows the target well."""
        self._usual = (self._detail + self._usual) / 2
        self._usual_scene = (_scene_sharpness(image) + self._usual_scene) / 2

    def _measure(self, image: np.ndarray, box: Box) -> tuple[float, float, np.ndarray]:
        """The level, the contrast, and the detail: sharpness across and down, and what is not blown out."""
        left, top, side = around(box, 2.0)
        part = image[max(top, 0) : max(top + side, 1), max(left, 0) : max(left + side, 1)]
        small = cv2.resize(part if part.size else image, (_SIDE, _SIDE))
        green = small if small.ndim == 2 else cv2.extractChannel(small, 1)
        level, contrast = (each.item() for each in cv2.meanStdDev(cv2.blur(green, (5, 5))))
        across, down = cv2.norm(green[:, 1:], green[:, :-1]), cv2.norm(green[1:], green[:-1])
        unblown = np.count_nonzero(green < _WHITE) / green.size
        return level, contrast, np.array([across, down, unblown**3])


def _scene_sharpness(image: np.ndarray) -> np.ndarray:
    """How much near pixels differ, across and down, on a lattice over the frame."""
    green, step = image if image.ndim == 2 else image[..., 1], max(len(image) // _LATTICE, 1)
    here = green[:-2:step, :-2:step].astype(np.float32)
    return np.array(
        [np.linalg.norm(near - here) for near in (green[:-2:step, 2::step], green[2::step, :-2:step])]
    )

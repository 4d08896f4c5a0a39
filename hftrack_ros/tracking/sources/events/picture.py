"""The image that the matcher and the guide look at where a frame shows too little."""

import math
from collections import deque

import cv2
import numpy as np

from hftrack_ros.events.brightness import Brightness
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.measurement import Observation
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.visibility import Visibility

_FADED = 4  # time constants, after which events no longer show


class EventPicture:
    """The last clear frame, brought forward by the events since. Without one, the events alone.

    One serves all of a tracker's targets. It only keeps references until an image is asked for.
    """

    def __init__(self, config: EventsConfig) -> None:
        self._config = config
        self._last: Observation | None = None
        self._restart(None)

    def add(self, observation: Observation, clear: bool) -> None:
        """Takes every step. A frame is `clear` if it shows every target well."""
        last, self._last, self._images = self._last, observation, {}
        if clear and observation.image is not None:
            return self._restart(observation.image)
        if last and last.bounds != observation.bounds:
            self._restart(None)
        if last and last.stamp == observation.stamp:  # the same step, shown again for a new target
            return
        seconds = abs(observation.stamp - last.stamp) / SECOND if last else 0.0
        self._waiting.append((observation.events or Events.empty(), seconds / self._fade))
        self._age += seconds / self._fade
        while self._age - self._waiting[0][1] > _FADED:
            self._age -= self._waiting.popleft()[1]
            self._frame = self._brightness = None

    def image(self, visibility: Visibility) -> np.ndarray:
        """What to look at in the last step, for a target of this visibility. It is never changed later."""
        assert self._last is not None
        frame = self._last.image
        if frame is not None and (visibility is Visibility.CLEAR or self._last.events is None):
            return frame
        if visibility not in self._images:
            image = self._images[visibility] = self._bring_forward(self._last.bounds)
            if frame is not None and visibility is Visibility.POOR:
                share = self._config.frame_share
                image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if frame.ndim == 3 else image
                self._images[visibility] = cv2.addWeighted(frame, share, image, 1 - share, 0)
        return self._images[visibility]

    def _restart(self, frame: np.ndarray | None) -> None:
        self._frame, self._fade = frame, self._config.event_fade if frame is None else self._config.frame_fade
        self._brightness: Brightness | None = None
        self._waiting: deque[tuple[Events, float]] = deque()  # each window with its length in time constants
        self._age = 0.0
        self._images: dict[Visibility, np.ndarray] = {}

    def _bring_forward(self, bounds: tuple[int, int]) -> np.ndarray:
        config = self._config
        if self._brightness is None:
            pitch = max((events.pitch for events, _ in self._waiting), default=1.0)
            self._brightness = Brightness(bounds, pitch, self._frame)
        for events, length in self._waiting:
            self._brightness.add(events, math.exp(-length), config.smoothing, config.leak)
        self._waiting, self._age = deque(), 0.0
        return self._brightness.image()

"""The image that the matcher and the guide look at where a frame shows too little."""

import math
from collections import deque

import cv2
import numpy as np

from hftrack_ros.events.brightness import Brightness
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.checks import MAX_SIDE
from hftrack_ros.tracking.measurement import Observation
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.visibility import Visibility

_FADED = 4  # time constants, after which events no longer show
_FAINT = 3.0  # the gain of a picture of events alone, which holds few of them


class EventPicture:
    """The last clear frame, brought forward by the events since. Without one, the events alone.

    One serves all of a tracker's targets. It only keeps references until an image is asked for.
    """

    _last: Observation
    _frame: np.ndarray | None  # that the picture starts from
    _from_frame: bool
    _brightness: Brightness | None

    def __init__(self, config: EventsConfig) -> None:
        self._config, self._size = config, (0, 0)
        self._stamp: int | None = None
        self._restart(None)

    def add(self, observation: Observation, clear: bool) -> None:
        """Takes every step. A frame is `clear` if it shows every target well."""
        before, self._stamp, self._last = self._stamp, observation.stamp, observation
        events, size = observation.events or Events.empty(), observation.bounds
        if size == (MAX_SIDE, MAX_SIDE):  # the sensor's size is not known, so the events must show it
            reached = ((int(axis.max(initial=0)) | 63) + 1 for axis in (events.x, events.y))
            size = max(self._size[0], next(reached)), max(self._size[1], next(reached))
        if clear or size != self._size:
            self._size = size
            self._restart(observation.image if clear else None)
        if not clear:
            fade = self._config.frame_fade if self._from_frame else self._config.event_fade
            length = 0.0 if before is None else abs(self._stamp - before) / SECOND / fade
            self._waiting.append((events, length))
            while sum(each for _, each in self._waiting) - self._waiting[0][1] > _FADED:
                self._waiting.popleft()
                self._frame = self._brightness = None

    def stands_in(self, visibility: Visibility) -> bool:
        """Whether events have a part in the last step's image, for a target of this visibility."""
        return visibility is not Visibility.CLEAR and self._last.events is not None

    def image(self, visibility: Visibility) -> np.ndarray:
        """What to look at in the last step. A picture of events is never changed later."""
        config, frame = self._config, self._last.image
        if frame is not None and not self.stands_in(visibility):
            return frame
        if self._brightness is None:
            pitch = max((events.pitch for events, _ in self._waiting), default=1.0)
            self._brightness = Brightness(self._size, pitch, self._frame)
        while self._waiting:
            events, length = self._waiting.popleft()
            self._brightness.add(events, math.exp(-length), config.smoothing, config.leak)
        image = self._brightness.image(1.0 if self._from_frame else _FAINT)
        if frame is None or visibility is Visibility.BLIND:
            return image
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if frame.shape[2:] == (3,) else image
        return cv2.addWeighted(frame, config.frame_share, image, 1 - config.frame_share, 0)

    def _restart(self, frame: np.ndarray | None) -> None:
        self._frame, self._from_frame = frame, frame is not None
        self._brightness = None
        self._waiting: deque[tuple[Events, float]] = deque()  # each window with its length in time constants

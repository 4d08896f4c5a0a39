"""Takes frames or events, and gives the boxes of the things that move in them."""

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.selection.moving.changes import Change, EventChanges, FrameChanges
from hftrack_ros.selection.moving.config import MovingConfig
from hftrack_ros.selection.moving.movers import Mover, follow
from hftrack_ros.selection.moving.things import find_things

_LEAST_SIDE = 16  # pixels of a reduced picture in which something can be found


class MotionDetector:
    """Finds the things that move against the scene and are not targets yet."""

    def __init__(self, config: MovingConfig | None = None) -> None:
        self._config = config or MovingConfig()
        self._input: tuple[bool, tuple[int, int]] | None = None
        self._changes: FrameChanges | EventChanges
        self._movers: list[Mover] = []
        self._stamp = 0  # of the last picture

    def update(
        self,
        image: np.ndarray | None,
        events: Events | None,
        stamp: int,
        size: tuple[int, int],
        taken: list[Box],
    ) -> list[Box]:
        """Takes the next frame, or the next window of events if there is no frame.

        `stamp` is in nanoseconds, `size` is the width and height, and `taken` holds the targets' boxes.
        A thing is given again and again, largest first, until it is in `taken`.
        """
        config = self._config
        if self._input != (image is None, size) or not 0 <= stamp - self._stamp <= SECOND:
            self._changes = (EventChanges if image is None else FrameChanges)(size, config)
            self._input, self._movers, self._stamp = (image is None, size), [], stamp
            if image is not None:
                self._stamp -= round(2 * config.interval * SECOND)  # so that this frame is not skipped
            elif events is not None and events.start is not None:
                self._stamp = events.start
        changes, seconds = self._changes, (stamp - self._stamp) / SECOND
        if min(changes.size) < _LEAST_SIDE:
            return []
        change: Change | None
        if isinstance(changes, EventChanges):
            if events is not None:
                changes.add(events)
            if seconds < (config.event_interval if changes.is_ready(seconds) else config.interval):
                return []
            change = changes.update(seconds)
        elif image is None or seconds < config.interval:
            return []
        else:
            change = changes.update(image)
        self._stamp = stamp
        if change is None:
            return []
        across, down = size[0] / changes.size[0], size[1] / changes.size[1]
        taken = [Box(x / across, y / down, w / across, h / down) for x, y, w, h in taken]
        self._movers = follow(self._movers, change, taken, seconds, config)
        things = find_things(self._movers, change, seconds, config)
        return [Box(x * across, y * down, w * across, h * down) for x, y, w, h in things]

"""Every target's box at any moment, from the tracker's last answer and the events since its frame."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.structure import shows_something, structure
from hftrack_ros.events.types import SECOND, Events, as_events
from hftrack_ros.events.window import EventLog
from hftrack_ros.tracking.checks import check_image
from hftrack_ros.tracking.sources.events.bridge import Bridge
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.estimate import Estimate
from hftrack_ros.tracking.sources.events.surroundings import FADING, Contrast, Surroundings
from hftrack_ros.tracking.target import State, Target

# The events from one stamp up to another, whose `end` says how far they have come; None if they have not.
EventReader = Callable[[int, int], Events | None]

_EXPOSURE = 3 * FADING  # before a dark frame
_FIT_PERIOD = SECOND // 10
_LEAST_CONTRAST = 0.04  # events that stand for less light than this are not of these frames


class _Answer(NamedTuple):
    image: np.ndarray | None
    stamp: int
    targets: list[Target]
    before: tuple[np.ndarray, int] | None  # the frame before, with its stamp


class Estimator:
    """Give it each frame with the tracker's targets, and events as they come; then ask for any stamp.

    A frame may be added late, after events that are newer, and from the thread that runs the tracker.
    Stamps are nanoseconds, as the events' `t`. `read` supplies the events in place of `add_events`.
    """

    def __init__(self, read: EventReader | None = None, config: EventsConfig | None = None) -> None:
        self._config = config or EventsConfig()
        self._read = read or self._read_added
        self._log, self._reached = EventLog(), 0
        self._contrast = Contrast()
        self._answer: _Answer | None = None
        self._applied: _Answer | None = None
        self._bridges: dict[int, Bridge] = {}
        self._until = 0  # the tracks have taken the events before this
        self._fitted = -_FIT_PERIOD
        self._looked = False

    @property
    def events_until(self) -> int | None:
        """How far events had come at the last estimate; None if none since the frame have been used."""
        return self._until - 1 if self._looked else None

    @property
    def needed_from(self) -> int | None:
        """Events before this time are of no more use. None before the first frame."""
        if (answer := self._answer) is None:
            return None
        exposed = answer.stamp - _EXPOSURE
        return min(exposed, answer.before[1]) if answer.before else exposed

    def add_frame(self, image: np.ndarray | None, targets: Iterable[Target], stamp: int) -> None:
        """Take the tracker's answer. The image is kept, not copied; with None, estimates are predictions."""
        last, before = self._answer, None
        if last and last.stamp == stamp:
            before = last.before
        elif last and last.image is not None and 0 < stamp - last.stamp <= SECOND:
            before = last.image, last.stamp
        self._answer = _Answer(None if image is None else check_image(image), stamp, list(targets), before)

    def add_events(self, events: Events | np.ndarray) -> None:
        """Take the next events, in the image's pixels."""
        events = in_time_order(as_events(events))
        if (needed := self.needed_from) is not None:
            self._log.forget(needed)
        self._log.append(events)
        if events.end is not None or len(events):
            self._reached = events.t.item(-1) + 1 if events.end is None else events.end

    def estimate(self, stamp: int) -> list[Estimate]:
        """The targets of the last frame at this stamp, using the events before it."""
        if (answer := self._answer) is None:
            return []
        if answer is not self._applied:
            self._apply(answer)
        if self._bridges and answer.image is not None and stamp > self._until:
            events = self._read(self._until, stamp)
            if events is not None and events.end is not None:
                if not self._looked:
                    self._look(answer.image, answer, events.pitch)
                self._until, self._looked = events.end, True
                for bridge in self._bridges.values():
                    bridge.correct(events, events.end)
        return [each.estimate(stamp) for each in self._bridges.values()]

    @staticmethod
    def warm_up() -> None:
        """Compile the loops now, and not at the first events."""
        spare, image = Estimator(), np.tri(32, dtype=np.uint8) * 255
        spare.add_frame(image, [Target(1, Box(8, 8, 16, 16), 1.0, State.TRACKING)], 0)
        spare.add_events(Events(*np.ones((4, 1), int)))
        spare.estimate(2)
        structure(Events.empty(), Box(0, 0, 8, 8))

    def _apply(self, answer: _Answer) -> None:
        """Start every track again at the frame's stamp. The events since will bring it forward."""
        self._bridges = {
            each.id: Bridge(each, answer.stamp, self._bridges.get(each.id), self._config)
            for each in answer.targets
        }
        self._applied, self._until, self._looked = answer, answer.stamp, False

    def _look(self, image: np.ndarray, answer: _Answer, pitch: float) -> None:
        """Takes each target's picture from the frame. A lost target is not sought."""
        stamp, before, contrast = answer.stamp, answer.before, self._contrast
        for bridge in (each for each in self._bridges.values() if each.target.state != State.LOST):
            around = Surroundings(image, bridge.target.box, pitch, stamp, self._config)
            if around.lit:
                due = not 0 <= stamp - self._fitted < _FIT_PERIOD
                if (
                    due
                    and before
                    and before[0].shape == image.shape
                    and (events := self._read(before[1], stamp))
                ):
                    around.teach(contrast, before[0], events)
                    self._fitted = stamp
                around.steps = off, on = contrast.steps
                if on - off > 2 * _LEAST_CONTRAST:
                    bridge.seek_in(around)
            elif (events := self._read(stamp - _EXPOSURE, stamp)) and shows_something(
                events, bridge.target.box
            ):
                for end in range(stamp - _EXPOSURE + FADING // 2, stamp + 1, FADING // 2):
                    around.advance(events[slice(*events.t.searchsorted([end - FADING // 2, end]))], end)
                bridge.seek_in(around)

    def _read_added(self, start: int, end: int) -> Events | None:
        end = min(end, self._reached)
        return self._log.read(start, end).events() if start < end else None

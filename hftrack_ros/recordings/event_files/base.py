"""What the readers of event files share: blocks of events become short packets of a sensor of known size."""

import heapq
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, NO_TRIGGERS, SECOND, Events, Frame, Packet
from hftrack_ros.recordings.base import Items, Reading, Recording

BLOCK = 2**17  # events that are read at a time
PACKET_SPAN = 10 * MILLISECOND
MAX_SIDE = 4096

_SENSORS = ((128, 128), (240, 180), (304, 240), (346, 260), (320, 320), (640, 480), (1280, 720), (1280, 800))
_FOR_SIZE = 2**21  # events that are looked at, where the file does not give the sensor's size
_ONE_STRAY_IN = 10_000  # events, at the most, may lie a pixel or two outside a sensor whose size is guessed
_RECTIFIED = 0.1  # the share of a side by which removing a lens's distortion may move events off the sensor
_JUMP = SECOND // 4  # A larger step back in time means that the clock has started again.
_MAX_JUMPS = 100  # in a block


class Block(NamedTuple):
    """Events in the file's order, and the rising trigger edges among them."""

    events: Events
    triggers: np.ndarray = NO_TRIGGERS


Blocks = Generator[Block, None, None]


class EventFile(Recording):
    """Events and, if `add_frames` was called, frames on the same clock."""

    has_events = True
    size: tuple[int, int] | None = None  # of the sensor, if the file gives it
    least_size = (1, 1)  # the usual size in files of this layout, for one that gives none
    may_be_rectified = False  # True for formats that programs write, and not cameras

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.file = path  # `path` becomes the folder, if that is the recording
        self._frames: Recording | None = None
        self._guess: tuple[int, int] | None = None

    def add_frames(self, frames: Recording) -> None:
        """Merge these frames with the events."""
        self._frames, self.has_frames, self.frame_count = frames, True, frames.frame_count

    @abstractmethod
    def _blocks(self, reading: Reading) -> Blocks:
        """The events, from `since` or earlier. They may lie outside the sensor."""

    def _damaged(self, reading: Reading, fault: str) -> None:
        if (message := f"{self.file}: is damaged: {fault}") not in reading.damage:
            reading.damage.append(message)

    def _items(self, reading: Reading) -> Items:
        streams: list[Iterable[Frame | Packet]] = [self._packets(reading)] if reading.events else []
        if reading.frames and self._frames:
            streams.append(self._frames._items(reading))
        yield from heapq.merge(*streams, key=lambda item: item.stamp)

    def _packets(self, reading: Reading) -> Iterator[Packet]:
        size, triggers = self.size or self._guess_size(), NO_TRIGGERS
        if not 0 < min(size) <= max(size) <= MAX_SIDE:
            raise HftrackError(
                "{}: a {}x{} sensor is past the limit of {} a side".format(self.file, *size, MAX_SIDE)
            )
        for events, edges in self._blocks(reading):
            triggers = np.concatenate([triggers, edges]) if len(edges) else triggers
            if not len(events) or (reading.since is not None and events.t[-1] < reading.since):
                triggers = triggers if reading.since is None else triggers[triggers >= reading.since]
                continue
            if not _holds(size, _extent(events)):
                if self.size is None and not _holds(size, needed := self._needed_size(events)):
                    size = _sensor_for(_both(size, needed))
                events = self._leave_out_strays(events, size, reading)
            for part in self._split(events):
                stamp, passed = part.t.item(-1), NO_TRIGGERS
                if len(triggers):
                    passed, triggers = triggers[triggers <= stamp], triggers[triggers > stamp]
                yield Packet(part, size, stamp, "camera", triggers=passed)
        if len(triggers):
            yield Packet(Events.empty(), size, triggers.item(-1), "camera", triggers=triggers)

    def _leave_out_strays(self, events: Events, size: tuple[int, int], reading: Reading) -> Events:
        if len(inside := _inside(events, size)) == len(events):
            return events
        beyond = max(
            max(-int(places.min()), int(places.max()) + 1 - side) / side
            for places, side in zip((events.x, events.y), size, strict=True)
        )
        if self.may_be_rectified and beyond <= _RECTIFIED:
            self.tell(
                "events just outside its {}x{} sensor, as rectified ones may be, are left out".format(*size)
            )
        else:
            self._damaged(reading, "it has events outside its {}x{} sensor".format(*size))
        return inside

    def _needed_size(self, events: Events) -> tuple[int, int]:
        """The extent of the events, without the few that rectifying may have moved just off the sensor."""
        events = _inside(events, (MAX_SIDE, MAX_SIDE))
        strays = len(events) // _ONE_STRAY_IN * self.may_be_rectified
        width, height = (
            next(side for side in (end - 2, end - 1, end) if np.count_nonzero(places >= side) <= strays)
            for places, end in zip((events.x, events.y), _extent(events), strict=True)
        )
        return width, height

    def _split(self, events: Events) -> Iterator[Events]:
        """In order of time, cut at each multiple of the packets' span and where the clock starts again."""
        runs = [events] if len(events) else []
        if (events.t[1:] < events.t[:-1]).any():
            jumps = np.flatnonzero(np.diff(events.t) < -_JUMP) + 1
            if len(jumps) > _MAX_JUMPS:
                raise HftrackError(f"{self.file}: its events are not in order of time; sort them by t")
            runs = [events[start:end] for start, end in pairwise([0, *jumps, len(events)])]
            runs = [run[np.argsort(run.t, kind="stable")] for run in runs]
        for run in runs:
            start = 0
            while start < len(run):
                end = int(run.t.searchsorted((run.t.item(start) // PACKET_SPAN + 1) * PACKET_SPAN))
                yield run[start:end]
                start = end

    def _guess_size(self) -> tuple[int, int]:
        """The frames' size or else the smallest common sensor's, of those that hold the first events."""
        if self._guess is None:
            extent, count = (1, 1), 0
            with closing(self._blocks(Reading(False, True))) as blocks:
                for events, _ in blocks:
                    extent = _both(extent, self._needed_size(events))
                    if (count := count + len(events)) >= _FOR_SIZE:
                        break
            frame = next(self._frames._items(Reading(True, False)), None) if self._frames else None
            if frame and _holds(frame.size, extent):
                self._guess = frame.size
            else:
                self._guess = _sensor_for(_both(extent, self.least_size))
                self.tell("the sensor's size is not given, so {}x{} is assumed".format(*self._guess))
        return self._guess


def _extent(events: Events) -> tuple[int, int]:
    x, y = events.x.view(np.uint16), events.y.view(np.uint16)  # A negative one becomes huge.
    return int(x.max(initial=0)) + 1, int(y.max(initial=0)) + 1


def _inside(events: Events, size: tuple[int, int]) -> Events:
    inside = (events.x.view(np.uint16) < size[0]) & (events.y.view(np.uint16) < size[1])
    return events if inside.all() else events[inside]


def _both(one: tuple[int, int], other: tuple[int, int]) -> tuple[int, int]:
    return max(one[0], other[0]), max(one[1], other[1])


def _holds(size: tuple[int, int], extent: tuple[int, int]) -> bool:
    return extent[0] <= size[0] and extent[1] <= size[1]


def _sensor_for(extent: tuple[int, int]) -> tuple[int, int]:
    return next((size for size in _SENSORS if _holds(size, extent)), extent)

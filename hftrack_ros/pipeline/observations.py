"""Frames and event packets in, observations out: a stamp, with an image, events or both."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.alignment import Aligned, Aligner
from hftrack_ros.events.buffer import EventBuffer
from hftrack_ros.events.frameless import WindowCutter
from hftrack_ros.events.registration import Registration, Size
from hftrack_ros.events.types import JUMP, SECOND, Events, Frame, Packet
from hftrack_ros.events.window import Window
from hftrack_ros.pipeline.options import Options

_MAX_BACKLOG = 64  # live
_BURST = 0.02  # seconds
_OFFLINE_PATIENCE = 1.0  # seconds of recording time


@dataclass(frozen=True, eq=False)
class Observation:
    """What the cameras saw up to one moment."""

    stamp: int  # nanoseconds: the frame's, or with no frames the end of the events' window
    image: np.ndarray | None
    events: Events | None  # since the observation before, in the image's pixels
    size: Size  # of the image, or of the sensor
    index: int  # from 0, and again when a recording loops
    frames_alone: str  # why it has no events; empty if it has, or the scene was just still


def align(items: Iterable[Frame | Packet], options: Options | None = None) -> Iterator[Observation]:
    """A recording's observations. If it is damaged, those before the damage still come out."""
    intake = Intake(options or Options())
    for _ in intake.feed(items):
        (each,) = intake.take()
        intake.buffer.log.forget(each.stamp)
        image, events = each.frame.image if each.frame else None, intake.events_of(each, each.size)
        yield Observation(each.stamp, image, events, each.size, each.index, intake.why_alone(each, each.size))


class Intake:
    """Aligns the messages and queues what is ready. Threads need a lock for all but placing events."""

    def __init__(self, options: Options, with_events: bool = True, live: bool = False) -> None:
        self._options, self._live = options, live
        self._source = WindowCutter(options) if options.events_only else Aligner(options, with_events, live)
        self._registration = Registration(options)
        self._recording_time = float("-inf")
        self.backlog: deque[Aligned] = deque()

    @property
    def counts(self) -> Counter[str]:
        return self._source.counts

    @property
    def buffer(self) -> EventBuffer:
        return self._source.buffer

    @property
    def ahead(self) -> list[Aligned]:
        """All that is on its way to the tracker."""
        return [*self.backlog, *(self._source.waiting if isinstance(self._source, Aligner) else ())]

    def wait_for_events(self) -> None:
        """From now on, hold each frame until events have passed it."""
        if isinstance(self._source, Aligner):
            self._source.with_events = True

    def push(self, item: Frame | Packet, now: float = 0.0) -> bool:
        """Take the next message, and say whether any frame or window is new. Live, it came at `now`."""
        source = self._source
        if not self._live:
            arrival = item.arrival if item.arrival is not None or isinstance(item, Packet) else item.stamp
            if arrival is not None:
                self._recording_time = max(self._recording_time, arrival / SECOND)
            now = self._recording_time
        if isinstance(source, WindowCutter):
            if isinstance(item, Packet):
                source.push_packet(item, now)
        elif isinstance(item, Frame):
            source.push_frame(item, now)
        else:
            source.push_packet(item)
        return self.collect(now) or isinstance(item, Frame)

    def feed(self, items: Iterable[Frame | Packet]) -> Iterator[None]:
        """Push a whole recording, and pause whenever there is something to `take`."""
        damage = None
        try:
            for item in items:
                self.push(item)
                while self.backlog:
                    yield
        except HftrackError as error:
            damage = error
        self._source.flush()
        self.collect(self._recording_time)
        while self.backlog:
            yield
        if damage:
            raise damage

    def collect(self, now: float) -> bool:
        """Move what is ready to the backlog, and say whether there was any."""
        source, backlog = self._source, self.backlog
        patience = max(self._options.event_timeout, 0.0 if self._live else _OFFLINE_PATIENCE)
        released = source.pop(now, patience) if isinstance(source, Aligner) else source.pop()
        backlog.extend(released)
        while self._live and len(backlog) > _MAX_BACKLOG:
            del backlog[next((i for i, each in enumerate(backlog) if each.index), 0)]
            self.counts["skipped_frames"] += 1
        return bool(released)

    def deadline(self) -> float | None:
        """When a live frame gives up on its events."""
        source = self._source
        return source.deadline(self._options.event_timeout) if isinstance(source, Aligner) else None

    def take(self) -> list[Aligned]:
        """The frame to track, after those that it supersedes. A first frame is never skipped."""
        frames = [self.backlog.popleft()]
        # One packet can close several windows at once. That is not falling behind.
        behind = frames[0].frame or (self.backlog and self.backlog[-1].received > frames[0].received + _BURST)
        if self._live and self._options.skip_frames and frames[0].index and behind:
            while self.backlog and self.backlog[0].index:
                frames.append(self.backlog.popleft())
        return frames

    def events_of(self, aligned: Aligned, size: Size) -> Events | None:
        """A frame's events in such an image: empty for a still scene, and None if they are missing."""
        window = aligned.window
        return self.register(window, size) if window is not None and (aligned.complete or window) else None

    def register(self, window: Window, size: Size) -> Events | None:
        """A window's events in an image of this size, or None if they cannot be placed in it."""
        if self._options.events_only:
            return window.events() if window.sensor == size else Events.empty()
        if self._registration.mismatch(window.sensor, size):
            return None
        return self._registration.apply(window.events(), window.sensor, size)

    def why_alone(self, aligned: Aligned, size: Size) -> str:
        """Why a frame has no events; empty if it has, or the scene was just still."""
        window = aligned.window
        if aligned.frame is None:
            return ""
        if window is None:
            return "the frame's stamp is zero, repeated or out of order"
        if window.sensor == (0, 0):
            return "no events have arrived"
        if (mismatch := self._registration.mismatch(window.sensor, size)) or len(window):
            return mismatch
        lead = self.buffer.lead / SECOND
        if -3 < lead < -max(self._options.event_timeout, JUMP / SECOND) and not aligned.complete:
            return (
                f"events come {-lead:.2f} s after their frames, which is later than `event_timeout`: "
                "raise it, or set `clock: host` if it is the sensor's clock that is behind"
            )
        if abs(lead) > 0.5:
            return f"event times are {lead:+.3f} s from the frames' stamps: check `clock` and `time_offset`"
        return "" if aligned.complete else "events have stopped, or come later than `event_timeout`"

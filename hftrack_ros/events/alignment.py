"""Give each frame the events since the frame before it."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np

from hftrack_ros.events.buffer import JUMP, EventBuffer, Window
from hftrack_ros.events.options import EventOptions
from hftrack_ros.events.types import SECOND, Frame, Packet

_MAX_WINDOW = SECOND
_MAX_WAITING = 64
_STALLED = 3  # after this many frames have waited in vain, live ones stop waiting
_USUAL_PERIOD = SECOND // 30
_DAY = 86400 * SECOND


@dataclass
class Aligned:
    """A frame, and once it is released its events."""

    frame: Frame
    index: int  # counts from 0, and again when the recording loops
    received: float  # seconds, on the caller's clock
    timed: bool  # its stamp is later than the one before
    window: Window | None = None
    complete: bool = False  # events had passed the frame when it was released


def merged(frames: list[Aligned]) -> Aligned:
    """The last frame, with the events of the skipped ones before it."""
    window = frames[-1].window
    for each in reversed(frames[:-1]):
        if window is not None and (older := each.window) is not None:
            adjoins = older.end == window.start and older.sensor == window.sensor
            if not adjoins or window.end - older.start > _MAX_WINDOW:
                break
            window = replace(window, start=older.start, pieces=older.pieces + window.pieces)
    return replace(frames[-1], window=window) if len(frames) > 1 else frames[-1]


class Aligner:
    """Holds each frame until events have passed it. It has no lock and no clock of its own."""

    def __init__(self, options: EventOptions, with_events: bool = True, live: bool = False) -> None:
        self.counts: Counter[str] = Counter()
        self.buffer = EventBuffer(options, self.counts)
        self._triggered, self._with_events, self._live = options.clock == "trigger", with_events, live
        self.waiting: deque[Aligned] = deque()
        self._released: list[Aligned] = []
        self._stamps: deque[int] = deque(maxlen=16)
        self._first: Frame | None = None
        self._index = 0
        self._end: int | None = None  # of the last window
        self._timeouts = 0  # since the last packet

    @property
    def period(self) -> int:
        """The median time between recent frames."""
        gaps = [gap for gap in np.diff(self._stamps).tolist() if gap > 0]
        return min(median_low(gaps), _MAX_WINDOW) if gaps else _USUAL_PERIOD

    def push_packet(self, packet: Packet) -> None:
        """Take the event camera's next packet."""
        self.buffer.push(packet)
        self._timeouts = 0
        self._release_complete()

    def push_frame(self, frame: Frame, now: float) -> None:
        """Take the next frame, at `now` seconds on the clock that `pop` is given."""
        self.counts["frames"] += 1
        stamps, stamp = self._stamps, frame.stamp
        timed, restart = not stamps or stamp > stamps[-1], False
        if not timed and len(stamps) > 1 and stamps[-2] < stamp < stamps[-1] - JUMP:
            stamps.pop()  # the odd one was the frame before
            timed = True
            if self.waiting:
                self.waiting[-1].timed = False
        elif not timed and stamp < stamps[-1] - JUMP and (stamp or (self._first and not self._first.stamp)):
            self.flush()
            self.counts["time_jumps"] += 1
            timed, restart = True, self._is_loop(frame)
            self.buffer.frames_jumped(stamps[-1], stamp)
            stamps.clear()
            self._end = None
        if restart or self._first is None:
            self._first, self._index = frame, 0
        if timed:
            stamps.append(stamp)
            self.buffer.clock.see_frame(frame)
        else:
            self.counts["bad_stamps"] += 1
        self.waiting.append(Aligned(frame, self._index, now, timed))
        self._index += 1
        if len(self.waiting) > _MAX_WAITING:
            self._release()
        self._release_complete()

    def _is_loop(self, frame: Frame) -> bool:
        """Time has jumped back: is this the recording again, or the same scene with its clock set?"""
        assert self._first is not None
        if self._live:
            # We may have missed the start of this loop or of the first. No bag is a day long.
            return -_DAY < frame.stamp - self._first.stamp < SECOND
        return frame.stamp == self._first.stamp and np.array_equal(frame.image, self._first.image)

    def deadline(self, timeout: float) -> float | None:
        """When the oldest waiting frame gives up on its events."""
        if not self.waiting:
            return None
        received = self.waiting[0].received
        if len(self._stamps) < 2:  # it also waits for the second frame, to learn its window's length
            return received + max(timeout, _MAX_WINDOW / SECOND)
        return received if self._timeouts >= _STALLED and self._live else received + timeout

    def pop(self, now: float, timeout: float) -> list[Aligned]:
        """The frames that have their events or have waited `timeout` seconds, oldest first."""
        while (deadline := self.deadline(timeout)) is not None and now >= deadline:
            self._timeouts += 1
            self._release()
            self._release_complete()
        released, self._released = self._released, []
        return released

    def flush(self) -> None:
        """Stop waiting: no more events will come for the frames that are held."""
        while self.waiting:
            self._release()

    def _release_complete(self) -> None:
        while self.waiting:
            oldest = self.waiting[0]
            if oldest.timed and self._with_events:
                if len(self._stamps) < 2 and len(self.waiting) < 2:
                    return
                if not self._window_end(oldest.frame.stamp)[1]:
                    return
            self._release()

    def _window_end(self, stamp: int) -> tuple[int, bool]:
        """Where this frame's window ends, and whether events have come far enough to be sure."""
        if not self._triggered:
            return stamp, self.buffer.has_passed(stamp)
        edge, reach = self.buffer.nearest_trigger(stamp), self.period // 2
        if edge is None or abs(edge - stamp) > reach:
            return stamp, self.buffer.has_passed(stamp + reach)
        return edge, self.buffer.has_passed(stamp + abs(edge - stamp))

    def _release(self) -> None:
        aligned = self.waiting.popleft()
        self._released.append(aligned)
        if not (aligned.timed and self._with_events):
            return
        end, aligned.complete = self._window_end(aligned.frame.stamp)
        self.counts["triggered_frames"] += end != aligned.frame.stamp
        follows_on = self._end is not None and 0 < end - self._end <= _MAX_WINDOW
        start = self._end if follows_on and self._end is not None else end - self.period
        aligned.window, self._end = self.buffer.cut(start, end), end

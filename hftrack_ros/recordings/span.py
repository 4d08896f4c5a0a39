"""The part of a stream that lies between `--start` and `--end`."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND, Frame, Packet

LEAD_IN = SECOND  # of events before the first frame: its window is cut from them, and the clock is learned
_ROUNDING = MILLISECOND // 2  # many containers, and people, keep a frame's time to the millisecond
_FOREVER = 1e9  # seconds


def check_span(start: float, end: float | None) -> None:
    """Refuse a start and an end that leave nothing between them."""
    if not 0 <= start < (math.inf if end is None else end):
        raise HftrackError(f"--start must be 0 or more, and less than --end: not {start:g} and {end}")


class Span:
    """Times count from the first frame or, in a stream without frames, from the first event.

    Beside frames, events may be on another clock. So they are cut by their place in the stream, and loosely.
    """

    def __init__(self, frames: bool, start: float, end: float | None) -> None:
        self._frames, self._start = frames, round(min(start, _FOREVER) * SECOND)
        self._end = None if end is None else round(min(end, _FOREVER) * SECOND)
        self.origin: int | None = None
        self.skipped = 0  # frames before the start

    def place(self, items: Iterable[Frame | Packet]) -> int | None:
        """Find the origin in a stream from the beginning, and return the earliest stamp that is needed."""
        for item in items:
            if (origin := self._see(item)) is not None:
                return origin + self._start - LEAD_IN
        return None

    def cut(self, items: Iterator[Frame | Packet]) -> Iterator[Frame | Packet]:
        """The items of the span. It stops taking more at the end."""
        return self._by_frames(items) if self._frames else self._by_events(items)

    def has_begun(self, stamp: int) -> bool:
        """Whether a frame with this stamp is at or after the start. The origin must be known."""
        return stamp + _ROUNDING >= (self.origin or 0) + self._start

    def has_ended(self, stamp: int) -> bool:
        """Whether a frame with this stamp is at or after the end. The first frame never is."""
        origin = self.origin or 0
        return self._end is not None and stamp > origin and stamp + _ROUNDING >= origin + self._end

    def _see(self, item: Frame | Packet) -> int | None:
        if self.origin is None and isinstance(item, Frame):
            self.origin = item.stamp
        elif self.origin is None and isinstance(item, Packet) and not self._frames and len(item.events):
            self.origin = int(item.events.t.min())
        return self.origin

    def _by_frames(self, items: Iterator[Frame | Packet]) -> Iterator[Frame | Packet]:
        held: deque[Packet] = deque()
        begun = not self._start
        for item in items:
            self._see(item)
            if isinstance(item, Packet):
                if begun:
                    yield item
                    continue
                held.append(item)
                while abs(_arrival(item) - _arrival(held[0])) > LEAD_IN:
                    held.popleft()
            elif self.has_ended(item.stamp):
                # The last frame's events may be just behind.
                if begun and isinstance(late := next(items, None), Packet):
                    yield late
                return
            elif begun or self.has_begun(item.stamp):
                begun = True
                while held:
                    yield held.popleft()
                yield item
            else:
                self.skipped += 1

    def _by_events(self, items: Iterator[Frame | Packet]) -> Iterator[Frame | Packet]:
        begun = not self._start
        for item in items:
            assert isinstance(item, Packet)
            origin, t = self._see(item), item.events.t
            if origin is not None and len(t):
                if not begun and t.max() >= origin + self._start:
                    begun, item = True, replace(item, events=item.events[t >= origin + self._start])
                if self._end is not None and t.max() >= (end := origin + self._end):
                    if len(events := item.events[item.events.t < end]) and begun:
                        yield replace(item, events=events, stamp=min(item.stamp, end), until=None)
                    return
            if begun:
                yield item


def _arrival(packet: Packet) -> int:
    return packet.stamp if packet.arrival is None else packet.arrival

"""Stretches of events that have not been copied yet, and a log from which they can be read again."""

from collections import deque
from dataclasses import dataclass

from hftrack_ros.events.types import JUMP, SECOND, Events

HORIZON = 3 * SECOND  # for which events are kept
MAX_EVENTS = 8_000_000  # 104 MB
MAX_PACKETS = 30_000

Piece = tuple[Events, int]  # in order, with the offset from its sensor time


@dataclass(frozen=True)
class Window:
    """The events of one half-open stretch of the frames' clock, still in the pieces that they came in."""

    start: int
    end: int
    sensor: tuple[int, int]
    pieces: tuple[Piece, ...]

    def __len__(self) -> int:
        return sum([len(events.t) for events, _ in self.pieces])

    def events(self) -> Events:
        """The events in one batch, in the sensor's pixels."""
        if len(self.pieces) == 1 and not self.pieces[0][1]:
            joined = self.pieces[0][0][:]  # a view, since nothing has to change
        else:
            joined = Events.join([events for events, _ in self.pieces])
        at = 0
        for events, offset in self.pieces:
            if offset:
                joined.t[at : at + len(events.t)] += offset
            at += len(events.t)
        joined.__dict__.update(start=self.start, end=self.end)
        return joined


class EventLog:
    """The latest events. Reading consumes nothing, so it changes no other reader's windows."""

    def __init__(self) -> None:
        self._entries: deque[tuple[int, int, Piece]] = deque()  # with the first and last event's time
        self._held = 0

    def append(self, events: Events, offset: int = 0) -> None:
        """Take events that are in order."""
        if not len(events.t):
            return
        entries, last = self._entries, events.t.item(-1) + offset
        if entries and last < entries[-1][1] - JUMP:
            entries.clear()
            self._held = 0
        entries.append((events.t.item(0) + offset, last, (events, offset)))
        self._held += len(events.t)
        while len(entries) > 1 and (
            entries[0][1] < last - HORIZON or self._held > MAX_EVENTS or len(entries) > MAX_PACKETS
        ):
            self._drop()

    def forget(self, before: int) -> None:
        """Let go of the packets that ended before this time."""
        while self._entries and self._entries[0][1] < before:
            self._drop()

    def read(self, start: int, end: int, sensor: tuple[int, int] = (0, 0)) -> Window:
        """What is still here of the events from `start` up to `end`."""
        pieces = []
        for first, last, (events, offset) in reversed(self._entries):
            if last < start:
                break
            if start <= first and last < end:
                pieces.append((events, offset))
            elif first < end:
                low, high = events.t.searchsorted([start - offset, end - offset]).tolist()
                pieces.append((events[low:high], offset))
        return Window(start, end, sensor, tuple(reversed(pieces)))

    def _drop(self) -> None:
        self._held -= len(self._entries.popleft()[2][0].t)

"""Events that wait for their frame."""

from collections import Counter, deque
from dataclasses import dataclass, replace

import numpy as np

from hftrack_ros.events.cleaning import HotPixels, in_order, thin
from hftrack_ros.events.clock import Clock, Offsets
from hftrack_ros.events.flicker import FlickerFilter
from hftrack_ros.events.options import EventOptions
from hftrack_ros.events.types import JUMP, MILLISECOND, SECOND, Events, Packet
from hftrack_ros.events.window import HORIZON, MAX_EVENTS, MAX_PACKETS, EventLog, Window

_FEW = 16  # events; more than this from the future are taken at their word


@dataclass(slots=True)
class _Batch:
    events: Events  # in order; what is left of a packet
    until: int
    seal: int | None  # its header's stamp, if the driver sends no events from before that afterwards
    triggers: np.ndarray
    offsets: Offsets


class EventBuffer:
    """Cleans packets as they come, and cuts windows from them by each event's own time.

    A packet's offsets are fixed when it comes, and a window takes nothing from behind the packet that closes
    it. So the windows are the same however the frames' arrivals fall among the packets'.
    """

    def __init__(self, options: EventOptions, counts: Counter[str]) -> None:
        self._options, self._counts = options, counts
        self._time_offset = round(options.time_offset * SECOND)
        self._batches: deque[_Batch] = deque()
        self._held = 0  # events in those
        # When time jumps back, one stream gets there first.
        self._before_jump: deque[_Batch] = deque()  # events did: these are for the frames still to come
        self._left_behind = range(0)  # frames did: events of these times are of no more use
        self._reached: int | None = None  # sensor time
        self._last_stamp, self._sealing = 0, True
        self._suspect: tuple[Packet, int] | None = None
        self._edges: deque[int] = deque(maxlen=16)  # triggers of packets that have been used up
        self.hot_pixels, self.flicker = HotPixels((0, 0), 0), FlickerFilter((0, 0))
        self.clock = Clock(options.clock, options.events_only)
        self.log = EventLog()  # whoever reads it says what it may forget

    @property
    def sensor(self) -> tuple[int, int]:
        """Its width and height; zeros before the first packet."""
        return self.hot_pixels.size

    @property
    def reached(self) -> int | None:
        """The time on the frames' clock up to which events have come."""
        return self._end(self._batches[-1]) if self._batches else None

    @property
    def lead(self) -> int:
        """How far events are ahead of the frames that arrive with them, once corrected."""
        return self.clock.lead + self._time_offset

    def push(self, packet: Packet) -> None:
        """Take the next packet."""
        counts, count = self._counts, len(packet.events.t)
        counts["packets"] += 1
        counts["events"] += count + packet.shed
        if packet.lost or packet.invalid or packet.shed:
            counts.update(shed_events=packet.shed, lost_packets=packet.lost, invalid_events=packet.invalid)
        if count:
            events, until = in_order(packet.events)
            if events is not packet.events:
                counts["stray_events"] += count - len(events)
                packet = replace(packet, events=events)
            self._admit(packet, until if packet.until is None else max(until, packet.until))
        elif packet.until is not None:
            self._admit(packet, packet.until)
        elif not packet.host_stamped and self._reached and 0 < packet.stamp - self._reached < SECOND:
            self._reached = packet.stamp  # an empty EventArray says that the scene is still
            self._keep(_Batch(packet.events, packet.stamp, packet.stamp, packet.triggers, self.clock.offsets))

    def _admit(self, packet: Packet, until: int) -> None:
        """One packet far from the last is a stray. It takes a second that follows it to prove a jump."""
        suspect, self._suspect = self._suspect, None
        step = 0 if self._reached is None else until - self._reached
        if suspect:
            went_back = self._reached is not None and suspect[1] < self._reached
            if until > suspect[1] - JUMP and went_back == (step < -JUMP):
                if went_back:
                    self._forget()
                self._add(*suspect)
                self._add(packet, until)
                return
            self._counts["stray_events"] += len(suspect[0].events)
        if step < -JUMP or (step > 5 * JUMP and packet.until is None and len(packet.events) < _FEW):
            self._suspect = packet, until
        else:
            self._add(packet, until)

    def _forget(self) -> None:
        """The sensor's time starts again. So does all that was learned, and each loop of a bag goes alike."""
        self._counts["clock_resets"] += 1
        self.clock.restart()
        self._reached, self.hot_pixels = None, HotPixels(self.hot_pixels.size, self._options.hot_pixel_rate)
        self._last_stamp, self._sealing, self.flicker = 0, True, FlickerFilter(self.sensor)
        self._edges.clear()

    def _add(self, packet: Packet, until: int) -> None:
        events, count = packet.events, len(packet.events.t)
        first = events.t.item(0) if count else until
        if self.hot_pixels.size != packet.size:
            self.hot_pixels = HotPixels(packet.size, self._options.hot_pixel_rate)
            self.flicker = FlickerFilter(packet.size)
            self._batches, self._held, self.log = deque(), 0, EventLog()
        since = first if self._reached is None else min(first, max(self._reached, first - JUMP))
        allowed = int(self._options.event_budget * max(until - since, MILLISECOND) / 1000)
        if count > allowed:
            self._counts["shed_events"] += count - allowed
            events = thin(events, allowed)
        kept = self.hot_pixels.filter(events)
        if kept is not events:
            self._counts["hot_events"] += len(events.t) - len(kept.t)
        events, kept = kept, self.flicker.filter(kept)
        if kept is not events:
            self._counts["flicker_events"] += len(events.t) - len(kept.t)
        self._reached = until
        offsets = self.clock.see_packet(packet, first, until)
        self._sealing &= first >= self._last_stamp - MILLISECOND
        self._last_stamp = packet.stamp
        self._keep(_Batch(kept, until, packet.stamp if self._sealing else None, packet.triggers, offsets))

    def _keep(self, batch: _Batch) -> None:
        end = self._end(batch)
        if end in self._left_behind:
            return
        self._left_behind = range(0)
        if self._batches and end < self._end(self._batches[-1]) - JUMP:
            self._before_jump, self._batches, self._held = self._batches, deque(), 0
        self._batches.append(batch)
        self._held += len(batch.events.t)
        self.log.append(batch.events, end - batch.until)
        while len(self._batches) > 1:
            crowded = self._held > MAX_EVENTS or len(self._batches) > MAX_PACKETS
            # With no frames to wait for, events are cut as they come, also those before a long silence.
            if not crowded and (self._options.events_only or self._end(self._batches[0]) > end - HORIZON):
                break
            dropped = len(self._batches.popleft().events)
            self._held -= dropped
            self._counts["unused_events"] += dropped

    def frames_jumped(self, old: int, new: int) -> None:
        """The frames' stamps have fallen from `old` to `new`."""
        self._before_jump.clear()
        self.clock.frames_jumped()
        old_times = range((old + new) // 2, old + 5 * JUMP)
        if self._batches and self._end(self._batches[-1]) in old_times:
            self._batches, self._held, self._left_behind = deque(), 0, old_times

    def _offset(self, batch: _Batch) -> int:
        return self.clock.choose(batch.offsets) + self._time_offset

    def _end(self, batch: _Batch) -> int:
        return batch.until + self.clock.choose(batch.offsets) + self._time_offset

    def _closes(self, batch: _Batch, offset: int, time: int) -> bool:
        # Simulators give a frame and the packet that leads up to it the same stamp.
        return batch.until + offset >= time or (batch.seal == time and not offset)

    def _is_before_jump(self, time: int) -> bool:
        if not (self._before_jump and self._batches):
            return False
        return abs(time - self._end(self._before_jump[-1])) < abs(time - self._end(self._batches[-1]))

    def has_passed(self, time: int) -> bool:
        """Whether all events before this time on the frames' clock have come."""
        if not self._batches:
            return False
        last = self._batches[-1]
        return self._closes(last, self._offset(last), time) or self._is_before_jump(time)

    def first_after(self, time: int | None) -> int:
        """When the packets that are held begin, leaving out those that ended before `time`."""
        batch = next(each for each in self._batches if time is None or self._end(each) >= time)
        return (batch.events.t.item(0) if len(batch.events.t) else batch.until) + self._offset(batch)

    def time_after(self, count: int) -> int | None:
        """The time of the event that follows the first `count` that are held, if there is one."""
        for batch in self._batches if self._held > count else ():
            if count < len(batch.events.t):
                return batch.events.t.item(count) + self._offset(batch)
            count -= len(batch.events.t)
        return None

    def nearest_trigger(self, time: int) -> int | None:
        """The rising edge nearest this time, on the frames' clock."""
        edges = [edge + self._offset(batch) for batch in self._batches for edge in batch.triggers.tolist()]
        return min([*self._edges, *edges], key=lambda edge: abs(edge - time), default=None)

    def cut(self, start: int, end: int) -> Window:
        """Take the events from `start` up to `end`, and drop those before."""
        if not self._is_before_jump(end):
            self._before_jump.clear()
        batches = self._before_jump or self._batches
        pieces, rest = [], []
        wild = bool(batches) and start - self._end(batches[-1]) >= HORIZON  # such a stamp must not drain it
        while batches and not wild:
            batch = batches.popleft()
            offset, t = self._offset(batch), batch.events.t
            closes = self._closes(batch, offset, end)
            whole = not len(t) or (start - offset <= t.item(0) and t.item(-1) < end - offset)
            low, high = (0, len(t)) if whole else t.searchsorted([start - offset, end - offset]).tolist()
            self._held -= high if batches is self._batches else 0
            if low:
                self._counts["unused_events"] += low
            if high > low:
                pieces.append((batch.events if whole else batch.events[low:high], offset))
            if closes or high < len(t) or not batches:
                batch.events = batch.events[high:]
                rest.append(batch)
            elif len(batch.triggers):
                self._edges.extend([edge + offset for edge in batch.triggers.tolist()])
            if closes:
                break
        batches.extendleft(reversed(rest))
        return Window(start, end, self.sensor, tuple(pieces))

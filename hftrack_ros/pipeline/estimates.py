"""Boxes between frames, from the pipeline's latest answer and the events that have come since."""

import threading

from hftrack_ros.events.alignment import Aligned
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.pipeline.observations import Intake
from hftrack_ros.pipeline.step import Estimates
from hftrack_ros.tracking.sources.events.estimator import Estimator
from hftrack_ros.tracking.target import Target

_LONGEST_GAP = 10 * SECOND  # between frames, that is filled with estimates


class EstimateStream:
    """The tracking thread calls `answer`, which only takes a note. The work is the reading thread's."""

    def __init__(self, intake: Intake, lock: threading.Condition) -> None:
        self._intake, self._lock = intake, lock
        self._estimator = Estimator(self._read)
        self._latest: Aligned | None = None
        self._origin = 0  # of the steady rate
        self.packet_received = 0.0

    @property
    def newest_event(self) -> tuple[int, float] | None:
        """The stamp that the events have reached, and time.monotonic() when they did."""
        with self._lock:
            reached = self._intake.buffer.reached
            return None if reached is None else (reached, self.packet_received)

    def answer(self, aligned: Aligned, targets: list[Target]) -> None:
        """The tracker's targets in its newest frame."""
        if aligned is not self._latest and not self._follows_on(aligned):
            self._origin = aligned.stamp
        self._estimator.add_frame(aligned.frame.image if aligned.frame else None, targets, aligned.stamp)
        self._latest = aligned
        if aligned.timed and (needed := self._estimator.needed_from) is not None:
            with self._lock:
                self._intake.buffer.log.forget(needed)

    def at(self, stamp: int | None) -> Estimates | None:
        """The targets at this stamp, or at that of the newest frame or event. None before the first frame."""
        if (latest := self._latest) is None:
            return None
        reached, received = self.newest_event or (latest.stamp, self.packet_received)
        if stamp is None:
            stamp = max(latest.stamp, reached)
        targets, until = self._estimator.estimate(stamp), self._estimator.events_until
        used = None if until is None else received
        return Estimates(stamp, latest.frame_id, latest.size, targets, until, used)

    def before(self, aligned: Aligned, rate: float) -> list[Estimates]:
        """The targets at a steady rate, from the latest frame up to this one."""
        latest, period = self._latest, SECOND / rate
        if latest is None or not self._follows_on(aligned):
            return []
        ends = latest.stamp, min(aligned.stamp, latest.stamp + _LONGEST_GAP)
        first, last = (int((each - self._origin) / period) for each in ends)
        stamps = (self._origin + round(tick * period) for tick in range(first, last + 2))
        margin = min(period / 100, 1000)  # a tick within rounding of a frame is that frame
        found = (self.at(each) for each in stamps if each - ends[0] > margin and ends[1] - each > margin)
        return [each for each in found if each and each.targets]

    def _follows_on(self, aligned: Aligned) -> bool:
        return self._latest is not None and aligned.index > 0 and aligned.shift == self._latest.shift

    def _read(self, start: int, end: int) -> Events | None:
        if (latest := self._latest) is None or not latest.timed:
            return None
        with self._lock:
            buffer = self._intake.buffer
            if (reached := buffer.reached) is None or reached < start:
                return None
            window = buffer.log.read(start, min(end, reached + 1), buffer.sensor)
        return self._intake.register(window, latest.size)

"""Frames and event packets in, boxes out. The node and `hftrack track` both run this.

Live, one thread pushes messages as they arrive and another calls `step`. A push only cleans and files
events; joining, registering and tracking them happen in `step`. Offline, `run` does both.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.alignment import Aligned, merged
from hftrack_ros.events.pictures import event_picture
from hftrack_ros.events.types import Events, Frame, Packet
from hftrack_ros.pipeline.clicks import HOLD, Clicks, Pick
from hftrack_ros.pipeline.estimates import EstimateStream
from hftrack_ros.pipeline.history import FrameHistory, Kept
from hftrack_ros.pipeline.movers import Movers
from hftrack_ros.pipeline.observations import Intake
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.picking import Detection
from hftrack_ros.pipeline.requests import Requests
from hftrack_ros.pipeline.status import Status
from hftrack_ros.pipeline.step import Estimates, Step
from hftrack_ros.pipeline.stream_tracker import CameraMotionSource, StreamTracker
from hftrack_ros.pipeline.warm_up import compile_event_loops
from hftrack_ros.selection.click import NOTHING_THERE, Point, picture_of
from hftrack_ros.tracking.checks import as_point
from hftrack_ros.tracking.target import Target
from hftrack_ros.tracking.tracker import Tracker

_T = TypeVar("_T")
MAX_RATE = 10_000  # estimates a second


class Pipeline:
    """`boxes` start targets on the first frame, and after each loop.

    With a `rate`, each step also has that many estimates a second since the one before.
    """

    def __init__(
        self,
        tracker: Tracker,
        options: Options | None = None,
        boxes: Iterable[Sequence[float]] = (),
        live: bool = False,
        rate: float = 0.0,
    ) -> None:
        self.options = options or Options()
        if self.options.events_only and not tracker.uses_events:
            raise HftrackError(
                "tracking on events alone needs a model that uses events, such as hftrack-small"
            )
        if not 0 <= rate <= MAX_RATE:
            raise HftrackError(f"the rate is from 0 to {MAX_RATE} estimates a second, not {rate}")
        self.camera_motion: CameraMotionSource | None = None  # such as an IMU; `step` asks it
        self.shows_events = False  # whether steps have their events even while there is no target
        self._tracker, self._boxes, self._live, self._rate = tracker, list(boxes), live, rate
        self._changed = threading.Condition()  # guards the intake
        self._intake = Intake(self.options, tracker.uses_events, live)
        self._requests = Requests()
        self.clicks = Clicks(tracker.guide_engine)
        self._reader = ThreadPoolExecutor(1, "clicks")  # so that no frame waits while the guide reads a click
        self._history = FrameHistory(self.options.frame_history if live else 0.0)
        self._stream = StreamTracker(tracker, self._intake.events_of)
        self._movers = Movers(self._stream, self._history, self.options.motion_targets)
        self._estimates = EstimateStream(self._intake, self._changed)
        self._latest: Aligned | None = None
        self._frames_alone = ""
        self._picture: np.ndarray | None = None
        self._prepared: Future[None] | None = None  # for events

    def warm_up(self, events: bool = True) -> None:
        """Compile and run every path once, so that the first real messages do not wait.

        Those of events take 120 MB, which a camera without any can save. See `prepare_for_events`.
        """
        self._tracker.warm_up(events)
        if events and self._tracker.uses_events:
            compile_event_loops(self.options, for_tracker=True)
            self._prepared = Future()
            self._prepared.set_result(None)

    def prepare_for_events(self) -> bool:
        """Warm up for events in the background, while `step` goes on. True once that is done.

        A frames-only model needs it too, if its estimates are to get events.
        """

        def prepare(future: "Future[None]") -> None:
            try:
                compile_event_loops(self.options, self._tracker.uses_events)
                if self._tracker.uses_events:  # an engine serves one thread
                    self._request(self._tracker.warm_up, None).result()
                future.set_result(None)
            except Exception as error:
                future.set_exception(error)

        if self._prepared is None:
            self._prepared = Future()
            threading.Thread(target=prepare, args=(self._prepared,), name="warm-up", daemon=True).start()
        return self._prepared.done() and self._prepared.result() is None

    def push(self, item: Frame | Packet) -> None:
        """Take the next frame or packet."""
        now = time.monotonic()
        with self._changed:
            if isinstance(item, Packet):
                self._estimates.packet_received = now
            if self._intake.push(item, now):
                self._changed.notify()

    @property
    def targets(self) -> list[Target]:
        """The targets in the newest frame."""
        return self._stream.targets

    def set_target(
        self, box: Sequence[float], stamp: int | None = None, keep_others: bool = True, id: int | None = None
    ) -> "Future[Target]":
        """Start a target on the frame with this stamp (ns), or on the newest, and catch up.

        A box with no size is the object at that point. With an `id`, that target is corrected instead.
        `step` does the work. The future gives the target in the newest frame, or raises HftrackError.
        """

        def start(pick: Pick | None, frames: list[Kept]) -> Target:
            if pick is None:
                raise HftrackError(NOTHING_THERE.format(*box))
            return self._start(pick, frames, keep_others or id is not None, id)

        if point := as_point(box):
            return self._read_then(partial(self.clicks.read_point, point, id=id), start, stamp)
        return self._request(lambda: start(Pick(Box(*box)), self._history.since(stamp)), stamp)

    def click(
        self,
        point: Point,
        stamp: int | None = None,
        detections: Sequence[Detection] = (),
        corners_only: bool = False,
    ) -> "Future[tuple[Target, str] | None]":
        """Take an operator's click on the frame with this stamp; see `Clicks`. It replaces all targets.

        The future gives the target and its detection's class, or None after a first corner.
        """

        def start(pick: Pick | None, frames: list[Kept]) -> tuple[Target, str] | None:
            if pick is None:
                self._history.held_from = frames[0].aligned.received
                return None
            frames = self._history.since(pick.stamp) if pick.stamp else frames
            return self._start(pick, frames, False, pick.id), pick.name

        click = self.clicks.arrive(point, detections, corners_only)
        return self._read_then(partial(self.clicks.read, click), start, stamp)

    def clear_target(self, id: int | None = None) -> "Future[list[int]]":
        """Stop one target, or all. The future gives the ids stopped, or raises HftrackError."""
        return self._request(lambda: self._stream.remove(id), None)

    def step(self, timeout: float = 0.0) -> Step | None:
        """Serve requests and track the next frame. None if no frame is ready within `timeout` seconds."""
        give_up = time.monotonic() + timeout
        self._history.pack(quickly=bool(self._stream.targets))
        while True:
            self._requests.serve()
            with self._changed:
                now = time.monotonic()
                if self._live:
                    self._intake.collect(now)
                if self._intake.backlog:
                    frames = self._intake.take()
                    break
                if now >= give_up:
                    return None
                deadline = self._intake.deadline() if self._live else None
                if not self._requests.ready():
                    self._changed.wait((give_up if deadline is None else min(give_up, deadline)) - now)
        return self._track(frames)

    def run(self, items: Iterable[Frame | Packet]) -> Iterator[Step]:
        """Track every frame of a recording. If it is damaged, the frames before that still come out."""
        for _ in self._intake.feed(self._awaited(items) if self._rate else items):
            if step := self.step():
                yield step

    @property
    def newest_event(self) -> tuple[int, float] | None:
        """The stamp that the events have reached, and time.monotonic() when they did."""
        return self._estimates.newest_event

    def estimate(self, stamp: int | None = None) -> Estimates | None:
        """The targets at this stamp (ns), or at the newest frame or event. None until a frame is tracked.

        One thread may call it while another is in `step`. It never waits for the network.
        """
        return self._estimates.at(stamp)

    def status(self) -> Status:
        """A snapshot for diagnostics. Any thread may ask."""
        with self._changed:
            return Status.of(self._intake, self.options, self._frames_alone, list(self._tracker.faults))

    def _awaited(self, items: Iterable[Frame | Packet]) -> Iterator[Frame | Packet]:
        """The estimates before a frame need its events, even if the model does not."""
        for item in items:
            if isinstance(item, Packet):
                self._intake.wait_for_events()
            yield item

    def _request(
        self, work: Callable[[], _T], stamp: int | None, is_due: Callable[[], bool] | None = None
    ) -> "Future[_T]":
        def change_targets() -> _T:
            result = work()
            if self._latest:
                self._estimates.answer(self._latest, self._stream.targets)
                self.clicks.see(self._stream.targets, self._latest.stamp)
            return result

        with self._changed:
            future = self._requests.add(change_targets, is_due or partial(self._is_due, stamp))
            self._changed.notify()
        return future

    def _read_then(
        self,
        read: Callable[[np.ndarray, int], Pick | None],
        start: Callable[[Pick | None, list[Kept]], _T],
        stamp: int | None,
    ) -> "Future[_T]":
        """Have a frame's picture read on another thread, while tracking goes on, and then start on it."""

        def begin() -> "tuple[Kept, Future[Pick | None]]":
            first = (kept := self._history.since(stamp)[0]).unpack()
            image = first.frame.image if first.frame else None
            events = None if first.frame else self._intake.events_of(first, first.size)
            reading = self._reader.submit(lambda: read(picture_of(image, events, first.size), first.stamp))
            reading.add_done_callback(lambda _: self._wake())
            return kept, reading

        def finish() -> _T:
            kept, reading = begun.result()
            return start(reading.result(), self._history.after(kept))

        with self._changed:
            begun = self._requests.add(begin, partial(self._is_due, stamp))
            return self._request(finish, None, lambda: bool(begun.exception()) or begun.result()[1].done())

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def _start(self, pick: Pick, frames: list[Kept], keep_others: bool, id: int | None) -> Target:
        if id is not None and id not in self._tracker.ids:
            raise HftrackError(f"there is no target {id}")
        target = self._stream.add(pick.box, frames, keep_others, pick.mask, id, afresh=pick.id is not None)
        self._movers.release(target.id)
        self.clicks.chosen(pick, target, frames[-1].aligned.stamp)
        return target

    def _is_due(self, stamp: int | None) -> bool:
        """Whether the frame that a request names is not still on its way to the tracker."""
        with self._changed:
            ahead = self._intake.ahead
        if self._latest is None:
            return not ahead
        return stamp == self._latest.stamp or all(each.stamp != stamp for each in ahead)

    def _track(self, frames: list[Aligned]) -> Step:
        newest, stream, refusals = merged(frames), self._stream, []
        between = self._estimates.before(newest, self._rate) if self._rate else []
        if not newest.index:
            stream.clear()
            self._history.clear()
        if self.clicks.corner(HOLD + 1) is None:
            self._history.held_from = math.inf
        for each in frames:
            self._history.append(each)
        size, starting = stream.size_for(newest), [] if newest.index else self._boxes
        watching = stream.targets or starting or self.options.start_on_motion or self.shows_events
        needed = newest.frame is None or (self._tracker.uses_events and watching)
        events = self._intake.events_of(newest, size) if needed else None
        camera_motion = stream.update(newest, events, self.camera_motion)
        for box in starting:
            try:
                stream.add(box, self._history.since(None))
            except HftrackError as error:
                refusals.append(str(error))
        events = events if size == newest.size else None
        if self.options.start_on_motion:
            self._movers.update(newest, events)
        self._estimates.answer(newest, stream.targets)
        self.clicks.see(stream.targets if newest.index else [], newest.stamp)
        with self._changed:
            alone = self._intake.why_alone(newest, size) if self._tracker.uses_events else ""
            self._intake.counts.update(
                tracked_frames=1,
                skipped_frames=len(frames) - 1,
                frames_alone=int(bool(alone)),
                resolution_changes=int(self._latest is not None and self._latest.size != newest.size),
            )
        self._latest, self._frames_alone = newest, alone
        frame = newest.frame or self._draw(newest, events)
        targets = list(stream.targets)
        return Step(
            frame, newest.index, targets, events, alone, refusals, newest.received, camera_motion, between
        )

    def _draw(self, aligned: Aligned, events: Events | None) -> Frame:
        self._picture = event_picture(events, aligned.size, self._picture)
        return Frame(self._picture, aligned.stamp, aligned.frame_id)

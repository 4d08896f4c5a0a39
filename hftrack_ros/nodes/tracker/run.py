"""The tracker node's inputs and threads, which exist only while it is active."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from rclpy.node import Node

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.stopwatch import Stopwatch
from hftrack_ros.following.guidance import OLDEST, is_evidence
from hftrack_ros.following.guidance_filter import GuidanceFilter
from hftrack_ros.following.present import Present
from hftrack_ros.nodes.faults import Faults
from hftrack_ros.nodes.pump import Pump
from hftrack_ros.nodes.tracker.cameras import Cameras
from hftrack_ros.nodes.tracker.estimates import EstimateOutput
from hftrack_ros.nodes.tracker.outputs import Outputs
from hftrack_ros.nodes.tracker.selector import TargetSelector
from hftrack_ros.nodes.tracker.sensors import Sensors
from hftrack_ros.nodes.tracker.worker import Worker
from hftrack_ros.pipeline.node_options import LiveOptions, StartOptions
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.pipeline.step import Step
from hftrack_ros.tracking.tracker import Tracker


class Host(NamedTuple):
    """All that exists for as long as the node does."""

    node: Node
    start: StartOptions
    live: Callable[[], LiveOptions]
    faults: Faults
    outputs: Outputs
    estimates: EstimateOutput


class Loaded(NamedTuple):
    """All that exists from configuring to cleaning up."""

    network: Stopwatch
    tracker: Tracker
    pipeline: Pipeline
    selector: TargetSelector


class Run:
    """The executor takes images and requests, the worker tracks, and the pump takes events and estimates."""

    def __init__(self, host: Host, loaded: Loaded) -> None:
        self.host, (self._network, self.tracker, self.pipeline, self.selector) = host, loaded
        node, start, faults, uses_events = host.node, host.start, host.faults, self.tracker.uses_events
        self._pump, self.present, self._began = Pump(node), Present(), time.monotonic()
        self.cameras = Cameras(node, self.pipeline, faults, self._pump, start.reliability, uses_events)
        self.sensors = Sensors(node, faults, self._pump, self.present, start.imu_mounting)
        self.filter = GuidanceFilter(self.sensors.attitude)
        self.pipeline.camera_motion = self.filter.camera_motion
        self.step: Step | None = None  # the last one, and its ranges
        self.ranges: dict[int, float] = {}
        self._shift = 0  # estimates need a time, so an image with no stamp has that of its arrival
        self.selector.open()
        self._network.take()  # the warm-up is no frame's time
        self.worker = Worker(node, self.pipeline, faults, self._deliver)
        self._pump.start(self._estimate)

    def watch(self) -> None:
        """Follows the publishers and subscribers. It raises what has ended a thread."""
        if self.worker.failure:
            raise HftrackError(self.worker.failure)
        self._pump.check()
        rate = self.host.live().estimate_rate if self.host.estimates.wanted else 0.0
        self._pump.period = 1 / rate if rate else math.inf
        self.cameras.refresh(estimating=bool(rate))
        self.sensors.refresh()
        self.selector.detector.refresh()

    def close(self, timeout: float | None) -> None:
        self._pump.stop()
        self.host.estimates.take_back()
        self.worker.stop(timeout)
        for each in self.selector, self.cameras, self.sensors:
            each.close()

    def _estimate(self) -> None:
        if self.host.outputs.last is None:
            self.host.estimates.take_back()
        elif self.step:  # the first boxes go out before the filter has seen their frame
            self.host.estimates.publish(self.pipeline, self.filter, self.present, self._shift)

    def _deliver(self, step: Step) -> None:
        host, network, frame = self.host, self._network.take(), step.frame
        self.selector.see(step)
        for refusal in step.refusals:
            host.faults.warn("refused_boxes", f"initial_box: {refusal}")
        if step.received < self._began:  # the frame is from before a pause, and nothing to steer by
            return
        arrived, live = self.cameras.arrivals.get(frame, step.received), host.live()
        self._shift = 0 if frame.stamp else frame.arrival or 0
        timed = replace(step, frame=replace(frame, stamp=self._shift)) if self._shift else step
        stamp, frame_id = timed.frame.stamp, frame.frame_id or host.start.frame_id
        self.present.image(stamp, arrived, host.node.get_clock().now().nanoseconds, time.monotonic())
        lens = self.cameras.lens(frame.size, live.field_of_view)
        boxes = host.outputs.publish(step, frame_id, lens, self.selector.classes, arrived, network)

        repeats, seen = self.tracker.health.repeats, list(filter(is_evidence, step.targets))
        ranger = self.sensors.ranger
        self.ranges = ranger.measure(stamp, frame.size, seen, lens, live, not repeats) if lens else {}
        self.filter.mount_imu(self.sensors.mounting(frame_id))
        self.filter.see(timed, lens, self.ranges, repeats)
        self.step = step
        host.outputs.publish_repeats(self._repeats(step) > 1)
        if self.present.image_delay <= OLDEST:
            host.outputs.publish_pose(boxes, self.ranges)
        self.selector.annotate()
        host.outputs.publish_pictures(step, boxes, self.selector.hint())

    def _repeats(self, step: Step) -> int:
        """How often in a row the input that the boxes come from has shown the same."""
        health = self.tracker.health
        by_events = not self.cameras.image.on or (health.frozen and step.events)
        return self.cameras.event_repeats if by_events else health.repeats

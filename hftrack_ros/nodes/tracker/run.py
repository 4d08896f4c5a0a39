"""The tracker node's inputs and threads, which exist only while it is active."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.stopwatch import Stopwatch
from hftrack_ros.following.estimator import Estimator
from hftrack_ros.following.present import Present
from hftrack_ros.nodes.pump import Pump
from hftrack_ros.nodes.tracker.cameras import Cameras
from hftrack_ros.nodes.tracker.selector import TargetSelector
from hftrack_ros.nodes.tracker.sensors import Sensors
from hftrack_ros.nodes.tracker.worker import Worker
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.pipeline.step import Step
from hftrack_ros.tracking.target import State
from hftrack_ros.tracking.tracker import Tracker

if TYPE_CHECKING:
    from hftrack_ros.nodes.tracker_node import TrackerNode


class Loaded(NamedTuple):
    """All that exists from configuring to cleaning up."""

    network: Stopwatch
    tracker: Tracker
    pipeline: Pipeline
    selector: TargetSelector


class Run:
    """The executor takes images and requests, the worker tracks, and the pump takes events and estimates."""

    def __init__(self, node: "TrackerNode", loaded: Loaded) -> None:
        self.node, self.pipeline, self.selector = node, loaded.pipeline, loaded.selector
        self._network, self._began = loaded.network, time.monotonic()
        self._pump, self._present = Pump(node), Present()
        start, faults, uses_events = node.start, node.faults, loaded.tracker.uses_events
        self.cameras = Cameras(node, self.pipeline, faults, self._pump, start.reliability, uses_events)
        self.sensors = Sensors(node, faults, self._pump, self._present, start.imu_mounting)
        self.estimator = Estimator(self.sensors.attitude)
        self.pipeline.camera_motion = self.estimator.camera_motion
        self.ranges: dict[int, float] = {}  # in the last frame
        self._shift = 0  # estimates need a time, so an image with no stamp has that of its arrival
        self.selector.open()
        self._network.take()  # the warm-up is no frame's time
        self.worker = Worker(node, self.pipeline, faults, self._deliver)
        self._pump.start(self._estimate)

    def watch(self) -> None:
        """Follow the publishers and subscribers. It raises what has ended a thread."""
        if self.worker.failure:
            raise HftrackError(self.worker.failure)
        self._pump.check()
        rate = self.node.live.estimate_rate if self.node.estimates.wanted else 0.0
        self._pump.period = 1 / rate if rate else math.inf
        self.cameras.refresh(estimating=bool(rate))
        for each in self.sensors.imu, self.sensors.depth, self.selector.detector:
            each.refresh()

    def close(self, timeout: float | None) -> None:
        self._pump.stop()
        self.node.estimates.take_back()
        self.worker.stop(timeout)
        for each in self.selector, self.cameras, self.sensors.imu, self.sensors.depth:
            each.close()

    def _estimate(self) -> None:
        if self.node.outputs.last is None:
            self.node.estimates.take_back()
        else:
            self.node.estimates.publish(self.pipeline, self.estimator, self._present, self._shift)

    def _deliver(self, step: Step) -> None:
        node, network, frame = self.node, self._network.take(), step.frame
        self.selector.see(step)
        for refusal in step.refusals:
            node.faults.warn("refused_boxes", f"initial_box: {refusal}")
        if step.received < self._began:  # the frame is from before a pause, and nothing to steer by
            return
        arrived = self.cameras.arrivals.get(frame, step.received)
        self._shift = 0 if frame.stamp else frame.arrival or 0
        timed = replace(step, frame=replace(frame, stamp=self._shift)) if self._shift else step
        self._present.image(timed.frame.stamp, arrived)
        self._present.node(node.get_clock().now().nanoseconds, time.monotonic())
        lens = self.cameras.lens(frame.size, node.live.field_of_view)
        targets = node.outputs.publish(step, arrived, network, lens, self.selector.classes)
        boxes = {each.id: each.box for each in step.targets if each.state != State.LOST}
        ranger, height = self.sensors.ranger, node.live.target_height
        self.ranges = ranger.measure(timed.frame.stamp, frame.size, boxes, lens, height) if lens else {}
        self.estimator.see(timed, lens, self.ranges)
        node.outputs.publish_pose(targets, self.ranges)
        self.selector.annotate()
        node.outputs.publish_view(step, targets, self.selector.hint())

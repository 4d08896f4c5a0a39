"""`~/estimates`: every target at the present time, at a steady rate."""

import time
from collections import deque
from dataclasses import replace

from rclpy.node import Node

from hftrack_ros.events.types import SECOND
from hftrack_ros.following.guidance import Guidance, Sighting
from hftrack_ros.following.guidance_filter import GuidanceFilter
from hftrack_ros.following.present import Present
from hftrack_ros.msg import EstimateArray
from hftrack_ros.nodes.serialized import estimates_message
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.pipeline.step import Estimates
from hftrack_ros.tracking.target import State


class EstimateOutput:
    """One thread at a time calls `publish` and `take_back`."""

    def __init__(self, node: Node, frame_id: str) -> None:
        self._publisher = node.create_publisher(EstimateArray, "~/estimates", 5)
        self._frame_id, self._clock = frame_id, node.get_clock()
        self._last: tuple[float, Estimates, Guidance] | None = None  # with the time at which it was sent
        self._costs: deque[float] = deque(maxlen=10_000)

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, pipeline: Pipeline, filter: GuidanceFilter, present: Present, shift: int) -> None:
        """`shift` is how far the filter's clock is ahead of the pipeline's."""
        began, now = time.thread_time(), time.monotonic()
        if newest := pipeline.newest_event:
            present.events(newest[0] + shift, newest[1])
        stamp = present.stamp(self._clock.now().nanoseconds, now)
        if stamp is not None and (estimates := pipeline.estimate(stamp - shift)):
            estimates = replace(estimates, stamp=stamp) if shift else estimates
            guidance = filter.guidance(estimates)
            self._send(estimates, guidance)
            self._last = now, estimates, guidance
            self._costs.append(time.thread_time() - began)

    def take_back(self) -> None:
        """Sends the last boxes again, without anything that a controller could steer by."""
        if self._last:
            sent, estimates, guidance = self._last
            seconds = time.monotonic() - sent
            lost = [
                Sighting(each.id, State.LOST, each.age + seconds, stale=True, confidence=0.0)
                for each in guidance.targets
            ]
            stamp = guidance.stamp + round(seconds * SECOND)
            self._send(estimates, Guidance(stamp, lost, camera_stamp=stamp))

    def take_costs(self) -> list[float]:
        """The CPU seconds of each estimate since the last call."""
        return [self._costs.popleft() for _ in range(len(self._costs))]

    def _send(self, estimates: Estimates, guidance: Guidance) -> None:
        frame_id = estimates.frame_id or self._frame_id
        self._publisher.publish(estimates_message(frame_id, estimates.targets, guidance))

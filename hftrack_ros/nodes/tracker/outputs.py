"""The tracker's output topics, and the watch that takes a box back when it gets old."""

import threading
import time
from collections import deque
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Bool
from vision_msgs.msg import Detection2DArray

from hftrack_ros.core.camera import Lens
from hftrack_ros.msg import TargetArray, View
from hftrack_ros.nodes.base import side_node
from hftrack_ros.nodes.messages import view_message
from hftrack_ros.nodes.serialized import mask_message, pose_message, targets_message
from hftrack_ros.nodes.tracker.detections import detections_message
from hftrack_ros.outputs.masks import label_image
from hftrack_ros.pipeline.step import Step
from hftrack_ros.tracking.target import State, Target

_DEPTH = 5  # a lost message holds up those behind it until the queue is full, so it is short


class Boxes(NamedTuple):
    """What a TargetArray holds."""

    stamp: int
    frame_id: str
    targets: list[Target]
    bearings: list[np.ndarray | None]
    stale: bool = False

    def taken_back(self) -> "Boxes":
        """The same boxes, without anything that a controller could steer by."""
        lost = [Target(each.id, each.box, 0.0, State.LOST) for each in self.targets]
        return Boxes(self.stamp, self.frame_id, lost, [None] * len(lost), True)

    def message(self) -> TargetArray:
        return deserialize_message(targets_message(*self), TargetArray)


class Outputs:
    """The worker publishes; the executor calls the rest. Every topic has its states from the same boxes."""

    def __init__(self, node: Node) -> None:
        self._rate, self._latency = 0.0, 0.0
        self._poses = node.create_publisher(PoseStamped, "~/pose", _DEPTH)
        self._targets = node.create_publisher(TargetArray, "~/targets", _DEPTH)
        self._detections = node.create_publisher(Detection2DArray, "~/detections", _DEPTH)
        self._repeats = node.create_publisher(Bool, "~/picture_repeats", _DEPTH)
        self._side = side_node(node)
        self._views = self._side.create_publisher(View, node.resolve_topic_name("~/view"), 2)
        self._masks = self._side.create_publisher(Image, node.resolve_topic_name("~/mask"), 2)
        self._lock = threading.Lock()  # keeps a stale message from overtaking a fresh one
        self._sent: deque[float] = deque(maxlen=30)
        self._latencies: deque[tuple[float, float]] = deque(maxlen=10_000)
        self.last: Boxes | None = None  # None while there is no fresh frame

    def publish(
        self,
        step: Step,
        frame_id: str,
        lens: Lens | None,
        classes: dict[int, str],
        arrived: float,
        network: float,
    ) -> Boxes:
        """Publishes a frame's boxes, which took `network` seconds in the network."""
        rays = [
            lens.bearing_of(each.box) if lens and each.state != State.LOST else None for each in step.targets
        ]
        boxes = Boxes(step.frame.stamp, frame_id, step.targets, rays)
        with self._lock:
            self._send(boxes, classes)
            self.last, now = boxes, time.monotonic()
            self._sent.append(now)
            self._latency = now - arrived
            self._latencies.append((self._latency, network))
            self._rate = (len(self._sent) - 1) / (now - self._sent[0]) if len(self._sent) > 1 else 0.0
        return boxes

    def publish_repeats(self, repeats: bool) -> None:
        if self._repeats.get_subscription_count():
            self._repeats.publish(Bool(data=repeats))

    def publish_pose(self, boxes: Boxes, ranges: dict[int, float]) -> None:
        """Robots drive to a pose, which has no state, so only a sure target gets one."""
        for first, ray in zip(boxes.targets[:1], boxes.bearings, strict=False):
            if first.state == State.TRACKING and ray is not None and first.id in ranges:
                self._poses.publish(pose_message(boxes.stamp, boxes.frame_id, ranges[first.id] * ray))

    def publish_pictures(self, step: Step, boxes: Boxes, hint: str) -> None:
        """The mask and the view, each only while someone subscribes."""
        if self._masks.get_subscription_count():
            labels = label_image(step.targets, step.frame.size)
            self._masks.publish(mask_message(boxes.stamp, boxes.frame_id, labels))
        if self._views.get_subscription_count():
            view = view_message(step, boxes.message())
            view.rate, view.latency = self._rate, self._latency
            view.hint = hint or ("frames alone" if step.frames_alone else "")
            self._views.publish(view)

    def expire(self, timeout: float) -> None:
        """Reports every target lost, once, if the last boxes are older than `timeout` seconds."""
        with self._lock:
            if self.last is not None and time.monotonic() - self._sent[-1] >= timeout:
                if self.last.targets:
                    self._send(self.last.taken_back(), {})
                self.last = None
                self._sent.clear()

    def take_latencies(self) -> list[tuple[float, float]]:
        """Seconds from each frame's arrival to its boxes, and those in the network, since the last call."""
        with self._lock:
            latencies = list(self._latencies)
            self._latencies.clear()
        return latencies

    def _send(self, boxes: Boxes, classes: dict[int, str]) -> None:
        self._targets.publish(targets_message(*boxes))
        if self._detections.get_subscription_count():
            self._detections.publish(detections_message(boxes.message(), classes))

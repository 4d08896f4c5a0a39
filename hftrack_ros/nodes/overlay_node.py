"""overlay_node: draws what the tracker sees, while someone watches, and hands the viewer's clicks back."""

import math
import time
from array import array
from collections import deque
from dataclasses import replace

import cv2
import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Vector3
from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from hftrack_ros.msg import Annotations, Target, TargetArray, View
from hftrack_ros.nodes.annotations import read_detection, read_target
from hftrack_ros.nodes.base import every, spin
from hftrack_ros.nodes.messages import image_message, read_view
from hftrack_ros.outputs.overlay import STATE_COLOURS, draw_overlay, status_line
from hftrack_ros.tracking.target import State

JPEG_QUALITY = 75
_CLICK_LIFE = 5.0  # seconds for which a click waits for DDS to connect us to the tracker


class OverlayNode(Node):
    """Reads the topics of the node `tracker` in its own namespace."""

    def __init__(self) -> None:
        super().__init__("overlay")
        cv2.setNumThreads(1)  # the tracker needs the cores more
        self._image = self.create_publisher(Image, "~/image", 5)
        self._compressed = self.create_publisher(CompressedImage, "~/image/compressed", 5)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 5)
        self._position = self.create_publisher(Marker, "~/position", 5)
        self._click = self.create_publisher(PointStamped, "tracker/click", 10)
        self.create_subscription(TargetArray, "tracker/targets", self._on_targets, 1)
        self.create_subscription(PoseStamped, "tracker/pose", self._on_pose, 1)
        for viewed in "~/image", "~/image/compressed":  # rqt_image_view's names
            self.create_subscription(Point, f"{viewed}_mouse_left", self._on_click, 10)
        self._watching: list[Subscription] = []
        self._annotations: deque[Annotations] = deque(maxlen=8)
        self._waiting: View | None = None  # for its annotations
        self._newest: tuple[View, Annotations | None] | None = None
        self._shown: View | None = None
        self._clicked: tuple[list[float], View | None] = [], None  # the last click, and what was on show
        self._taken_back: TargetArray | None = None  # the latest boxes, if they are stale
        self._unsent: deque[tuple[float, PointStamped]] = deque(maxlen=8)  # clicks, and when they came
        every(self, 0.1, self._follow_viewers)
        every(self, 0.1, self._send_clicks)

    def _follow_viewers(self) -> None:
        """The tracker sends its frames only while we subscribe, so an unwatched overlay costs it nothing."""
        watched = self._image.get_subscription_count() or self._compressed.get_subscription_count()
        if watched and not self._watching:
            self._watching = [
                self.create_subscription(Annotations, "tracker/annotations", self._on_annotations, 5),
                self.create_subscription(View, "tracker/view", self._on_view, 2),
            ]
        elif not watched:
            while self._watching:
                self.destroy_subscription(self._watching.pop())
            self._waiting = self._newest = self._shown = None
            self._clicked = [], None

    def _on_view(self, view: View) -> None:
        """A view is drawn with its annotations. A bag may have none, and then it is drawn as it is."""
        matching = [each for each in self._annotations if each.header.stamp == view.header.stamp]
        if matching or self._waiting or not self.count_publishers("tracker/annotations"):
            self._newest = view, matching[-1] if matching else None
            self._draw()
        self._waiting = None if matching else view

    def _on_annotations(self, annotations: Annotations) -> None:
        self._annotations.append(annotations)
        if self._waiting and self._waiting.header.stamp == annotations.header.stamp:
            self._on_view(self._waiting)
        elif self._newest and self._newest[0].header.stamp == annotations.header.stamp:
            self._newest = self._newest[0], annotations
            self._draw()

    def _draw(self) -> None:
        """While a first corner waits for the second, the picture that it was clicked on stays."""
        if self._newest is None:
            return
        view, annotations = self._newest
        corner, (point, clicked) = list(annotations.corner) if annotations else [], self._clicked
        if clicked and corner == point:  # or a target that moves would slip out from between the corners
            view = clicked
        self._shown = view
        if self._taken_back is not None:  # also for a view that comes later: views travel more slowly
            view.targets, view.score_maps = self._taken_back.targets, []
            view.rate, view.hint = 0.0, "no new frames"
            if annotations and not annotations.chosen:  # but a click on a paused picture must be shown
                annotations = None
        image, targets, events = read_view(view)
        hints, detections = [view.hint], []
        if annotations is None:
            targets = [replace(each, confidence=math.nan) for each in targets]
        else:
            maps = {each.id: each.score_map for each in targets}
            targets = [
                replace(read_target(each), score_map=maps.get(each.id)) for each in annotations.targets
            ]
            detections = list(map(read_detection, annotations.detections))
            hints = [view.hint, annotations.hint] if self._taken_back else [annotations.hint or view.hint]
        status = status_line(view.rate, view.latency, " | ".join(filter(None, hints)))
        canvas = draw_overlay(image, targets, events, status, detections=detections, corner=corner)
        if self._image.get_subscription_count():
            self._image.publish(image_message(canvas, view.header))
        if self._compressed.get_subscription_count():
            self._compressed.publish(_jpeg(canvas, view.header))

    def _on_targets(self, message: TargetArray) -> None:
        if self._markers.get_subscription_count():
            arrows = [_arrow(each, message.header) for each in message.targets if each.bearing_valid]
            wipe = Marker(header=message.header, action=Marker.DELETEALL)
            self._markers.publish(MarkerArray(markers=[wipe, *arrows]))
        self._taken_back = message if any(each.stale for each in message.targets) else None
        if self._taken_back is not None:
            self._draw()

    def _on_pose(self, pose: PoseStamped) -> None:
        if self._position.get_subscription_count():
            self._position.publish(_ball(pose))

    def _on_click(self, point: Point) -> None:
        """A click has no stamp, so give it that of the frame on show."""
        self._clicked = [point.x, point.y], self._shown
        header = self._shown.header if self._shown else Header()
        self._unsent.append((time.monotonic(), PointStamped(header=header, point=point)))
        self._send_clicks()

    def _send_clicks(self) -> None:
        """Pictures can arrive before the way back is connected, and DDS would then drop a click."""
        while self._unsent and self._click.get_subscription_count():
            came, click = self._unsent.popleft()
            if time.monotonic() - came < _CLICK_LIFE:
                self._click.publish(click)


def _jpeg(canvas: np.ndarray, header: Header) -> CompressedImage:
    _, data = cv2.imencode(".jpg", canvas, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
    return CompressedImage(
        header=header, format="bgr8; jpeg compressed bgr8", data=array("B", data.tobytes())
    )


def _arrow(target: Target, header: Header) -> Marker:
    """One metre long whatever the range."""
    return Marker(
        header=header,
        ns="bearing",
        id=target.id,
        type=Marker.ARROW,
        points=[Point(), Point(x=target.bearing.x, y=target.bearing.y, z=target.bearing.z)],
        scale=Vector3(x=0.02, y=0.05, z=0.1),
        color=_colour(State(target.state)),
        lifetime=Duration(sec=1),
    )


def _ball(pose: PoseStamped) -> Marker:
    return Marker(
        header=pose.header,
        ns="position",
        type=Marker.SPHERE,
        pose=pose.pose,
        scale=Vector3(x=0.2, y=0.2, z=0.2),
        color=_colour(State.TRACKING),
        lifetime=Duration(nanosec=500_000_000),
    )


def _colour(state: State) -> ColorRGBA:
    blue, green, red = (level / 255 for level in STATE_COLOURS[state])
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


def run() -> None:
    spin(OverlayNode())

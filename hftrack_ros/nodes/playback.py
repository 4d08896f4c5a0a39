"""Publishing serialized messages at the pace of their recording."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.decoder import is_event_type
from hftrack_ros.events.types import SECOND
from hftrack_ros.nodes.base import side_node
from hftrack_ros.nodes.inputs import message_class
from hftrack_ros.nodes.messages import time_message
from hftrack_ros.recordings.base import Message, Topic
from hftrack_ros.recordings.images import IMAGE_TYPES

DISCOVERY = 3.0  # seconds between a node's announcements, of which two are waited for
_HEARTBEAT = 3.5  # seconds in which Fast DDS asks for receipts and sends lost messages again
_CLOCK_PERIOD = 0.01
_LONGEST_CATCH_UP = 0.25  # seconds; after a longer delay the pace starts afresh, and not with a burst


class Playback:
    """Reliable publishers, which every subscriber can match.

    `names` gives a topic another name. `is_paused` is asked often, also while waiting for subscribers.
    """

    def __init__(
        self,
        node: Node,
        topics: Iterable[Topic],
        names: Mapping[str, str] = {},
        clock: bool = False,
        is_paused: Callable[[], bool] = lambda: False,
    ) -> None:
        self._is_paused = is_paused
        self._side = side_node(node)
        self._publishers, self._images, self._cameras = {}, [], []
        for topic in topics:
            is_image = topic.msgtype in IMAGE_TYPES
            is_camera = is_image or is_event_type(topic.msgtype)
            if clock and topic.name == "/clock":
                continue
            try:
                kind = message_class(topic.msgtype)
            except HftrackError as error:
                if is_camera:
                    raise
                node.get_logger().warning(f"{topic.name} is left out: {error}")
                continue
            qos = QoSProfile(depth=30 if is_image else 1000)
            if topic.name.endswith("tf_static"):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            name = node.resolve_topic_name(names.get(topic.name, topic.name))
            publisher = (self._side if is_image else node).create_publisher(kind, name, qos)
            self._publishers[topic.name, topic.msgtype] = publisher
            self._images += [publisher] * is_image
            self._cameras += [publisher] * is_camera
        self._clock = node.create_publisher(Clock, "/clock", 10) if clock else None
        self._ticked = 0.0
        self._can_pause = not self._images  # A pause waits for the first image, so that there is one to see.

    def wait_for_subscribers(self, for_images: bool, or_events: bool = False) -> None:
        """Give listeners a moment to connect; `for_images` first waits without limit for one on an image."""
        first = self._cameras if or_events else self._images or self._cameras
        if self._subscribed(any, first, math.inf if for_images else 2 * DISCOVERY):
            self._subscribed(all, self._cameras, 2 * DISCOVERY)
            time.sleep(0.3)  # a subscriber may learn of the match a little after the publisher does

    def send(self, message: Message) -> None:
        if publisher := self._publishers.get((message.topic, message.msgtype)):
            publisher.publish(bytes(message.data))
            self._can_pause = self._can_pause or publisher in self._images

    def paced(self, messages: Iterable[Message], rate: float) -> Iterator[Message]:
        """Each message when it is due, with /clock kept running in between."""
        origin: tuple[float, int] | None = None  # a moment on the steady clock, and on the recording's
        for message in messages:
            origin = origin or (time.monotonic(), message.time)
            while True:
                wait = origin[0] + (message.time - origin[1]) / SECOND / rate - time.monotonic()
                now = message.time - round(max(wait, 0) * rate * SECOND)
                if self._is_paused() and self._can_pause:
                    origin = origin[0] + self._hold(now), origin[1]
                elif wait > 0:
                    self._tick(now)
                    time.sleep(min(wait, _CLOCK_PERIOD))
                else:
                    break
            if wait < -_LONGEST_CATCH_UP:
                origin = time.monotonic(), message.time
            self._tick(message.time)
            yield message

    def play(self, messages: Iterable[Message], rate: float) -> None:
        for message in self.paced(messages, rate):
            self.send(message)

    @contextmanager
    def delivering(self) -> Iterator[None]:
        """After the block, even one that met damage, stay until subscribers have all that was sent."""
        try:
            yield
        except HftrackError:
            self._drain()
            raise
        self._drain()

    def _drain(self) -> None:
        give_up = time.monotonic() + _HEARTBEAT
        for publisher in self._publishers.values():
            while not publisher.wait_for_all_acked(Duration(seconds=0.1)) and time.monotonic() < give_up:
                pass  # The waits are short, so that Ctrl-C is noticed.

    def _tick(self, stamp: int) -> None:
        if self._clock and time.monotonic() - self._ticked >= _CLOCK_PERIOD / 2:
            self._ticked = time.monotonic()
            self._clock.publish(Clock(clock=time_message(stamp)))

    def _hold(self, stamp: int) -> float:
        """Wait out a pause with /clock standing at this time, and return the seconds that it took."""
        began = time.monotonic()
        while self._is_paused():
            self._tick(stamp)
            time.sleep(_CLOCK_PERIOD)
        return time.monotonic() - began

    def _subscribed(
        self, which: Callable[[Iterable[int]], bool], publishers: list[Publisher], seconds: float
    ) -> bool:
        """Wait until `any` or `all` of the publishers have a subscriber."""
        give_up = time.monotonic() + seconds
        while not which(each.get_subscription_count() for each in publishers):
            if time.monotonic() >= give_up:
                return False
            self._is_paused()
            time.sleep(0.02)
        return True

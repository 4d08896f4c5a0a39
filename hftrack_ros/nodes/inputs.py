"""An input topic that takes its publisher's type and QoS, and can say why no message arrives."""

import posixpath
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.nodes.pump import Pump
from hftrack_ros.recordings.images import camera_topic

SILENT_AFTER = 2.0  # seconds


class Kind(NamedTuple):
    """The message types that an input reads, and how."""

    accepts: Callable[[str], bool]
    expected: str  # those types in words
    depth: int
    latched: bool = False  # also take what a transient-local publisher sent before we came

    @staticmethod
    def only(type_name: str, depth: int, latched: bool = False) -> "Kind":
        return Kind(type_name.__eq__, type_name, depth, latched)


def message_class(type_name: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`. Even a raw subscription needs it."""
    package, _, name = type_name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ModuleNotFoundError, AttributeError) as error:
        raise HftrackError(
            f"{type_name} is not installed: install or build {package} and source it"
        ) from error


def info_topics(image_topic: str) -> list[str]:
    """Where an image topic's CameraInfo may be: beside it, or one level up as in dv-ros2-wrapper."""
    topic = camera_topic(image_topic)
    folder = posixpath.dirname(topic)
    folders = [folder, posixpath.dirname(folder)] if topic.endswith("/camera/image") else [folder]
    return [posixpath.join(each, "camera_info") for each in folders]


class Input:
    """Passes each message of a topic to `receive` as its type's name and its serialized bytes.

    It subscribes only once it knows a publisher, so one that waits for a subscriber loses no message.
    Call `refresh` often. `reliability` is `match`, `reliable` or `best_effort`. It listens only while `on`.
    `prepare` is called before it subscribes, and may put that off with an HftrackError.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        kind: Kind,
        receive: Callable[[str, bytes], None],
        reliability: str = "match",
        pump: Pump | None = None,
        on: bool = True,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        self.on, self._pump, self._prepare = on, pump, prepare
        self.topic: str = node.resolve_topic_name(name)
        self.received = self.restarts = 0
        self._node, self._name, self._kind = node, name, kind
        self._receive, self._reliability = receive, reliability
        self._publishers: dict[bytes, Any] = {}  # in order of appearance
        self._subscription: Any = None
        self._wanted: tuple[str, bool, bool] | None = None
        self._fault, self._had_publisher = "", False
        self._heard = -SILENT_AFTER
        self.refresh()

    def refresh(self) -> None:
        """Subscribe anew if the publishers have changed their type or QoS."""
        if not self.on:
            self.close()
            return
        now = {bytes(each.endpoint_gid): each for each in self._node.get_publishers_info_by_topic(self._name)}
        self.restarts += bool(self._had_publisher and now.keys() - self._publishers.keys())
        self._had_publisher |= bool(now and self.received)
        self._publishers = {gid: each for gid, each in (self._publishers | now).items() if gid in now}
        try:
            self._follow(list(self._publishers.values()))
            self._fault = ""
        except HftrackError as error:
            self._fault = str(error)

    def silence(self) -> str:
        """Why nothing arrives; empty if something does."""
        if time.monotonic() - self._heard < SILENT_AFTER:
            return ""
        return f"{self.topic}: {self._fault or 'the publisher sends nothing'}"

    def close(self) -> None:
        if self._subscription is not None:
            (self._pump.destroy if self._pump else self._node.destroy_subscription)(self._subscription)
        self._subscription = self._wanted = None

    def _follow(self, publishers: list[Any]) -> None:
        if not publishers:
            raise HftrackError("no publisher")
        usable = [each for each in publishers if self._kind.accepts(each.topic_type)]
        if not usable:
            raise HftrackError(f"wrong type {publishers[-1].topic_type}; expected {self._kind.expected}")
        # A publisher that crashed stays in the graph for a while, so the newest decides the type.
        type_name = usable[-1].topic_type
        offers = [each.qos_profile for each in usable if each.topic_type == type_name]
        offered = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        reliable = offered if self._reliability == "match" else self._reliability == "reliable"
        latched = self._kind.latched and all(
            qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers
        )
        self._subscribe(type_name, reliable, latched)
        if reliable and not offered:
            raise HftrackError("mismatched QoS: the publisher is best effort; set reliability to match")

    def _subscribe(self, type_name: str, reliable: bool, latched: bool) -> None:
        if self._wanted == (type_name, reliable, latched):
            return
        message = message_class(type_name)
        self._prepare()
        qos = QoSProfile(
            depth=self._kind.depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

        def take(data: bytes) -> None:
            self.received += 1
            self._heard = time.monotonic()
            self._receive(type_name, data)

        self.close()
        self._subscription = self._node.create_subscription(
            message, self._name, take, qos, callback_group=self._pump, raw=True
        )
        self._wanted = type_name, reliable, latched

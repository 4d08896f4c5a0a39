"""A node that feeds a running tracker and times its answers, for the demo and the benchmarks."""

import math
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from hftrack_ros.bench.processes import check_running, running
from hftrack_ros.following.guidance import Guidance
from hftrack_ros.msg import EstimateArray, Target, TargetArray
from hftrack_ros.nodes.estimate_messages import read_guidance
from hftrack_ros.nodes.messages import nanoseconds
from hftrack_ros.nodes.playback import Playback
from hftrack_ros.nodes.pump import Pump
from hftrack_ros.recordings.base import Message, Topic
from hftrack_ros.recordings.images import IMAGE


class Answer(NamedTuple):
    """The tracker's answer to one image."""

    stamp: int
    latency: float  # seconds from just before the image was published until the boxes were received
    targets: list[Target]


class Probe(Node):
    """An image's `Message.time` must be its stamp. `children` are the processes whose end is an error."""

    def __init__(self, topics: Iterable[Topic], children: Sequence["subprocess.Popen[Any]"]) -> None:
        super().__init__("probe")
        self.answers: list[Answer] = []
        self.children, self._playback = children, Playback(self, topics)
        self._sent: dict[int, float] = {}
        self._stopping = threading.Event()
        self.create_subscription(TargetArray, "tracker/targets", self._on_targets, 100)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self._reports: deque[tuple[str, dict[str, str]]] = deque(maxlen=10_000)
        self._subscription: Any = None
        self._raw: list[tuple[int, bytes]] = []
        self.estimate_count = 0
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)

    def wait(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._executor.spin_once(timeout_sec=0.1)
            self._take_estimates()
            check_running(self.children)

    def record_estimates(self, keep: bool = True) -> None:
        """Subscribe to the estimates. They are taken in batches, which disturbs the tracker least."""
        self._keep = keep
        self._subscription = self.create_subscription(
            EstimateArray, "tracker/estimates", lambda _: None, 400, callback_group=Pump(self), raw=True
        )

    def estimates(self) -> list[tuple[int, Guidance]]:
        """Each with the wall-clock time at which the tracker wrote it."""
        return [(when, read_guidance(deserialize_message(data, EstimateArray))) for when, data in self._raw]

    def reported(self, part: str, key: str) -> float:
        """The median of a value of the tracker's diagnostics, over the seconds in which it was not zero."""
        found = [float(each[key]) for name, each in self._reports if name.endswith(f": {part}")]
        return median(list(filter(None, found)) or [math.nan])

    def connect(self) -> None:
        """Wait until the tracker is ready."""
        self.wait(lambda: self.count_subscribers("image"))
        self._playback.wait_for_subscribers(for_images=True)

    def feed(self, messages: Iterable[Message], note: Callable[[Message], None] = lambda _: None) -> None:
        """Publish in real time, while the answers are gathered. `note` sees each just before it goes."""
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self._send, messages, note)
            try:
                self.wait(sending.done)
            finally:
                self._stopping.set()
        sending.result()

    def _send(self, messages: Iterable[Message], note: Callable[[Message], None]) -> None:
        for message in self._playback.paced(messages, 1.0):
            if self._stopping.is_set():
                return
            if message.msgtype == IMAGE:
                self._sent[message.time] = time.monotonic()
            note(message)
            self._playback.send(message)
        time.sleep(0.4)  # for the last answers

    def _take_estimates(self) -> None:
        while self._subscription and (taken := self._subscription.handle.take_message(EstimateArray, True)):
            self.estimate_count += 1
            if self._keep:
                self._raw.append((taken[1]["source_timestamp"], taken[0]))

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        self._reports.extend(
            (part.name, {each.key: each.value for each in part.values}) for part in report.status
        )

    def _on_targets(self, message: TargetArray) -> None:
        stamp = nanoseconds(message.header.stamp)
        if sent := self._sent.pop(stamp, None):
            self.answers.append(Answer(stamp, time.monotonic() - sent, message.targets))


@contextmanager
def probed_tracker(
    parameters: Mapping[str, object], topics: Iterable[Topic], *others: str
) -> Iterator[Probe]:
    """A probe whose children are tracker_node and the `others`. Subscribe, then `connect`, then `feed`."""
    with ExitStack() as stack:
        nodes: dict[str, Any] = {"tracker_node": parameters} | {name: {} for name in others}
        probe = Probe(
            topics, [stack.enter_context(running(*each, ("--log-level", "error"))) for each in nodes.items()]
        )
        stack.callback(probe.destroy_node)
        yield probe

"""Every way to start and stop a target: services, clicks and a detector."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from rclpy.task import Future as Awaitable

from hftrack_ros.core.boxes import Box
from hftrack_ros.msg import Annotations
from hftrack_ros.nodes.annotations import detection_annotation, target_annotation
from hftrack_ros.nodes.faults import Faults
from hftrack_ros.nodes.inputs import Input, Kind
from hftrack_ros.nodes.messages import nanoseconds, time_message
from hftrack_ros.nodes.tracker.detections import VISION, YOLO, read_detections
from hftrack_ros.pipeline.clicks import HOLD
from hftrack_ros.pipeline.node_options import LiveOptions
from hftrack_ros.pipeline.picking import Detection, best_untracked
from hftrack_ros.pipeline.pipeline import Pipeline, Step
from hftrack_ros.srv import ClearTarget, SetTarget
from hftrack_ros.tracking.target import State, Target

INACTIVE = "the tracker is not active"
_DETECTION_AGE = 2.0  # seconds for which a click can still pick a detection
_MOST_SHOWN = 100  # detections in the overlay
_MOST_WAITING = 8  # clicks; the guide is slow to read them, and service calls wait behind them
_REFUSAL_SHOWN = 3.0  # seconds
_DETECTIONS = Kind((VISION, YOLO).__contains__, f"{VISION} or {YOLO}", depth=1)


@dataclass
class HeardDetections:
    """A detector's message, which is decoded only if it is needed."""

    time: float
    type_name: str
    data: bytes
    faults: Faults

    @cached_property
    def detections(self) -> list[Detection]:
        try:
            return read_detections(self.type_name, self.data)
        except RuntimeError:
            self.faults.warn("bad_detections", f"a message was left out: it is not a whole {self.type_name}")
            return []


class TargetSelector:
    """Runs on the executor, except for `see`, `hint` and `annotate`. It never waits for the worker.

    It listens between `open` and `close`, and knows how each target was chosen for as long as that lives.
    """

    def __init__(
        self, node: Node, pipeline: Pipeline, faults: Faults, options: Callable[[], LiveOptions]
    ) -> None:
        self._node, self._pipeline, self._faults, self._options = node, pipeline, faults, options
        self._heard: HeardDetections | None = None
        self._pending: set[Future] = set()  # that start a target
        self._calls: set[Future] = set()  # that a service waits for
        self._seen: dict[int, float] = {}  # when each target that we started by class was last not lost
        self._refused = -_REFUSAL_SHOWN, ""  # when and why
        self._stamp = 0  # of the newest frame
        self._annotations = node.create_publisher(Annotations, "~/annotations", 5)
        self.classes: dict[int, str] = {}  # by target id

    def open(self) -> None:
        node = self._node
        self.detector = Input(node, "detections", _DETECTIONS, self._on_detections)
        on_camera = node.resolve_topic_name("image") + "_mouse_left"  # as rqt_image_view names it
        self._subscriptions = [
            node.create_subscription(PointStamped, "~/click", self._on_click, 10),
            node.create_subscription(Point, on_camera, lambda at: self._on_click(PointStamped(point=at)), 10),
        ]

    def close(self) -> None:
        """Also refuses what the worker has left unanswered."""
        for future in self._pending | self._calls:
            future.cancel()
        self.detector.close()
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def see(self, step: Step) -> None:
        """Take note of a frame's targets."""
        self._stamp, now = step.frame.stamp, time.monotonic()
        kept = step.targets if step.index else []  # ids start again when a recording loops
        self.classes = {each.id: self.classes[each.id] for each in kept if each.id in self.classes}
        self._seen = {
            each.id: self._seen[each.id] if each.state == State.LOST else now
            for each in kept
            if each.id in self._seen
        }

    def hint(self) -> str:
        """What the operator should know or can do next."""
        clicks, (when, refusal) = self._pipeline.clicks, self._refused
        if corner := clicks.corner():
            return f"corner at {corner[0]:.0f}, {corner[1]:.0f}: click the other"
        if self._pending:
            return "starting a target"
        if time.monotonic() - when < _REFUSAL_SHOWN:
            return refusal
        one_click = clicks.has_guide and self._options().one_click
        if self._pipeline.targets:
            return "click it again for another outline" if one_click and clicks.can_step else ""
        if clicks.has_guide:
            return "click a target" if one_click else "click two corners"
        return "click two corners (one click needs `hftrack download`)"

    def annotate(self, chosen: bool = False) -> None:
        """Tell the overlay what to draw over the newest frame, if it is listening."""
        if self._annotations.get_subscription_count():
            message = Annotations(hint=self.hint(), chosen=chosen)
            message.header.stamp = time_message(self._stamp)
            message.targets = list(map(target_annotation, self._pipeline.targets))
            message.detections = list(map(detection_annotation, self._clickable()[:_MOST_SHOWN]))
            message.corner = list(map(float, self._pipeline.clicks.corner(HOLD) or ()))
            self._annotations.publish(message)

    async def set_target(self, request: SetTarget.Request) -> SetTarget.Response:
        box, stamp = Box(request.x, request.y, request.w, request.h), nanoseconds(request.stamp) or None
        future = self._pipeline.set_target(box, stamp, request.keep_others, request.id or None)
        self._await(future, partial(self._started, corrected=bool(request.id)))
        if refusal := await self._refusal(future):
            return SetTarget.Response(message=refusal)
        return SetTarget.Response(success=True, id=future.result().id)

    async def clear_target(self, request: ClearTarget.Request) -> ClearTarget.Response:
        refusal = await self._refusal(self._pipeline.clear_target(request.id or None))
        if not refusal:
            self.annotate(chosen=True)
        return ClearTarget.Response(success=not refusal, message=refusal)

    async def _refusal(self, future: Future) -> str:
        """Let the executor go on with the cameras until the worker has answered."""
        answered, executor = Awaitable(executor=self._node.executor), self._node.executor

        def wake(_: Future) -> None:
            answered.set_result(None)
            executor.wake()

        self._calls.add(future)
        future.add_done_callback(wake)
        await answered
        self._calls.discard(future)
        if future.cancelled():
            return INACTIVE
        error = future.exception()
        return "" if error is None else str(error) or repr(error)

    def _await(self, future: Future, started: Callable[..., None]) -> None:
        """When the worker has answered, pass on its result or report its refusal, and tell the overlay."""

        def answered(future: Future) -> None:
            if error := INACTIVE if future.cancelled() else future.exception():
                self._faults.warn("refused_boxes", f"no target set: {error}")
                self._refused = time.monotonic(), str(error)
            else:
                self._refused = -_REFUSAL_SHOWN, ""
                started(future.result())
            self._pending.discard(future)
            self.annotate(chosen=True)

        self._pending.add(future)
        future.add_done_callback(answered)

    def _started(
        self, target: Target, name: str = "", corrected: bool = False, by_class: bool = False
    ) -> None:
        if name:
            self.classes = self.classes | {target.id: name}
        others = {id: when for id, when in self._seen.items() if id != target.id}
        self._seen = others | {target.id: time.monotonic()} if by_class else others
        self._node.get_logger().info(f"target {target.id} {'corrected' if corrected else 'set'}")

    def _clickable(self) -> list[Detection]:
        heard = self._heard
        return heard.detections if heard and time.monotonic() - heard.time < _DETECTION_AGE else []

    def _on_click(self, click: PointStamped) -> None:
        def started(chosen: tuple[Target, str] | None) -> None:
            if chosen:
                self._started(*chosen)
            elif not self._pipeline.clicks.has_guide:
                advice = "each click is a corner of a box; to choose with one click, run `hftrack download`"
                self._node.get_logger().info(advice, once=True)

        if len(self._pending) >= _MOST_WAITING:
            self._faults.warn(
                "refused_boxes", "a click was left out: earlier ones have not been answered yet"
            )
            return
        point, stamp = (click.point.x, click.point.y), nanoseconds(click.header.stamp) or None
        self._await(
            self._pipeline.click(point, stamp, self._clickable(), not self._options().one_click), started
        )

    def _on_detections(self, type_name: str, data: bytes) -> None:
        now, options = time.monotonic(), self._options()
        self._heard = heard = HeardDetections(now, type_name, data, self._faults)
        if not options.detection_class or self._pending:
            return
        targets, seen = self._pipeline.targets, self._seen
        expired = [
            each.id
            for each in targets
            if each.state == State.LOST and now - seen.get(each.id, now) > options.detection_patience
        ]
        if len(targets) - len(expired) < options.detection_targets:
            wanted = options.detection_class, options.detection_score
            if pick := best_untracked(
                heard.detections, *wanted, targets, options.detection_choice == "nearest"
            ):
                for id in expired:
                    self._pipeline.clear_target(id)
                future = self._pipeline.set_target(pick.box, pick.stamp or None)
                self._await(future, partial(self._started, name=pick.name, by_class=True))

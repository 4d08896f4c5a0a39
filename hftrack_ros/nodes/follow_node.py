"""follow_node: turns a gimbal, a robot or a drone towards the target, and can keep a distance to it."""

import posixpath
import threading
import time
from typing import Literal

from geometry_msgs.msg import Twist, TwistStamped
from pydantic import Field
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from std_msgs.msg import Bool

from hftrack_ros.core.config import Strict
from hftrack_ros.following.controller import Command, Controller, FollowOptions
from hftrack_ros.msg import EstimateArray
from hftrack_ros.nodes.base import every, spin
from hftrack_ros.nodes.estimate_messages import read_guidance
from hftrack_ros.nodes.faults import OK, WARN, Faults, Reporter, status
from hftrack_ros.nodes.parameters import Parameters
from hftrack_ros.nodes.pump import Pump


class OutputOptions(Strict):
    rate: float = Field(100.0, ge=5.0, le=1000.0, description="Commands a second.")
    command_type: Literal["auto", "twist", "twist_stamped"] = Field(
        "auto", description="auto sends what the subscriber takes."
    )
    frame_id: str = Field("base_link", description="For the header of a TwistStamped.")


class FollowNode(Node):
    """Reads `tracker/estimates` and writes `cmd_vel` without pause: zero unless it has a target to follow."""

    def __init__(self) -> None:
        super().__init__("follow")
        parameters, self._controller = Parameters(self, (FollowOptions, OutputOptions)), Controller()
        parameters.live(FollowOptions, self._set_options)
        self._output = parameters.fixed(OutputOptions)
        self._faults, self._reporter = Faults(self), Reporter(self)
        self._command, self._lock = Command(reason="starting"), threading.Lock()
        self._newest: tuple[bytes, float] | None = None
        self._listeners = 0  # of the commands

        self._message = TwistStamped()
        self._message.header.frame_id = self._output.frame_id
        self._stamped = self._output.command_type == "twist_stamped"
        self._commands = self.create_publisher(TwistStamped if self._stamped else Twist, "cmd_vel", 1)
        self._pump = Pump(self)
        # Best effort: a lost estimate must not hold up the next.
        self._estimates = self.create_subscription(
            EstimateArray,
            "tracker/estimates",
            self._hear,
            qos_profile_sensor_data,
            callback_group=self._pump,
            raw=True,
        )
        repeats = posixpath.join(posixpath.dirname(self._estimates.topic_name), "picture_repeats")
        self.create_subscription(
            Bool, repeats, self._hear_repeats, qos_profile_sensor_data, callback_group=self._pump, raw=True
        )
        self._pump.period = 1 / self._output.rate
        self._pump.start(self._steer)
        every(self, 0.1, self._watch)
        every(self, 1.0, self._report)

    def stop(self) -> None:
        self._pump.stop()
        with self._lock:
            self._send(Command())
        time.sleep(0.05)  # for it to leave before the process does

    def _set_options(self, options: FollowOptions) -> None:
        self._controller.options = options
        self._controller.try_again()

    def _hear_repeats(self, data: bytes) -> None:
        self._controller.picture_repeats = any(data[4:5])  # the value follows the four bytes of CDR's header

    def _hear(self, data: bytes) -> None:
        self._newest = data, time.monotonic()

    def _steer(self) -> None:
        if self._newest:
            (data, heard), self._newest = self._newest, None
            try:
                self._controller.hear(read_guidance(deserialize_message(data, EstimateArray)), heard)
            except RuntimeError:
                self._faults.warn("bad_estimates", "a message was left out: it is not a whole EstimateArray")
        self._command = self._controller.command(time.monotonic())
        with self._lock:
            self._send(self._command)

    def _send(self, command: Command) -> None:
        twist = self._message.twist
        twist.linear.x, twist.angular.y, twist.angular.z = command[:3]
        if self._stamped:
            self._message.header.stamp = self.get_clock().now().to_msg()
        self._commands.publish(self._message if self._stamped else twist)

    def _watch(self) -> None:
        self._pump.check()
        self._faults.explain("following", self._problem())
        before, self._listeners = self._listeners, self._commands.get_subscription_count()
        if self._listeners > before:
            self._controller.try_again()
        taken = {each.topic_type for each in self.get_subscriptions_info_by_topic("cmd_vel")}
        # TwistStamped wins: a recorder or an echo that came before the base has taken our first type.
        stamped = "geometry_msgs/msg/TwistStamped" in taken
        if self._output.command_type == "auto" and taken and stamped != self._stamped:
            with self._lock:
                self._send(Command())
                self.destroy_publisher(self._commands)
                self._commands = self.create_publisher(TwistStamped if stamped else Twist, "cmd_vel", 1)
                self._stamped = stamped

    def _problem(self) -> str:
        command, topic = self._command, self._estimates.topic_name
        if not self.count_publishers(topic):
            return f"standing still: {topic}: no publisher"
        if command.reason:
            return command.reason if any(command[:3]) else f"standing still: {command.reason}"
        return (
            "" if self._commands.get_subscription_count() else f"{self._commands.topic_name}: no subscriber"
        )

    def _report(self) -> None:
        problem, kind = self._problem(), "TwistStamped" if self._stamped else "Twist"
        self._reporter.publish([status("following", WARN if problem else OK, problem or "ok", sends=kind)])


def run() -> None:
    node = FollowNode()
    try:
        spin(node)
    finally:
        node.stop()

"""What every node here shares."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


def every(node: Node, seconds: float, callback: Callable[[], None]) -> None:
    """A timer on the steady clock: it also runs while simulated time stands still."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin(node: Node) -> None:
    """Serve a node until a signal. Python sees one only between callbacks, so the node must have a timer."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    executor.spin()

"""The player's pause: a ROS parameter, which the space bar can switch too."""

import os
import select
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import Field
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from hftrack_ros.core.config import Strict
from hftrack_ros.nodes.parameters import Parameters

_POLL_PERIOD = 0.02  # seconds
_STDIN = 0


class PauseOptions(Strict):
    paused: bool = Field(
        default=False, description="Pause. A player that starts paused first publishes one image."
    )


class Pause:
    """Call it often, to learn whether the player is paused. It serves the node's parameters meanwhile."""

    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)
        self._paused, self._reads_keys, self._polled = False, False, 0.0
        parameters.live(PauseOptions, self._apply)

    def __call__(self) -> bool:
        if time.monotonic() - self._polled >= _POLL_PERIOD:
            self._executor.spin_once(timeout_sec=0)
            if self._reads_keys and _space_was_pressed():
                self._node.set_parameters([Parameter("paused", value=not self._paused)])
            self._polled = time.monotonic()
        return self._paused

    @contextmanager
    def on_space_bar(self) -> Iterator[None]:
        """Read keys during the block, if the command runs in the foreground of a terminal."""
        if not _in_foreground():
            yield
            return
        settings, self._reads_keys = termios.tcgetattr(_STDIN), True
        self._node.get_logger().info("Press the space bar to pause or to go on.")
        try:
            tty.setcbreak(_STDIN)
            yield
        finally:
            if _in_foreground():
                termios.tcsetattr(_STDIN, termios.TCSAFLUSH, settings)

    def _apply(self, options: PauseOptions) -> None:
        if options.paused != self._paused:
            self._node.get_logger().info("Paused." if options.paused else "Playing.")
        self._paused = options.paused


def _in_foreground() -> bool:
    """A job in the background would be stopped if it touched the terminal."""
    with suppress(OSError):
        return os.tcgetpgrp(_STDIN) == os.getpgrp()
    return False


def _space_was_pressed() -> bool:
    ready = _in_foreground() and select.select([_STDIN], [], [], 0)[0]
    return bool(ready) and os.read(_STDIN, 1) == b" "

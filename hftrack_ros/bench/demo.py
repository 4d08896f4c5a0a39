"""The demo: a generated bag through the installed nodes, over DDS."""

from bisect import bisect_right
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from hftrack_ros.bench.probe import Answer, Probe
from hftrack_ros.bench.processes import isolate, running
from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND
from hftrack_ros.msg import EstimateArray
from hftrack_ros.nodes.main import ros_context
from hftrack_ros.nodes.messages import nanoseconds, read_image
from hftrack_ros.outputs.overlay import draw_outlines
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.video_writer import write_video

CAPTION = "generated scene, simulated events; thin box: the estimate between frames"
VIDEO_RATE = 120

Estimates = dict[int, tuple[Box, str]]  # the first target's box and state, by stamp


def track_over_dds(bag: Path, box: np.ndarray, model: str, video: Path) -> tuple[list[Answer], Estimates]:
    """Play a bag in real time. Returns the answers and the estimates, and writes both to `video`."""
    recording = open_recording(bag)
    overlays: list[bytes] = []  # encoded afterwards, to leave the cores to the nodes
    messages: list[bytes] = []
    isolate()
    with ExitStack() as stack:
        stack.enter_context(ros_context([]))
        parameters, quiet = {"model": model, "initial_box": box.tolist()}, ("--log-level", "warn")
        nodes = [
            stack.enter_context(running("tracker_node", parameters, quiet)),
            stack.enter_context(running("overlay_node", {}, quiet)),
        ]
        probe = Probe(recording.topics, nodes)
        probe.create_subscription(Image, "overlay/image", lambda data: overlays.append(data), 30, raw=True)
        probe.create_subscription(
            EstimateArray, "tracker/estimates", lambda data: messages.append(data), 400, raw=True
        )
        probe.wait(lambda: probe.count_subscribers("tracker/view"))
        probe.connect()
        probe.feed(recording.messages())
    if not probe.answers or not overlays:
        raise HftrackError("the nodes gave no answer; see docs/troubleshooting.md")
    estimates = {
        nanoseconds(array.header.stamp): (Box(each.x, each.y, each.w, each.h), each.state)
        for array in (deserialize_message(data, EstimateArray) for data in messages)
        for each in array.estimates[:1]
        if not each.stale
    }
    _write_video(video, overlays, estimates)
    return probe.answers, estimates


def _write_video(video: Path, overlays: list[bytes], estimates: Estimates) -> None:
    """Each of overlay_node's pictures stays until the next, while the estimate moves on over it."""
    stamps, tick, canvas = sorted(estimates), 0, np.empty(0)
    with write_video(video) as write:
        for data in overlays:
            image = deserialize_message(data, Image)
            stamp = nanoseconds(image.header.stamp)
            while canvas.size and tick < stamp:
                latest = [estimates[each] for each in stamps[: bisect_right(stamps, tick)][-1:]]
                write(draw_outlines(canvas, [box for box, state in latest if state != "lost"]), tick)
                tick += SECOND // VIDEO_RATE
            tick, canvas = max(tick, stamp), read_image(image)
            cv2.putText(
                canvas, CAPTION, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (255, 255, 255), 1, cv2.LINE_AA
            )
        write(canvas, tick)

"""Between our ROS messages and the pipeline's types."""

from array import array
from dataclasses import replace
from math import isqrt

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

import hftrack_ros.msg as msg
from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import Region
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.pipeline.pipeline import Step
from hftrack_ros.tracking.target import State, Target

_VIEW_EVENTS = 100_000


def nanoseconds(stamp: Time) -> int:
    return stamp.sec * SECOND + stamp.nanosec


def time_message(stamp: int) -> Time:
    return Time(sec=stamp // SECOND, nanosec=stamp % SECOND)


def image_message(image: np.ndarray, header: Header) -> Image:
    """From an 8-bit grey or BGR array."""
    height, width = image.shape[:2]
    encoding = "mono8" if image.ndim == 2 else "bgr8"
    step = image.size // height
    return Image(
        header=header, height=height, width=width, encoding=encoding, step=step, data=_packed("B", image)
    )


def read_image(message: Image) -> np.ndarray:
    """The inverse of `image_message`. Cameras' images go through `recordings.images` instead."""
    shape = (message.height, message.width, 3)[: 3 if message.encoding == "bgr8" else 2]
    return np.frombuffer(message.data, np.uint8).reshape(shape)


def view_message(step: Step, targets: msg.TargetArray) -> msg.View:
    header = targets.header
    view = msg.View(header=header, image=image_message(step.frame.image, header), targets=targets.targets)
    if step.events:
        events = step.events[:: len(step.events) // _VIEW_EVENTS + 1]
        view.event_time = _packed("f", (events.t - step.frame.stamp) / SECOND)
        view.event_x, view.event_y = _packed("H", events.x), _packed("H", events.y)
        view.event_polarity = _packed("B", events.p)
    view.score_maps = [
        msg.ScoreMap(id=each.id, scores=_packed("f", each.score_map), **each.region._asdict())
        for each in step.targets
        if each.region is not None and each.score_map is not None
    ]
    return view


def read_view(view: msg.View) -> tuple[np.ndarray, list[Target], Events]:
    """The image, the targets and the events, as `draw_overlay` takes them."""
    targets = {
        each.id: Target(each.id, Box(each.x, each.y, each.w, each.h), each.score, State(each.state))
        for each in view.targets
    }
    for each in view.score_maps:
        scores = np.reshape(each.scores, (isqrt(len(each.scores)), -1))
        targets[each.id] = replace(
            targets[each.id], region=Region(each.left, each.top, each.side), score_map=scores
        )
    times = np.asarray(view.event_time) * SECOND
    events = Events(times, view.event_x, view.event_y, view.event_polarity)
    return read_image(view.image), list(targets.values()), events


def _packed(code: str, values: np.ndarray) -> array:
    """rclpy takes an array.array whole, and checks any other sequence item by item."""
    packed = array(code)
    packed.frombytes(np.ascontiguousarray(values, code).data.cast("B"))
    return packed

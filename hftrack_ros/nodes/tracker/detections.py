"""A detector's boxes in, and ours out. In vision_msgs and yolo_msgs, a box is a centre and a size."""

import math
from typing import Any

from rclpy.serialization import deserialize_message
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from hftrack_ros.core.boxes import Box
from hftrack_ros.msg import Target, TargetArray
from hftrack_ros.nodes.inputs import message_class
from hftrack_ros.nodes.messages import nanoseconds
from hftrack_ros.pipeline.picking import Detection

VISION, YOLO = "vision_msgs/msg/Detection2DArray", "yolo_msgs/msg/DetectionArray"


def read_detections(type_name: str, data: bytes) -> list[Detection]:
    """Each detection of a serialized message that has a box, under its likeliest class."""
    message = deserialize_message(data, message_class(type_name))
    read, stamp = _from_yolo if type_name == YOLO else _from_vision, nanoseconds(message.header.stamp)
    found = (read(each, stamp) for each in message.detections)
    return [each for each in found if math.isfinite(sum(each.box)) and min(each.box[2:]) > 0]


def _from_vision(each: Detection2D, stamp: int) -> Detection:
    centre = each.bbox.center.position
    guesses = [(result.hypothesis.score, result.hypothesis.class_id) for result in each.results]
    score, name = max(guesses, default=(0.0, ""))
    box = Box.at(centre.x, centre.y, each.bbox.size_x, each.bbox.size_y)
    return Detection(box, stamp or nanoseconds(each.header.stamp), name, score)


def _from_yolo(each: Any, stamp: int) -> Detection:
    centre, size = each.bbox.center.position, each.bbox.size
    box = Box.at(centre.x, centre.y, size.x, size.y)
    return Detection(box, stamp, each.class_name or str(each.class_id), each.score)


def detections_message(targets: TargetArray, classes: dict[int, str]) -> Detection2DArray:
    """The targets that are not lost. One that no detector named is of the class `target`."""
    message = Detection2DArray(header=targets.header)
    for target in targets.targets:
        if target.state != Target.LOST:
            result = ObjectHypothesisWithPose()
            result.hypothesis.class_id, result.hypothesis.score = (
                classes.get(target.id) or "target",
                target.score,
            )
            each = Detection2D(header=targets.header, id=str(target.id), results=[result])
            centre = each.bbox.center.position
            centre.x, centre.y = target.x + target.w / 2, target.y + target.h / 2
            each.bbox.size_x, each.bbox.size_y = target.w, target.h
            message.detections.append(each)
    return message

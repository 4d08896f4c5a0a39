"""Between the Annotations message and what the overlay draws."""

from array import array

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.masks import Mask
from hftrack_ros.msg import Annotation
from hftrack_ros.pipeline.picking import Detection
from hftrack_ros.tracking.target import State, Target

_STEPS = 8  # of a mask's values for each logit


def target_annotation(target: Target) -> Annotation:
    message = Annotation(
        id=target.id, label=target.state.value, confidence=float(target.confidence), box=_floats(target.box)
    )
    if (mask := target.mask) is not None:
        # Only the cells around the object are sent, which makes about 1 kB.
        left, top, width, height = cv2.boundingRect((mask.logits > 0).view(np.uint8))
        left, top = max(left - 1, 0), max(top - 1, 0)
        part = mask.logits[top : top + height + 2, left : left + width + 2]
        (x, y, w, h), (rows, columns) = mask.area, mask.logits.shape
        across, down = w / columns, h / rows
        message.mask = array("b", np.ceil(part * _STEPS).clip(-127, 127).astype(np.int8).tobytes())
        message.mask_columns = part.shape[1]
        area = Box(x + left * across, y + top * down, part.shape[1] * across, len(part) * down)
        message.mask_area = _floats(area)
    return message


def read_target(message: Annotation) -> Target:
    mask = None
    if message.mask_columns:
        logits = np.asarray(message.mask, np.float32).reshape(-1, message.mask_columns)
        mask = Mask((logits - 0.5) / _STEPS, Box(*message.mask_area))
    box, state = Box(*message.box), State(message.label)
    return Target(message.id, box, 0.0, state, confidence=message.confidence, mask=mask)


def detection_annotation(detection: Detection) -> Annotation:
    return Annotation(label=detection.name, confidence=float(detection.score), box=_floats(detection.box))


def read_detection(message: Annotation) -> Detection:
    return Detection(Box(*message.box), 0, message.label, message.confidence)


def _floats(box: Box) -> np.ndarray:
    return np.array(box, np.float64)

"""Why a camera that sends messages shows nothing. It serves only the diagnostics' words."""

import math

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.events.structure import EDGES, structure
from hftrack_ros.pipeline.step import Step

_LEAST_CONTRAST = 2.0  # the standard deviation of a picture that shows something, in grey levels
_SAMPLED = 40_000  # pixels
_APART = 4  # pixels; compression makes nearer ones alike, even in noise


def of_image(image: np.ndarray) -> str:
    """Empty if the image shows something."""
    rows = image[:: image.shape[0] * image.shape[1] // _SAMPLED + 1].astype(np.float32)
    rows -= rows.mean((0, 1))
    if rows.std() < _LEAST_CONTRAST:
        return "the images are blank; check the lens, the light and the exposure"
    # The difference between two pixels of noise has twice the variance of one.
    if image.shape[1] > _APART and np.var(rows[:, _APART:] - rows[:, :-_APART]) > 1.8 * rows.var():
        return "the images are only noise; check the light, the cable and the encoding"
    return ""


def of_events(step: Step, alone: bool) -> str:
    """Empty if the step's events show edges, or if its frame gives no reason to expect any."""
    (width, height), motion = step.frame.size, step.camera_motion
    middle = width / 2, height / 2
    expected = alone or (motion and math.dist(warp(motion.matrix, *middle), middle) > 1)
    places = Box(0, 0, width, height), *(each.box for each in step.targets)
    if step.events is None or not expected or any(structure(step.events, each) >= EDGES for each in places):
        return ""
    if alone:
        return "the events show no edges: nothing moves, or the lens is covered or out of focus"
    return "the events show no edges, though the frames move; check the event camera's lens, focus and biases"

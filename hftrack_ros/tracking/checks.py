"""What the tracker accepts as an image and as a box."""

import math
from collections.abc import Sequence

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError

MIN_SIDE = 2.0  # pixels
MAX_SIDE = 8192
MAX_PIXELS = MAX_SIDE**2


def check_image(image: object) -> np.ndarray:
    """The image, if it is 8-bit BGR or grey."""
    if not isinstance(image, np.ndarray):
        raise HftrackError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)) or not image.size:
        raise HftrackError(f"an image must be uint8 BGR or grey, not {image.dtype} of shape {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise HftrackError(
            f"an image of {image.shape[1]}x{image.shape[0]} is over the limit of 8192x8192 pixels"
        )
    return image


def check_stamp(stamp: object) -> int | None:
    """A stamp in whole nanoseconds. A float is refused, since it is most likely in seconds."""
    if stamp is None or isinstance(stamp, int | np.integer):
        return None if stamp is None else int(stamp)
    raise HftrackError(f"a stamp is a whole number of nanoseconds, not {stamp!r}")


def as_point(values: Sequence[float]) -> tuple[float, float] | None:
    """The point that x, y or a box with w = h = 0 stands for."""
    try:
        x, y, *size = map(float, values)
    except (TypeError, ValueError):
        return None
    return (x, y) if size in ([], [0, 0]) else None


def check_box(values: Sequence[float], width: int, height: int) -> Box:
    """The part of a box that is inside the image, if there is enough of it to track."""
    try:
        box = Box(*map(float, values))
    except (TypeError, ValueError) as error:
        raise HftrackError(f"a box is four numbers x, y, w, h, not {values!r}") from error
    text = ",".join(f"{value:g}" for value in box)
    if not all(map(math.isfinite, box)):
        raise HftrackError(f"box {text} is not finite")
    if min(box.w, box.h) < MIN_SIDE:
        raise HftrackError(f"box {text} is empty: w and h must be at least {MIN_SIDE:g} pixels")
    left, top = max(box.x, 0.0), max(box.y, 0.0)
    w, h = min(box.w - (left - box.x), width - left), min(box.h - (top - box.y), height - top)
    if min(w, h) < MIN_SIDE:
        raise HftrackError(f"box {text} is outside the {width}x{height} image")
    return Box(left, top, w, h)


def visible_part(box: Box, width: float, height: float) -> Box:
    """The part of a box that is inside the image. Of one that has left, a sliver stays at the border."""
    left, top = min(max(box.x, 0.0), width - MIN_SIDE), min(max(box.y, 0.0), height - MIN_SIDE)
    right, bottom = min(box.x + box.w, width), min(box.y + box.h, height)
    return Box(left, top, max(right - left, MIN_SIDE), max(bottom - top, MIN_SIDE))

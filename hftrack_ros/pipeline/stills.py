"""Single pictures of a recording, on which to choose a target."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.events.types import SECOND, Frame
from hftrack_ros.pipeline.options import Options
from hftrack_ros.recordings.base import Recording

_FONT, _MARGIN, _LEAST_WIDTH = cv2.FONT_HERSHEY_SIMPLEX, 44, 640


class Still(NamedTuple):
    """A frame or, in a recording without any, a picture of a window of events."""

    image: np.ndarray
    frame: int | None
    seconds: float  # the `--start` that begins here

    @property
    def caption(self) -> str:
        return caption(self.frame, self.seconds)


def caption(frame: int | None, seconds: float) -> str:
    return ("" if frame is None else f"frame {frame} | ") + f"{seconds:.3f} s"


def stills(recording: Recording, options: Options, start: float = 0.0) -> Iterator[Still]:
    """The pictures from `start` on."""
    if recording.has_frames and not options.events_only:
        frames = (each for each in recording.read(events=False, start=start) if isinstance(each, Frame))
        for index, frame in zip(count(), frames):
            yield Still(frame.image, recording.frames_before + index, _seconds(recording, frame.stamp))
        return
    from hftrack_ros.events.pictures import event_picture
    from hftrack_ros.pipeline.observations import align

    packets = recording.read(frames=False, start=start)
    for each in align(packets, options.model_copy(update={"events_only": True})):
        yield Still(event_picture(each.events, each.size), None, start)
        start = _seconds(recording, each.stamp)


def _seconds(recording: Recording, stamp: int) -> float:
    """Rounded down to a tenth of a millisecond, so that it can be typed and still means this frame."""
    return max(math.floor((stamp - recording.origin) * 10_000 / SECOND), 0) / 10_000


def draw_rulers(still: Still) -> np.ndarray:
    """The picture under a faint grid, with its pixels numbered along the edges. A small one is enlarged."""
    height, width = still.image.shape[:2]
    zoom = math.ceil(_LEAST_WIDTH / max(width, height))
    image = cv2.resize(still.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    steps = (first * 10**power for power in count(1) for first in (1, 2, 5))
    step = next(each for each in steps if each * zoom >= 50)
    grid = np.zeros(image.shape[:2], bool)
    grid[:: step * zoom] = grid[:, :: step * zoom] = True
    image[grid] = image[grid] // 2 + np.array([0, 127, 127], np.uint8)
    canvas = np.pad(image, [(_MARGIN, _MARGIN)] * 2 + [(0, 0)], constant_values=255)

    def write(text: str, x: int, y: int, align: float) -> None:
        left = round(x - align * cv2.getTextSize(text, _FONT, 0.4, 1)[0][0])
        cv2.putText(canvas, text, (left, y), _FONT, 0.4, (0, 0, 0), 1, cv2.LINE_AA)

    for pixel in range(0, max(width, height) + 1, step // 5):
        at, numbered = _MARGIN + pixel * zoom, pixel % step == 0
        tick = slice(_MARGIN - (8 if numbered else 4), _MARGIN)
        if pixel <= width:
            canvas[tick, at] = 0
            write(str(pixel) * numbered, at, _MARGIN - 12, 0.5)
        if pixel <= height:
            canvas[at, tick] = 0
            write(str(pixel) * numbered, _MARGIN - 10, at + 4, 1)
    write(f"{still.caption} | {width}x{height}", _MARGIN, len(canvas) - 18, 0)
    return canvas

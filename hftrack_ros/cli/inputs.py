"""How `track`, `frame` and `label` take a recording and boxes."""

import math
import re
from typing import TYPE_CHECKING

from hftrack_ros.core.errors import HftrackError

if TYPE_CHECKING:
    from hftrack_ros.pipeline.options import Options
    from hftrack_ros.recordings.base import Recording


def open_input(
    source: str, options: "Options", image_topic: str, events_topic: str, camera: str, time_unit: str = ""
) -> "Recording":
    from hftrack_ros.recordings.reader import open_recording

    limits = options.image_bits, options.max_megapixels, options.event_budget
    return open_recording(source, image_topic, events_topic, *limits, camera=camera, time_unit=time_unit)


def parse_box(text: str) -> tuple[float, ...]:
    try:
        x, y, w, h = map(float, re.split(r"\s*[,;]\s*|\s+", text.strip("[]() \t\r\n")))
    except ValueError:
        x = y = w = h = math.nan
    if not math.isfinite(x + y + w + h):
        raise HftrackError(f"--box is four numbers X,Y,W,H, not {text!r}")
    return x, y, w, h

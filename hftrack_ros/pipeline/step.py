"""What a pipeline hands back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hftrack_ros.events.types import Events, Frame
from hftrack_ros.tracking.sources.events.estimate import Estimate
from hftrack_ros.tracking.target import Target


class CameraMotion(NamedTuple):
    """How the background moved between two stamps."""

    start: int
    end: int
    matrix: np.ndarray  # 3x3, from pixels at the start to pixels at the end


@dataclass(frozen=True)
class Estimates:
    """Every target at one moment between frames."""

    stamp: int  # the time that they hold for
    frame_id: str
    size: tuple[int, int]
    targets: list[Estimate]
    events_until: int | None = None  # the time of the newest event that was used
    received: float | None = None  # live, time.monotonic() when its packet was pushed


@dataclass(frozen=True)
class Step:
    """The outcome of one observation."""

    frame: Frame  # on events alone, a picture of them, stamped with the end of their window
    index: int  # the frame's number, from 0; it starts again when a recording loops
    targets: list[Target]
    events: Events | None  # in the frame's pixels, where any were needed and there
    frames_alone: str  # why an event model had no events; empty if it had, or the scene was just still
    refusals: list[str]  # about initial boxes that could not be used
    received: float = 0.0  # live, time.monotonic() when the frame or the window's last packet was pushed
    camera_motion: CameraMotion | None = None  # as measured in the images
    between: list[Estimates] = field(default_factory=list)  # at the pipeline's rate, since the frame before

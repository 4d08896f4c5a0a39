"""What a source is shown, and what it hands to the track."""

from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.masks import Mask
from hftrack_ros.events.types import Events


class Observation(NamedTuple):
    """One step of the input, after the health check."""

    stamp: int  # nanoseconds
    bounds: tuple[int, int]  # width and height
    image: np.ndarray | None  # None on events alone
    events: Events | None  # since the last step; empty in a still scene, and None if there are none to trust
    camera_motion: np.ndarray | None = None  # 3x3, from the last step's pixels to this one's, if known


class Measurement(NamedTuple):
    """Where one source finds the target at one stamp."""

    stamp: int
    box: Box
    quality: float  # from 0 to 1: the box's expected overlap with the object that it is on
    presence: float = 1.0  # from 0 to 1: how likely the source holds that object to be the target
    mask: Mask | None = None

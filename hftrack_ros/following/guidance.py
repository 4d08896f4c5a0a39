"""What a controller is told: the part of an EstimateArray that is not in pixels."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from hftrack_ros.tracking.target import State, Target

OLDEST = 1.0  # seconds; nothing older is steered by, however steadily it comes
_LIKELY = 0.5


class Source(str, Enum):
    """Where the camera's rotation comes from."""

    IMU = "imu"
    IMAGES = "images"
    UNKNOWN = "unknown"


def is_evidence(target: Target) -> bool:
    """Whether a box was measured in its frame, and is more likely on the target than not.

    Nothing else gives a pose or a range, or makes an estimate's `age` start again.
    """
    likely = target.state == State.UNCERTAIN and target.confidence >= _LIKELY
    return not target.held and (target.state == State.TRACKING or likely)


class Sighting(NamedTuple):
    """One target, as in msg/Estimate.msg. What is not valid is None."""

    id: int
    state: State
    age: float = 0.0
    bearing: np.ndarray | None = None
    measured_bearing: np.ndarray | None = None
    rate: np.ndarray | None = None
    range: float | None = None
    stale: bool = False
    confidence: float = 1.0


class Guidance(NamedTuple):
    """Every target at one stamp."""

    stamp: int
    targets: list[Sighting]
    source: Source = Source.UNKNOWN
    camera_rate: np.ndarray = np.zeros(3)
    camera_stamp: int = 0  # at which the camera turned at that rate

"""From an EstimateArray to what a controller is told."""

import numpy as np
from geometry_msgs.msg import Vector3

from hftrack_ros.events.types import SECOND
from hftrack_ros.following.guidance import Guidance, Sighting, Source
from hftrack_ros.msg import EstimateArray
from hftrack_ros.tracking.target import State


def read_guidance(message: EstimateArray) -> Guidance:
    """A state or a source that it does not know is the least trusted one."""
    stamp = message.header.stamp.sec * SECOND + message.header.stamp.nanosec
    targets = [
        Sighting(
            each.id,
            State(each.state) if each.state in tuple(State) else State.LOST,
            each.age,
            _read_vector(each.bearing) if each.bearing_valid else None,
            _read_vector(each.measured_bearing) if each.bearing_valid else None,
            _read_vector(each.line_of_sight_rate) if each.rate_valid else None,
            each.range if each.range_valid else None,
            each.stale,
            each.confidence,
        )
        for each in message.estimates
    ]
    source, age = message.rotation_source, message.camera_rate_age
    if source not in tuple(Source) or not abs(age) < 60:
        return Guidance(stamp, targets)
    rate = _read_vector(message.camera_rate)
    return Guidance(stamp, targets, Source(source), rate, stamp - round(age * SECOND))


def _read_vector(vector: Vector3) -> np.ndarray:
    return np.array((vector.x, vector.y, vector.z))

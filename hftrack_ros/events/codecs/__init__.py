"""One file for each way that drivers put events into bytes."""

from typing import NamedTuple

import numpy as np

from hftrack_ros.errors import HftrackError
from hftrack_ros.events.types import Events

MAX_EVENTS = 2**24  # in one message; decoded, they take 218 MB


class Decoded(NamedTuple):
    """What a codec found. The events may still lie outside the sensor."""

    events: Events
    unknown: int = 0  # words that mean nothing
    until: int | None = None
    triggers: np.ndarray = np.empty(0, np.int64)


def room_for(count: int) -> Events:
    """Unfilled arrays for a message's events."""
    if count > MAX_EVENTS:
        raise HftrackError(f"the message holds {count} events; the limit is {MAX_EVENTS}")
    return Events.empty(count)

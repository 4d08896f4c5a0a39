"""The `mono` encoding of older drivers: polarity, y, x and nanoseconds since the time base in 64 bits."""

import numpy as np

from hftrack_ros.events.codecs import checked_count
from hftrack_ros.events.types import Events


def decode(words: np.ndarray, time_base: int) -> Events:
    """The events of one message of 64-bit words."""
    events, bits = Events.empty(checked_count(len(words))), words.view(np.int64)
    events.t[:] = time_base + (bits & 0xFFFFFFFF)
    events.x[:], events.y[:], events.p[:] = (bits >> 32) & 0xFFFF, (bits >> 48) & 0x7FFF, bits < 0
    return events

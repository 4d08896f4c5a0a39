"""libcaer's own polarity events: an address word, then a 31-bit count of microseconds."""

import numpy as np

from hftrack_ros.events.codecs import checked_count
from hftrack_ros.events.types import Events


def decode(words: np.ndarray, time_base: int) -> Events:
    """The events of one message of 32-bit words."""
    address, time = words[0::2], words[1::2].astype(np.int64)
    events = Events.empty(checked_count(len(time)))
    time[time < time[:1] - 2**30] += 2**31  # The counter wrapped. A small step back is only disorder.
    events.t[:] = time_base + 1000 * time
    events.x[:], events.y[:], events.p[:] = address >> 17, (address >> 2) & 0x7FFF, (address >> 1) & 1
    return events

"""libcaer_driver's compressed encoding. It is like EVT 3.0, but masks run down a column and the time
starts again from the message's time base.
"""

import numpy as np

from hftrack_ros.events.codecs import Decoded
from hftrack_ros.events.codecs.masks import COUNTS, NOWHERE, PLACES, SLACK, room_for_words, yields
from hftrack_ros.events.jit import jit

TIME_HIGH, TIME_LOW, ADDR_X, ADDR_Y, VECT_BASE_Y, VECT_8 = range(6)

YIELDS = yields(ADDR_Y, {VECT_8: 8})


def decode(words: np.ndarray, time_base: int) -> Decoded:
    """The events of one message of 16-bit words."""
    events = room_for_words(words, YIELDS)
    count, unknown = _decode(words, time_base, events.t, events.x, events.y, events.p)
    return Decoded(events[:count], unknown)


@jit
def _decode(
    words: np.ndarray, time_base: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> tuple[int, int]:
    high = low = polarity = n = unknown = 0
    base, column = NOWHERE, 0
    for i in range(len(words)):
        word = np.int64(words[i])
        kind, value = word >> 12, word & 0xFFF
        place, now = value & 0x7FF, time_base + (high << 12 | low) * 1000
        if kind < VECT_8:
            high += (value - high) * (kind == TIME_HIGH)
            low += (value - low) * (kind == TIME_LOW)
            column += (place - column) * (kind == ADDR_X)
            base += (place - base) * (kind == VECT_BASE_Y)
            polarity += ((value >> 11) - polarity) * (kind == VECT_BASE_Y)
            at = np.uint64(n)
            t[at], x[at], y[at], p[at] = now, column, place, value >> 11
            n += kind == ADDR_Y
        elif kind == VECT_8:
            mask = np.uint64(value & 0xFF)
            for first in range(0, max(COUNTS[mask], 1), SLACK):
                for k in range(first, first + SLACK):
                    at, along = np.uint64(n + k), base + PLACES[mask, np.uint64(k)]
                    t[at], x[at], y[at], p[at] = now, column, along, polarity
            n, base = n + COUNTS[mask], min(base + 8, NOWHERE)
        else:
            unknown += 1
    return n, unknown

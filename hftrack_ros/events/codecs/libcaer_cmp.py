"""libcaer_driver's compressed encoding. It is like EVT 3.0, but masks run down a column and the time
starts again from the message's time base.
"""

import numpy as np

from hftrack_ros.events.codecs import Decoded, room_for
from hftrack_ros.events.jit import jit

TIME_HIGH, TIME_LOW, ADDR_X, ADDR_Y, VECT_BASE_Y, VECT_8 = range(6)

_NOWHERE = 2**14  # a row or column outside every sensor


def decode(words: np.ndarray, time_base: int) -> Decoded:
    """The events of one message of 16-bit words."""
    events = room_for(_count(words))
    return Decoded(events, _decode(words, time_base, events.t, events.x, events.y, events.p))


@jit
def _count(words: np.ndarray) -> int:
    events = 0
    for i in range(len(words)):
        word = np.int32(words[i])
        bits = word & (0xFF if word >> 12 == VECT_8 else 0)
        bits -= (bits >> 1) & 0x55  # count the set bits, without branches
        bits = (bits & 0x33) + ((bits >> 2) & 0x33)
        events += (bits & 15) + (bits >> 4) + (word >> 12 == ADDR_Y)
    return events


@jit
def _decode(
    words: np.ndarray, time_base: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> int:
    high = low = column = polarity = n = unknown = 0
    base, now = _NOWHERE, time_base
    for i in range(len(words)):
        word = np.int64(words[i])
        kind, value = word >> 12, word & 0xFFF
        if kind == ADDR_Y:
            at = np.uint64(n)
            t[at], x[at], y[at], p[at] = now, column, value & 0x7FF, value >> 11
            n += 1
        elif kind == ADDR_X:
            column = value & 0x7FF
        elif kind <= TIME_LOW:
            high, low = (high, value) if kind == TIME_LOW else (value, low)
            now = time_base + (high << 12 | low) * 1000
        elif kind == VECT_BASE_Y:
            base, polarity = value & 0x7FF, value >> 11
        elif kind == VECT_8:
            mask, row = value & 0xFF, base
            while mask:
                at = np.uint64(n)  # written each time and kept if the bit is set, which saves a branch
                t[at], x[at], y[at], p[at] = now, column, row, polarity
                n += mask & 1
                mask >>= 1
                row += 1
            base = min(base + 8, _NOWHERE)
        else:
            unknown += 1
    return unknown

"""Prophesee's EVT 3.0: 16-bit words that set the time and the row, and emit columns one by one or by mask.

The words carry on from one message to the next, and the time is a 24-bit count of microseconds.
"""

import numpy as np

from hftrack_ros.events.codecs import Decoded
from hftrack_ros.events.codecs.masks import COUNTS, NOWHERE, PLACES, SLACK, room_for_words, yields
from hftrack_ros.events.jit import jit

ADDR_Y, ADDR_X, VECT_BASE_X, VECT_12, VECT_8 = 0x0, 0x2, 0x3, 0x4, 0x5
TIME_LOW, CONTINUED_4, TIME_HIGH, PADDING, EXT_TRIGGER, OTHERS = 0x6, 0x7, 0x8, 0x9, 0xA, 0xE

_UNSET = -1
_SIMPLE = 1 << ADDR_Y | 1 << ADDR_X | 1 << VECT_BASE_X | 1 << TIME_LOW
YIELDS = yields(ADDR_X, {VECT_12: 12, VECT_8: 8})


class Evt3:
    """The decoder of one stream."""

    def __init__(self) -> None:
        self._state = np.array([_UNSET, 0, 0, 0, 0, 0], np.int64)
        self.resync()

    def resync(self) -> None:
        """After a lost message, emit nothing until the stream has given its time and place again."""
        self._state[1:] = False, _UNSET, NOWHERE, NOWHERE, 0

    def decode(self, words: np.ndarray) -> Decoded:
        """The events and rising trigger edges of the next message."""
        events, triggers = room_for_words(words, YIELDS), np.empty(len(words), np.int64)
        count, edges, unknown = _decode(words, self._state, events.t, events.x, events.y, events.p, triggers)
        high, _, low = self._state[:3].tolist()
        until = None if low == _UNSET else (high << 12 | low) * 1000
        return Decoded(events[:count], unknown, until, triggers[:edges].copy())


@jit
def _decode(
    words: np.ndarray,
    state: np.ndarray,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    triggers: np.ndarray,
) -> tuple[int, int, int]:
    # `high` counts units of 4096 microseconds and goes on past the counter's wraps.
    high, has_high, low, row, base, polarity = state[0], state[1], state[2], state[3], state[4], state[5]
    n = edges = unknown = 0
    for i in range(len(words)):
        word = np.int64(words[i])
        kind, value = word >> 12, word & 0xFFF
        place, now = value & 0x7FF, (high << 12 | low) * 1000
        if (_SIMPLE >> kind) & 1:
            row += (place - row) * (kind == ADDR_Y)
            base += (place - base) * (kind == VECT_BASE_X)
            polarity += ((value >> 11) - polarity) * (kind == VECT_BASE_X)
            low += (value - low) * ((kind == TIME_LOW) & has_high)
            at = np.uint64(n)
            t[at], x[at], y[at], p[at] = now, place, row, value >> 11
            n += (kind == ADDR_X) & (low != _UNSET)
        elif kind >> 1 == VECT_12 >> 1:  # or VECT_8
            width = 12 - 4 * (kind & 1)
            mask = np.uint64(0 if low == _UNSET else value & ((1 << width) - 1))
            for first in range(0, max(COUNTS[mask], 1), SLACK):
                for k in range(first, first + SLACK):
                    at, along = np.uint64(n + k), base + PLACES[mask, np.uint64(k)]
                    t[at], x[at], y[at], p[at] = now, along, row, polarity
            n, base = n + COUNTS[mask], min(base + width, NOWHERE)
        elif kind == TIME_HIGH:
            # A fall of up to 10 is the sensor's noise. Any other change is forward, across a wrap or not.
            step = value + 1 if high == _UNSET else (value - high + 10) % 4096 - 10
            high, has_high = high + max(step, 0), 1
            if step > 0 and low != _UNSET:
                low = 0
        elif kind == EXT_TRIGGER:
            if value & 1 and low != _UNSET:
                triggers[edges] = now
                edges += 1
        elif kind != CONTINUED_4 and kind != PADDING and kind < OTHERS:
            unknown += 1
    state[0], state[1], state[2], state[3], state[4], state[5] = high, has_high, low, row, base, polarity
    return n, edges, unknown

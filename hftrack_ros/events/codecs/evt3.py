"""Prophesee's EVT 3.0: 16-bit words that set the time and the row, and emit columns one by one or by mask.

The words carry on from one message to the next, and the time is a 24-bit count of microseconds.
"""

import numpy as np

from hftrack_ros.events.codecs import Decoded, room_for
from hftrack_ros.events.jit import jit

ADDR_Y, ADDR_X, VECT_BASE_X, VECT_12, VECT_8 = 0x0, 0x2, 0x3, 0x4, 0x5
TIME_LOW, CONTINUED_4, TIME_HIGH, PADDING, EXT_TRIGGER, OTHERS = 0x6, 0x7, 0x8, 0x9, 0xA, 0xE

_UNSET = -1
_NOWHERE = 2**14  # a row or column outside every sensor


class Evt3:
    """The decoder of one stream."""

    def __init__(self) -> None:
        self._state = np.array([_UNSET, 0, 0, 0, 0, 0], np.int64)
        self.resync()

    def resync(self) -> None:
        """After a lost message, emit nothing until the stream has given its time and place again."""
        self._state[1:] = False, _UNSET, _NOWHERE, _NOWHERE, 0

    def decode(self, words: np.ndarray) -> Decoded:
        """The events and rising trigger edges of the next message."""
        most_events, most_triggers = _count(words)
        events, triggers = room_for(most_events), np.empty(most_triggers, np.int64)
        count, edges, unknown = _decode(words, self._state, events.t, events.x, events.y, events.p, triggers)
        high, _, low = self._state[:3].tolist()
        until = None if low == _UNSET else (high << 12 | low) * 1000
        return Decoded(events[:count], unknown, until, triggers[:edges])


@jit
def _count(words: np.ndarray) -> tuple[int, int]:
    events = triggers = 0
    for i in range(len(words)):
        word = np.int32(words[i])
        kind = word >> 12
        bits = word & (0xFFF if kind == VECT_12 else 0xFF if kind == VECT_8 else 0)
        bits -= (bits >> 1) & 0x555  # count the set bits, without branches
        bits = (bits & 0x333) + ((bits >> 2) & 0x333)
        events += (bits & 15) + ((bits >> 4) & 15) + (bits >> 8) + (kind == ADDR_X)
        triggers += kind == EXT_TRIGGER
    return events, triggers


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
    now = (high << 12 | low) * 1000
    n = edges = unknown = 0
    for i in range(len(words)):
        word = np.int64(words[i])
        kind, value = word >> 12, word & 0xFFF
        if kind == ADDR_X:
            if low != _UNSET:
                at = np.uint64(n)
                t[at], x[at], y[at], p[at] = now, value & 0x7FF, row, value >> 11
                n += 1
        elif kind == ADDR_Y:
            row = value & 0x7FF
        elif kind == TIME_LOW:
            if has_high:
                low = value
                now = (high << 12 | low) * 1000
        elif kind == VECT_BASE_X:
            base, polarity = value & 0x7FF, value >> 11
        elif kind in (VECT_12, VECT_8):
            width = 12 if kind == VECT_12 else 8
            mask = 0 if low == _UNSET else value & ((1 << width) - 1)
            column = base
            while mask:
                at = np.uint64(n)  # written each time and kept if the bit is set, which saves a branch
                t[at], x[at], y[at], p[at] = now, column, row, polarity
                n += mask & 1
                mask >>= 1
                column += 1
            base = min(base + width, _NOWHERE)
        elif kind == TIME_HIGH:
            # A fall of up to 10 is the sensor's noise. Any other change is forward, across a wrap or not.
            step = value + 1 if high == _UNSET else (value - high + 10) % 4096 - 10
            high, has_high = high + max(step, 0), True
            if step > 0 and low != _UNSET:
                low, now = 0, (high << 12) * 1000
        elif kind == EXT_TRIGGER:
            if value & 1 and low != _UNSET:
                triggers[edges] = now
                edges += 1
        elif kind != CONTINUED_4 and kind != PADDING and kind < OTHERS:
            unknown += 1
    state[0], state[1], state[2], state[3], state[4], state[5] = high, has_high, low, row, base, polarity
    return n, edges, unknown

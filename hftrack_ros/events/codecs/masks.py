"""The decoder of EVT 3.0 and libcaer_cmp: words of a 4-bit kind and a 12-bit value, some of which are masks.

A CPU cannot predict the next word, so the loop does not branch on the common ones. Each goes into its own
16 bits of a draft event. The draft is stored after every word, but only a word that emits steps on past it.
A second pass, which the compiler vectorises, takes the drafts apart.
"""

from enum import IntEnum

import numpy as np

from hftrack_ros.events.codecs import Decoded, checked_count
from hftrack_ros.events.jit import jit
from hftrack_ros.events.slab import SLAB_SIZE, Slab
from hftrack_ros.events.types import NO_TRIGGERS


class Role(IntEnum):
    """What a kind of word does. A line is a row or a column, and a place is a pixel along it.

    The common roles come first, and a mask's number is its width.
    """

    SKIP = 0
    TIME_LOW = 1
    LINE = 2
    SINGLE = 3  # emits one event: a polarity and a place
    MASK_8 = 8  # emits the places after the base whose bits are set, and moves the base on
    MASK_12 = 12
    BASE = 13
    TIME_HIGH = 14
    TRIGGER = 15
    UNKNOWN = 16


_LOW, _LINE, _PLACE = 16, 32, 48  # bits of a draft. The lowest 16 hold a mask's distance from its base word
_NOWHERE = 2**14  # outside every sensor. No kind of word for a line has this bit
_NO_WORD = 2**16
_NO_TIME, _HAS_HIGH, _TIMED = range(3)
_WATCHED, _KEPT, _FACTOR, _EMITS = 16, 32, 48, 64  # where these follow the roles in the table, by kind
_BLOCK = 1024  # words, whose drafts stay in the CPU's cache
_RUN = 6  # a mask's events are written this many at a time, real or not

_BITS = (np.arange(4096)[:, None] >> np.arange(12)) & 1
_PLACES = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint8)  # by mask: its set bits first
_COUNTS = _BITS.sum(1).astype(np.int8)  # by mask: how many those are


class Dialect:
    """An encoding's tables, from the role of each kind of word."""

    def __init__(self, roles: dict[int, Role], lines_are_rows: bool, carries_on: bool) -> None:
        self.lines_are_rows, self.carries_on = lines_are_rows, carries_on
        role = np.array([roles.get(kind, Role.UNKNOWN) for kind in range(16)], np.int64)
        emits, is_mask = role == Role.SINGLE, np.isin(role, (Role.MASK_8, Role.MASK_12))
        factor = (role == Role.TIME_LOW) * 2**_LOW + (role == Role.LINE) * 2**_LINE + emits * 2**_PLACE
        watched = np.where(role > Role.SINGLE, -1, 0)
        self.table = np.concatenate([role, watched, ~(0xFFFF * factor), factor, emits])
        # The number of events in each of the 65,536 words.
        counts = _COUNTS[np.arange(4096) % 2 ** role[:, None]]
        self.yields = np.where(is_mask[:, None], counts, emits[:, None]).astype(np.int8).ravel()
        # For shedding: the kind of word for one event, and by kind the bits that are no mask.
        self.single, self.spared = int(emits.argmax()), np.where(is_mask, 0xF000, 0xFFFF).astype(np.uint16)


class MaskDecoder:
    """The decoder of one stream."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self._slab, self._edges = dialect, Slab(), np.empty(0, np.int64)
        self._state = np.zeros(5, np.int64)
        self.resync(restart=True)

    def resync(self, restart: bool) -> None:
        """After a lost message, emit nothing until the stream has given its time and place again."""
        self._state[:] = -1 if restart else self._state[0], _NO_TIME, _NOWHERE << _LINE, 0, _NOWHERE

    def decode(self, words: np.ndarray, time_base: int) -> Decoded:
        """The next message. The time base counts only where words do not carry on."""
        dialect, slab, length = self.dialect, self._slab, len(words)
        few = 12 * length <= SLAB_SIZE // 2  # too few to be worth counting
        slab.reserve((12 * length if few else checked_count(total_events(words, dialect.yields))) + _RUN)
        if len(self._edges) < length:
            self._edges = np.empty(length, np.int64)
        t, x, y, p = slab.arrays
        if not dialect.lines_are_rows:
            x, y = y, x
        end, right, bottom, unknown, until, edges = _decode(
            words,
            dialect.table,
            dialect.carries_on,
            self._state,
            time_base,
            t,
            x,
            y,
            p,
            slab.used,
            self._edges,
        )
        if not dialect.lines_are_rows:
            right, bottom = bottom, right
        triggers = self._edges[:edges].copy() if edges else NO_TRIGGERS
        return slab.take(end), right, bottom, unknown, None if until < 0 else until, triggers


@jit
def _decode(
    words: np.ndarray,
    table: np.ndarray,
    carries_on: bool,
    state: np.ndarray,
    time_base: int,
    t: np.ndarray,
    places: np.ndarray,
    lines: np.ndarray,
    p: np.ndarray,
    n: int,
    edges: np.ndarray,
) -> tuple[int, int, int, int, int, int]:
    # `high` counts units of 4096 microseconds and goes on past the counter's wraps.
    high, phase, draft, base, distance = 0, _TIMED, 0, 0, _NOWHERE
    if carries_on:
        time_base, high, phase, draft, base, distance = 0, state[0], state[1], state[2], state[3], state[4]
    i = word = kind = unknown = edge_count = 0
    high_word, top_place, top_line = _NO_WORD, np.uint16(0), np.uint16(0)
    while i < len(words):
        first, start = n, time_base + (high << 12) * 1000
        stop = min(i + (_BLOCK if phase == _TIMED else 1), len(words))
        while i < stop:
            while i < stop:  # a loop of its own, so that all it needs stays in registers
                word = int(np.int64(words[np.uint64(i)]))
                kind = word >> 12
                # Sensors repeat the high time hundreds of times, and only a change needs the branches below.
                if (word ^ high_word) & table[_WATCHED + kind]:
                    break
                t[np.uint64(n)] = draft = draft & table[_KEPT + kind] | word * table[_FACTOR + kind]
                n, i = n + table[_EMITS + kind], i + 1
            if i == stop:
                break
            i, role = i + 1, table[kind]
            if role <= Role.MASK_12:
                mask = word & ((1 << role) - 1) & 0xFFF
                shared = draft & ((1 << _PLACE) - 1) | base << _PLACE | distance
                for k in range(_RUN):
                    t[np.uint64(n + k)] = shared + _PLACES[mask, k]
                if _COUNTS[mask] > _RUN:
                    for k in range(_RUN, 12):
                        t[np.uint64(n + k)] = shared + _PLACES[mask, k]
                n, distance = n + _COUNTS[mask], min(distance + role, _NOWHERE)
            elif role == Role.BASE:
                base, distance = word, 0
            elif role == Role.TIME_HIGH:
                high_word, step = word, (word & 0xFFF) - high
                if carries_on and high >= 0:
                    # A fall of up to 10 is the sensor's noise. Any other change is forward, wrap or no wrap.
                    step = max((step + 10) % 4096 - 10, 0)
                if carries_on and step:
                    draft &= ~(0xFFFF << _LOW)
                high, phase = high + step, max(phase, _HAS_HIGH)
                break
            elif role == Role.UNKNOWN:
                unknown += 1
            elif word & 1 and phase == _TIMED:
                edges[edge_count] = start + (draft >> _LOW & 0xFFF) * 1000
                edge_count += 1
        if phase != _TIMED:  # the block was one word, and an event without a time is dropped
            n, phase = first, phase + (phase == _HAS_HIGH and table[kind] == Role.TIME_LOW)
        for at in range(np.uint64(first), np.uint64(n)):
            event = t[at]
            place = np.uint16((event >> _PLACE & 0x7FF) + (event & 0xFFFF))
            line = np.uint16(event >> _LINE & (_NOWHERE | 0x7FF))
            t[at] = start + np.uint32((event >> _LOW & 0xFFF) * 1000)
            places[at], lines[at], p[at] = place, line, event >> (_PLACE + 11) & 1
            top_place, top_line = max(top_place, place), max(top_line, line)
    state[0], state[1], state[2], state[3], state[4] = high, phase, draft, base, distance
    until = (high << 12 | draft >> _LOW & 0xFFF) * 1000 if carries_on and phase == _TIMED else -1
    return n, int(top_place), int(top_line), unknown, until, edge_count


@jit
def total_events(words: np.ndarray, yields: np.ndarray) -> int:
    """How many events the words hold."""
    total = 0
    for i in range(len(words)):
        total += yields[words[i]]
    return total

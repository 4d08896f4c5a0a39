"""What EVT 3.0 and libcaer_cmp share: words of a 4-bit kind and a 12-bit value, some of which are masks.

A CPU cannot predict the next word or the next bit, so both decoders avoid branching on them. They write an
event for every simple word and 16 for every mask, and then step on past only the real ones.
"""

import numba
import numpy as np

from hftrack_ros.events.codecs import room_for
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import Events

NOWHERE = 2**14  # a row or column outside every sensor
_SLACK = 16

_BITS = (np.arange(4096)[:, None] >> np.arange(_SLACK)) & 1
_PLACES = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.int8)  # by mask: its set bits first
COUNTS = _BITS.sum(1).astype(np.int8)  # by mask: how many those are


def yields(single: int, masks: dict[int, int]) -> np.ndarray:
    """The number of events in each of the 65,536 words; `masks` holds widths by kind."""
    table = np.zeros((16, 4096), np.int8)
    table[single] = 1
    for kind, width in masks.items():
        table[kind] = COUNTS[np.arange(4096) % 2**width]
    return table.ravel()


def room_for_words(words: np.ndarray, table: np.ndarray) -> Events:
    """Unfilled arrays for the events of these words, and for what is written past the last."""
    return room_for(_total(words, table) + _SLACK)


@jit
def _total(words: np.ndarray, table: np.ndarray) -> int:
    total = 0
    for i in range(len(words)):
        total += table[words[i]]
    return total


@numba.njit(inline="always")
def write_mask(
    mask: np.uint64,
    n: int,
    now: int,
    base: int,
    line: int,
    polarity: int,
    t: np.ndarray,
    along: np.ndarray,
    lines: np.ndarray,
    p: np.ndarray,
) -> None:
    """Write a mask's events from index `n` on. Each loop becomes a few vector stores."""
    for k in range(12):
        t[np.uint64(n + k)] = now
    for k in range(_SLACK):
        along[np.uint64(n + k)] = base + _PLACES[mask, k]
    for k in range(_SLACK):
        lines[np.uint64(n + k)] = line
    for k in range(_SLACK):
        p[np.uint64(n + k)] = polarity

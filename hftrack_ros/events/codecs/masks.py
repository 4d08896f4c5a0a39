"""What EVT 3.0 and libcaer_cmp share: words of a 4-bit kind and a 12-bit value, some of which are masks.

A CPU cannot predict the next word or the next bit, so both decoders avoid branching on them. They write an
event for every simple word and a mask's in fours, and then step on past only the real ones.
"""

import numpy as np

from hftrack_ros.events.codecs import room_for
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import Events

NOWHERE = 2**14  # a row or column outside every sensor
SLACK = 4

_BITS = (np.arange(4096)[:, None] >> np.arange(12)) & 1
PLACES = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.int8)  # by mask: its set bits first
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
    return room_for(total_events(words, table) + SLACK)


@jit
def total_events(words: np.ndarray, table: np.ndarray) -> int:
    """How many events the words hold, by a table from `yields`."""
    total = 0
    for i in range(len(words)):
        total += table[words[i]]
    return total
